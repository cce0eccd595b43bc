"""The supervisor's loop: every exec below the agent arrives here, and leaves released or refused."""

import contextlib
import errno
import os
import select
import signal
import socket
import time
from collections.abc import Callable

from approval_shim import kernel, wire
from approval_shim.guard import front, holds
from approval_shim.guard.held_program import HeldProgram
from approval_shim.guard.holds import CallHold, Hold, TraceHold
from approval_shim.guard.link import Link
from approval_shim.guard.program import Caller, Program, started_program
from approval_shim.guard.seccomp import ExecCall, Listener

# A process that execs this path learns from the error whether a supervisor is above it.
PRESENCE_PATH = b"/proc/approvald-exec-guard"
PRESENCE_ERROR = errno.EALREADY

_WAIT_FLAGS = os.WNOHANG | os.WUNTRACED | os.WCONTINUED | 0x40000000  # __WALL: traced threads too
_ROUND_SECONDS = 0.1
_SCRIPT_ROUND_SECONDS = 0.001


class Supervisor:
    def __init__(self, listener: Listener, link: Link, events: select.epoll, agent: int, reports: socket.socket):
        self._listener = listener
        self._link = link
        self._events = events
        self._agent: int | None = agent
        self._reports = reports
        self._front = os.getppid()
        self._entering: dict[int, bytes] = {}  # seized threads whose exec is under way, with its path
        self._cases: dict[int, HeldProgram] = {}
        self._children = kernel.signal_descriptor([signal.SIGCHLD])
        self._next_round = 0.0

    def run(self) -> None:
        """Serve until no process is left below the filter. SIGCHLD must be blocked."""
        listener, reports = self._listener.descriptor, self._reports.fileno()
        for descriptor in (listener, self._children, reports):
            self._events.register(descriptor, select.EPOLLIN)
        deserted = False
        while not deserted or self._agent is not None:
            for descriptor, event in self._events.poll(self._timeout(), 8):
                if descriptor == self._children:
                    self._on_children()
                elif descriptor == reports:
                    self._on_front_gone()
                elif descriptor != listener:
                    self._link.receive()
                elif event & select.EPOLLHUP:
                    self._events.unregister(listener)
                    deserted = True
                elif call := self._listener.receive():
                    self._on_call(call)
            if self._cases:
                self._make_round()

    def _timeout(self) -> float | None:
        if not self._cases:
            return None
        return _SCRIPT_ROUND_SECONDS if any(case.script for case in self._cases.values()) else _ROUND_SECONDS

    def _on_call(self, call: ExecCall) -> None:
        try:
            with contextlib.closing(Caller(call)) as caller:
                self._screen(call, caller)
        except (FileNotFoundError, ProcessLookupError):
            # One comes for each PATH entry tried. Answered here, so that a wrong guess of ours runs nothing.
            self._listener.fail(call, errno.ENOENT)
        except PermissionError:
            self._listener.fail(call, errno.EPERM)
            self._report(
                front.NOTICE,
                b"process %d may not start programs: it has changed user, or is unreadable, so the exec guard cannot "
                b"see what it runs. `approvalctl run --shell-only` has no such limit." % call.tid,
            )
        except (OSError, OverflowError):
            self._listener.fail(call, errno.EFAULT)

    def _screen(self, call: ExecCall, caller: Caller) -> None:
        if stale := self._cases.get(call.tid):  # a signal withdrew its call, and this is the second try
            stale.abandon()
        path = caller.path()
        if path == PRESENCE_PATH:
            self._listener.fail(call, PRESENCE_ERROR)
            return
        if call.tid not in self._entering:
            if not caller.may_matter(path, self._link.watchlist):
                self._listener.proceed(call)
                return
            try:
                holds.seize(call.tid)
            except PermissionError:
                program = caller.intended_program(path)
                self._open(call.tid, CallHold(self._listener, call), lambda: program)
                return
        self._entering[call.tid] = path
        self._listener.proceed(call)
        holds.interrupt(call.tid)

    def _on_children(self) -> None:
        os.read(self._children, 128)
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitpid(-1, _WAIT_FLAGS))[0]:
                self._on_child(*child)

    def _on_child(self, pid: int, status: int) -> None:
        if os.WIFSTOPPED(status):
            self._on_stop(pid, status >> 16, os.WSTOPSIG(status))
        elif os.WIFCONTINUED(status):
            if pid == self._agent and os.getppid() == self._front:
                os.kill(self._front, signal.SIGCONT)
        else:
            self._entering.pop(pid, None)
            if case := self._cases.get(pid):
                case.abandon()
            if pid == self._agent:
                self._agent = None
                self._report(front.STATUS, b"%d" % status)

    def _on_stop(self, pid: int, event: int, number: int) -> None:
        if event == holds.EVENT_EXEC:
            self._on_exec(pid)
        elif self._entering.pop(pid, None) is not None:  # its exec failed, or was interrupted and will come again
            holds.detach(pid, number if event == holds.EVENT_NONE else 0)
        else:
            case = self._cases.get(pid)
            hold = case.hold if case else None
            if isinstance(hold, TraceHold):
                hold.on_stop(event, number)
            if pid == self._agent and number != signal.SIGTRAP and (hold is None or hold.stopped):
                self._report(front.STATUS, b"%d" % (number << 8 | 0x7F))
            if case:
                case.carry_out()

    def _on_exec(self, pid: int) -> None:
        try:
            path = self._entering.pop(holds.thread_that_called_exec(pid))
        except ProcessLookupError:
            return
        self._entering.pop(pid, None)
        self._open(pid, TraceHold(pid), lambda: started_program(pid, path))

    def _open(self, tid: int, hold: Hold, read_program: Callable[[], Program]) -> None:
        case = self._cases[tid] = HeldProgram(hold, self._link, lambda: self._cases.pop(tid, None))
        try:
            case.open(read_program())
        except OSError as error:
            case.settle(wire.refusal(f"the exec guard could not read what the program is ({error.strerror})."))

    def _make_round(self) -> None:
        """Attend to what raises no event: a script's writer finishing, and signals for a held program."""
        for case in [case for case in self._cases.values() if case.script]:
            case.check_script()
        if time.monotonic() < self._next_round:
            return
        self._next_round = time.monotonic() + _ROUND_SECONDS
        for case in [case for case in self._cases.values() if not case.hold.attend()]:
            case.abandon()
        self._link.check_patience()

    def _on_front_gone(self) -> None:
        self._events.unregister(self._reports)
        if self._agent is not None:  # the front was killed outright, in the agent's stead
            os.kill(self._agent, signal.SIGKILL)

    def _report(self, kind: bytes, value: bytes) -> None:
        with contextlib.suppress(OSError):
            self._reports.send(kind + value, socket.MSG_DONTWAIT)
