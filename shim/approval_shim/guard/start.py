"""Starting an agent below the exec guard.

shell -- front (this process) -- supervisor (its own session) -- agent (filtered, in the front's process group)
"""

import contextlib
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from approval_shim import kernel, wire
from approval_shim.connection import Connection, DaemonError
from approval_shim.guard import front
from approval_shim.guard.calls import TABLE, Row
from approval_shim.guard.link import Link
from approval_shim.guard.loop import Loop
from approval_shim.guard.seccomp import Listener, install_filter
from approval_shim.guard.supervisor import Supervisor, describe_fault


def run_guarded(
    become_agent: Callable[[], NoReturn],
    connect: Callable[[], Connection],
    greeting: wire.Message,
    table: Sequence[Row] = TABLE,
) -> int:
    """Run the agent, and return its wait status. Check `support.obstacle()` first."""
    sys.stdout.flush()
    sys.stderr.flush()
    restore_signals = block_signals()

    def restore_and_become_agent() -> NoReturn:
        restore_signals()
        become_agent()

    kernel.adopt_orphans()
    front_end, supervisor_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if (supervisor := os.fork()) == 0:
        front_end.close()
        try:
            _supervise(restore_and_become_agent, connect, greeting, table, supervisor_end)
        except Exception as error:  # noqa: BLE001 - its own stderr is closed, and what it held dies with it
            supervisor_end.send(front.NOTICE + describe_fault(error))
        finally:
            os._exit(0)
    supervisor_end.close()
    let_go_of_descriptors(keep=2)
    return front.stand_in(supervisor, front_end)


def block_signals() -> Callable[[], None]:
    """Block what is to be passed on to the agent. Returns how a child gets back what this process was started with."""
    # Blocked and not ignored: neither the agent nor a restarted daemon should inherit anything.
    callers_mask = signal.pthread_sigmask(signal.SIG_BLOCK, front.RELAYED)
    callers_child_action = signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    def restore() -> None:
        signal.signal(signal.SIGCHLD, callers_child_action)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, callers_mask)

    return restore


def _supervise(
    become_agent: Callable[[], NoReturn],
    connect: Callable[[], Connection],
    greeting: wire.Message,
    table: Sequence[Row],
    reports: socket.socket,
) -> None:
    kernel.adopt_orphans()
    ours, agents = socket.socketpair()
    if (agent := os.fork()) == 0:
        ours.close()
        _submit_to_filter(agents, table)
        become_agent()
    agents.close()
    os.setsid()
    os.chdir("/")
    let_go_of_descriptors()
    loop = Loop()
    try:
        link = Link(connect, greeting | {"agent": b"%d" % agent, "pid": b"%d" % os.getpid()}, loop)
    except DaemonError as error:
        reports.send(front.NOTICE + str(error).encode(errors="backslashreplace"))
        return
    (listener,) = socket.recv_fds(ours, 1, 1)[1]
    os.set_inheritable(listener, False)
    supervisor = Supervisor(Listener(listener), link, loop, agent, reports)  # first, so that a fault starts no agent
    reports.send(front.STARTED + b"%d" % agent)
    with ours:
        ours.sendall(b"go")
    supervisor.run()


def _submit_to_filter(supervisor: socket.socket, table: Sequence[Row]) -> None:
    listener = install_filter(table)
    with supervisor, contextlib.suppress(ConnectionError):
        socket.send_fds(supervisor, [b"l"], [listener])
        os.close(listener)
        if supervisor.recv(2):
            return
    os._exit(1)  # the supervisor has given up, and says why


def let_go_of_descriptors(keep: int | None = None) -> None:
    """Whoever is at the other end of the agent's pipes must see them close when the agent closes them."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # the listing's own is closed by now
            if descriptor != keep and os.get_inheritable(descriptor):
                os.dup2(null, descriptor)
    os.close(null)
