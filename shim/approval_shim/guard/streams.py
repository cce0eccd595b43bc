"""A held process's standard streams: writing to its stderr, and reading its script without using it up."""

import contextlib
import fcntl
import os
import select
import socket
import stat
import termios
from collections.abc import Callable

from approval_shim import kernel
from approval_shim.piped_script import SILENCE_SECONDS

_LARGEST_SCRIPT = 1 << 20  # also the largest pipe that an ordinary user may have
_ROUND_SECONDS = 0.1


def tell(tid: int, message: bytes, borrowed: int | None = None) -> None:
    """Write to a process's stderr, unless that is closed, full or out of reach. Closes the duplicate `borrowed`."""
    with contextlib.suppress(OSError), open(open_stderr(tid) if borrowed is None else borrowed, "wb", 0) as stderr:
        say(stderr.fileno(), message)


def open_stderr(tid: int) -> int:
    try:
        return kernel.borrow_descriptor(kernel.process_and_parent(tid)[0], 2)
    except PermissionError:  # Docker's default profile refuses that. This reaches all but a socket.
        return os.open(f"/proc/{tid}/fd/2", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)


def say(stream: int, message: bytes) -> None:
    with contextlib.suppress(OSError, termios.error):
        # A program that has taken the terminal out of line mode is drawing on it.
        is_a_screen = os.isatty(stream) and not termios.tcgetattr(stream)[3] & termios.ICANON
        if not is_a_screen and kernel.is_ready(stream, select.POLLOUT):
            os.write(stream, message[: select.PIPE_BUF])


def is_socket(pid: int, descriptor: int) -> bool:
    return _name_of(pid, descriptor).startswith("socket:")


def is_terminal(pid: int, descriptor: int) -> bool:
    return _name_of(pid, descriptor).startswith(("/dev/pts/", "/dev/tty"))


def _name_of(pid: int, descriptor: int) -> str:
    try:
        return os.readlink(f"/proc/{pid}/fd/{descriptor}")
    except OSError:
        return ""


class ScriptStream:
    """The script that a shell is about to read from a descriptor. The shell still gets every byte."""

    def __init__(self, pid: int, descriptor: int, borrowed: int | None) -> None:
        """A socket cannot be opened through /proc, so it must come `borrowed`."""
        self._start = 0
        if borrowed is not None:
            self._own, self._mode = borrowed, stat.S_IFSOCK
            return
        path = f"/proc/{pid}/fd/{descriptor}"
        self._mode = os.stat(path).st_mode
        if descriptor == 0:  # /dev/fd/N is opened afresh, but stdin goes on from where it is
            self._start = int(kernel.read_whole(f"/proc/{pid}/fdinfo/0").split()[1])
        self._own = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        if stat.S_ISFIFO(self._mode):
            with contextlib.suppress(PermissionError):  # nobody reads yet, so all of it has to fit
                fcntl.fcntl(self._own, fcntl.F_SETPIPE_SZ, _LARGEST_SCRIPT)

    def writer_is_done(self, seconds: float = 0) -> bool:
        return stat.S_ISREG(self._mode) or kernel.is_ready(self._own, select.POLLHUP | select.POLLRDHUP, seconds)

    def peek(self) -> tuple[bytes, bool]:
        """What has been written so far, and whether that is all."""
        done = self.writer_is_done()
        try:
            if stat.S_ISFIFO(self._mode):
                return kernel.peek_pipe(self._own), done
            if stat.S_ISSOCK(self._mode):
                with socket.socket(fileno=os.dup(self._own)) as stream:
                    text = stream.recv(_LARGEST_SCRIPT, socket.MSG_PEEK | socket.MSG_DONTWAIT)
            else:
                text = os.pread(self._own, _LARGEST_SCRIPT, self._start)
        except BlockingIOError:
            return b"", done
        except OSError:
            return b"", False
        return text, done and len(text) < _LARGEST_SCRIPT

    def close(self) -> None:
        os.close(self._own)


def read_script(
    pid: int, descriptor: int, borrowed: int | None, still_wanted: Callable[[], bool]
) -> tuple[bytes, bool]:
    """The script, once its writer is done or has had long enough, and whether that is all of it."""
    try:
        if borrowed is None and stat.S_ISCHR(
            os.stat(f"/proc/{pid}/fd/{descriptor}").st_mode
        ):  # /dev/null or a terminal
            return b"", True
    except FileNotFoundError:
        return b"", True
    with contextlib.closing(ScriptStream(pid, descriptor, borrowed)) as script:
        for _ in range(round(SILENCE_SECONDS / _ROUND_SECONDS)):
            if script.writer_is_done(_ROUND_SECONDS) or not still_wanted():
                break
        return script.peek()
