"""A ZeroMQ DEALER on a plain socket (ZMTP 3.0, https://rfc.zeromq.org/spec/23/).

Importing pyzmq costs several Python starts, and it would hide the daemon's death by reconnecting.
"""

import _socket
import posix
import sys

from approval_shim.wire import MAX_MESSAGE_BYTES, Message, WireError, decode, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    _Result = TypeVar("_Result")

# The daemon sends a note more often than this while a request waits, so a longer silence means that it is stuck.
PATIENCE_SECONDS = 60.0
# Silence is counted in short waits and not by the clock, which runs on while this process and the daemon are paused.
_WAITS = 60

_GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(52, b"\0")
_READY = b"\x05READY\x0bSocket-Type\x00\x00\x00\x06DEALER"
_LONG, _COMMAND = 2, 4
_MAX_ADDRESS_BYTES = 107
_STOPPED = "the approvald daemon stopped before it answered"


class DaemonError(Exception):
    """The daemon gave no answer, or refused the request. The message is for people."""


class NotRunningError(DaemonError):
    pass


class OtherVersionError(DaemonError):
    pass


class Connection:
    def __init__(self, path: str) -> None:
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self._buffer = bytearray()
        try:
            self._connect(path)
        except OSError as error:
            self.close()
            if isinstance(error, (FileNotFoundError, ConnectionRefusedError)):
                raise NotRunningError("the approvald daemon is not running") from error
            raise DaemonError(f"the approvald daemon cannot be reached at {path} ({error.strerror})") from error
        self._socket.settimeout(PATIENCE_SECONDS / _WAITS)
        self._write(_GREETING + _frame(_COMMAND, _READY))
        # libzmq drops a peer whose first message arrives before it has sent its own READY.
        while len(self._buffer) < len(_GREETING):
            self._read()
        del self._buffer[: len(_GREETING)]
        while self._take_frame() is None:
            self._read()

    def _connect(self, path: str) -> None:
        if len(path.encode(errors="surrogateescape")) <= _MAX_ADDRESS_BYTES:
            self._socket.connect(path)
            return
        handle = posix.open(path, posix.O_PATH)
        try:
            self._socket.connect(f"/proc/self/fd/{handle}")
        finally:
            posix.close(handle)

    def fileno(self) -> int:
        return self._socket.fileno()

    def daemon_pid(self) -> int:
        """From the kernel, so it can be had of a daemon that speaks another protocol."""
        return int.from_bytes(self._socket.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)[:4], sys.byteorder)

    def close(self) -> None:
        self._socket.close()

    def send(self, message: Message) -> None:
        body = encode(message)
        if len(body) > MAX_MESSAGE_BYTES:
            raise DaemonError(f"the request is larger than {MAX_MESSAGE_BYTES >> 20} MB")
        self._write(_frame(0, body))

    def receive(self) -> Message:
        """Wait for the next message."""
        while (message := self._take_message()) is None:
            self._read()
        return message

    def receive_ready(self) -> list[Message]:
        """For event loops: read once from a socket that polled readable, and return the messages now complete."""
        self._read()
        return list(iter(self._take_message, None))

    def _take_message(self) -> Message | None:
        body = self._take_frame()
        try:
            return None if body is None else decode(body)
        except WireError as error:
            raise OtherVersionError(f"the approvald daemon's answer cannot be read: {error}") from error

    def _take_frame(self) -> bytes | None:
        buffer = self._buffer
        start = 9 if buffer and buffer[0] & _LONG else 2
        end = start + int.from_bytes(buffer[1:start])
        if len(buffer) < end:
            return None
        body = bytes(buffer[start:end])
        del buffer[:end]
        return body

    def _write(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            unsent = unsent[_patiently(self._socket.send, unsent, _socket.MSG_NOSIGNAL) :]

    def _read(self) -> None:
        if not (data := _patiently(self._socket.recv, 1 << 16)):
            raise DaemonError(_STOPPED)
        self._buffer += data


def _frame(flags: int, body: bytes) -> bytes:
    if len(body) < 256:
        return bytes((flags, len(body))) + body
    return bytes((flags | _LONG,)) + len(body).to_bytes(8) + body


def _patiently(operation: "Callable[..., _Result]", *arguments: object) -> "_Result":
    for _ in range(_WAITS):
        try:
            return operation(*arguments)
        except TimeoutError:
            continue
        except OSError as error:
            raise DaemonError(_STOPPED) from error
    raise DaemonError("the approvald daemon is not responding")
