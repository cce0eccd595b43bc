"""The wrapper shell's stand-in for a command that runs in a backend. Like the wrapper shell, it imports little."""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import select

from approval_shim import wire
from approval_shim.backends import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_FORWARDED = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM, _signal.SIGUSR1, _signal.SIGUSR2)
_HANDLED = (*_FORWARDED, _signal.SIGTSTP, _signal.SIGWINCH)
_DESCRIPTORS = {frames.STDOUT: 1, frames.STDERR: 2}


def run(route: bytes, argv: list[bytes], environment: bytes, cwd: bytes, script_descriptor: int | None) -> "NoReturn":
    """Have the owner at `route` run a shell, and end as that shell ends."""
    while (spare := posix.open("/dev/null", posix.O_RDWR)) <= 2:  # a closed stream's number must not go to the socket
        pass
    posix.close(spare)
    request = {"argv": wire.pack_list(argv), "env": environment, "cwd": cwd, "umask": b"%d" % posix.umask(0)}
    if script_descriptor:  # as in `bash <(...)`; a script on stdin travels as stdin
        with open(f"/dev/fd/{script_descriptor}", "rb") as script:
            request |= {"descriptor": b"%d" % script_descriptor, "script": script.read()}
    if posix.fstat(1)[1:3] == posix.fstat(2)[1:3]:
        request["merged"] = b""  # one pipe inside too, or the order of the two streams would be lost
    owner = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        owner.connect(f"/proc/self/fd/{posix.open(route, posix.O_PATH)}")  # the path may be too long for an address
    except OSError:
        posix.write(2, wire.refusal("the sandbox in which this agent's commands run has ended."))
        posix._exit(wire.REFUSED)
    _Relay(owner).run(request)


class _Relay:
    def __init__(self, owner: _socket.socket) -> None:
        self._owner = owner
        self._reading = True
        self._room = frames.WINDOW_BYTES
        self._lingering = False
        self._terminal = None
        if posix.isatty(0) and posix.isatty(1):
            from approval_shim.backends.terminal import CallersTerminal

            self._terminal = CallersTerminal()

    def run(self, request: wire.Message) -> "NoReturn":
        _signal.signal(_signal.SIGTTIN, _signal.SIG_IGN)  # a job in the background gets an end of input, not a stop
        if self._terminal:
            request["size"] = self._terminal.size()
            self._terminal.make_raw()
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _HANDLED)
        for number in _HANDLED:
            if _signal.getsignal(number) != _signal.SIG_IGN:
                _signal.signal(number, self._on_signal)
        self._send(frames.START, wire.encode(request))
        buffer, owner = bytearray(), self._owner.fileno()
        while True:
            ready = select.select([owner, 0] if self._reading and self._room > 0 else [owner], [], [])[0]
            if 0 in ready:
                self._pass_input()
            if owner in ready:
                buffer += self._receive()
                while frame := frames.take(buffer):
                    self._on_frame(frame[0], frame[2])

    def _receive(self) -> bytes:
        try:
            if data := self._owner.recv(4 * frames.CHUNK_BYTES):
                return data
        except ConnectionError:
            pass
        self._write(frames.STDERR, b"approvald: the sandbox ended while the command ran\n")
        self._exit(-_signal.SIGKILL)

    def _pass_input(self) -> None:
        try:
            data = posix.read(0, frames.CHUNK_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self._reading = bool(data)
        self._room -= len(data)
        self._send(frames.STDIN, data)

    def _on_frame(self, kind: int, payload: bytes) -> None:
        if kind in _DESCRIPTORS:
            self._write(kind, payload)
            self._send(frames.TAKEN, b"%d" % len(payload))
        elif kind == frames.TAKEN:
            self._room += int(payload)
        elif kind == frames.LINGERING:
            self._lingering = True
        elif kind == frames.EXIT:
            if not self._lingering or posix.fork():
                self._exit(int(payload))
            self._reading, self._terminal = False, None
            posix.close(0)
        elif kind == frames.DONE:
            posix._exit(0)  # only the child that stayed for a background process gets this far

    def _write(self, kind: int, data: bytes) -> None:
        while data:
            try:
                data = data[posix.write(_DESCRIPTORS[kind], data) :]
            except BlockingIOError:
                select.select([], [_DESCRIPTORS[kind]], [])
            except OSError:
                self._send(frames.UNWANTED, b"%d" % kind)
                return

    def _on_signal(self, number: int, _frame: object) -> None:
        if number == _signal.SIGTSTP:
            self._send(frames.SIGNAL, b"%d" % _signal.SIGSTOP)
            posix.kill(posix.getpid(), _signal.SIGSTOP)
            self._send(frames.SIGNAL, b"%d" % _signal.SIGCONT)
        elif number != _signal.SIGWINCH:
            self._send(frames.SIGNAL, b"%d" % number)
        elif self._terminal:
            self._send(frames.RESIZE, self._terminal.size())

    def _send(self, kind: int, payload: bytes) -> None:
        # A handler's frame must not land in the middle of another.
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _HANDLED)
        try:  # noqa: SIM105 - contextlib is slow to import
            self._owner.sendall(frames.pack(kind, 0, payload), _socket.MSG_NOSIGNAL)
        except ConnectionError:
            pass  # what the owner sent before it closed is still to be read
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, _HANDLED)

    def _exit(self, code: int) -> "NoReturn":
        if self._terminal:
            self._terminal.restore()
        if code < 0:
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if -code != _signal.SIGKILL:
                _signal.signal(-code, _signal.SIG_DFL)
            posix.kill(posix.getpid(), -code)
        posix._exit(code if code >= 0 else 128 - code)
