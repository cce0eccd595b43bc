"""The main thread's work with ptrace: taking a watched program from its exec call to its verdict."""

import errno
import signal
from collections.abc import Callable

from approval_shim import wire
from approval_shim.guard import holds
from approval_shim.guard.calls import PROCEED, Syscall
from approval_shim.guard.held_program import HeldProgram
from approval_shim.guard.holds import CallHold, Hold, TraceHold
from approval_shim.guard.link import Link
from approval_shim.guard.loop import Loop, start_thread
from approval_shim.guard.program import Caller, Program, started_program
from approval_shim.guard.seccomp import Listener


class Tracer:
    def __init__(self, listener: Listener, link: Link, loop: Loop) -> None:
        self._listener = listener
        self._link = link
        self._loop = loop
        self._entering: dict[int, bytes] = {}  # seized threads whose exec is under way, with its path
        self._held: dict[int, HeldProgram] = {}

    def is_holding(self) -> bool:
        return bool(self._held)

    def is_entering(self, tid: int) -> bool:
        return tid in self._entering

    def hold_exec(self, call: Syscall, path: bytes) -> None:
        """Answer an exec call, in such a way that its program does nothing before it is judged."""
        self._abandon(call.tid)  # a signal withdrew its call, and this is the second try
        try:
            if call.tid not in self._entering:
                holds.seize(call.tid)
        except PermissionError:
            start_thread(self._read_call, call, path)
        except ProcessLookupError:
            self._listener.answer(call, errno.ESRCH)
        else:
            self._entering[call.tid] = path
            self._listener.answer(call, PROCEED)
            holds.interrupt(call.tid)

    def _read_call(self, call: Syscall, path: bytes) -> None:
        try:
            program = Caller(call).intended_program(path)
            self._loop.post(self._open, call.tid, CallHold(self._listener, call), lambda: program)
        except OSError as error:
            self._listener.answer(call, error.errno or errno.EPERM)

    def on_stop(self, tid: int, event: int, number: int) -> bool:
        """Returns whether the process has stopped as a job does, which a shell would show."""
        if event == holds.EVENT_EXEC:
            self._on_exec(tid)
            return False
        if self._entering.pop(tid, None) is not None:  # its exec failed, or was interrupted and will come again
            holds.detach(tid, number if event == holds.EVENT_NONE else 0)
            return False
        held = self._held.get(tid)
        if held and isinstance(held.hold, TraceHold):
            held.hold.on_stop(event, number)
            held.carry_out()
        return number != signal.SIGTRAP and (held is None or held.hold.stopped)

    def on_exit(self, tid: int) -> None:
        self._entering.pop(tid, None)
        self._abandon(tid)

    def attend(self) -> None:
        """See to what raises no event: signals for a held program."""
        for held in [held for held in self._held.values() if not held.hold.attend()]:
            held.abandon()

    def _on_exec(self, pid: int) -> None:
        try:
            path = self._entering.pop(holds.thread_that_called_exec(pid))
        except ProcessLookupError:
            return
        self._entering.pop(pid, None)
        self._open(pid, TraceHold(pid), lambda: started_program(pid, path))

    def _open(self, tid: int, hold: Hold, read_program: Callable[[], Program]) -> None:
        self._abandon(tid)
        held = self._held[tid] = HeldProgram(hold, self._link, self._loop, lambda: self._held.pop(tid, None))
        try:
            held.open(read_program())
        except OSError as error:
            held.settle(wire.refusal(f"the exec guard could not read what the program is ({error.strerror})."))

    def _abandon(self, tid: int) -> None:
        if held := self._held.get(tid):
            held.abandon()
