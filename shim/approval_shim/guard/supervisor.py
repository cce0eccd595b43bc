"""The supervisor: every reported call below the agent arrives here, and is given to its handler."""

import contextlib
import errno
import os
import select
import signal
import socket
import time
from collections.abc import Callable

from approval_shim import kernel, wire
from approval_shim.files.session import FileSession
from approval_shim.guard import front, privilege, restarts, sigactions, signal_effects, tracing
from approval_shim.guard.calls import LATER, PROCEED, Handler, Syscall
from approval_shim.guard.link import Link
from approval_shim.guard.loop import Loop, start_thread
from approval_shim.guard.program import Caller
from approval_shim.guard.receiver import Receiver
from approval_shim.guard.seccomp import Listener
from approval_shim.guard.stand_ins import StandIns
from approval_shim.guard.streams import tell
from approval_shim.guard.tracer import Tracer

# A process that execs this path learns from the error whether a supervisor is above it.
PRESENCE_PATH = b"/proc/approvald-exec-guard"
PRESENCE_ERROR = errno.EALREADY

_WAIT_FLAGS = os.WNOHANG | os.WUNTRACED | 0x40000000  # __WALL: traced threads too
_ROUND_SECONDS = 0.1


class Supervisor:
    def __init__(self, listener: Listener, link: Link, loop: Loop, agent: int, reports: socket.socket):
        self._listener = listener
        self._link = link
        self._loop = loop
        self._agent: int | None = agent
        self._reports = reports
        self._front = os.getppid()
        self._children = kernel.signal_descriptor([signal.SIGCHLD])
        self._ends_to_come = 2  # the agent's, and that of the last process below the filter
        self._next_round = 0.0
        self._slow_calls: set[Syscall] = set()  # at the last round
        self._stand_ins = StandIns(listener, link, loop)
        self._tracer = Tracer(listener, link, loop, self._stand_ins)
        # These run off the main thread, several at once if one blocks.
        handlers: dict[str, Handler] = {"execve": self._on_exec, "execveat": self._on_exec}
        handlers |= {"rt_sigaction": self._on_sigaction, "ptrace": self._on_ptrace, "seccomp": _on_second_listener}
        handlers |= {"setitimer": self._on_timer, "timer_create": self._on_timer, "prctl": _on_no_new_privs}
        self._files = FileSession(link, self.request)
        self._receiver = Receiver(listener, handlers | self._files.handlers, self._on_fault)

    def run(self) -> None:
        """Serve until no process is left below the filter. SIGCHLD must be blocked."""
        self._loop.watch(self._listener.descriptor, self._on_deserted, select.EPOLLHUP)
        self._loop.watch(self._children, self._on_children)
        self._loop.watch(self._reports.fileno(), self._on_front_gone)
        self._receiver.start()
        while self._ends_to_come:
            waiting = self._tracer.is_holding() or self._link.is_waiting()
            self._loop.run_once(_ROUND_SECONDS if waiting else None)
            if waiting and time.monotonic() >= self._next_round:
                self._next_round = time.monotonic() + _ROUND_SECONDS
                self._tracer.attend()
                self._interrupt_calls()
                # Counted in rounds and not by the clock, which runs on while this process and the daemon are paused.
                self._link.count_silence(_ROUND_SECONDS)

    def request(
        self, call: Syscall, request: wire.Message, on_note: Callable[[bytes], object] | None = None
    ) -> wire.Message | None:
        """For a handler: wait for the daemon's reply. None if the caller has died, or was interrupted."""
        self._receiver.step_aside(call)
        reply = self._link.request(request, lambda: self._listener.still_waits(call), on_note)
        return reply if self._listener.still_waits(call) else None

    def _interrupt_calls(self) -> None:
        """Let Ctrl-C and `kill` end a wait for a person. The kernel puts most signals off until a call is answered."""
        earlier, self._slow_calls = self._slow_calls, self._receiver.slow_calls()
        for call in earlier & self._slow_calls:
            if signal_effects.is_told_to_end(call.tid):
                self._listener.answer(call, errno.EINTR)

    def _on_exec(self, call: Syscall) -> int:
        if self._stand_ins.is_awaited(call.tid):
            self._loop.post(self._stand_ins.equip, call)
            return LATER
        try:
            caller = Caller(call)
            path = caller.path()
            if path == PRESENCE_PATH:
                return PRESENCE_ERROR
            if not self._tracer.is_entering(call.tid) and not caller.may_matter(path, self._link.watchlist):
                return PROCEED
        except (FileNotFoundError, ProcessLookupError):
            # One comes for each PATH entry tried. Answered here, so that a wrong guess of ours runs nothing.
            return errno.ENOENT
        except PermissionError:
            self._report(
                front.NOTICE,
                b"process %d may not start programs: it has changed user, or is unreadable, so the exec guard cannot "
                b"see what it runs. `approvalctl run --shell-only` has no such limit." % call.tid,
            )
            return errno.EPERM
        except OSError:
            return errno.EFAULT
        self._loop.post(self._tracer.hold_exec, call, path)
        return LATER

    def _on_sigaction(self, call: Syscall) -> int:
        try:
            needs_tracer = sigactions.needs_tracer(call) and restarts.IS_POSSIBLE
        except OSError:
            return PROCEED
        if not (needs_tracer or self._tracer.follows(call.tid)):
            return PROCEED
        self._loop.post(self._tracer.note_signal, call, call.signed(0), needs_tracer)
        return LATER

    def _on_timer(self, call: Syscall) -> int:
        with contextlib.suppress(OSError):
            if restarts.IS_POSSIBLE and (number := sigactions.unseen_timer_signal(call)):
                self._loop.post(self._tracer.note_signal, call, number, True)
                return LATER
        return PROCEED

    def _on_ptrace(self, call: Syscall) -> int:
        self._loop.post(self._tracer.make_way, call)
        return LATER

    def _on_fault(self, error: Exception) -> None:
        self._report(front.NOTICE, describe_fault(error))

    def _on_children(self) -> None:
        os.read(self._children, 128)
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitpid(-1, _WAIT_FLAGS))[0]:
                self._on_child(*child)
            # Asked of the agent alone: a tracer that is told of a SIGCONT takes that news from the real parent.
            while self._agent and (child := os.waitpid(self._agent, _WAIT_FLAGS | os.WCONTINUED))[0]:
                self._on_child(*child)

    def _on_child(self, pid: int, status: int) -> None:
        if os.WIFSTOPPED(status):
            if self._tracer.on_stop(pid, tracing.Stop(status >> 16, os.WSTOPSIG(status))) and pid == self._agent:
                self._report(front.STATUS, b"%d" % (status & 0xFFFF))
        elif os.WIFCONTINUED(status):
            if pid == self._agent and os.getppid() == self._front:
                os.kill(self._front, signal.SIGCONT)
        else:
            self._tracer.on_exit(pid)
            if pid == self._agent:
                self._agent = None
                start_thread(self._wind_up, status)

    def _on_deserted(self) -> None:
        self._loop.unwatch(self._listener.descriptor)
        start_thread(self._wind_up, None)

    def _wind_up(self, agents_status: int | None) -> None:
        """Whoever looks at the session's changes next must find them complete."""
        self._files.settle_all()
        if agents_status is not None:
            self._report(front.STATUS, b"%d" % agents_status)
        self._loop.post(self._count_end)

    def _count_end(self) -> None:
        self._ends_to_come -= 1

    def _on_front_gone(self) -> None:
        self._loop.unwatch(self._reports.fileno())
        if self._agent is not None:  # the front was killed outright, in the agent's stead
            os.kill(self._agent, signal.SIGKILL)

    def _report(self, kind: bytes, value: bytes) -> None:
        with contextlib.suppress(OSError):
            self._reports.send(kind + value, socket.MSG_DONTWAIT)


def _on_no_new_privs(call: Syscall) -> int:
    privilege.note_renunciation(call.tid)
    return PROCEED


def describe_fault(error: Exception) -> bytes:
    import traceback  # slow to load, and seldom needed

    return "".join(traceback.format_exception(error)).encode(errors="backslashreplace")


def _on_second_listener(call: Syscall) -> int:
    """The kernel will answer EBUSY, which tells nobody why."""
    tell(
        call.tid,
        b"approvald: this program wants a seccomp listener, but a process can have only one, and the exec guard "
        b"holds it. The user can run it in their own terminal, or start the agent with "
        b"`approvalctl run --shell-only`.\n",
    )
    return PROCEED
