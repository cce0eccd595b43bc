"""Approving, rejecting and restoring a write."""

import os
from collections.abc import Iterable
from contextlib import suppress

from approvald.base.errors import UserError
from approvald.writes import hermes, racy_files
from approvald.writes.database import Ledger
from approvald.writes.merge import ConflictError, merge
from approvald.writes.model import KEEP_DAYS, Change, Content, State, Write, version_of
from approvald.writes.reconciler import Keeper


def find(ledger: Ledger, kind: str, write_id: str) -> Write:
    write = ledger.write(write_id.strip().lower())
    if not write:
        raise UserError(f"there is no {kind} write {write_id} (answered ones are kept for {KEEP_DAYS} days)")
    if write.kind != kind:
        raise UserError(f"{write_id} is a write to {write.kind}: use `approvalctl {write.kind}`")
    return write


def _expect(write: Write, *states: State) -> None:
    if write.state not in states:
        hint = f"; `approvalctl {write.kind} restore {write.id}` holds it again" * (write.state is State.REJECTED)
        raise UserError(f"{write.id} is already {write.state}{hint}")


def approve(keeper: Keeper, write: Write, overwrite: bool) -> str | None:
    """Returns the ID under which overwritten content is kept, if any was."""
    _expect(write, State.HELD, State.FOUND)
    return _apply(keeper, write, write.changes if write.state is State.HELD else (), State.APPROVED, overwrite)


def reject(keeper: Keeper, write: Write) -> None:
    _expect(write, State.HELD, State.FOUND)
    reverse = [Change(change.path, change.after, change.before) for change in write.changes]
    _apply(keeper, write, reverse if write.state is State.FOUND else (), State.REJECTED, overwrite=False)


def restore(keeper: Keeper, write: Write) -> None:
    if write.state is not State.REJECTED:
        raise UserError(f"{write.id} is {write.state}, and only a rejected write can be restored")
    keeper.ledger.set_state(write.id, State.HELD)
    keeper.ledger.commit()


def current_content(keeper: Keeper, path: str) -> Content | None:
    """What is approved; where nothing is guarded any more, what is on the disk."""
    if keeper.layout.locate(path):
        return keeper.ledger.content(keeper.ledger.approved(path).get(path))
    return _read(path)


def _read(path: str) -> Content | None:
    try:
        return racy_files.read(path)
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}") from None


def merged(keeper: Keeper, write: Write, change: Change, current: Content | None) -> Content | None:
    entries = hermes.is_memory(change.path, write.kind, write.owner)
    return merge(keeper.ledger.content(change.before), current, keeper.ledger.content(change.after), entries)


def _apply(keeper: Keeper, write: Write, changes: Iterable[Change], state: State, overwrite: bool) -> str | None:
    ledger = keeper.ledger
    with hermes.Locks() as locks:
        outcomes, overwritten = [], []
        for change in changes:
            try:
                locks.take(change.path, write.kind, write.owner)
            except OSError as error:
                raise UserError(f"{change.path} cannot be locked: {error.strerror}") from None
            on_disk, current = _read(change.path), current_content(keeper, change.path)
            before = ledger.keep(current) if current else None
            try:
                result = merged(keeper, write, change, current)
            except ConflictError:
                if not overwrite:
                    raise UserError(_conflict(write, change)) from None
                result = ledger.content(change.after)
                overwritten.append(Change(change.path, change.after, before))
            outcomes.append((Change(change.path, before, ledger.keep(result) if result else None), on_disk))

        steps = []
        for outcome, on_disk in outcomes:
            keeper.steps.cancel(outcome.path)
            if keeper.layout.locate(outcome.path):
                ledger.set_approved(outcome.path, outcome.after)
            if outcome.after != version_of(on_disk):
                steps.append(ledger.add_step(write.kind, write.owner, outcome, write.id))
        kept = ledger.add_write(write.kind, write.owner, State.REJECTED, overwritten) if overwritten else None
        ledger.set_state(write.id, state)
        ledger.commit()
        failures = keeper.steps.carry_out(steps, locks)
    for path, failure in failures.items():
        others = "; its other files were changed" * (len(failures) < len(steps))
        raise UserError(f"{write.id} is unanswered: cannot change {path}: {failure.strerror}{others}")
    _prune(keeper, write)
    return kept


def _conflict(write: Write, change: Change) -> str:
    said = f"{write.id} conflicts with a later change to {change.path}, and both are kept"
    if write.state is State.FOUND:
        return f"{said}: edit the file"
    return f"{said}: see `approvalctl {write.kind} diff {write.id}`, then reject it or approve it with --overwrite"


def _prune(keeper: Keeper, write: Write) -> None:
    """Empty folders stay while a write is held, because its writer may be about to put more into them."""
    unused = set()
    for change in write.changes:
        folder = os.path.dirname(change.path)
        while (located := keeper.layout.locate(folder)) and located[1] and not keeper.ledger.approved(folder):
            unused.add(folder)
            folder = os.path.dirname(folder)
    for folder in sorted(unused, reverse=True):
        keeper.steps.sweep(below=folder)
        with suppress(OSError), racy_files.open_folder(os.path.dirname(folder)) as parent:
            racy_files.remove_empty_folders(parent, os.path.basename(folder))
