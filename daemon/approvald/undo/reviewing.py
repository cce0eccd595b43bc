"""The net change of steps and snapshots together, for a person to review."""

import contextlib
from collections.abc import Sequence

from approval_shim.files.journal import StoredStep
from approvald.undo import git_files
from approvald.undo.history import History, Item
from approvald.undo.net_change import NetChange, net_change
from approvald.undo.snapshots import Snapshot
from approvald.undo.spans import in_order


def review(history: History, items: Sequence[Item], with_git: bool = True) -> NetChange:
    """A snapshot holds no result, so it is compared with the files as they are now. Raises OSError or ValueError."""
    contents, changes = history.contents(items), []
    for step in items:
        if isinstance(step, StoredStep):
            with contextlib.suppress(FileNotFoundError):  # pruned just now
                step.header()
                changes.append((step, contents.changes(step)))
    records = in_order(changes)
    if not with_git:
        records = [record for record in records if not git_files.split(record[1].path)]
    if not (snapshots := [item for item in items if isinstance(item, Snapshot)]):
        return net_change(records, contents)

    from approvald.undo.snapshot_reverting import SnapshotReversal

    saved = SnapshotReversal(snapshots)
    net = net_change(records, contents, saved.spans())
    net.refs += saved.ref_changes() if with_git else []
    return net
