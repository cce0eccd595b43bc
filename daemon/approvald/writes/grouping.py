"""Cutting the changes of one moment into writes that make sense to answer one by one."""

import os
from collections.abc import Iterable

from approvald.writes.database import WritesDatabase
from approvald.writes.merge import ENTRY_SEPARATOR, split_entries
from approvald.writes.model import Content, FileChange
from approvald.writes.scan import ancestry


def group(changes: Iterable[FileChange], database: WritesDatabase) -> list[list[FileChange]]:
    """A skill's files go together, and so do the two halves of a rename and a file that gives way to a folder."""
    by_path = {change.path: change for change in changes}

    def is_unit(path: str) -> bool:
        manifest = f"{path}/SKILL.md"
        return path in by_path or manifest in by_path or bool(database.approved(manifest))

    units = {path: [*filter(is_unit, ancestry(path))][-1] for path in by_path}
    leaders = {unit: unit for unit in units.values()}

    def leader(unit: str) -> str:
        while leaders[unit] != unit:
            unit = leaders[unit]
        return unit

    deleted = {change.before: path for path, change in by_path.items() if not change.after}
    for path, change in by_path.items():
        if change.after and change.after in deleted:
            leaders[leader(units[path])] = leader(units[deleted[change.after]])

    groups: dict[str, list[FileChange]] = {}
    for path in sorted(by_path, key=os.path.split):
        groups.setdefault(leader(units[path]), []).append(by_path[path])
    return list(groups.values())


def one_for_each_entry(change: FileChange, database: WritesDatabase) -> list[FileChange]:
    """Entries that Hermes added in quick succession, so that the person can keep one and not the other."""
    before, after = database.content(change.before), database.content(change.after)
    if not after:
        return [change]
    old, new = split_entries(before.data if before else b""), split_entries(after.data)
    if new[: len(old)] != old or len(new) < len(old) + 2:
        return [change]
    return [
        FileChange(change.path, change.before, database.keep(Content(ENTRY_SEPARATOR.join([*old, entry]), after.mode)))
        for entry in new[len(old) :]
    ]
