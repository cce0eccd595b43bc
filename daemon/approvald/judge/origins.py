"""Which of the agent's commands a program descends from, and what is already settled for that command."""

import random
import time
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from approval_shim.guard.tags import VARIANTS, Tag, numbers_below
from approval_shim.mark import set_tag, tag_of
from approvald.analysis.analysis import Analysis
from approvald.analysis.secret_values import SecretValues
from approvald.base.masking import MASK, shortened
from approvald.base.processes import Process
from approvald.model.findings import Finding
from approvald.model.values import is_known
from approvald.policy.grants import reaches
from approvald.rules.file_effects import Deleted, WriteMode, Written

_REMEMBERED = 2000
_ANALYSES_KEPT = 32  # they are large, and a command that changes files nearly always starts to before so many follow
_MOST_PATHS = 2000
_LONGEST_LABEL = 4000
_CLOCK_REALTIME_COARSE = 5


def file_time() -> int:
    """Nanoseconds on the clock that stamps files, which lags the precise one."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)


class Targets:
    """The latest paths and globs of findings or effects. One thread may add while others read."""

    def __init__(self) -> None:
        self.patterns: tuple[str, ...] = ()

    def add(self, targets: Iterable[str]) -> None:
        if added := [target for target in targets if target.startswith("/") and is_known(target)]:
            self.patterns = (*self.patterns[-_MOST_PATHS:], *added)

    def reach(self, path: str) -> bool:
        return any(reaches(pattern, path) for pattern in self.patterns)


@dataclass(eq=False)
class StartedCommand:
    """What all processes of one command share, whatever each has had approved."""

    number: int = 0  # in its session; given once it runs
    variants: int = 0
    has_open_deletes: bool = False  # its text deletes what is named only once it runs
    analysis: Analysis | None = None
    named: Targets = field(default_factory=Targets)  # what its programs were allowed to remove by name
    typed: Targets = field(default_factory=Targets)  # of those, what the agent's own text named
    approved: Targets = field(default_factory=Targets)  # what a person or the assessor let it change
    _label: str = ""

    def note_allowed(self, analysis: Analysis, is_typed: bool) -> None:
        """`is_typed` is for the command's own text, and not for what that goes on to start."""
        if is_typed:
            self.analysis = analysis
        if analysis.effects:
            removed = [*_removed_by_name(analysis), *analysis.commands[0].line.moves.values()]
            self.named.add(removed)
            self.typed.add(removed if is_typed else ())

    def label(self) -> str:
        """Its masked text, if that is still known. It may take a while."""
        if (analysis := self.analysis) and not analysis.is_plumbing:
            self._label = self._label or shortened(analysis.shown, _LONGEST_LABEL, SecretValues(analysis).mask)
        return self._label

    def secrets(self) -> list[str]:
        analysis = self.analysis
        return SecretValues(analysis).typed if analysis and MASK in self.label() else []


@dataclass(frozen=True)
class Origin:
    began: int | None = None  # None outside any command: in the agent itself, or at a shell's prompt
    agent: str | None = None  # the known agent above, if there is one
    is_agents_own: bool = False  # the agent, or something that it started for itself and not for its model
    approved: tuple[Finding, ...] = ()
    scripts: set[tuple[str, int]] = field(default_factory=set)  # long ones already read: path, hash of the text
    command: StartedCommand = field(default_factory=StartedCommand)


class Origins:
    """Each origin has a tag, which its processes inherit."""

    def __init__(self, mark: int) -> None:
        self._mark = mark
        self._by_tag: OrderedDict[int, Origin] = OrderedDict()
        self._recent: deque[StartedCommand] = deque()
        # Random, since a restarted daemon must not give new meaning to tags that processes still carry.
        self._last_number = random.randrange(numbers_below(mark))

    def of(self, pid: int, root: Origin) -> Origin:
        """`root` is the origin of the agent itself."""
        value = tag_of(pid)
        if value == self._mark:
            return root
        if value not in self._by_tag:  # from before a restart: nothing is settled
            tag = Tag.unpack(value)
            command = StartedCommand(tag.number, tag.variant + 1)
            began = file_time() if tag.is_command or not tag.is_agents_own else None
            self._remember(value, Origin(began, root.agent, tag.is_agents_own, command=command))
        self._by_tag.move_to_end(value)
        return self._by_tag[value]

    def command(self, number: int) -> StartedCommand | None:
        return next((each.command for each in reversed(self._by_tag.values()) if each.command.number == number), None)

    def number(self, command: StartedCommand) -> None:
        if not command.number:
            command.number = self._last_number = self._last_number % (numbers_below(self._mark) - 1) + 1

    def assign(self, pid: int, origin: Origin) -> None:
        command = origin.command
        self.number(command)
        if command.analysis and not command.variants:
            self._recent.append(command)
            if len(self._recent) > _ANALYSES_KEPT:
                self._recent.popleft().analysis = None
        is_command = origin.began is not None and not origin.is_agents_own
        value = Tag(command.number, command.variants % VARIANTS, origin.is_agents_own, is_command).pack()
        command.variants += 1
        set_tag(pid, value, self._mark)
        self._remember(value, origin)

    def _remember(self, value: int, origin: Origin) -> None:
        self._by_tag[value] = origin
        if len(self._by_tag) > _REMEMBERED:
            self._by_tag.popitem(last=False)


_BY_MARK: dict[int, Origins] = {}


def origins_of(mark: int) -> Origins:
    """A session has one, since a command is judged on the host and may change files below its sandbox's supervisor."""
    if mark not in _BY_MARK:
        _BY_MARK[mark] = Origins(mark)
        Process.from_mark(mark).on_exit(lambda: _BY_MARK.pop(mark))
    return _BY_MARK[mark]


def _removed_by_name(analysis: Analysis) -> Iterator[str]:
    """`mv` and `gzip` delete too."""
    for command, effect, _ in analysis.effects:
        if command.remote:
            continue
        if isinstance(effect, Deleted) or (type(effect) is Written and effect.how is WriteMode.EDIT):
            yield effect.location.path
