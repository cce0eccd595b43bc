"""One command's way past the facts: reading them for its decision, and saving its loss before it runs."""

from collections.abc import Callable, Container
from dataclasses import replace

from approvald.analysis.analysis import Analysis
from approvald.analysis.secret_values import SecretValues
from approvald.base.masking import shortened
from approvald.model.findings import Finding
from approvald.policy.decide import Decision, Verdict
from approvald.undo.ledger import Ledger
from approvald.undo.snapshots import Store
from approvald.undo.stakes import Stakes

_LONGEST_COMMAND = 4000


class Safekeeping:
    """Its methods block, so the daemon calls them from a worker."""

    def __init__(self, analysis: Analysis, store: Store, ledger: Ledger, is_line: bool = True) -> None:
        self.stakes: Stakes | None = None  # None unless something could be lost
        self.ledger = ledger
        self._analysis = analysis
        self._store = store
        self._steps = ledger.steps_of(analysis, is_line)

    def decide(self, decide: Callable[[Container[Finding]], Decision]) -> Decision:
        """`decide` is given the findings that the facts clear. The disk is read only if that could matter."""
        decision = decide(self.stakes.harmless if self.stakes else ())
        if self.stakes or not self._steps or decision.verdict is Verdict.BLOCK:
            return decision
        if decision.verdict is Verdict.ALLOW and self.ledger.has_saved(self._steps):
            return decision
        self.stakes = Stakes(self._analysis, self._steps, self._store)
        return decide(self.stakes.harmless)

    def has_grown_since(self, shown: Stakes | None) -> bool:
        if shown and self._steps and not self.stakes:
            self.stakes = Stakes(self._analysis, self._steps, self._store)
        return bool(self.stakes and shown and self.stakes.has_grown_since(shown))

    def needs_person(self, decision: Decision) -> bool:
        """A loss that can be undone is not reserved for a person."""
        recoverable = self.stakes.recoverable if self.stakes else ()
        return replace(decision, findings=tuple(f for f in decision.findings if f not in recoverable)).needs_person

    @property
    def has_something_to_save(self) -> bool:
        stakes = self.stakes
        return bool(stakes and (stakes.to_save or not stakes.is_complete) and not self.ledger.has_saved(self._steps))

    def save(self) -> bool:
        """Returns whether it did. Raises BrokenPromiseError if the command must not run."""
        command = shortened(self._analysis.shown, _LONGEST_COMMAND, SecretValues(self._analysis).mask)
        return self.stakes is not None and self.ledger.save(command, self.stakes)
