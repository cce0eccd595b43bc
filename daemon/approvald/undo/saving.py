"""Takes a snapshot."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

from approvald.facts.damage import Damage, GitPlan
from approvald.facts.patterns import outermost
from approvald.undo import archive, repositories
from approvald.undo.archive import Found
from approvald.undo.repositories import GitState
from approvald.undo.snapshots import Snapshots
from approvald.undo.spares import Bounds, all_of, likeliest_work

# What a tool can make again is saved along with the rest only while that is quick.
_MOST_REGENERABLE = Bounds(50 * 10**6, 5000)
# And less still is spent on a line that probably loses nothing.
_MOST_SPARE = Bounds(20 * 10**6, 1000)
# But nobody has said of files that git does not ignore that they are output.
_MOST_UNIGNORED = Bounds(500 * 10**6, 20_000)
FORMAT = 1  # of all the files in a part; raised whenever an older reader would misread one


@dataclass(frozen=True)
class Label:
    """What `undo --list` shows. Its secrets are masked."""

    command: str
    cwd: str
    loss: str
    left_out: Sequence[str] = ()
    is_precaution: bool = False  # no loss was found


def save(
    store: Snapshots, damages: Sequence[Damage], label: Label, joining: int | None, minor: bool, spare: bool
) -> int | None:
    """Returns the snapshot's id, if there is one. Raises TooLargeError, OSError or GitError, and then keeps nothing."""
    room = store.room(joining, minor)
    regenerable = set().union(*(damage.regenerable for damage in damages))
    skipping = regenerable.union(*(damage.unreadable for damage in damages))
    found = archive.find(outermost(root for damage in damages for root in damage.roots), room, skipping)
    found += archive.find(_missing_from(found, (damage.rescued for damage in damages)), _left(room, found))
    found += _in_case(damages, found, room)
    if unsaved := _missing_from(found, [regenerable]):
        found += all_of(unsaved, _MOST_REGENERABLE.within(_left(room, found)), dict(found))
    if minor and not found:
        return None
    left_out = sorted(regenerable.difference(path for path, _ in found))
    with store.draft() as draft:
        states = capture_all(_merged(damage.git for damage in damages if damage.git), draft)
        fill(draft, found, states, replace(label, left_out=left_out))
        return store.keep(draft, joining, minor, spare)


def _in_case(damages: Sequence[Damage], found: list[Found], room: int) -> list[Found]:
    saved, left = dict(found), _left(room, found)
    spare = _missing_from(found, (damage.spare for damage in damages))
    if whole := all_of(spare, _MOST_SPARE.within(left), saved):
        return whole
    unignored = set().union(*(damage.unignored for damage in damages)).intersection(spare)
    picked = likeliest_work(unignored, _MOST_UNIGNORED.within(left), saved)
    return picked + likeliest_work(
        set(spare) - unignored, _MOST_SPARE.within(_left(left, picked)), saved | dict(picked)
    )


def _missing_from(found: list[Found], groups: Iterable[set[str]]) -> list[str]:
    paths = set().union(*groups)
    return outermost(paths and paths.difference(path for path, _ in found))


def _left(room: int, found: list[Found]) -> int:
    return room - sum(archive.weight(status) for _, status in found)


def capture_all(plans: Iterable[GitPlan], draft: str) -> list[GitState]:
    return [repositories.capture(plan, f"{draft}/objects-{number}.pack") for number, plan in enumerate(plans)]


def fill(draft: str, found: list[Found], states: list[GitState], label: Label) -> None:
    archive.Writer(draft).write(found)
    contents = {"label": {"format": FORMAT, **asdict(label)}, "repositories": [vars(state) for state in states]}
    for name, content in contents.items():
        with open(f"{draft}/{name}.json", "w", opener=archive.private) as file:
            file.write(json.dumps(content))


def label_of(part: str) -> Label:
    """Raises ValueError for a part that cannot be read, so call it before reading any other file there."""
    with open(part + "/label.json") as file:
        fields = json.load(file)
    if (found := fields.pop("format", None)) != FORMAT:
        raise ValueError(f"it has format {found}, and this version of approvald reads format {FORMAT}")
    return Label(**fields)


def repositories_of(part: str) -> list[GitState]:
    with open(part + "/repositories.json") as file:
        states = [GitState(**fields) for fields in json.load(file)]
    for state in states:
        state.packs = [os.path.join(part, pack) for pack in state.packs]
        state.stashes = state.stashes and [(commit, message) for commit, message in state.stashes]
    return states


def _merged(plans: Iterable[GitPlan]) -> list[GitPlan]:
    by_top: dict[str, GitPlan] = {}
    for plan in plans:
        whole = by_top.setdefault(plan.top, GitPlan(plan.top, plan.home, env=plan.env))
        whole.head |= plan.head
        whole.stashes |= plan.stashes
        whole.refs |= plan.refs
        whole.indexed |= plan.indexed
        whole.kept |= plan.kept
    return list(by_top.values())
