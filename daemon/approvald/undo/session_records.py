"""One session's journals, indexed by path. Each is read once, and after that only what has been added to it."""

import contextlib
import os
import threading
from collections import defaultdict
from typing import NamedTuple

from approval_shim.files import journal
from approval_shim.files.journal import AFTER, UNSAVED, WORK, StoredStep
from approvald.undo.contents import Located, on_disk
from approvald.undo.spans import Recorded, in_order

_GIT_LOGS = ("/logs/HEAD", "/logs/refs/stash")


class Chain(NamedTuple):
    """Changes of one path, each of which starts from what the one before it left."""

    path: str
    records: list[Recorded]
    end: Located | None  # None if nothing tells how the last change left it

    @property
    def start(self) -> Located:
        step, change = self.records[0]
        return Located(change.before, step)

    @property
    def versions(self) -> list[Located]:
        return [Located(change.before, step) for step, change in self.records] + ([self.end] if self.end else [])


class SessionRecords:
    """Hold `lock` while using it. Records are kept as text, since few of them are ever asked for."""

    def __init__(self, store: str, mark: int) -> None:
        self.lock = threading.Lock()
        self.steps: dict[StoredStep, int] = {}  # and how much of each journal has been read
        self.git_logs: set[str] = set()
        self.by_kept_inode: dict[int, list[str]] = defaultdict(list)  # paths whose file may have been moved or linked
        # The paths at which the file guard has saved something as the person's:
        self.saved_by_name: dict[str, set[str]] = defaultdict(set)
        self.saved_by_size: dict[int, set[str]] = defaultdict(set)
        self._store = store
        self._mark = mark
        self._by_path: dict[str, list[tuple[StoredStep, str]]] = defaultdict(list)

    def catch_up(self) -> None:
        for step in journal.stored_steps(self._store):
            with contextlib.suppress(FileNotFoundError):  # pruned just now
                if step.mark == self._mark and os.stat(f"{step.folder}/journal").st_size > self.steps.get(step, 0):
                    self._read(step)

    def chains(self, path: str) -> list[Chain]:
        """Oldest first. There is a break wherever somebody else changed the file."""
        by_step: dict[StoredStep, list[tuple[str, str]]] = defaultdict(list)
        for step, fields in self._by_path.get(path, ()):
            by_step[step].append((fields, path))
        chains: list[Chain] = []
        for step, change in in_order((step, journal.changes_in(records)) for step, records in by_step.items()):
            last = chains[-1].end if chains else None
            records = chains.pop().records if last and last.version.is_same(change.before) else []
            records.append((step, change))
            chains.append(Chain(path, records, change.after and Located(change.after, step)))
        if chains and not chains[-1].end:
            step = chains[-1].records[-1][0]
            # Its command is still at work on it, or has only now been heard to finish.
            if step.is_open():
                chains[-1] = chains[-1]._replace(end=on_disk(path))
            elif self._read(step):
                return self.chains(path)
        return chains

    def _read(self, step: StoredStep) -> bool:
        """Returns whether there was more."""
        offset = self.steps.get(step, 0)
        try:
            with open(f"{step.folder}/journal", "rb") as file:
                if not offset and not file.readline().endswith(b"\n"):
                    return False
                start = file.seek(offset or file.tell())
                data = file.read()
        except FileNotFoundError:
            return False
        pieces = os.fsdecode(data).split("\0")
        whole = (len(pieces) - 1) // 2 * 2  # the last record may be half written
        self.steps[step] = start + len(data) - len(os.fsencode("\0".join(pieces[whole:])))
        for fields, path in zip(pieces[:whole:2], pieces[1:whole:2], strict=True):
            self._by_path[path].append((step, fields))
            if path.endswith(_GIT_LOGS):
                self.git_logs.add(path)
            if not fields.startswith(AFTER) and fields[2] != "0":
                self._index(path, journal.changes_in([(fields, path)])[0].before)
        return bool(whole)

    def _index(self, path: str, version: journal.Version) -> None:
        name = path.rpartition("/")[2]
        if not version.content:
            self.by_kept_inode[version.inode].append(path)
        elif version.size and (version.content.startswith((WORK, UNSAVED)) or path in self.saved_by_name.get(name, ())):
            self.saved_by_name[name].add(path)
            self.saved_by_size[version.size].add(path)
