"""The caller's terminal, while the command has one of its own in the sandbox."""

import contextlib
import fcntl
import termios
import tty


class CallersTerminal:
    def __init__(self) -> None:
        self._modes = termios.tcgetattr(0)

    def size(self) -> bytes:
        return fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8))

    def make_raw(self) -> None:
        tty.setraw(0, termios.TCSANOW)

    def restore(self) -> None:
        with contextlib.suppress(termios.error):  # it may have been hung up
            termios.tcsetattr(0, termios.TCSADRAIN, self._modes)
