"""The caller's terminal, while the command has one of its own."""

import contextlib
import fcntl
import os
import termios
import tty
from typing import Any

_MULTIPLEXER = os.makedev(5, 2)  # a master end is data to its holder, not a terminal to talk on


def terminal_streams() -> list[int]:
    return [number for number in (0, 1, 2) if os.isatty(number) and os.fstat(number).st_rdev != _MULTIPLEXER]


class CallersTerminal:
    def __init__(self, streams: list[int]) -> None:
        self._stream = streams[0]
        # In a pipeline, another program may be using it too.
        self.is_exclusive = streams[:2] == [0, 1]
        self._modes: list[Any] | None = None

    def size(self) -> bytes:
        return fcntl.ioctl(self._stream, termios.TIOCGWINSZ, bytes(8))

    def make_raw(self) -> None:
        if self.is_exclusive and not self._is_in_background():
            with contextlib.suppress(termios.error):
                self._modes = self._modes or termios.tcgetattr(0)
                tty.setraw(0, termios.TCSANOW)

    def restore(self) -> None:
        if self._modes and not self._is_in_background():
            with contextlib.suppress(termios.error):  # it may have been hung up
                termios.tcsetattr(0, termios.TCSADRAIN, self._modes)
        self._modes = None

    def _is_in_background(self) -> bool:
        try:
            return os.tcgetpgrp(0) != os.getpgrp()
        except OSError:  # it is not the controlling terminal
            return False
