"""Findings as JSON, for prompts and for `approvalctl check`."""

from collections.abc import Sequence
from typing import Any

from approvald.base.masking import Mask, shortened
from approvald.model.findings import Finding

MOST_SHOWN = 10
_LONGEST_PART = 1000


def most_telling(findings: Sequence[Finding]) -> list[Finding]:
    """As many as a person will read, in their own order. Each rule gets a place, the gravest first."""
    first_of_rule = {finding.rule: finding for finding in reversed(findings)}
    ranked = sorted(findings, key=lambda finding: (first_of_rule[finding.rule] is not finding, -finding.rule.tier))
    chosen = set(ranked[:MOST_SHOWN])
    return [finding for finding in dict.fromkeys(findings) if finding in chosen]


def finding_views(findings: Sequence[Finding], mask: Mask) -> list[dict[str, Any]]:
    """Masked, not escaped."""
    parts = {part: shortened(part, _LONGEST_PART, mask) for part in {finding.part for finding in findings}}
    return [_view(finding, parts[finding.part], mask) for finding in findings]


def _view(finding: Finding, part: str, mask: Mask) -> dict[str, Any]:
    rule = finding.rule
    # A grant is stored as it is, so none is offered that holds a secret.
    grant = finding.grant if finding.grant and mask(finding.grant) == finding.grant else None
    return {
        "rule": rule.id,
        "tier": rule.tier.name.lower(),
        "reason": rule.reason,
        "part": part,
        "target": mask(finding.shown_target),
        "safer": rule.safer,
        "scope": finding.scope if grant else "this command, once",
        "grant": grant,
    }
