"""What is special about Hermes's files."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from approvald.writes import racy_files
from approvald.writes.model import FileChange, FileVersion, Kind
from approvald.writes.places import HERMES

# As of Hermes 0.19. Another text is held like any write.
_STOCK_SOUL = FileVersion.with_mode("2765a846e1bb371d78d3b93b403dfb0f8d1ba1a9895edb5f608367abfe81194d", 0o600)


def is_memory(path: str, kind: Kind, owner: str) -> bool:
    """One of the person's own `paths` is recognised by the lock that Hermes leaves beside it."""
    if kind is not Kind.MEMORY or os.path.basename(path) not in ("MEMORY.md", "USER.md"):
        return False
    return owner == HERMES or os.path.lexists(f"{path}.lock")


def is_seeded(change: FileChange) -> bool:
    """Hermes writes its stock SOUL.md whenever there is none, before its model has said a word."""
    return not change.before and change.path.endswith("/SOUL.md") and change.after == _STOCK_SOUL


class Locks(ExitStack):
    """Hermes's locks, each kept from when its file is read until the file has been replaced."""

    def __init__(self) -> None:
        super().__init__()
        self._paths: set[str] = set()

    def take(self, path: str, kind: Kind, owner: str) -> bool:
        """Whether a lock was taken just now."""
        if path in self._paths or not is_memory(path, kind, owner):
            return False
        self.enter_context(_lock(path))
        self._paths.add(path)
        return True


@contextmanager
def _lock(path: str) -> Iterator[None]:
    """Hermes holds this from before it reads a memory file until it has replaced it."""
    with ExitStack() as stack:
        with suppress(*racy_files.ABSENT), racy_files.open_folder(os.path.dirname(path)) as folder:
            lock = stack.enter_context(
                racy_files.opened(f"{os.path.basename(path)}.lock", os.O_RDONLY | os.O_CREAT, folder)
            )
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise racy_files.LockedError("a program holds its lock") from None
        yield
