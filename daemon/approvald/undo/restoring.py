"""Puts a snapshot back, after saving whatever that would overwrite."""

import os
import stat
import time
from dataclasses import dataclass, field

from approvald.base.errors import UserError
from approvald.facts.patterns import outermost
from approvald.facts.repository import GitError
from approvald.facts.wording import counted
from approvald.undo import archive, repositories, saving
from approvald.undo.archive import ArchiveEntry, DoesNotFitError
from approvald.undo.placing import Placer
from approvald.undo.repositories import GitState
from approvald.undo.saving import Label
from approvald.undo.snapshots import Snapshot, Snapshots

# For this long, a loss is what a bare `undo` means, even if a build has cleaned up since.
_FRESH_SECONDS = 3600


class UndoError(UserError):
    """Nothing was changed."""


@dataclass
class Outcome:
    id: int
    label: Label
    files: int = 0
    replaced: list[str] = field(default_factory=list)  # the files that it overwrote or removed
    repositories: list[str] = field(default_factory=list)
    saved_as: int | None = None  # the snapshot that undoes this undo; None if there was nothing to do
    problems: list[str] = field(default_factory=list)


def restore(store: Snapshots, id: int | None = None) -> Outcome:
    """With no id: the restore that was cut short, if one was, and otherwise the latest snapshot."""
    with store.locked("restore-lock"):
        snapshot = _chosen(store, id)
        unfinished, store.being_restored = store.being_restored, snapshot.id
        try:
            outcome = _restore(store, snapshot)
        except UndoError:
            store.being_restored = unfinished
            raise
        store.being_restored = None
        return outcome


def _chosen(store: Snapshots, id: int | None) -> Snapshot:
    store.prune(sparing=id)
    snapshots = store.snapshots()
    if id is None:
        id = store.being_restored if store.being_restored in snapshots else _latest(snapshots)
    if id is None:
        raise UndoError("there is nothing to undo")
    if id not in snapshots:
        raise UndoError(f"there is no snapshot {id}; `approvalctl undo --list` shows those that are kept")
    return snapshots[id]


def _latest(snapshots: dict[int, Snapshot]) -> int | None:
    fresh = (each for each in reversed(snapshots.values()) if each.created > time.time() - _FRESH_SECONDS)
    return next((each.id for each in fresh if not _is_precaution(each)), max(snapshots, default=None))


def _is_precaution(snapshot: Snapshot) -> bool:
    try:
        return snapshot.minor and all(saving.label_of(part).is_precaution for part in snapshot.parts)
    except (OSError, ValueError):
        return False  # restoring it will say what is wrong


def _restore(store: Snapshots, snapshot: Snapshot) -> Outcome:
    try:
        outcome = Outcome(snapshot.id, saving.label_of(snapshot.parts[0]))
        entries, states = _read(snapshot)
        followed = _follow_heads(states, entries, outcome.problems)
        placer = Placer(entries.values())
        outcome.saved_as = _save_present(store, placer, followed, outcome)
    except DoesNotFitError:
        raise UndoError("the disk has no room to save what this would overwrite") from None
    except (OSError, GitError, ValueError) as error:
        raise UndoError(f"snapshot {snapshot.id} was not restored: {error}") from error
    if outcome.saved_as is not None:
        placer.place()
        outcome.files = sum(not stat.S_ISDIR(entry.mode) for entry in placer.changes)
        for state, paths in followed:
            try:
                repositories.restore(state, paths)
            except GitError as error:
                outcome.problems.append(f"{state.top}: {error}")
    outcome.problems += placer.problems
    return outcome


def _read(snapshot: Snapshot) -> tuple[dict[str, ArchiveEntry], list[GitState]]:
    """Where parts disagree, the first has things as they were before the line ran."""
    entries: dict[str, ArchiveEntry] = {}
    states: dict[str, GitState] = {}
    for part in snapshot.parts:
        saving.label_of(part)
        is_later = bool(entries)
        for entry in archive.read_entries(part):
            if not (is_later and _is_settled(entry.path, entries)):
                entries[entry.path] = entry
        for state in saving.repositories_of(part):
            if states.setdefault(state.top, state) is not state:
                states[state.top].add_later(state)
    return entries, list(states.values())


def _is_settled(path: str, entries: dict[str, ArchiveEntry]) -> bool:
    """Whether the entries already say what was at the path, or that no directory was above it."""
    if path in entries:
        return True
    while path := path.rpartition("/")[0]:
        if path in entries:
            return not stat.S_ISDIR(entries[path].mode)
    return False


def _follow_heads(
    states: list[GitState], entries: dict[str, ArchiveEntry], problems: list[str]
) -> list[tuple[GitState, dict[str, bool]]]:
    followed = []
    for state in states:
        try:
            if not os.path.lexists(state.top + "/.git"):
                raise GitError("the repository is gone")
            repositories.unpack(state)
            paths = repositories.follow_head(state)
        except GitError as error:
            problems.append(f"{state.top}: {error}")
            continue
        paths = {path: exists for path, exists in paths.items() if not _is_settled(f"{state.top}/{path}", entries)}
        entries.update(
            (f"{state.top}/{path}", ArchiveEntry(f"{state.top}/{path}")) for path in paths if not paths[path]
        )
        followed.append((state, paths))
    return followed


def _save_present(
    store: Snapshots, placer: Placer, followed: list[tuple[GitState, dict[str, bool]]], outcome: Outcome
) -> int | None:
    checked_out = [f"{state.top}/{path}" for state, paths in followed for path in paths]
    # This may pass the configured size: the person asked for it, and it must not cost them anything.
    found = archive.find(outermost([*placer.displaced, *checked_out]), store.free_space() // 2)
    with store.draft() as draft:
        present = saving.capture_all((state.plan for state, _ in followed), draft)
        for (state, _), now in zip(followed, present, strict=True):
            kept = {commit for commit, _ in now.stashes or []}
            now.later_stashes = [commit for commit, _ in state.stashes or [] if commit not in kept]
            if repositories.differs(state, now):
                outcome.repositories.append(state.top)
        if not (found or placer.retouched or outcome.repositories):
            return None
        outcome.replaced = [path for path, status in found if status and not stat.S_ISDIR(status.st_mode)]
        loss = f"overwrites {counted(len(outcome.replaced), 'file')}" if outcome.replaced else "overwrites no file"
        label = Label(f"approvalctl undo {outcome.id}", outcome.label.cwd, loss)
        saving.fill(draft, [*placer.retouched, *found], present, label)
        return store.keep(draft)
