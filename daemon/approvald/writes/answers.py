"""Approving, rejecting and restoring a write."""

import os
from collections.abc import Iterable
from contextlib import suppress

from approvald.base.errors import UserError
from approvald.base.merging import ConflictError
from approvald.writes import hermes, racy_files
from approvald.writes.database import WritesDatabase
from approvald.writes.merge import merge
from approvald.writes.model import KEEP_DAYS, Content, FileChange, Write, WriteState, version_of
from approvald.writes.reconciler import Reconciler


def find(database: WritesDatabase, kind: str, write_id: str) -> Write:
    write = database.write(write_id.strip().lower())
    if not write:
        raise UserError(f"there is no {kind} write {write_id} (answered ones are kept for {KEEP_DAYS} days)")
    if write.kind != kind:
        raise UserError(f"{write_id} is a write to {write.kind}: use `approvalctl {write.kind}`")
    return write


def _expect(write: Write, *states: WriteState) -> None:
    if write.state not in states:
        hint = f"; `approvalctl {write.kind} restore {write.id}` holds it again" * (write.state is WriteState.REJECTED)
        raise UserError(f"{write.id} is already {write.state}{hint}")


def approve(reconciler: Reconciler, write: Write, overwrite: bool) -> str | None:
    """Returns the ID under which overwritten content is kept, if any was."""
    _expect(write, WriteState.HELD, WriteState.FOUND)
    return _apply(
        reconciler, write, write.changes if write.state is WriteState.HELD else (), WriteState.APPROVED, overwrite
    )


def reject(reconciler: Reconciler, write: Write) -> None:
    _expect(write, WriteState.HELD, WriteState.FOUND)
    reverse = [FileChange(change.path, change.after, change.before) for change in write.changes]
    _apply(reconciler, write, reverse if write.state is WriteState.FOUND else (), WriteState.REJECTED, overwrite=False)


def restore(reconciler: Reconciler, write: Write) -> None:
    if write.state is not WriteState.REJECTED:
        raise UserError(f"{write.id} is {write.state}, and only a rejected write can be restored")
    reconciler.database.set_state(write.id, WriteState.HELD)
    reconciler.database.commit()


def current_content(reconciler: Reconciler, path: str) -> Content | None:
    """What is approved; where nothing is guarded any more, what is on the disk."""
    if reconciler.layout.locate(path):
        return reconciler.database.content(reconciler.database.approved(path).get(path))
    return _read(path)


def _read(path: str) -> Content | None:
    try:
        return racy_files.read(path)
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}") from None


def merged(reconciler: Reconciler, write: Write, change: FileChange, current: Content | None) -> Content | None:
    entries = hermes.is_memory(change.path, write.kind, write.owner)
    return merge(
        reconciler.database.content(change.before), current, reconciler.database.content(change.after), entries
    )


def _apply(
    reconciler: Reconciler, write: Write, changes: Iterable[FileChange], state: WriteState, overwrite: bool
) -> str | None:
    database = reconciler.database
    with hermes.Locks() as locks:
        outcomes, overwritten = [], []
        for change in changes:
            try:
                locks.take(change.path, write.kind, write.owner)
            except OSError as error:
                raise UserError(f"{change.path} cannot be locked: {error.strerror}") from None
            on_disk, current = _read(change.path), current_content(reconciler, change.path)
            before = database.keep(current) if current else None
            try:
                result = merged(reconciler, write, change, current)
            except ConflictError:
                if not overwrite:
                    raise UserError(_conflict(write, change)) from None
                result = database.content(change.after)
                overwritten.append(FileChange(change.path, change.after, before))
            outcomes.append((FileChange(change.path, before, database.keep(result) if result else None), on_disk))

        steps = []
        for outcome, on_disk in outcomes:
            reconciler.steps.cancel(outcome.path)
            if reconciler.layout.locate(outcome.path):
                database.set_approved(outcome.path, outcome.after)
            if outcome.after != version_of(on_disk):
                steps.append(database.add_step(write.kind, write.owner, outcome, write.id))
        kept = database.add_write(write.kind, write.owner, WriteState.REJECTED, overwritten) if overwritten else None
        database.set_state(write.id, state)
        database.commit()
        failures = reconciler.steps.carry_out(steps, locks)
    for path, failure in failures.items():
        others = "; its other files were changed" * (len(failures) < len(steps))
        raise UserError(f"{write.id} is unanswered: cannot change {path}: {failure.strerror}{others}")
    _prune(reconciler, write)
    return kept


def _conflict(write: Write, change: FileChange) -> str:
    said = f"{write.id} conflicts with a later change to {change.path}, and both are kept"
    if write.state is WriteState.FOUND:
        return f"{said}: edit the file"
    return f"{said}: see `approvalctl {write.kind} diff {write.id}`, then reject it or approve it with --overwrite"


def _prune(reconciler: Reconciler, write: Write) -> None:
    """Empty folders stay while a write is held, because its writer may be about to put more into them."""
    unused = set()
    for change in write.changes:
        folder = os.path.dirname(change.path)
        while (located := reconciler.layout.locate(folder)) and located[1] and not reconciler.database.approved(folder):
            unused.add(folder)
            folder = os.path.dirname(folder)
    for folder in sorted(unused, reverse=True):
        reconciler.steps.sweep(below=folder)
        with suppress(OSError), racy_files.open_folder(os.path.dirname(folder)) as parent:
            racy_files.remove_empty_folders(parent, os.path.basename(folder))
