"""The look at the disk for one command's verdict, and its snapshot where there is no file guard."""

from collections.abc import Sequence
from dataclasses import replace

from approvald.analysis.analysis import Analysis
from approvald.analysis.secret_values import SecretValues
from approvald.base.masking import shortened
from approvald.facts.steps import ProbeStep, steps_to_probe
from approvald.model.findings import Finding
from approvald.undo.impact import Impact, NotSavedError
from approvald.undo.own_work import OwnWork
from approvald.undo.snapshots import Snapshots
from approvald.verdict.decision import Decision

_LONGEST_COMMAND = 4000


class UndoPlan:
    """Its methods block, so the daemon calls them from a worker."""

    def __init__(
        self, analysis: Analysis, store: Snapshots, is_typed: bool = True, own_work: OwnWork | None = None
    ) -> None:
        self.impact: Impact | None = None  # None unless something could be lost
        self.has_failed = False
        self._analysis = analysis
        self._store = store
        self._is_typed = is_typed
        self._own_work = own_work
        self._steps: list[ProbeStep] = []

    @property
    def analysis(self) -> Analysis:
        """With the findings that only the disk gave reason for."""
        return self.impact.analysis if self.impact else self._analysis

    @property
    def effects(self) -> set[object]:
        return {step.effect for step in self._steps}

    def probe(self, standing: Sequence[Finding], is_permitted: bool) -> Impact | None:
        """For `Situation.probe`. The disk is read once, and only if that could matter."""
        if not self.impact:
            self._steps = steps_to_probe(self._analysis, set(standing), self._is_typed)
            if any(not (is_permitted and step.finding and step.is_recorded) for step in self._steps):
                self.impact = self._look()
        return self.impact

    def has_grown_since(self, shown: Impact | None) -> bool:
        if shown and self._steps and not self.impact:
            self.impact = self._look()
        return bool(self.impact and shown and self.impact.has_grown_since(shown))

    def needs_person(self, decision: Decision) -> bool:
        """A loss that can be undone is not reserved for a person."""
        recoverable = self.impact.recoverable if self.impact else ()
        return replace(decision, findings=tuple(f for f in decision.findings if f not in recoverable)).needs_person

    @property
    def has_something_to_save(self) -> bool:
        return bool(self.impact and self.impact.needs_snapshot)

    def save(self) -> bool:
        """Returns whether it did. Raises BrokenPromiseError if the command must not run.

        After any other failure `has_failed` is true, and `probe` has findings for the only copies that would be lost.
        """
        try:
            command = shortened(self._analysis.shown, _LONGEST_COMMAND, SecretValues(self._analysis).mask)
            return self.impact is not None and self.impact.save(command) is not None
        except NotSavedError as error:
            self.impact = self._look(str(error))
            self.has_failed = True
            return False

    def _look(self, save_error: str = "") -> Impact:
        return Impact(self._analysis, self._steps, self._store, save_error=save_error, own_work=self._own_work)
