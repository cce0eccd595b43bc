"""The seccomp filter that reports the calls in the table, and the listener that answers them."""

import contextlib
import ctypes
import errno
import fcntl
import os
import select
import struct
from collections.abc import Sequence
from typing import NamedTuple

from approval_shim import kernel
from approval_shim.guard.calls import (
    AARCH64,
    ARM,
    I386,
    NEW_LISTENER,
    TABLE,
    X32,
    X86_64,
    Abi,
    AnyBit,
    Row,
    Syscall,
)


class Machine(NamedTuple):
    seccomp: int
    abis: tuple[Abi, ...]


MACHINES = {"x86_64": Machine(317, (X86_64, X32, I386)), "aarch64": Machine(277, (AARCH64, ARM))}

_SET_MODE_FILTER = 1
_SPEC_ALLOW, _WAIT_KILLABLE_RECV, _RESTART_BEFORE_RECV = 4, 32, 64
_LOAD, _JUMP, _JUMP_IF_EQUAL, _JUMP_IF_ANY_BIT, _RETURN = 0x20, 0x05, 0x15, 0x45, 0x06
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_ALLOW, _NOTIFY, _ERRNO = 0x7FFF0000, 0x7FC00000, 0x00050000

_RECEIVE, _SEND, _ID_VALID, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082102, 0x40082104
_ADD_DESCRIPTOR = 0x40182103
_SYNC_WAKE_UP = _CONTINUE = _AT_NUMBER = 1
_BLANK_NOTIFICATION = bytes(80)
_HEADER = struct.Struct("=QI4xQ")  # id, tid, and the call's number and architecture as one key
# With 32-bit pointers the kernel ignores the upper halves.
_ARGUMENT_LAYOUTS = {8: struct.Struct("=32x6Q"), 4: struct.Struct("=32x" + "I4x" * 6)}
_RESPONSE = struct.Struct("=QqiI")


def _instruction(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, value)


def _row_code(row: Row) -> list[bytes]:
    """Unless all of the row's conditions hold, it goes on to whatever follows."""
    code = [_instruction(_RETURN, _NOTIFY if row.error is None else _ERRNO | row.error)]
    for condition in reversed(row.when):
        if isinstance(condition, AnyBit):
            tests = [_instruction(_JUMP_IF_ANY_BIT, condition.mask, 1)]
        else:
            count = len(condition.values)
            tests = [_instruction(_JUMP_IF_EQUAL, value, count - index) for index, value in enumerate(condition.values)]
        code = [_instruction(_LOAD, _ARGUMENTS + 8 * condition.argument), *tests, _instruction(_JUMP, len(code)), *code]
    return code


def _filter_code(abis: Sequence[Abi], table: Sequence[Row]) -> bytes:
    """No argument is read until a number has matched, so the kernel can tell that other calls need no filter."""
    code = [_instruction(_LOAD, _ARCH)]
    for arch in dict.fromkeys(abi.audit_arch for abi in abis):
        bodies: dict[int, list[bytes]] = {}
        for number, row in [(row.number(abi), row) for abi in abis if abi.audit_arch == arch for row in table]:
            if number is not None:
                bodies.setdefault(number, []).extend(_row_code(row))
        block = [_instruction(_LOAD, _NUMBER)]
        for number, body in bodies.items():
            block += [_instruction(_JUMP_IF_EQUAL, number, 0, len(body) + 1), *body, _instruction(_RETURN, _ALLOW)]
        block.append(_instruction(_RETURN, _ALLOW))
        code += [_instruction(_JUMP_IF_EQUAL, arch, 1), _instruction(_JUMP, len(block)), *block]
    return b"".join([*code, _instruction(_RETURN, _ALLOW)])


def install_filter(table: Sequence[Row] = TABLE) -> int:
    """Filter this process and all its descendants, for good. Returns the listener's descriptor."""
    kernel.give_up_new_privileges()
    # Linux 7.4, then 5.19, then older.
    for flags in (_WAIT_KILLABLE_RECV | _RESTART_BEFORE_RECV, _WAIT_KILLABLE_RECV):
        try:
            return _install(table, flags)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
    return _install(table, 0)


def _install(table: Sequence[Row], flags: int) -> int:
    machine = MACHINES[os.uname().machine]
    code = _filter_code(
        machine.abis, [row for row in table if not (row.against_eintr and flags & _RESTART_BEFORE_RECV)]
    )
    instructions = ctypes.create_string_buffer(code)
    program = ctypes.create_string_buffer(struct.pack("HP", len(code) // 8, ctypes.addressof(instructions)))
    return kernel.syscall(
        machine.seccomp, _SET_MODE_FILTER, flags | NEW_LISTENER | _SPEC_ALLOW, ctypes.addressof(program)
    )


class Listener:
    """Any thread may use it."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._kinds = {
            abi.audit_arch << 32 | number: (row.name, abi.pointer_size, _ARGUMENT_LAYOUTS[abi.pointer_size].unpack)
            for abi in MACHINES[os.uname().machine].abis
            for row in TABLE
            if (number := row.number(abi)) is not None
        }
        with contextlib.suppress(OSError):  # since Linux 6.6: hand the CPU over, and spare the wake-up of another
            fcntl.ioctl(descriptor, _SET_FLAGS, _SYNC_WAKE_UP)

    def receive(self) -> Syscall | None:
        """Wait for the next call. None once no process is left below the filter."""
        while True:
            try:
                notification = fcntl.ioctl(self.descriptor, _RECEIVE, _BLANK_NOTIFICATION)
            except (FileNotFoundError, InterruptedError):  # usually, a signal withdrew the call first
                if kernel.is_ready(self.descriptor, select.POLLHUP):
                    return None
            else:
                call_id, tid, key = _HEADER.unpack_from(notification)
                name, pointer_size, unpack = self._kinds[key]
                # Half the cost of Syscall(...).
                return tuple.__new__(Syscall, (call_id, tid, name, pointer_size, unpack(notification)))

    def answer(self, call: Syscall, error: int) -> None:
        """Fail the call with an errno, let it PROCEED, or say that it is DONE."""
        try:  # noqa: SIM105 - suppress would double the time spent here
            fcntl.ioctl(self.descriptor, _SEND, _RESPONSE.pack(call.id, 0, -max(error, 0), 0 if error else _CONTINUE))
        except FileNotFoundError:  # the caller was killed or interrupted
            pass

    def add_descriptor(self, call: Syscall, ours: int, number: int) -> None:
        """Give the caller a duplicate of one of our descriptors. Raises OSError, always so before Linux 5.9."""
        fcntl.ioctl(self.descriptor, _ADD_DESCRIPTOR, struct.pack("=QIIII", call.id, _AT_NUMBER, ours, number, 0))

    def still_waits(self, call: Syscall) -> bool:
        try:
            fcntl.ioctl(self.descriptor, _ID_VALID, struct.pack("=Q", call.id))
        except FileNotFoundError:
            return False
        return True
