"""How a git command's loss is described to those who look at the disk."""

from dataclasses import dataclass
from enum import Enum, auto


class LossKind(Enum):
    CHANGES = auto()  # uncommitted edits to tracked files
    UNTRACKED = auto()
    IGNORED = auto()
    WORK_TREE = auto()  # a linked work tree or a submodule's, with all that is in it
    STASH = auto()
    REFS = auto()
    RECOVERY = auto()  # reflog entries and unreachable objects
    HISTORY = auto()


class Head(Enum):
    STAYS = auto()
    SWITCHES = auto()  # to the revision, leaving the branch where it is
    RESETS = auto()  # taking the branch along


@dataclass(frozen=True)
class Loss:
    kind: LossKind
    repository: str  # the top of the work tree for files; the owner of the refs for the other kinds
    names: tuple[str, ...] = ()  # pathspecs from `Git.directory`, stash entries or full ref names; empty means all
    revision: str = ""  # the commit that files are taken from, if not HEAD or the index; or where a ref is put
    head: Head = Head.STAYS
    keeps_staged: bool = False
    options: tuple[str, ...] = ()  # those of `git clean` that decide what it picks
    renamed: str = ""  # the branch, or HEAD, that takes the place of the named ref
    is_quiet: bool = False  # it seldom loses anything, so only the disk can give reason to ask
    command: str = ""
    directory: str = ""  # where git runs; empty if it is set up in a way that a probe would not repeat
