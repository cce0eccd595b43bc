"""The relay's hold on the agent: its processes, and both ends of its pseudo-terminal."""

import contextlib
import fcntl
import os
import select
import signal
import socket
import struct
import termios

from approval_shim.guard import front
from approval_shim.guard.start import let_go_of_descriptors
from approvalctl.terminal.device import Device, Modes

WINDOW_SIZE = struct.Struct("4H")  # rows, columns, and the same in pixels
_SIGNAL_KEYS = {termios.VINTR: signal.SIGINT, termios.VQUIT: signal.SIGQUIT}
_CHUNK = 32768
_MOST_BUFFERED = 8 * _CHUNK  # more than the kernel keeps for a pseudo-terminal
_LEADER_LOST = 125 << 8  # as a wait status


class Job:
    def __init__(self, leader: int, reports: socket.socket, master: int, slave: int, first_modes: Modes) -> None:
        self.leader = leader
        self.reports = reports
        self.master = master
        self.first_modes = first_modes
        self._slave = slave
        self._is_hung_up = False
        self._pid = int(reports.recv(64)[1:] or 0)
        os.set_blocking(master, False)

    def take_status(self) -> int:
        """The next wait status. Without its leader the job has lost its terminal, and is taken to have ended."""
        report = self.reports.recv(64)
        return int(report[1:]) if report else _LEADER_LOST

    def is_stopped(self) -> bool:
        return front.is_stopped(self._pid)

    def send_signal(self, number: int, to_group: bool) -> None:
        with contextlib.suppress(ProcessLookupError):
            if self._pid:
                os.kill(-self._pid if to_group else self._pid, number)

    def resume(self) -> None:
        if self.is_stopped():
            self.send_signal(signal.SIGCONT, to_group=True)

    def signals_typed(self, keys: bytearray) -> list[int]:
        """The fatal signals that the job's terminal makes of these keys, unless they go to a job of its own."""
        *_, local, _, _, characters = self.modes()
        if not local & termios.ISIG or os.tcgetpgrp(self.master) != self._pid:
            return []
        return [number for index, number in _SIGNAL_KEYS.items() if b"\0" != characters[index] in keys]

    def modes(self) -> Modes:
        return termios.tcgetattr(self._slave)

    def set_modes(self, modes: Modes) -> None:
        termios.tcsetattr(self._slave, termios.TCSANOW, modes)

    def size(self) -> bytes:
        return fcntl.ioctl(self.master, termios.TIOCGWINSZ, bytes(8))

    def resize(self, size: bytes) -> None:
        """The kernel sends SIGWINCH if it differs."""
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, size)

    def read(self, most: int = _CHUNK) -> bytes:
        """The kernel hands it over in small pieces, and a turn of the relay's loop for each would be slow."""
        output = b""
        try:
            while len(output) < most and (piece := os.read(self.master, _CHUNK)):
                output += piece
        except OSError as error:
            if not (output or isinstance(error, BlockingIOError)):
                raise
        return output

    def read_rest(self) -> bytes:
        """What has been written so far, even if a process goes on writing."""
        return self.read(_MOST_BUFFERED)

    def unread_keys(self) -> bytes:
        """What was typed and never read."""
        modes = self.modes()
        unbuffered = [*modes[:3], modes[3] & ~termios.ICANON, *modes[4:]]
        self.set_modes(unbuffered)
        # Not a read of the slave as it is: that could wait, and its flags are shared with the agent's leftovers.
        reader = os.open(os.ttyname(self._slave), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            return os.read(reader, _CHUNK)
        finally:
            os.close(reader)
            self.set_modes(modes)

    def hang_up(self) -> None:
        if not self._is_hung_up:
            self._is_hung_up = True
            os.close(self.master)

    def close(self, device: Device) -> None:
        """Processes that the agent left behind can go on writing to the terminal, as they could without a relay."""
        os.close(self._slave)
        with self.reports, contextlib.suppress(ConnectionError):
            self.reports.send(b"done")
        os.waitpid(self.leader, 0)
        if self._is_hung_up:
            return
        with contextlib.suppress(OSError):  # EIO: nobody has the terminal open any more
            device.write_all(self.read())
            if os.fork() == 0:
                try:
                    self._copy_output(device)
                finally:
                    os._exit(0)
        self.hang_up()

    def _copy_output(self, device: Device) -> None:
        os.setsid()
        os.chdir("/")
        let_go_of_descriptors()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        events = select.poll()
        events.register(self.master, select.POLLIN)
        events.register(device.descriptor, 0)
        while device.descriptor not in dict(events.poll()):  # until either is hung up
            device.write_all(self.read())
