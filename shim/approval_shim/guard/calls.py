"""The system calls that the filter takes out of the ordinary path, and a call as its handler sees it."""

from collections.abc import Callable
from typing import NamedTuple

from approval_shim import kernel


class Abi(NamedTuple):
    """One way of making system calls. A 64-bit process can use the 32-bit ones too, so all are filtered."""

    column: int  # in Row.numbers
    audit_arch: int
    pointer_size: int
    number_base: int = 0


X86_64, X32, I386 = Abi(0, 0xC000003E, 8), Abi(1, 0xC000003E, 4, 0x40000000), Abi(2, 0x40000003, 4)
AARCH64, ARM = Abi(3, 0xC00000B7, 8), Abi(4, 0x40000028, 4)


class Equals(NamedTuple):
    """The low 32 bits of an argument, counted from 0, are one of these."""

    argument: int
    values: tuple[int, ...]


class AnyBit(NamedTuple):
    argument: int
    mask: int


class Row(NamedTuple):
    name: str
    numbers: tuple[int | None, ...]  # on x86-64, x32, i386, aarch64 and arm; None where there is no such call
    when: tuple[Equals | AnyBit, ...] = ()  # all must hold, or the call goes on unreported
    error: int | None = None  # answered by the filter itself; 0 is a success that did nothing

    def number(self, abi: Abi) -> int | None:
        number = self.numbers[abi.column]
        return None if number is None else abi.number_base + number


# One row for each call. Each row without an `error` needs a handler in the supervisor.
TABLE = (
    Row("execve", (59, 520, 11, 221, 11)),
    Row("execveat", (322, 545, 358, 281, 387)),
    # A process that turned undumpable could not be read, and so could start nothing.
    Row("prctl", (157, 157, 172, 167, 172), (Equals(0, (kernel.PR_SET_DUMPABLE,)), Equals(1, (0,))), error=0),
)

AT_FDCWD = -100


class Syscall(NamedTuple):
    """A thread that waits for the supervisor's answer."""

    id: int
    tid: int
    name: str
    pointer_size: int
    arguments: tuple[int, ...]  # six, unsigned

    def signed(self, index: int) -> int:
        """An argument of C's type int, such as a descriptor."""
        return (self.arguments[index] + 0x80000000 & 0xFFFFFFFF) - 0x80000000


# A handler returns an errno, or one of these. After LATER it must see to `Listener.answer` itself.
PROCEED, LATER = 0, -1
Handler = Callable[[Syscall], int]
