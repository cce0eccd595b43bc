"""The two ways to keep a program from running until it has been judged."""

import contextlib
import errno
import os
import signal
import struct
from collections.abc import Callable
from itertools import accumulate

from approval_shim import kernel, wire
from approval_shim.guard import injected_calls, tracing
from approval_shim.guard.calls import PROCEED, Syscall
from approval_shim.guard.loop import start_thread
from approval_shim.guard.seccomp import Listener
from approval_shim.guard.signal_effects import IGNORED_BY_DEFAULT
from approval_shim.guard.streams import tell

_MESSAGE_ROOM = 4096

# write(2, sp - _MESSAGE_ROOM, *sp); exit_group(126)
_REFUSAL_CODE = {
    "x86-64": bytes.fromhex(
        "488db42400f0ffff 5a"  # lea rsi, [rsp - 4096]; pop rdx
        "bf02000000 b801000000 0f05"  # mov edi, 2; mov eax, 1; syscall
        "bf7e000000 b8e7000000 0f05"  # mov edi, 126; mov eax, 231; syscall
    ),
    "i386": bytes.fromhex(
        "8d8c2400f0ffff 5a"  # lea ecx, [esp - 4096]; pop edx
        "bb02000000 b804000000 cd80"  # mov ebx, 2; mov eax, 4; int 0x80
        "bb7e000000 b8fc000000 cd80"  # mov ebx, 126; mov eax, 252; int 0x80
    ),
    "aarch64": bytes.fromhex(
        "e10740d1 e20340f9"  # sub x1, sp, #4096; ldr x2, [sp]
        "400080d2 080880d2 010000d4"  # mov x0, #2; mov x8, #64; svc #0
        "c00f80d2 c80b80d2 010000d4"  # mov x0, #126; mov x8, #94; svc #0
    ),
}
# execveat, whose first argument does not count with an absolute path. The end of a call overwrites that register.
_EXEC_CODE = {
    "x86-64": bytes.fromhex("b842010000 0f05"),  # mov eax, 322; syscall
    "i386": bytes.fromhex("b866010000 cd80"),  # mov eax, 358; int 0x80
    "aarch64": bytes.fromhex("282380d2 010000d4"),  # mov x8, #281; svc #0
}

# Gets a result, or None if there is none to be had.
Then = Callable[[int | None], object]


class TraceHold:
    """A new program, stopped before its first instruction. Its parent's spawn call has returned."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.stopped = True  # false while it takes a signal or makes a call of ours; it stops again before its own
        self._errand: tuple[injected_calls.Steps[int], Then] | None = None

    def attend(self) -> bool:
        """Let Ctrl-C, Ctrl-Z and `kill` take effect, which a traced stop puts off. False once the program is gone."""
        try:
            pending = kernel.pending_signals(self.pid)
        except (ProcessLookupError, FileNotFoundError):
            return False
        if self.stopped and pending & ~IGNORED_BY_DEFAULT:  # exec leaves no handlers
            tracing.resume(self.pid)
            self.stopped = False
        return True

    def on_stop(self, stop: tracing.Stop) -> None:
        if self._errand and stop.is_at_call:
            self._step(*self._errand)
        elif self._errand:
            tracing.resume_until_call(self.pid, stop.signal_due)
        elif stop.signal_due:
            tracing.interrupt(self.pid)
            tracing.resume(self.pid, stop.signal_due)
        else:
            self.stopped = True

    def perform(self, steps: injected_calls.Steps[int], then: Then) -> None:
        self._errand = steps, then
        if self.stopped:
            self.stopped = False
            tracing.resume_until_call(self.pid)

    def _step(self, steps: injected_calls.Steps[int], then: Then) -> None:
        try:
            next(steps)
        except (StopIteration, OSError) as end:
            self._errand, self.stopped = None, True
            then(end.value if isinstance(end, StopIteration) else None)
        else:
            tracing.resume_until_call(self.pid)

    def borrow(self, descriptor: int, then: Then) -> None:
        """Get a duplicate of one of the program's descriptors."""
        if (duplicate := _duplicate(self.pid, descriptor)) is None:
            self.perform(injected_calls.hand_over(self.pid, descriptor), then)
        else:
            then(duplicate)

    def release(self) -> None:
        tracing.detach(self.pid)

    def refuse(self, message: bytes) -> None:
        """Turn the program into one that prints the message and exits 126."""
        self.replace([], [], message)

    def replace(self, argv: list[bytes], environment: list[bytes], message: bytes) -> None:
        """Have the process exec another program. If that fails, or `argv` is empty, it is refused with the message."""
        try:
            self._rewrite(argv, environment, message[: _MESSAGE_ROOM - 8])
        except OSError:
            start_thread(self._kill, message)
        else:
            tracing.detach(self.pid)

    def _kill(self, message: bytes) -> None:
        tell(self.pid, message)
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)

    def _rewrite(self, argv: list[bytes], environment: list[bytes], message: bytes) -> None:
        registers = tracing.Registers(self.pid)
        processor = registers.processor
        stack = registers.values[processor.stack_pointer]
        tracing.poke(self.pid, stack - _MESSAGE_ROOM, message)
        tracing.poke(self.pid, stack, struct.pack(processor.word, len(message)))
        code = _REFUSAL_CODE[processor.name]
        if argv:
            argv_at, program_at = self._put_strings(argv, stack - _MESSAGE_ROOM, processor.word)
            environment_at, _ = self._put_strings(environment, argv_at, processor.word)
            for index, value in zip(processor.arguments[1:], (program_at, argv_at, environment_at, 0), strict=False):
                registers.values[index] = value
            registers.store()
            code = _EXEC_CODE[processor.name] + code
        tracing.poke(self.pid, registers.values[processor.program_counter], code)

    def _put_strings(self, strings: list[bytes], below: int, word: str) -> tuple[int, int]:
        """Write an array such as argv. Returns its address, and that of its first string."""
        text, table = wire.pack_list(strings), struct.Struct(f"={len(strings) + 1}{word}")
        start = below - table.size - len(text) - 8 & ~7
        addresses = list(accumulate((len(each) + 1 for each in strings), initial=start + table.size))
        tracing.poke(self.pid, start, table.pack(*addresses[:-1], 0) + text)
        return start, addresses[0]


class CallHold:
    """An exec call left unanswered: all that is possible while a debugger or strace has the process."""

    stopped = True

    def __init__(self, listener: Listener, call: Syscall) -> None:
        self.pid = int(kernel.process_status(call.tid)[b"Tgid"])
        self._listener = listener
        self._call = call

    def attend(self) -> bool:
        return self._listener.still_waits(self._call)

    def borrow(self, descriptor: int, then: Then) -> None:
        then(_duplicate(self.pid, descriptor))

    def release(self) -> None:
        self._listener.answer(self._call, PROCEED)

    def refuse(self, message: bytes) -> None:
        start_thread(self._fail, message)

    def _fail(self, message: bytes) -> None:
        tell(self.pid, message)
        # Shells report this as 126. EACCES would send execvp on to the next PATH entry and a second question.
        self._listener.answer(self._call, errno.EPERM)


Hold = TraceHold | CallHold


def _duplicate(pid: int, descriptor: int) -> int | None:
    try:
        return kernel.borrow_descriptor(pid, descriptor)
    except OSError:
        return None
