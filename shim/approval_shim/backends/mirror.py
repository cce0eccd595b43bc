"""One side of a workspace that is kept in two places. The other side's changes are not trusted.

Each side remembers how its files looked when the two last agreed, so a file changed on both is never lost. This
module is sent into the sandbox, so it keeps to Python 3.8.
"""

from __future__ import annotations

import contextlib
import json
import os
import stat
from collections.abc import Callable, Iterator

MAX_FILE_BYTES = 256 << 20
_COPIED = (stat.S_IFREG, stat.S_IFLNK)
# Large, made again by their tools, and tied to the machine that made them.
_MACHINE_BOUND = frozenset("node_modules .venv __pycache__ .tox .mypy_cache .pytest_cache .ruff_cache".split())


class Mirror:
    def __init__(self, root: str, accepts: Callable[[str, bool], bool] = lambda path, is_file: True) -> None:
        self._root = root
        self._accepts = accepts
        self._agreed: dict[str, tuple[int, ...]] = {}

    def changes(self, is_private: Callable[[str], bool] = lambda path: False) -> Iterator[bytes]:
        """What the other side must apply to catch up. A private path is left out unless it is there already."""
        present = dict(self._scan("", is_private))
        gone = set()
        for path in sorted(self._agreed):
            if os.path.dirname(path) in gone or self._is_gone(path, present.get(path)):
                gone.add(path)
        for path in sorted(gone, reverse=True):
            del self._agreed[path]
            yield _change(path, 0, 0, b"")
        for path, status in present.items():
            if self._agreed.get(path) != _signature(status):
                with contextlib.suppress(OSError):  # gone since the scan, or unreadable
                    content = self._content(path, status.st_mode)
                    self._agreed[path] = _signature(status)
                    yield _change(path, status.st_mode, status.st_mtime_ns, content)

    def apply(self, change: bytes, defer: bool = False) -> str | None:
        """Take a change from the other side. Returns a remark if it could not be taken as it was.

        Of a file changed on both sides, one version is put beside the other: this side's if it is to `defer`.
        """
        header, _, content = change.partition(b"\n")
        path, mode, modified = json.loads(header)
        names = path.split("/")
        if not {"", ".", ".."}.isdisjoint(names):
            return None
        is_file = bool(mode) and not stat.S_ISDIR(mode)
        if not self._accepts(path, is_file):
            is_missed = is_file and not path.endswith(".sample")
            return f"{path} was not copied: the host's git would take orders from it" if is_missed else None
        parent = os.path.dirname(self._full(path))
        if os.path.realpath(parent) != os.path.join(os.path.realpath(self._root), *names[:-1]):
            return f"{path} was not copied: a link is in its way"
        try:
            return self._apply(path, mode, modified, content, defer)
        except OSError as error:
            return f"{path} was not copied: {error.strerror}"

    def _is_gone(self, path: str, status: os.stat_result | None) -> bool:
        """Deleted, or a directory turned into something else or back; not merely unreadable or grown too large."""
        try:
            return stat.S_ISDIR((status or os.lstat(self._full(path))).st_mode) != stat.S_ISDIR(self._agreed[path][0])
        except OSError as error:
            return isinstance(error, FileNotFoundError)

    def _apply(self, path: str, mode: int, modified: int, content: bytes, defer: bool) -> str | None:
        status = self._look(path)
        untouched = status is None or _signature(status) == self._agreed.get(path)
        if not mode:
            if status and untouched:
                (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(self._full(path))
            self._agreed.pop(path, None)
            return None
        if status and not untouched and not self._holds(path, status, mode, content):
            aside = f"{path}.sandbox-{os.urandom(3).hex()}"
            if not defer:
                self._write(aside, mode, modified, content)
                return f"{path} also changed on the host, so the sandbox's version is in {aside}"
            os.rename(self._full(path), self._full(aside))
        self._write(path, mode, modified, content)
        self._agreed[path] = _signature(os.lstat(self._full(path)))
        return None

    def _write(self, path: str, mode: int, modified: int, content: bytes) -> None:
        target = self._full(path)
        os.makedirs(target if stat.S_ISDIR(mode) else os.path.dirname(target), exist_ok=True)
        if stat.S_ISDIR(mode):
            return
        draft = os.path.join(os.path.dirname(target), f".approvald-{os.urandom(6).hex()}")
        try:
            if stat.S_ISLNK(mode):
                os.symlink(content, draft)
            else:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.write(content)
                os.chmod(draft, mode & 0o777)
                os.utime(draft, ns=(modified, modified))
            os.replace(draft, target)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)

    def _holds(self, path: str, status: os.stat_result, mode: int, content: bytes) -> bool:
        return stat.S_IFMT(status.st_mode) == stat.S_IFMT(mode) and self._content(path, mode) == content

    def _scan(self, prefix: str, is_private: Callable[[str], bool]) -> Iterator[tuple[str, os.stat_result]]:
        try:
            names = os.listdir(self._full(prefix))
        except OSError:
            return
        for name in names:
            path = prefix + name
            if name in _MACHINE_BOUND or (path not in self._agreed and is_private(path)):
                continue
            status = self._look(path)
            if status and stat.S_ISDIR(status.st_mode):
                yield path, status
                yield from self._scan(path + "/", is_private)
            elif status and stat.S_IFMT(status.st_mode) in _COPIED and status.st_size <= MAX_FILE_BYTES:
                yield path, status

    def _content(self, path: str, mode: int) -> bytes:
        if stat.S_ISDIR(mode):
            return b""
        if stat.S_ISLNK(mode):
            return os.fsencode(os.readlink(self._full(path)))
        with open(os.open(self._full(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read()

    def _look(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(self._full(path))
        except OSError:
            return None

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}"


def _signature(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return (stat.S_IFDIR,)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ino


def _change(path: str, mode: int, modified: int, content: bytes) -> bytes:
    """A mode of 0 means that the path is gone."""
    return json.dumps([path, mode, modified]).encode() + b"\n" + content
