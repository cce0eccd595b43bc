"""Puts saved entries back on the disk."""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator

from approvald.facts.patterns import status_of
from approvald.undo.archive import MISSING, ArchiveEntry, Reader

# A file is written under this name and then renamed, so that none is ever seen half written.
UNFINISHED = ".approvald-restoring"


class Placer:
    def __init__(self, entries: Iterable[ArchiveEntry]) -> None:
        """Works out what differs. Whatever has appeared since, beside the saved files, is left alone."""
        self.problems: list[str] = []
        self.displaced: list[str] = []  # the paths whose present state would be lost
        self.retouched: list[tuple[str, os.stat_result]] = []  # directories of which only the mode would be
        self.changes: list[ArchiveEntry] = []
        self._directories: list[ArchiveEntry] = []
        self._reader = Reader()
        self._links: dict[str, str] = {}
        self._compare(entries)

    def _compare(self, entries: Iterable[ArchiveEntry]) -> None:
        cleared: set[str] = set()  # directories that will be made afresh
        trusted: set[str] = set()  # and those that are known not to be reached through a link
        for entry in sorted(entries):
            path, parent = entry.path, entry.path.rpartition("/")[0]
            if parent not in trusted and parent and os.path.realpath(parent) != parent:
                if entry.mode != MISSING:
                    self.problems.append(f"{path}: a symbolic link has taken the place of a directory above it")
                continue
            trusted.add(parent)
            status = None if parent in cleared else status_of(path)
            if stat.S_ISDIR(entry.mode):
                self._directories.append(entry)
                trusted.add(path)
                if status and stat.S_ISDIR(status.st_mode):
                    self.retouched += [(path, status)] * (status.st_mode != entry.mode)
                    continue
                cleared.add(path)
            elif self._is_unchanged(entry, status):
                if entry.inode:
                    self._links.setdefault(entry.inode, path)
                continue
            self.changes.append(entry)
            if parent not in cleared:
                self.displaced += [path, *_missing_above(path)]

    def _is_unchanged(self, entry: ArchiveEntry, status: os.stat_result | None) -> bool:
        if status is None:
            return entry.mode == MISSING or not _can_be_made(entry.mode)
        if (status.st_mode, status.st_mtime_ns) != (entry.mode, entry.modified):
            return False
        if stat.S_ISLNK(entry.mode):
            return os.readlink(entry.path) == entry.content
        if not stat.S_ISREG(entry.mode):
            return True
        return status.st_size == entry.size and self._reader.holds_the_same(entry, entry.path)

    def place(self) -> None:
        displaced = set(self.displaced)
        parents = {path.rpartition("/")[0] for path in displaced}
        for directory in self._directories:
            if directory.path in parents and not os.access(directory.path, os.W_OK | os.X_OK):
                with contextlib.suppress(OSError):  # Its files will report it.
                    os.chmod(directory.path, directory.mode | stat.S_IRWXU)
        for entry in self.changes:
            try:
                if entry.path in displaced:
                    _make_way(entry)
                self._make(entry)
            except OSError as error:
                self.problems.append(f"{entry.path}: {error.strerror}")
        self._reader.close()
        # Last and deepest first, since filling a directory changes its time, and its mode may forbid filling it.
        for directory in reversed(self._directories):
            try:
                if not os.path.islink(directory.path):
                    _set_status(directory.path, directory)
            except OSError as error:
                self.problems.append(f"{directory.path}: {error.strerror}")

    def _make(self, entry: ArchiveEntry) -> None:
        if stat.S_ISDIR(entry.mode):
            os.mkdir(entry.path, 0o700)
        elif _can_be_made(entry.mode):
            unfinished = f"{entry.path.rpartition('/')[0]}/{UNFINISHED}"
            try:
                self._make_file(entry, unfinished)
                os.rename(unfinished, entry.path)
            except OSError:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(unfinished)
                raise
            if entry.inode:
                self._links.setdefault(entry.inode, entry.path)

    def _make_file(self, entry: ArchiveEntry, path: str) -> None:
        if entry.inode in self._links:
            os.link(self._links[entry.inode], path)
        elif stat.S_ISLNK(entry.mode):
            os.symlink(entry.content, path)
            _set_owner(path, entry)
            os.utime(path, ns=(entry.accessed, entry.modified), follow_symlinks=False)
        elif stat.S_ISFIFO(entry.mode):
            os.mkfifo(path, 0o600)
            _set_status(path, entry)
        else:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            try:
                self._reader.copy(entry, descriptor)
                _set_status(descriptor, entry)
            finally:
                os.close(descriptor)


def _missing_above(path: str) -> Iterator[str]:
    while (path := path.rpartition("/")[0]) and not os.path.lexists(path):
        yield path


def _can_be_made(mode: int) -> bool:
    """A socket or a device node is nothing without the program or driver behind it."""
    return stat.S_IFMT(mode) in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFIFO)


def _make_way(entry: ArchiveEntry) -> None:
    parent = os.path.dirname(entry.path)
    if entry.mode != MISSING:
        os.makedirs(parent, exist_ok=True)
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(f"{parent}/{UNFINISHED}")
    status = status_of(entry.path)
    if status and stat.S_ISDIR(status.st_mode):
        for directory, _, _ in os.walk(entry.path):
            if not os.access(directory, os.W_OK):
                os.chmod(directory, stat.S_IRWXU)
        shutil.rmtree(entry.path)
    elif status and not _can_be_made(entry.mode):
        os.unlink(entry.path)


def _set_status(file: int | str, entry: ArchiveEntry) -> None:
    _set_owner(file, entry)
    for name, value in (entry.attributes or {}).items():
        with contextlib.suppress(PermissionError):  # Most of security.* is root's to set.
            os.setxattr(file, name, bytes.fromhex(value))
    os.chmod(file, stat.S_IMODE(entry.mode))
    os.utime(file, ns=(entry.accessed, entry.modified))


def _set_owner(file: int | str, entry: ArchiveEntry) -> None:
    """As far as the user may, like `cp -a`."""
    try:
        if isinstance(file, int):
            os.fchown(file, entry.owner, entry.group)
        else:
            os.lchown(file, entry.owner, entry.group)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EINVAL):
            raise
