"""What an entry of `rules:` means, and whether it makes sense."""

import difflib
import re
from collections.abc import Iterable, Iterator

from approvald.analysis.analysis import analyse_text
from approvald.config.schema import RuleSetting
from approvald.facts.alarms import ALARMS
from approvald.model.context import Context
from approvald.model.findings import Rule, Tier
from approvald.policy.policy import may_be_quiet
from approvald.policy.restrictions import Restriction, Restrictions
from approvald.rules import all_rules

_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_NOWHERE = Context("/home/user/project", {"HOME": "/home/user"}, "/home/user", steps=300)


def built_in_rules() -> dict[str, Rule]:
    return {rule.id: rule for rule in (*all_rules(), *ALARMS)}


def restrictions_in(settings: Iterable[RuleSetting]) -> Iterator[Restriction]:
    for each in settings:
        if each.verdict != "allow":
            for pattern in each.commands or ("",):
                yield Restriction(each.verdict, pattern, each.name, each.unless, each.reason, each.safer)


def quiet_rules_in(settings: Iterable[RuleSetting]) -> frozenset[str]:
    return frozenset(each.name for each in settings if each.verdict == "allow")


def problem_with(setting: RuleSetting) -> str | None:
    built_in = built_in_rules()
    if setting.name in built_in:
        return _problem_with_built_in(setting, built_in[setting.name])
    if not setting.commands:
        guess = difflib.get_close_matches(setting.name, built_in, 1, 0.75)
        hint = f"did you mean {guess[0]}?" if guess else "`approvalctl rules` lists them, and a new one needs commands"
        return f"there is no such built-in rule; {hint}"
    if not _NAME.fullmatch(setting.name):
        return "a rule's name is made of letters, digits, dots and dashes"
    if not setting.reason:
        return "it needs a reason, which the prompt shows"
    if setting.verdict == "allow":
        return "a rule of your own can ask or deny; commands to allow go in command_allowlist"
    return _problem_with_examples(setting)


def _problem_with_built_in(setting: RuleSetting, rule: Rule) -> str | None:
    if setting != RuleSetting(setting.name, setting.verdict):
        return "a built-in rule takes only a verdict; give a rule of your own another name"
    if rule.tier is Tier.HARDLINE and setting.verdict != "deny":
        return "it is hardline, and nothing can make it quieter"
    if setting.verdict == "allow" and not may_be_quiet(rule):
        return "it protects the guard itself, and nothing can make it quieter"
    return None


def _problem_with_examples(setting: RuleSetting) -> str | None:
    restrictions = Restrictions("", restrictions_in([setting]))
    for examples, should_match in ((setting.matches, True), (setting.passes, False)):
        for example in examples:
            if any(restrictions.of_command(analyse_text(example, _NOWHERE))) != should_match:
                fault = (
                    "is under matches, but the rule misses it" if should_match else "is under passes, but is stopped"
                )
                return f"the example {example!r} {fault}"
    return None
