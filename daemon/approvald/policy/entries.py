"""Checking an entry that a person adds to the allowlist, and proposing some from their answers."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from approval_shim.paths import is_within
from approvald.analysis.analysis import Analysis, analyse_text
from approvald.analysis.secret_values import SecretValues
from approvald.base.errors import UserError
from approvald.base.escaping import escape_lines
from approvald.base.masking import mask
from approvald.model.context import Context
from approvald.model.findings import Rule, Tier
from approvald.policy.grants import covering_entries, with_full_paths
from approvald.policy.hermes_categories import HERMES_CATEGORIES, UNMATCHED_CATEGORIES
from approvald.rules.code import DOWNLOAD_TO_SHELL

_RULE_ID = re.compile(r"[a-z]+\.[\w.-]+")


def checked_entry(text: str, rules: Mapping[str, Rule], context: Context) -> str:
    """The entry as it is to be stored. Raises UserError if it could allow nothing, or far too much."""
    if not (entry := text.strip()) or escape_lines(entry) != entry:
        raise UserError("an entry cannot be empty, or hold invisible characters")
    analysis = analyse_text(entry, context)
    if SecretValues(analysis).mask(entry) != entry:
        raise UserError("that entry holds a secret, which the config would store in plain text")
    name = _rule_id(entry)
    if name in rules:
        return _checked_grant(entry, rules[name], context)
    if _RULE_ID.fullmatch(name):
        guess = difflib.get_close_matches(name, rules, 1, 0.8)
        if guess or name.partition(".")[0] in {"custom", *(each.partition(".")[0] for each in rules)}:
            hint = f"did you mean {guess[0]}?" if guess else "`approvalctl rules` lists them"
            raise UserError(f"there is no rule {name}; {hint}")
    if entry in UNMATCHED_CATEGORIES:
        raise UserError(f"no rule matches the category {entry!r}")
    if entry not in HERMES_CATEGORIES:
        _check_command(entry, analysis)
    return entry


def _checked_grant(entry: str, rule: Rule, context: Context) -> str:
    start, _, target = entry.partition(" ")
    target = target.strip()
    if rule.tier is Tier.HARDLINE:
        raise UserError(f"{rule.id} is hardline, and nothing can allow it")
    if not rule.scope:
        raise UserError(f"{rule.id} has no narrow scope, so it can only be approved once")
    if "{}" in rule.scope and not target:
        raise UserError(f"{rule.id} needs a target; `approvalctl check COMMAND` shows a command's entry")
    if rule.covers_below and not re.match(r"[/~]|[^/]+:", target):
        target = f"./{target}"
    entry = with_full_paths(f"{start} {target}".strip(), context.cwd, context.home)
    path = entry.partition(" ")[2]
    if rule.covers_below and path.startswith("/") and is_within(context.home, path):
        raise UserError(f"{path} holds your whole home; name something narrower")
    return entry


def _check_command(entry: str, analysis: Analysis) -> None:
    if not re.search(r"\w", entry):
        raise UserError(f"{entry!r} would allow nearly everything; `approvalctl yolo on` is for that")
    for finding in analysis.findings:
        if finding.rule.tier is Tier.HARDLINE and finding.rule is not DOWNLOAD_TO_SHELL:  # its host may be trusted
            raise UserError(f"that command {finding.rule.reason}, and nothing can allow it")


def suggestions(
    answers: Iterable[tuple[bool, list[str]]], allowed: Iterable[str], rules: Mapping[str, Rule], fewest: int
) -> list[tuple[str, int]]:
    """Entries with their number of approvals, most first. None would cover something that was denied."""

    def covering(grant: str) -> set[str]:
        rule = rules.get(_rule_id(grant))
        return set(covering_entries(rule, grant)) if rule else {grant}

    approved: Counter[str] = Counter()
    denied: set[str] = set()
    for is_approved, grants in answers:
        if is_approved:
            approved.update(grants)
        else:
            denied.update(*map(covering, grants))
    present = set(allowed)
    return [
        (grant, count)
        for grant, count in approved.most_common()
        if count >= fewest and grant not in denied and present.isdisjoint(covering(grant)) and mask(grant) == grant
    ]


def _rule_id(entry: str) -> str:
    return entry.partition(" ")[0].removeprefix("sudo:")
