"""What has been saved for one line. Its programs are judged again as they start, and must not be saved twice."""

import threading
import time
from collections.abc import Iterable

from approvald.analysis.analysis import Analysis
from approvald.analysis.secret_values import SecretValues
from approvald.base.masking import shortened
from approvald.facts.steps import ProbeStep, edits_in_place, steps_to_probe
from approvald.model.findings import Finding
from approvald.model.values import is_known
from approvald.rules.file_effects import Deleted, Written
from approvald.rules.git.losses import Loss
from approvald.rules.zones import Zone
from approvald.undo.impact import Impact

# A line that runs for longer has made work of its own, which its first snapshot does not hold.
_LONGEST_LINE_SECONDS = 3600
_LONGEST_COMMAND = 4000


class AlreadySaved:
    def __init__(self) -> None:
        self._line: Analysis | None = None
        self._left_open: set[type] = set()
        self._snapshot: int | None = None
        self._valid_until = 0.0
        self._saved: set[str | Loss] = set()
        self._lock = threading.Lock()

    def steps_of(self, analysis: Analysis, standing: Iterable[Finding], is_line: bool) -> list[ProbeStep]:
        """A build's unflagged changes are not saved, unless the command that started it had an unknown target."""
        if is_line and (left_open := _left_open(analysis)):
            self._left_open |= left_open
            self._line = self._line or analysis
        return steps_to_probe(analysis, set(standing), None if is_line else self._left_open)

    def has_saved(self, steps: list[ProbeStep]) -> bool:
        return not steps or (time.monotonic() < self._valid_until and all(map(self._holds, steps)))

    def save(self, analysis: Analysis, impact: Impact) -> bool:
        """Blocks. Returns whether anything was saved, and raises what `Impact.save` does."""
        with self._lock:
            if time.monotonic() >= self._valid_until:
                self._snapshot, self._saved = None, set()
            line = self._line or analysis
            snapshot = impact.save(shortened(line.shown, _LONGEST_COMMAND, SecretValues(line).mask), self._snapshot)
            if snapshot is None:
                return False
            if snapshot != self._snapshot:
                self._snapshot, self._valid_until = snapshot, time.monotonic() + _LONGEST_LINE_SECONDS
            for result in impact.results:
                # These may hold more by the time their turn comes.
                if not (result.damage.may_grow or (result.damage.is_harmless and result.is_only_about_loss)):
                    effect = result.step.effect
                    if not isinstance(effect, Loss):
                        self._saved.update(result.damage.roots)
                    elif not result.damage.obstacle:
                        self._saved.add(effect)
            return True

    def _holds(self, step: ProbeStep) -> bool:
        if isinstance(step.effect, Loss):
            return step.effect in self._saved
        path = step.effect.location.path
        while path and path not in self._saved:
            path = path.rpartition("/")[0]
        return bool(path)


def _left_open(analysis: Analysis) -> set[type]:
    """The kinds of effect whose targets are known only as their programs start."""
    kinds: set[type] = set()
    for command, effect, _ in analysis.effects:
        if isinstance(effect, Deleted | Written) and not (command.script or is_known(effect.location.path)):
            if isinstance(effect, Deleted) and effect.location.zone is not Zone.TEMP:
                kinds |= {Deleted, Written}
            elif edits_in_place(command, effect):
                kinds.add(Written)
    return kinds
