"""The outcome of an evaluation, with an account of every finding."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from approvald.model.findings import Finding, Tier
from approvald.verdict.exemptions import Exemption, Stage


class Verdict(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    BLOCK = "block"


class Dropped(NamedTuple):
    finding: Finding
    exemption: Exemption


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    by: str
    reason: str
    findings: tuple[Finding, ...] = ()  # those that it is asked about or blocked for
    dropped: tuple[Dropped, ...] = ()
    used_grants: tuple[str, ...] = ()

    @property
    def needs_person(self) -> bool:
        return any(finding.privileged or finding.rule.tier >= Tier.PERSON for finding in self.findings)

    @property
    def standing(self) -> tuple[Finding, ...]:
        """The findings that describe what the command does, permitted or not."""
        return (*self.findings, *(each.finding for each in self.dropped if each.exemption.stage is Stage.PERMIT))

    @property
    def inherited(self) -> tuple[Finding, ...]:
        """The dropped findings that count as approved for the programs that the command starts."""
        return tuple(each.finding for each in self.dropped if each.exemption.is_inherited)
