"""The order of decision. No finding is dropped or softened here but by an entry of exemptions.py."""

from collections.abc import Iterable, Sequence

from approvald.analysis.analysis import Analysis
from approvald.analysis.sandboxed_git import worktree_obstacle
from approvald.facts.staged import private_files_found
from approvald.model.findings import Finding, Occurrence, Tier
from approvald.policy.policy import USER_ASK, Policy
from approvald.policy.restrictions import Breach
from approvald.verdict.decision import Decision, Dropped, Verdict
from approvald.verdict.exemptions import EXEMPTIONS, GRANT, Inputs, Stage, grant_for, verdicts_by_pattern
from approvald.verdict.situation import Situation

_NO_FINDINGS = Decision(Verdict.ALLOW, "rules", "no rule applies")
_BY_STAGE = {stage: [each for each in EXEMPTIONS if each.stage is stage] for stage in Stage}


def evaluate(analysis: Analysis, situation: Situation, policy: Policy) -> Decision:
    """It may block on the disk, unless there are no findings, no probe and nothing to ask git."""
    if analysis.effects:
        analysis = analysis.adding(list(private_files_found(analysis.line)))
    has_patterns = policy.deny or policy.ask or policy.restrictions
    obstacle = situation.enclosure and worktree_obstacle(situation.enclosure, analysis)
    if not (analysis.findings or has_patterns or obstacle or (analysis.effects and situation.probe)):
        return _NO_FINDINGS
    inputs = Inputs(analysis, situation, policy, frozenset(situation.approved))

    found, softened = _apply(Stage.SOFTEN, analysis.occurrences, inputs)
    if hardline := [each for each in found if each.finding.rule.tier is Tier.HARDLINE]:
        return _stop(Verdict.BLOCK, "hardline", hardline, [])
    if obstacle:
        return Decision(Verdict.BLOCK, "backend", obstacle)

    found, dismissed = _apply(Stage.DISMISS, found, inputs)
    verdicts = verdicts_by_pattern(inputs, has_findings=bool(found))
    if policy.deny and "deny" in verdicts and (denied := analysis.matching(policy.deny)):
        return Decision(Verdict.BLOCK, "deny", f"the user has forbidden commands that match {denied[0]!r}")
    if policy.ask and "ask" in verdicts:
        found += [Occurrence(Finding(USER_ASK, analysis.shown, glob)) for glob in analysis.matching(policy.ask)]
    breaches = [
        each
        for some in policy.restrictions
        for each in some.of_command(analysis)
        if each.restriction.verdict in verdicts
    ]
    breaches += _breaches([each.finding for each in found], policy)
    if refusal := _refusal(breaches):
        return refusal
    found += (Occurrence(each.finding) for each in breaches)

    left, permitted = _apply(Stage.PERMIT, found, inputs)
    if situation.probe and (facts := situation.probe([each.finding for each in found], not left)):
        if refusal := _refusal(breaches := _breaches(facts.raised, policy)):
            return refusal
        found += map(Occurrence, (*facts.raised, *(each.finding for each in breaches)))
        left, permitted = _apply(Stage.PERMIT, found, inputs._replace(harmless=facts.harmless, own=facts.own))

    dropped = softened + dismissed + permitted
    return _stop(Verdict.ASK, "rules", left, dropped) if left else _allow(dropped, inputs)


def _breaches(findings: Sequence[Finding], policy: Policy) -> list[Breach]:
    return [each for some in policy.restrictions for each in some.of_findings(findings)]


def _refusal(breaches: list[Breach]) -> Decision | None:
    denied = next((each for each in breaches if each.restriction.verdict == "deny"), None)
    return denied and Decision(Verdict.BLOCK, "deny", denied.refusal())


def _apply(stage: Stage, found: Iterable[Occurrence], inputs: Inputs) -> tuple[list[Occurrence], list[Dropped]]:
    """Returns what is left and what was dropped. A finding that occurs twice goes only if it is exempt both times."""
    left, dropped = [], {}
    for each in found:
        for exemption in _BY_STAGE[stage]:
            if exemption.applies(each, inputs):
                dropped[each.finding] = Dropped(each.finding, exemption)
                if exemption.softer_rule:
                    left.append(each.under(exemption.softer_rule(each.finding.rule)))
                break
        else:
            left.append(each)
    for each in left if dropped else ():
        dropped.pop(each.finding, None)
    return left, list(dropped.values())


def _stop(verdict: Verdict, by: str, left: list[Occurrence], dropped: list[Dropped]) -> Decision:
    findings = tuple(dict.fromkeys(each.finding for each in left))
    first = max(findings, key=lambda finding: finding.rule.tier)
    reason = first.rule.reason + (f" ({first.shown_target})" if first.target else "")
    reason += f", and {len(findings) - 1} more" if findings[1:] else ""
    return Decision(verdict, by, reason, findings, tuple(dropped))


def _allow(dropped: list[Dropped], inputs: Inputs) -> Decision:
    """The log credits the last exemption in the table that was needed."""
    if not dropped:
        return _NO_FINDINGS
    last = max({each.exemption for each in dropped}, key=EXEMPTIONS.index)
    grants = (grant_for(each.finding, inputs) for each in dropped if each.exemption is GRANT)
    return Decision(Verdict.ALLOW, last.by, last.reason, (), tuple(dropped), tuple(dict.fromkeys(filter(None, grants))))
