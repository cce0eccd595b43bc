"""The two ways to keep a program from running until it has been judged."""

import contextlib
import ctypes
import errno
import os
import signal
import struct
from typing import NamedTuple

from approval_shim import kernel
from approval_shim.guard.calls import PROCEED, Syscall
from approval_shim.guard.loop import start_thread
from approval_shim.guard.seccomp import Listener
from approval_shim.guard.streams import tell

_POKETEXT, _CONT, _DETACH = 4, 7, 17
_GETEVENTMSG, _GETREGSET, _SEIZE, _INTERRUPT = 0x4201, 0x4204, 0x4206, 0x4207
_TRACEEXEC, _EXITKILL = 0x10, 0x100000
_NT_PRSTATUS = 1
EVENT_NONE, EVENT_EXEC = 0, 4

_MESSAGE_ROOM = 4096
# A pending one of these ends or stops a program that has just started, since exec leaves no handlers.
_IDLE_SIGNALS = (signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH)
_ACTING_SIGNALS = ~sum(1 << (number - 1) for number in _IDLE_SIGNALS)


class _Processor(NamedTuple):
    register: str  # its struct format
    program_counter: int
    stack_pointer: int
    refusal: bytes  # write(2, sp - _MESSAGE_ROOM, *sp); exit_group(126)


# Keyed by the size of the register set, which tells a 32-bit program from a 64-bit one.
PROCESSORS = {
    216: _Processor(  # x86-64
        "Q",
        16,
        19,
        bytes.fromhex(
            "488db42400f0ffff 5a"  # lea rsi, [rsp - 4096]; pop rdx
            "bf02000000 b801000000 0f05"  # mov edi, 2; mov eax, 1; syscall
            "bf7e000000 b8e7000000 0f05"  # mov edi, 126; mov eax, 231; syscall
        ),
    ),
    68: _Processor(  # i386
        "I",
        12,
        15,
        bytes.fromhex(
            "8d8c2400f0ffff 5a"  # lea ecx, [esp - 4096]; pop edx
            "bb02000000 b804000000 cd80"  # mov ebx, 2; mov eax, 4; int 0x80
            "bb7e000000 b8fc000000 cd80"  # mov ebx, 126; mov eax, 252; int 0x80
        ),
    ),
    272: _Processor(  # aarch64
        "Q",
        32,
        31,
        bytes.fromhex(
            "e10740d1 e20340f9"  # sub x1, sp, #4096; ldr x2, [sp]
            "400080d2 080880d2 010000d4"  # mov x0, #2; mov x8, #64; svc #0
            "c00f80d2 c80b80d2 010000d4"  # mov x0, #126; mov x8, #94; svc #0
        ),
    ),
}


def seize(tid: int) -> None:
    """Trace a thread so that it stops once its exec is complete, and dies if this process does."""
    kernel.ptrace(_SEIZE, tid, 0, _TRACEEXEC | _EXITKILL)


def interrupt(tid: int) -> None:
    """Make a seized thread stop even if its exec fails."""
    with contextlib.suppress(ProcessLookupError):
        kernel.ptrace(_INTERRUPT, tid)


def detach(tid: int, deliver: int = 0) -> None:
    with contextlib.suppress(ProcessLookupError):
        kernel.ptrace(_DETACH, tid, 0, deliver)


def thread_that_called_exec(pid: int) -> int:
    """A thread takes over its process's id in an exec. This is the id it had before."""
    former = ctypes.c_ulong()
    kernel.ptrace(_GETEVENTMSG, pid, 0, ctypes.addressof(former))
    return former.value


class TraceHold:
    """A new program, stopped before its first instruction. Its parent's spawn call has returned."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.stopped = True  # false while the kernel acts on a signal; the next stop comes before any instruction

    def attend(self) -> bool:
        """Let Ctrl-C, Ctrl-Z and `kill` take effect, which a traced stop puts off. False once the program is gone."""
        try:
            status = kernel.process_status(self.pid)
            pending = int(status[b"SigPnd"], 16) | int(status[b"ShdPnd"], 16)
            if self.stopped and pending & ~int(status[b"SigBlk"], 16) & _ACTING_SIGNALS:
                kernel.ptrace(_CONT, self.pid)
                self.stopped = False
        except (ProcessLookupError, FileNotFoundError):
            return False
        return True

    def on_stop(self, event: int, number: int) -> None:
        self.stopped = event != EVENT_NONE
        if not self.stopped:
            with contextlib.suppress(ProcessLookupError):
                kernel.ptrace(_INTERRUPT, self.pid)
                kernel.ptrace(_CONT, self.pid, 0, number)

    def release(self) -> None:
        detach(self.pid)

    def refuse(self, message: bytes) -> None:
        """Turn the program into one that prints the message and exits 126."""
        try:
            self._rewrite(message[: _MESSAGE_ROOM - 8])
        except (OSError, KeyError):
            start_thread(self._kill, message)
        else:
            detach(self.pid)

    def _kill(self, message: bytes) -> None:
        tell(self.pid, message)
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)

    def _rewrite(self, message: bytes) -> None:
        buffer = ctypes.create_string_buffer(512)
        vector = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), len(buffer))
        kernel.ptrace(_GETREGSET, self.pid, _NT_PRSTATUS, ctypes.addressof(vector))
        processor = PROCESSORS[vector[1]]
        registers = [value for (value,) in struct.iter_unpack(processor.register, buffer.raw)]
        stack = registers[processor.stack_pointer]
        self._poke(stack - _MESSAGE_ROOM, message)
        self._poke(stack, struct.pack(processor.register, len(message)))
        self._poke(registers[processor.program_counter], processor.refusal)

    def _poke(self, address: int, content: bytes) -> None:
        for offset in range(0, len(content), 8):
            kernel.ptrace(_POKETEXT, self.pid, address + offset, int.from_bytes(content[offset : offset + 8], "little"))


class CallHold:
    """An exec call left unanswered: all that is possible while a debugger or strace has the process."""

    stopped = True

    def __init__(self, listener: Listener, call: Syscall) -> None:
        self.pid = int(kernel.process_status(call.tid)[b"Tgid"])
        self._listener = listener
        self._call = call

    def attend(self) -> bool:
        return self._listener.still_waits(self._call)

    def release(self) -> None:
        self._listener.answer(self._call, PROCEED)

    def refuse(self, message: bytes) -> None:
        start_thread(self._fail, message)

    def _fail(self, message: bytes) -> None:
        tell(self.pid, message)
        # Shells report this as 126. EACCES would send execvp on to the next PATH entry and a second question.
        self._listener.answer(self._call, errno.EPERM)


Hold = TraceHold | CallHold
