"""The programs that the daemon wants to hear about. Any other starts with no round trip."""

import fnmatch
import os
import stat

from approval_shim import wire
from approval_shim.guard.privilege import may_gain
from approval_shim.program_names import program_key

_REMEMBERED = 4096


class Watchlist:
    def __init__(self, message: wire.Message) -> None:
        self._names = frozenset(map(os.fsdecode, wire.unpack_list(message["names"])))
        self._patterns = wire.unpack_list(message["patterns"])
        self._shells = frozenset(wire.unpack_list(message["shells"]))
        self._files: dict[tuple[int, int, int], bool] = {}

    def has_name(self, name: bytes) -> bool:
        if program_key(os.fsdecode(name), self._names):
            return True
        return any(fnmatch.fnmatchcase(name.lower(), pattern) for pattern in self._patterns)

    def is_shell(self, name: bytes) -> bool:
        return name in self._shells

    def has_file(self, path: bytes, status: os.stat_result) -> bool:
        """Whether a file might be a watched program under another name, be run by one, or need privilege."""
        key = (status.st_dev, status.st_ino, status.st_ctime_ns)
        if key not in self._files:
            if len(self._files) >= _REMEMBERED:
                self._files.clear()
            self._files[key] = stat.S_ISREG(status.st_mode) and (may_gain(path, status) or self._inspect(path))
        return self._files[key]

    def _inspect(self, path: bytes) -> bool:
        with open(path, "rb", buffering=0) as file:
            return file.read(4) != b"\x7fELF" or self.has_name(os.path.basename(os.path.realpath(path)))
