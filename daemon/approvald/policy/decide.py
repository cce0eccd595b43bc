"""The order of decision: from a line's findings and the user's settings to a verdict."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING

from approvald.analysis.globs import Globs
from approvald.model.findings import Finding, Rule, Tier
from approvald.policy.grants import Grants, was_shown

if TYPE_CHECKING:
    from approvald.analysis.analysis import Analysis

USER_ASK = Rule("user.ask", "the user wants to be asked about commands like this one")
_NO_GRANTS = Grants()


class Verdict(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    BLOCK = "block"


@dataclass(frozen=True)
class Policy:
    deny: Globs = field(default_factory=Globs)
    ask: Globs = field(default_factory=Globs)
    grants: Grants = _NO_GRANTS
    trusted_installers: tuple[str, ...] = ()
    yolo: bool = False


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    by: str
    reason: str
    findings: tuple[Finding, ...] = ()
    used_grants: tuple[str, ...] = ()

    @property
    def needs_person(self) -> bool:
        return any(finding.privileged or finding.rule.tier >= Tier.PERSON for finding in self.findings)


_HARMLESS = Decision(Verdict.ALLOW, "rules", "no rule applies")


def decide(
    analysis: "Analysis",
    policy: Policy,
    session_grants: Grants = _NO_GRANTS,
    approved: Sequence[Finding] = (),
    harmless: Container[Finding] = (),
    contained: Callable[[Finding], bool] = lambda finding: False,
) -> Decision:
    """Steps 1 to 5. `harmless` holds the findings that the facts clear; `contained` speaks for the backend."""
    if not (analysis.findings or policy.deny or policy.ask):
        return _HARMLESS
    findings = [_trusted(finding, policy.trusted_installers) for finding in analysis.findings]

    if hardline := [finding for finding in findings if finding.rule.tier is Tier.HARDLINE]:
        return _stop(Verdict.BLOCK, "hardline", hardline)
    if policy.deny and (denied := analysis.matching(policy.deny)):
        return Decision(Verdict.BLOCK, "deny", f"the user has forbidden commands that match {denied[0]!r}")
    if policy.yolo:
        findings = [finding for finding in findings if finding.rule.id == "code.unreadable"]
    else:
        findings = [finding for finding in findings if finding not in harmless and not contained(finding)]
    if policy.ask and not policy.yolo:
        findings += [Finding(USER_ASK, analysis.shown, glob) for glob in analysis.matching(policy.ask)]

    left, used, exactly_approved = [], [], set(approved)
    for finding in findings:
        if grant := _grant_for(finding, analysis, (session_grants, policy.grants)):
            used.append(grant)
        elif finding not in exactly_approved and not any(was_shown(finding, each) for each in approved):
            left.append(finding)

    if left:
        return _stop(Verdict.ASK, "rules", left)
    if policy.yolo and analysis.findings:
        return Decision(Verdict.ALLOW, "yolo", "approvals are off")
    if findings:
        return Decision(Verdict.ALLOW, "grant", "allowed earlier by the user", used_grants=tuple(dict.fromkeys(used)))
    if any(map(contained, analysis.findings)):
        return Decision(Verdict.ALLOW, "backend", "its effects stay inside the sandbox")
    return Decision(Verdict.ALLOW, "facts", "nothing would be lost") if analysis.findings else _HARMLESS


def _stop(verdict: Verdict, by: str, findings: list[Finding]) -> Decision:
    first = max(findings, key=lambda finding: finding.rule.tier)
    reason = first.rule.reason + (f" ({first.shown_target})" if first.target else "")
    return Decision(verdict, by, reason + (f", and {len(findings) - 1} more" if findings[1:] else ""), tuple(findings))


def _grant_for(finding: Finding, analysis: "Analysis", sources: Sequence[Grants]) -> str | None:
    if finding.rule is USER_ASK:
        return None
    return next(filter(None, (grants.covering(finding, analysis.shown) for grants in sources if grants)), None)


def _trusted(finding: Finding, installers: Sequence[str]) -> Finding:
    """A download piped into a shell is asked about, not blocked, if it comes only from hosts that the user trusts."""
    hosts = finding.target.split()
    if finding.rule.id != "code.download-to-shell" or not hosts or not set(hosts) <= {h.lower() for h in installers}:
        return finding
    return replace(finding, rule=TRUSTED_INSTALLER)


TRUSTED_INSTALLER = Rule("code.trusted-installer", "runs an installer from the network", scope="run installers from {}")
