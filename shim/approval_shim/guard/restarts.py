"""Tracing the processes that `sigactions` finds, to restart each reported call that one of their signals withdraws.

Their other calls are interrupted as ever. A process is let go when it has no such handler left, or starts a program.
"""

import contextlib
import errno
import os
import stat

from approval_shim import kernel
from approval_shim.guard import signal_effects, tracing
from approval_shim.guard.calls import AT_FDCWD, I386, ROUTINE_SIGNALS, TABLE, X86_64, Syscall
from approval_shim.guard.loop import Loop, start_thread
from approval_shim.guard.memory import read_string
from approval_shim.guard.program import locate

# An interrupted call's result inside the kernel: restart if the handler has SA_RESTART, in any case, or if none runs.
_ERESTARTSYS, ERESTARTNOINTR, _ERESTARTNOHAND = 512, 513, 514
# On aarch64 the kernel has settled the matter before the tracer sees the signal.
IS_POSSIBLE = os.uname().machine == "x86_64"
_LONGEST_STANDSTILL = 1000
_ROWS = {(name, row.number(abi)): row for name, abi in (("x86-64", X86_64), ("i386", I386)) for row in TABLE}
# Waits that the kernel never restarts, by their x86-64 number: the argument with the timeout, and what means "none".
_TIMEOUTS = {232: (3, -1), 281: (3, -1), 441: (3, 0), 128: (2, 0)}  # the three epoll waits, and rt_sigtimedwait


class Restarter:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        # For each traced thread, the signals that it is traced for. The threads of a process share one set.
        self._signals: dict[int, set[int]] = {}
        # A thread's registers at its last signal, and for how many signals they have been the same.
        self._standstills: dict[int, tuple[list[int], int]] = {}

    def follows(self, tid: int) -> bool:
        return tid in self._signals

    def followed(self) -> list[int]:
        return list(self._signals)

    def forget(self, tid: int) -> None:
        self._signals.pop(tid, None)
        self._standstills.pop(tid, None)

    def add_signal(self, tid: int, number: int) -> None:
        if tid not in self._signals:
            signals: set[int] = set()
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                for thread in map(int, os.listdir(f"/proc/{tid}/task")):
                    signals |= self._signals.get(thread, signals)
                    if _seize(thread):
                        self._signals[thread] = signals
        self._signals.get(tid, set()).add(number)

    def remove_signal(self, tid: int, number: int) -> None:
        """Other threads are let go at their next stop, since making one stop could fail its epoll_wait."""
        if tid in self._signals:
            self._signals[tid].discard(number)
            if not self._signals[tid]:
                tracing.interrupt(tid)

    def adopt(self, tid: int) -> None:
        """Take on a thread or child that a followed thread has made."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = kernel.process_status(tid)
            if (shared := self._signals.get(int(status[b"Tgid"]))) is None:
                caught = int(status[b"SigCgt"], 16)
                parents = self._signals.get(int(status[b"PPid"]), ROUTINE_SIGNALS)  # it may have exited already
                shared = {number for number in ROUTINE_SIGNALS if number in parents and caught >> (number - 1) & 1}
            self._signals[tid] = shared

    def on_stop(self, tid: int, stop: tracing.Stop, let_go: bool) -> None:
        if stop.signal_due in self._signals.get(tid, ()):
            with contextlib.suppress(OSError):
                registers = tracing.Registers(tid)
                let_go = let_go or self._is_starved(tid, registers, stop.signal_due)
                if call := _interrupted_call(tid, registers):
                    if call.name in ("open", "openat", "openat2", "creat") and not let_go:
                        start_thread(self._restart_unless_fifo, call, registers, stop)
                        return
                    _restart(registers)
        elif stop.signal_due:
            with contextlib.suppress(OSError):
                _resume_endless_wait(tid, stop.signal_due)
        self._go_on(tid, stop, let_go)

    def _is_starved(self, tid: int, registers: tracing.Registers, number: int) -> bool:
        """Whether a timer fires faster than we can pass its signals on, so that the thread gets nowhere."""
        earlier, count = self._standstills.get(tid, ([], 0))
        count = count + 1 if registers.values == earlier and registers.call_number() < 0 else 0
        self._standstills[tid] = registers.values, count
        return count > _LONGEST_STANDSTILL and bool(kernel.pending_signals(tid) >> (number - 1) & 1)

    def _restart_unless_fifo(self, call: Syscall, registers: tracing.Registers, stop: tracing.Stop) -> None:
        if not _waits_for_fifo(call):
            self._loop.post(_restart, registers)
        self._loop.post(self._go_on, call.tid, stop, False)

    def _go_on(self, tid: int, stop: tracing.Stop, let_go: bool) -> None:
        if let_go or not self._signals.get(tid):
            self.forget(tid)
            tracing.detach(tid, stop.signal_due)
        elif stop.is_job_stop:
            tracing.await_sigcont(tid)
        else:
            tracing.resume(tid, stop.signal_due)


def _seize(tid: int) -> bool:
    try:
        tracing.seize(tid, tracing.TO_FOLLOW)
    except OSError:
        return tracing.is_ours(tid)  # or else a debugger has it
    return True


def _interrupted_call(tid: int, registers: tracing.Registers) -> Syscall | None:
    """The reported call, if any, that the signal is about to fail."""
    processor = registers.processor
    if registers.signed(processor.result) != -_ERESTARTSYS:
        return None
    row = _ROWS.get((processor.name, registers.call_number()))
    arguments = tuple(registers.values[index] for index in processor.arguments)
    if row is None or not all(condition.holds(arguments) for condition in row.when):
        return None
    return Syscall(0, tid, row.name, 8 if processor.word == "Q" else 4, arguments)


def _resume_endless_wait(tid: int, number: int) -> None:
    """A signal that is ignored wakes a thread only if it is traced. A timeout would start afresh, so that is left."""
    registers = tracing.Registers(tid)
    processor, timeout = registers.processor, _TIMEOUTS.get(registers.call_number())
    if timeout and processor.name == "x86-64" and registers.signed(processor.result) == -errno.EINTR:
        argument, none = timeout
        if registers.signed(processor.arguments[argument]) == none and signal_effects.is_ignored(tid, number):
            _restart(registers, _ERESTARTNOHAND)


def _restart(registers: tracing.Registers, how: int = ERESTARTNOINTR) -> None:
    registers.values[registers.processor.result] = -how
    with contextlib.suppress(ProcessLookupError):
        registers.store()


def _waits_for_fifo(call: Syscall) -> bool:
    """Opening a FIFO is the one reported call that a signal interrupts without the guard too."""
    directory, first = (call.signed(0), 1) if call.name.startswith("openat") else (AT_FDCWD, 0)
    if call.name in ("open", "openat") and call.arguments[first + 1] & (os.O_NONBLOCK | os.O_RDWR):
        return False
    try:
        return stat.S_ISFIFO(os.stat(locate(call.tid, read_string(call.tid, call.arguments[first]), directory)).st_mode)
    except OSError:
        return False
