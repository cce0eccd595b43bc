"""System calls that a held program is made to make, for what the kernel will not let the supervisor do from outside.

The program runs up to its own first call, which is set aside for ours and then put back, so it has done nothing.
"""

import contextlib
import ctypes
import errno
import os
import socket
import struct
from collections.abc import Generator
from typing import TypeVar

from approval_shim import kernel
from approval_shim.guard import tracing

_Result = TypeVar("_Result")
# Each yield waits until the program enters or leaves a call. Any step may raise OSError.
Steps = Generator[None, None, _Result]

_NUMBERS = {
    "x86-64": {"prctl": 157, "socket": 41, "sendmsg": 46, "close": 3},
    "aarch64": {"prctl": 167, "socket": 198, "sendmsg": 211, "close": 57},
    "i386": {"prctl": 172},
}
_SCRATCH_BELOW_STACK = 1024
_CREDENTIALS = struct.Struct("=iII")


def _call(pid: int, name: str, *arguments: int) -> Steps[int]:
    while not tracing.is_entering_call(pid):
        yield
    own, ours = tracing.Registers(pid), tracing.Registers(pid)
    processor = own.processor
    for index, argument in zip(processor.arguments, arguments, strict=False):
        ours.values[index] = argument
    ours.store(call_number=_NUMBERS[processor.name].get(name, -1))  # -1 is no call, and fails
    yield
    result = tracing.Registers(pid).signed(processor.result)
    own.values[processor.program_counter] -= processor.call_size
    if processor.call_number is not None:
        own.values[processor.result] = own.values[processor.call_number]
    own.store()
    if result < 0:
        raise OSError(-result, os.strerror(-result))
    return result


def make_readable(pid: int) -> Steps[int]:
    """The kernel closes a process to its own user when it starts a binary that the user may run but not read."""
    return _call(pid, "prctl", kernel.PR_SET_DUMPABLE, 1)


def hand_over(pid: int, descriptor: int) -> Steps[int]:
    """Have the program send us a duplicate of a descriptor, where a container's profile refuses `pidfd_getfd`."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as inbox:
        inbox.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        inbox.bind("")  # the kernel picks an abstract name
        outbox = yield from _call(pid, "socket", socket.AF_UNIX, socket.SOCK_DGRAM, 0)
        registers = tracing.Registers(pid)
        scratch = registers.values[registers.processor.stack_pointer] - _SCRATCH_BELOW_STACK & ~7
        tracing.poke(pid, scratch, _message(scratch, inbox.getsockname(), descriptor))
        with contextlib.suppress(OSError):  # then nothing arrives
            yield from _call(pid, "sendmsg", outbox, scratch, socket.MSG_DONTWAIT)
        yield from _call(pid, "close", outbox)
        room = socket.CMSG_SPACE(_CREDENTIALS.size) + socket.CMSG_SPACE(ctypes.sizeof(ctypes.c_int))
        parts = {kind: content for _, kind, content in inbox.recvmsg(0, room, socket.MSG_CMSG_CLOEXEC)[1]}
    duplicates = memoryview(parts.get(socket.SCM_RIGHTS, b"")).cast("i")
    if len(duplicates) == 1 and _CREDENTIALS.unpack(parts[socket.SCM_CREDENTIALS])[0] == pid:
        return duplicates[0]
    for duplicate in duplicates:
        os.close(duplicate)
    raise OSError(errno.EBADMSG, os.strerror(errno.EBADMSG))


def _message(address: int, recipient: bytes, descriptor: int) -> bytes:
    """A 64-bit struct msghdr that is to lie at `address`, followed by what it points to."""
    rights = struct.pack("=Qiii4x", socket.CMSG_LEN(4), socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptor)
    name = struct.pack("=H", socket.AF_UNIX) + recipient
    header = struct.Struct("=7Q")
    rights_at = address + header.size
    return header.pack(rights_at + len(rights), len(name), 0, 0, rights_at, len(rights), 0) + rights + name
