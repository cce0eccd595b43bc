"""The person's terminal, which the relay holds in place of the agent."""

import contextlib
import errno
import fcntl
import os
import select
import signal
import sys
import termios
from typing import Any

Modes = list[Any]  # as termios.tcgetattr gives them
STALLED_SECONDS = 2.0
_INPUT, _OUTPUT, _LOCAL, _CHARACTERS = 0, 1, 3, 6
_LINE_EDITING = termios.ICANON | termios.ECHO
_INPUT_CHANGES = termios.BRKINT | termios.ICRNL | termios.IGNCR | termios.INLCR | termios.ISTRIP | termios.IXON
_TIOCGDEV = 0x80045432  # the device behind a descriptor, even one opened as /dev/tty


def device_of(descriptor: int) -> int | None:
    return (
        int.from_bytes(fcntl.ioctl(descriptor, _TIOCGDEV, bytes(4)), sys.byteorder) if os.isatty(descriptor) else None
    )


def edits_lines(modes: Modes) -> bool:
    return bool(modes[_LOCAL] & _LINE_EDITING == _LINE_EDITING)


def open_device() -> "Device | None":
    """The person's terminal, unless there is none or another program may be using it."""
    stream = next((each for each in (0, 1) if os.isatty(each)), None)
    if os.environ.get("TERM") == "dumb" or (stream != 0 and signal.getsignal(signal.SIGINT) is signal.SIG_IGN):
        return None  # The second is a script's `&`: the script keeps the terminal, though both are in the foreground.
    try:
        if stream is None and os.getpgid(os.getppid()) == os.getpgrp():
            return None  # no shell's job, but driven by a program through its pipes
        device = Device(stream)
    except OSError:
        return None
    if device.is_shared and device.is_foreground() and not edits_lines(device.modes()):
        os.close(device.descriptor)  # as in `approvalctl run ... | less`
        return None
    return device


class Device:
    def __init__(self, stream: int | None) -> None:
        # /dev/tty works after su too, but only for the controlling terminal.
        path = "/dev/tty" if stream is None or _foreground_group(stream) is not None else os.ttyname(stream)
        self._controls_us = path == "/dev/tty"
        # Opened anew, because O_NONBLOCK on an inherited descriptor would reach the shell.
        self.descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        self.id = device_of(self.descriptor)
        self.is_redirected = not device_of(0) == device_of(1) == self.id
        self.is_shared = self.is_redirected or not self._controls_us  # other programs may be using it too
        self.usual_modes: Modes | None = None  # as it was last found in the foreground
        self._raw_modes: Modes | None = None

    def modes(self) -> Modes:
        return termios.tcgetattr(self.descriptor)

    def size(self) -> bytes:
        return fcntl.ioctl(self.descriptor, termios.TIOCGWINSZ, bytes(8))

    def is_foreground(self) -> bool:
        return not self._controls_us or self.is_ours()

    def is_ours(self) -> bool:
        """Whether its keys would signal this process's group, were it not raw."""
        return _foreground_group(self.descriptor) == os.getpgrp()

    @property
    def is_taken(self) -> bool:
        return self._raw_modes is not None

    def is_still_raw(self) -> bool:
        return self.modes() == self._raw_modes

    def read_lines(self) -> bytes:
        """What a terminal that edits lines has ready, with each Ctrl-D put back."""
        modes, typed = self.modes(), b""
        with contextlib.suppress(BlockingIOError):
            while modes[_LOCAL] & termios.ICANON and len(typed) < 4096:
                line = os.read(self.descriptor, 4096)
                typed += line if line.endswith(b"\n") else line + modes[_CHARACTERS][termios.VEOF]
        return typed

    def take(self) -> None:
        """Turn off all that the agent's own terminal does."""
        self.usual_modes = self.modes()
        raw = self.modes()
        raw[_INPUT] &= ~_INPUT_CHANGES
        raw[_LOCAL] &= ~(_LINE_EDITING | termios.ECHONL | termios.IEXTEN | termios.ISIG)
        if not self.is_redirected:  # The rest of a pipeline needs its newlines turned into CRLF.
            raw[_OUTPUT] &= ~termios.OPOST
        raw[_CHARACTERS][termios.VMIN], raw[_CHARACTERS][termios.VTIME] = 1, 0
        termios.tcsetattr(self.descriptor, termios.TCSANOW, raw)
        self._raw_modes = self.modes()

    def release(self) -> None:
        """Modes that another program has set since are left alone."""
        with contextlib.suppress(termios.error):  # it may have been hung up
            if self.usual_modes and self.is_still_raw():
                termios.tcsetattr(self.descriptor, termios.TCSANOW, self.usual_modes)
        self._raw_modes = None

    def rescue(self, reset: bytes, modes: Modes) -> None:
        """For another process, after the relay has died. A shell that has set modes of its own keeps them."""
        with contextlib.suppress(OSError, termios.error):
            self.keep_others_out(False)
            if not self.modes()[_LOCAL] & (termios.ISIG | termios.ICANON):
                termios.tcsetattr(self.descriptor, termios.TCSANOW, modes)
            self.write_all(reset, STALLED_SECONDS)

    def keep_others_out(self, exclusive: bool) -> None:
        """While it is exclusive, only root can open the terminal by its name."""
        with contextlib.suppress(OSError):
            fcntl.ioctl(self.descriptor, termios.TIOCEXCL if exclusive else termios.TIOCNXCL)

    def write_all(self, data: bytes, patience: float | None = None) -> bytes:
        """Returns what is left if the terminal takes nothing for that many seconds."""
        while data and select.select([], [self.descriptor], [], patience)[1]:
            with contextlib.suppress(BlockingIOError):
                data = data[os.write(self.descriptor, data) :]
        return data

    def put_back(self, keys: bytes) -> None:
        """Leave keys for the shell to read, where the kernel allows it (dev.tty.legacy_tiocsti)."""
        with contextlib.suppress(OSError):
            with contextlib.suppress(BlockingIOError):
                keys += os.read(self.descriptor, 4096).replace(b"\r", b"\n")  # these were typed later
            for key in keys:
                fcntl.ioctl(self.descriptor, termios.TIOCSTI, bytes([key]))


def _foreground_group(descriptor: int) -> int | None:
    """None unless it is this process's controlling terminal."""
    try:
        return os.tcgetpgrp(descriptor)
    except OSError as error:
        if error.errno not in (errno.ENOTTY, errno.EIO):
            raise
        return None
