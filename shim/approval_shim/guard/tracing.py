"""The ptrace requests, which only the main thread may make. Those that resume a thread ignore its death."""

import contextlib
import ctypes
import os
import signal
import struct
from typing import NamedTuple

from approval_shim import kernel

TRACEME, ATTACH, SEIZE = 0, 16, 0x4206
_POKETEXT, _CONT, _DETACH, _SYSCALL = 4, 7, 17, 24
_SETOPTIONS, _GETEVENTMSG, _GETREGSET, _SETREGSET = 0x4200, 0x4201, 0x4204, 0x4205
_INTERRUPT, _LISTEN, _GET_SYSCALL_INFO = 0x4207, 0x4208, 0x420E
_TRACESYSGOOD, _TRACEFORK, _TRACECLONE, _TRACEEXEC, _EXITKILL = 0x1, 0x2, 0x8, 0x10, 0x100000
_NT_PRSTATUS, _NT_ARM_SYSTEM_CALL = 1, 0x404
_INFO_ENTRY = 1

# A held program dies if this process does.
TO_HOLD = _TRACEEXEC | _TRACESYSGOOD | _EXITKILL
# New threads and forked children have the same signal handlers. A child of vfork resets them, and execs.
TO_FOLLOW = _TRACEEXEC | _TRACEFORK | _TRACECLONE
_EVENT_EXEC, _EVENT_STOP = 4, 128


class Stop(NamedTuple):
    event: int
    number: int

    @property
    def is_exec(self) -> bool:
        return self.event == _EVENT_EXEC

    @property
    def is_at_call(self) -> bool:
        return self.number == signal.SIGTRAP | 0x80

    @property
    def is_job_stop(self) -> bool:
        return self.event == _EVENT_STOP and self.number != signal.SIGTRAP

    @property
    def signal_due(self) -> int:
        """The signal that a traced thread was about to take, or 0."""
        return 0 if self.event or self.is_at_call else self.number


def seize(tid: int, options: int) -> None:
    kernel.ptrace(SEIZE, tid, 0, options)


def is_ours(tid: int) -> bool:
    try:
        return int(kernel.process_status(tid)[b"TracerPid"]) == os.getpid()
    except (FileNotFoundError, ProcessLookupError):
        return False


def _unless_gone(request: int, tid: int, data: int = 0) -> None:
    with contextlib.suppress(ProcessLookupError):
        kernel.ptrace(request, tid, 0, data)


def set_options(tid: int, options: int) -> None:
    _unless_gone(_SETOPTIONS, tid, options)


def interrupt(tid: int) -> None:
    """Make a seized thread stop before its next instruction."""
    _unless_gone(_INTERRUPT, tid)


def resume(tid: int, deliver: int = 0) -> None:
    _unless_gone(_CONT, tid, deliver)


def resume_until_call(tid: int, deliver: int = 0) -> None:
    """Run a thread until it enters or leaves a system call."""
    _unless_gone(_SYSCALL, tid, deliver)


def await_sigcont(tid: int) -> None:
    _unless_gone(_LISTEN, tid)


def detach(tid: int, deliver: int = 0) -> None:
    _unless_gone(_DETACH, tid, deliver)


def thread_that_called_exec(pid: int) -> int:
    """A thread takes over its process's id in an exec. This is the id it had before."""
    former = ctypes.c_ulong()
    kernel.ptrace(_GETEVENTMSG, pid, 0, ctypes.addressof(former))
    return former.value


def is_entering_call(tid: int) -> bool:
    kind = ctypes.c_uint8()
    kernel.ptrace(_GET_SYSCALL_INFO, tid, 1, ctypes.addressof(kind))
    return kind.value == _INFO_ENTRY


def poke(tid: int, address: int, content: bytes) -> None:
    """Writes whole words, so up to seven zeros follow the content."""
    for offset in range(0, len(content), 8):
        kernel.ptrace(_POKETEXT, tid, address + offset, int.from_bytes(content[offset : offset + 8], "little"))


class Processor(NamedTuple):
    name: str
    word: str  # a register's struct format
    call_size: int  # of the instruction that makes a system call
    # Indexes in the register set:
    program_counter: int
    stack_pointer: int
    result: int
    arguments: tuple[int, ...]
    call_number: int | None  # aarch64 keeps it in a set of its own


# Keyed by the size of the register set, which tells a 32-bit program from a 64-bit one.
_PROCESSORS = {
    216: Processor("x86-64", "Q", 2, 16, 19, 10, (14, 13, 12, 7, 9, 8), 15),
    68: Processor("i386", "I", 2, 12, 15, 6, (0, 1, 2, 3, 4, 5), 11),
    272: Processor("aarch64", "Q", 4, 32, 31, 0, (0, 1, 2, 3, 4, 5), None),
}


class Registers:
    """A copy of a stopped thread's registers."""

    def __init__(self, tid: int) -> None:
        self._tid = tid
        buffer = ctypes.create_string_buffer(512)
        size = self._transfer(_GETREGSET, _NT_PRSTATUS, buffer)
        if size not in _PROCESSORS:
            raise OSError(0, "it is for another kind of processor")
        self.processor = _PROCESSORS[size]
        self.values: list[int] = [value for (value,) in struct.iter_unpack(self.processor.word, buffer.raw[:size])]

    def signed(self, index: int) -> int:
        return ctypes.c_int(self.values[index]).value

    def call_number(self) -> int:
        """Of the call that the thread is in. Negative outside one, or where the register set does not tell."""
        return -1 if self.processor.call_number is None else self.signed(self.processor.call_number)

    def store(self, call_number: int | None = None) -> None:
        """A thread that is entering a system call can be given another to make."""
        if call_number is not None and self.processor.call_number is not None:
            self.values[self.processor.call_number] = call_number
        elif call_number is not None:
            self._transfer(_SETREGSET, _NT_ARM_SYSTEM_CALL, ctypes.c_int(call_number))
        word = ctypes.c_uint64 if self.processor.word == "Q" else ctypes.c_uint32
        self._transfer(_SETREGSET, _NT_PRSTATUS, (word * len(self.values))(*self.values))

    def _transfer(self, request: int, which: int, buffer: "ctypes._CData") -> int:
        vector = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), ctypes.sizeof(buffer))
        kernel.ptrace(request, self._tid, which, ctypes.addressof(vector))
        return int(vector[1])
