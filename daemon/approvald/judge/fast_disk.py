"""Two views of the disk that make analysis cheaper below the exec guard."""

import os
from collections.abc import Iterator
from typing import NoReturn

from approval_shim import kernel
from approvald.analysis.analysis import Analysis
from approvald.model.disk import Disk

_LONG = 4096


class DiskNeeded(BaseException):
    """Not an Exception, since the analyser would turn that into a finding."""


class CachedDisk(Disk):
    """For analysis on the event loop, which may not wait for a filesystem: only what the kernel already knows."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int], bool] = {}

    def exists(self, path: str) -> bool:
        return self._finds(path)

    def is_directory(self, path: str) -> bool:
        return self._finds(path, os.O_DIRECTORY)

    def resolve(self, path: str) -> str:
        self._finds(path)  # so there is no link on the way
        return os.path.normpath(path)

    def read(self, path: str, limit: int) -> None:
        if self._finds(path):
            raise DiskNeeded

    def links_matching(self, pattern: str) -> NoReturn:
        raise DiskNeeded

    def _finds(self, path: str, flags: int = 0) -> bool:
        """One analysis asks about the same folders for each of its targets."""
        if (path, flags) not in self._found:
            self._found[path, flags] = _look_up(path, flags)
        return self._found[path, flags]


def _look_up(path: str, flags: int) -> bool:
    if not path.startswith("/") or path.startswith("//") or "/.." in path or "\0" in path:
        raise DiskNeeded
    try:
        kernel.look_up_cached(os.fsencode(path), flags)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except (OSError, ValueError):  # also from a kernel before 5.12
        raise DiskNeeded from None
    return True


class ScriptSkippingDisk(Disk):
    """Shows a long shell script as empty once the command has passed with that same text.

    A build runs libtool and test-driver again and again. The programs that they start are judged each time, and the
    file guard sees their redirections.
    """

    def __init__(self, passed: set[tuple[str, int]]) -> None:
        self._passed = passed
        self._newly_read: set[tuple[str, int]] = set()

    def read(self, path: str, limit: int) -> str | None:
        text = super().read(path, limit)
        if text is None or len(text) < _LONG or not (text.startswith("#!") and text.partition("\n")[0].endswith("sh")):
            return text
        identity = (path, hash(text))
        if identity in self._passed:
            return ""
        self._newly_read.add(identity)
        return text

    def scripts_judged(self, analysis: Analysis) -> Iterator[tuple[str, int]]:
        """Not those that were only copied or searched."""
        return (each for each in self._newly_read if any(command.script == each[0] for command in analysis.commands))
