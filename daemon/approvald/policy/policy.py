"""The part of the user's config, and of projects' own files, that bears on a verdict."""

from dataclasses import dataclass, field

from approvald.analysis.globs import Globs
from approvald.model.findings import Rule, Tier
from approvald.policy.grants import Grants
from approvald.policy.restrictions import Restrictions
from approvald.rules.code import UNREADABLE

USER_ASK = Rule("user.ask", "the user wants to be asked about commands like this one")


@dataclass(frozen=True)
class Policy:
    deny: Globs = field(default_factory=Globs)
    ask: Globs = field(default_factory=Globs)
    grants: Grants = field(default_factory=Grants)
    trusted_installers: tuple[str, ...] = ()
    yolo: bool = False
    restrictions: tuple[Restrictions, ...] = ()
    quiet_rules: frozenset[str] = frozenset()
    project_grants: tuple[Grants, ...] = ()  # from trusted projects

    @property
    def patterns(self) -> frozenset[str]:
        """Every glob that could stop a command."""
        return frozenset(self.deny.patterns).union(self.ask.patterns, *(each.patterns for each in self.restrictions))


def may_be_quiet(rule: Rule) -> bool:
    """Text that could not be read may hide a hardline command."""
    return not (rule.tier is Tier.HARDLINE or rule.id.startswith("guard.") or rule is UNREADABLE)
