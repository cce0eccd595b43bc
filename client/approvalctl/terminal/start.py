"""Starting an agent in a pseudo-terminal of its own, so that the person's can also show the prompt.

shell -- relay (this process) -- leader (of the new terminal's session) -- job (the guard's front, or the agent)

The leader does what a shell would. Without a parent in its session, the job could not be stopped by Ctrl-Z.
"""

import contextlib
import fcntl
import mmap
import os
import select
import signal
import socket
import sys
import termios
import traceback
from collections.abc import Callable
from typing import NoReturn

from approval_shim import kernel
from approval_shim.guard import front
from approval_shim.guard.start import block_signals, let_go_of_descriptors
from approvalctl.terminal.device import Device, device_of

_TERMINAL_VARIABLES = (b"GPG_TTY", b"SSH_TTY", b"TTY")


def run_relayed(device: Device, start_agent: Callable[[], int], environment: dict[bytes, bytes], session: str) -> int:
    """Returns the agent's wait status. `environment` is the agent's, and is changed to name its own terminal."""
    try:
        master, slave = os.openpty()
    except OSError as error:
        print(f"approvald: no prompt can appear in this terminal: {error.strerror}.", file=sys.stderr)
        return start_agent()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, device.size())
    if device.is_foreground():  # In the background, the modes are those of the shell's line editor.
        termios.tcsetattr(slave, termios.TCSANOW, device.modes())
    for name in _TERMINAL_VARIABLES:
        with contextlib.suppress(KeyError, OSError):
            if os.stat(environment[name]).st_rdev == device.id:
                environment[name] = os.fsencode(os.ttyname(slave))
    first_modes = termios.tcgetattr(slave)
    reset_note = mmap.mmap(-1, mmap.PAGESIZE)  # The relay keeps in it what would undo the screen's present modes.
    reports, leaders_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    sys.stdout.flush()
    sys.stderr.flush()
    restore_signals = block_signals()

    def be_job() -> NoReturn:
        os.close(device.descriptor)
        leaders_end.close()
        reset_note.close()
        os.setpgid(0, 0)
        os.tcsetpgrp(slave, os.getpid())
        os.close(slave)
        restore_signals()
        front.exit_as(start_agent())

    def be_leader() -> None:
        os.close(master)
        reports.close()
        _move_to(slave, device)
        job = _fork(be_job)
        with contextlib.suppress(OSError):  # Whichever of the two is first makes the group.
            os.setpgid(job, job)
        kernel.forbid_inspection()
        let_go_of_descriptors()
        if not _report_on(job, leaders_end):
            device.rescue(reset_note[:].partition(b"\0")[0], first_modes)
        with contextlib.suppress(OSError):  # A leader's exit hangs up the foreground group.
            os.tcsetpgrp(slave, os.getpid())

    leader = _fork(be_leader)
    leaders_end.close()
    kernel.forbid_inspection()
    let_go_of_descriptors(keep=2)
    # Imported while the agent starts, and not before.
    from approvalctl.terminal.job import Job
    from approvalctl.terminal.relay import Relay

    return Relay(device, Job(leader, reports, master, slave, first_modes), session, reset_note).run()


def _fork(body: Callable[[], None]) -> int:
    if child := os.fork():
        return child
    status = 0
    try:
        body()
    except SystemExit as ending:
        status = int(ending.code or 0)
    except Exception:  # noqa: BLE001 - a child must never return into its parent's code
        status = 125
        traceback.print_exc()
    finally:
        os._exit(status)


def _move_to(slave: int, device: Device) -> None:
    """Redirected streams stay as they are."""
    os.setsid()
    fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if device_of(descriptor) == device.id and os.get_inheritable(descriptor):
            os.dup2(slave, descriptor)


def _report_on(job: int, reports: socket.socket) -> bool:
    """Tell the relay how the job fares. Returns whether the relay saw it through to the end."""
    relay, children, is_running = os.getppid(), kernel.signal_descriptor([signal.SIGCHLD]), True
    with contextlib.suppress(ConnectionError):
        reports.send(front.STARTED + b"%d" % job)
        while reports.fileno() not in select.select([reports.fileno(), children], [], [])[0]:
            front.take_signal(children)
            while is_running and (child := os.waitpid(job, os.WNOHANG | os.WUNTRACED | os.WCONTINUED))[0]:
                if not os.WIFCONTINUED(status := child[1]):
                    is_running = os.WIFSTOPPED(status)
                    reports.send(front.STATUS + b"%d" % status)
                elif os.getppid() == relay:
                    os.kill(relay, signal.SIGCONT)
        if reports.recv(1):
            return True
    if is_running:  # The relay was killed outright, in the agent's stead.
        os.kill(job, signal.SIGKILL)
    return False
