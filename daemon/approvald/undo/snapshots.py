"""Where snapshots are kept, and for how long.

A snapshot is one directory for each of its parts: a command that is still running may add more. A part is written
under a hidden name and renamed when it is whole, and its name says all that pruning needs to know.
"""

import fcntl
import os
import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from approval_shim.files import journal
from approvald.base.processes import steady_time
from approvald.config.schema import Undo

MOST_SNAPSHOTS = 2000
MOST_MINOR = 100  # of each sort
# Pruning costs more than saving a small edit, so those share one.
PRUNE_EVERY = 16
_TINY = 64 * 1024
_PART = re.compile(r"(\d+)-(\d+)-(\d+)-(\d+)(-minor)?(-spare)?")
_HIDDEN = ".unfinished-"


@dataclass
class Snapshot:
    id: int
    created: int
    size: int = 0
    minor: bool = True  # no loss was found, so it is the first to make room
    spare: bool = False  # of the minor ones, it holds deleted files, which everyday edits must not crowd out
    parts: list[str] = field(default_factory=list)  # directories, oldest first


class _Part(NamedTuple):
    id: int
    number: int
    created: int
    size: int
    minor: bool
    spare: bool
    name: str


@lru_cache(maxsize=2 * MOST_SNAPSHOTS)
def _part_named(name: str) -> _Part | None:
    match = _PART.fullmatch(name)
    if not match:
        return None
    return _Part(int(match[1]), int(match[2]), int(match[3]), int(match[4]), bool(match[5]), bool(match[6]), name)


def _flush(*paths: str) -> None:
    """A filesystem commits a delete long before new data, so a power cut could otherwise take both copies."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Snapshots:
    def __init__(self, directory: str, bounds: Undo) -> None:
        self.directory = directory
        self.bounds = bounds

    def snapshots(self) -> dict[int, Snapshot]:
        """Oldest first."""
        found: dict[int, Snapshot] = {}
        for part in sorted(self._parts()):
            snapshot = found.setdefault(part.id, Snapshot(part.id, part.created))
            snapshot.size += part.size
            snapshot.minor &= part.minor
            snapshot.spare |= part.spare
            snapshot.parts.append(f"{self.directory}/{part.name}")
        return found

    def _parts(self) -> list[_Part]:
        return list(filter(None, map(_part_named, os.listdir(self.directory)))) if os.path.isdir(self.directory) else []

    def free_space(self) -> int:
        directory = self.directory
        while not os.path.exists(directory):
            directory = os.path.dirname(directory)
        return shutil.disk_usage(directory).free

    def room(self, joining: int | None = None, minor: bool = False) -> int:
        """The largest part that can be kept, once older snapshots have made way."""
        parts = self._parts()
        spared = {joining, *(part.id for part in parts if minor and not part.minor)}
        staying = sum(part.size for part in parts if part.id in spared)
        return min(self._capacity(sum(part.size for part in parts)) - staying, self.free_space() // 2)

    @contextmanager
    def draft(self) -> Iterator[str]:
        """A directory to fill and then `keep`. The lock on it tells it from one whose writer was killed."""
        with self.locked():
            path = tempfile.mkdtemp(prefix=_HIDDEN, dir=self.directory)
            descriptor = os.open(path, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield path
        finally:
            if os.path.exists(path):
                shutil.rmtree(path)
            os.close(descriptor)

    def keep(self, draft: str, joining: int | None = None, minor: bool = False, spare: bool = False) -> int:
        """Make the draft a new snapshot, or one more part of the snapshot `joining`. Returns the snapshot's id."""
        size = sum(entry.stat().st_size for entry in os.scandir(draft))
        if not minor:
            _flush(*(entry.path for entry in os.scandir(draft)), draft)
        with self.locked():
            ids = [part.id for part in self._parts()]
            id = joining if joining is not None and joining in ids else journal.next_id(self.directory)
            number = ids.count(id)
            sort = ("-minor" + "-spare" * spare) * minor
            os.rename(draft, f"{self.directory}/{id}-{number}-{int(time.time())}-{size}{sort}")
        if not minor:
            _flush(self.directory)
        if not minor or size > _TINY or not (id + number) % PRUNE_EVERY:
            self.prune(sparing=None if minor else id)
        return id

    def prune(self, sparing: int | None = None) -> None:
        if not os.path.isdir(self.directory):
            return
        with self.locked():
            for snapshot in self._surplus({sparing, self.being_restored}):
                # Its first part goes last, so that a crash never leaves only the later state of a file.
                for part in reversed(snapshot.parts):
                    os.rename(part, f"{self.directory}/{_HIDDEN}{os.path.basename(part)}")
            abandoned = [held for name in os.listdir(self.directory) if (held := self._claim(name))]
        for path, descriptor in abandoned:
            shutil.rmtree(path, ignore_errors=True)
            os.close(descriptor)

    @property
    def being_restored(self) -> int | None:
        """Set for as long as a restore is unfinished, whether or not its process is alive."""
        try:
            return int(os.readlink(self.directory + "/restoring"))
        except FileNotFoundError:
            return None

    @being_restored.setter
    def being_restored(self, id: int | None) -> None:
        if id == self.being_restored:
            return
        if self.being_restored is not None:
            os.unlink(self.directory + "/restoring")
        if id is not None:
            os.symlink(str(id), self.directory + "/restoring")

    @contextmanager
    def locked(self, name: str = "lock") -> Iterator[None]:
        if not os.path.isdir(self.directory):
            os.makedirs(os.path.dirname(self.directory), 0o700, exist_ok=True)
            os.makedirs(self.directory, 0o700, exist_ok=True)
        descriptor = os.open(f"{self.directory}/{name}", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _capacity(self, used: int) -> int:
        return journal.capacity(int(self.bounds.max_size_mb * 10**6), self.free_space(), used)

    def _surplus(self, spared: set[int | None]) -> Iterator[Snapshot]:
        snapshots = self.snapshots().values()
        used, count = sum(each.size for each in snapshots), len(snapshots)
        minors = Counter(each.spare for each in snapshots if each.minor)
        capacity, oldest = self._capacity(used), steady_time() - self.bounds.max_age_days * 86400
        for each in sorted(snapshots, key=lambda each: (each.created >= oldest, not each.minor, each.spare)):
            is_crowded = used > capacity or count > MOST_SNAPSHOTS or (each.minor and minors[each.spare] > MOST_MINOR)
            if each.created < oldest or (is_crowded and each.id not in spared):
                used, count = used - each.size, count - 1
                minors[each.spare] -= each.minor
                yield each

    def _claim(self, name: str) -> tuple[str, int] | None:
        """A hidden directory that nobody is using, with the descriptor that now locks it."""
        if not name.startswith(_HIDDEN):
            return None
        path = f"{self.directory}/{name}"
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            return None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return path, descriptor
