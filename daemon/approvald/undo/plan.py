"""One command's way past the facts: reading them for its decision, and saving its loss before it runs."""

from collections.abc import Callable, Container
from dataclasses import replace

from approvald.analysis.analysis import Analysis
from approvald.model.findings import Finding
from approvald.policy.decide import Decision, Verdict
from approvald.undo.already_saved import AlreadySaved
from approvald.undo.impact import Impact
from approvald.undo.snapshots import Snapshots


class UndoPlan:
    """Its methods block, so the daemon calls them from a worker."""

    def __init__(self, analysis: Analysis, store: Snapshots, ledger: AlreadySaved, is_line: bool = True) -> None:
        self.impact: Impact | None = None  # None unless something could be lost
        self.ledger = ledger
        self._analysis = analysis
        self._store = store
        self._steps = ledger.steps_of(analysis, is_line)

    def decide(self, decide: Callable[[Container[Finding]], Decision]) -> Decision:
        """`decide` is given the findings that the facts clear. The disk is read only if that could matter."""
        decision = decide(self.impact.harmless if self.impact else ())
        if self.impact or not self._steps or decision.verdict is Verdict.BLOCK:
            return decision
        if decision.verdict is Verdict.ALLOW and self.ledger.has_saved(self._steps):
            return decision
        self.impact = Impact(self._analysis, self._steps, self._store)
        return decide(self.impact.harmless)

    def has_grown_since(self, shown: Impact | None) -> bool:
        if shown and self._steps and not self.impact:
            self.impact = Impact(self._analysis, self._steps, self._store)
        return bool(self.impact and shown and self.impact.has_grown_since(shown))

    def needs_person(self, decision: Decision) -> bool:
        """A loss that can be undone is not reserved for a person."""
        recoverable = self.impact.recoverable if self.impact else ()
        return replace(decision, findings=tuple(f for f in decision.findings if f not in recoverable)).needs_person

    @property
    def has_something_to_save(self) -> bool:
        impact = self.impact
        return bool(impact and (impact.to_save or not impact.is_complete) and not self.ledger.has_saved(self._steps))

    def save(self) -> bool:
        """Returns whether it did. Raises BrokenPromiseError if the command must not run."""
        return self.impact is not None and self.ledger.save(self._analysis, self.impact)
