"""What a write is."""

import hashlib
import os
import stat
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

# How long an answered write is kept.
KEEP_DAYS = 30


class Kind(StrEnum):
    MEMORY = "memory"
    SKILLS = "skills"


class WriteState(StrEnum):
    HELD = "held"
    APPROVED = "approved"
    REJECTED = "rejected"
    ACCEPTED = "accepted"  # the person's own edit
    FOUND = "found"  # made while nothing watched, and left in place
    ADOPTED = "adopted"  # there before its place was guarded; never recorded


@dataclass(frozen=True)
class FileVersion:
    """A file or a symbolic link at one moment. Of the permissions, only the right to run it counts as a change."""

    digest: str
    is_link: bool
    is_executable: bool
    permissions: int = field(compare=False)

    @classmethod
    def with_mode(cls, digest: str, mode: int) -> Self:
        is_link = stat.S_ISLNK(mode)
        return cls(digest, is_link, not is_link and bool(mode & stat.S_IXUSR), mode & 0o777)

    @property
    def mode(self) -> int:
        return self.permissions | (stat.S_IFLNK if self.is_link else stat.S_IFREG)


@dataclass(frozen=True)
class Content:
    """A file's bytes, or a link's target."""

    data: bytes
    mode: int

    @property
    def version(self) -> FileVersion:
        return FileVersion.with_mode(hashlib.sha256(self.data).hexdigest(), self.mode)


def version_of(content: Content | None) -> FileVersion | None:
    return content.version if content else None


@dataclass(frozen=True)
class FileChange:
    """None stands for no file."""

    path: str
    before: FileVersion | None
    after: FileVersion | None

    @property
    def verb(self) -> str:
        return "add" if not self.before else "edit" if self.after else "delete"


@dataclass(frozen=True)
class Write:
    """Changes that are answered together. They never alter, so an ID always means what its diff showed."""

    id: str
    kind: Kind
    state: WriteState
    owner: str  # the agent whose place this is; empty if it is not one agent's
    created: float
    changes: tuple[FileChange, ...]

    @property
    def path(self) -> str:
        return os.path.commonpath([change.path for change in self.changes])

    @property
    def action(self) -> str:
        verbs = {change.verb for change in self.changes}
        action = verbs.pop() if len(verbs) == 1 else "change"
        return action if len(self.changes) == 1 else f"{action} {len(self.changes)} files in"


@dataclass(frozen=True)
class PendingStep:
    """A change to the disk that was promised and may not be finished."""

    token: str
    kind: Kind
    owner: str
    change: FileChange
    answers: str | None  # the ID of the write whose answer it carries out; None if it takes a write back
