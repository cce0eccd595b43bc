"""Which of the agent's commands a program descends from, and what is already settled for that command."""

import random
from collections import OrderedDict
from dataclasses import dataclass, field

from approval_shim.mark import set_tag, tag_of
from approvald.facts import births
from approvald.model.findings import Finding
from approvald.undo.already_saved import AlreadySaved

_REMEMBERED = 2000


@dataclass(frozen=True)
class Origin:
    began: int | None = None  # None outside any command: in the agent itself, or at a shell's prompt
    agent: str | None = None  # the known agent above, if there is one
    is_agents_own: bool = False  # the agent, or something that it started for itself and not for its model
    approved: tuple[Finding, ...] = ()
    scripts: set[tuple[str, int]] = field(default_factory=set)  # long ones already read: path, hash of the text
    edited: set[str] = field(default_factory=set)  # older files, which `sed -i` and its kin give a new birth time
    ledger: AlreadySaved = field(default_factory=AlreadySaved)


class Origins:
    """Each origin has a tag, which its processes inherit."""

    def __init__(self, mark: int, root: Origin) -> None:
        self._mark = mark
        self._root = root
        self._by_tag: OrderedDict[int, Origin] = OrderedDict()

    def of(self, pid: int) -> Origin:
        tag = tag_of(pid)
        if tag == self._mark:
            return self._root
        if tag not in self._by_tag:  # from before a restart: a command with nothing settled
            self._remember(tag, Origin(births.now(), self._root.agent))
        self._by_tag.move_to_end(tag)
        return self._by_tag[tag]

    def assign(self, pid: int, origin: Origin) -> None:
        # Random, since a restarted daemon must not give new meaning to tags that processes still carry.
        tag = random.getrandbits(64) % self._mark
        set_tag(pid, tag, self._mark)
        self._remember(tag, origin)

    def _remember(self, tag: int, origin: Origin) -> None:
        self._by_tag[tag] = origin
        if len(self._by_tag) > _REMEMBERED:
            self._by_tag.popitem(last=False)
