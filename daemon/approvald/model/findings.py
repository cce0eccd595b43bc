"""A rule names a kind of harm; a finding is one place in a line where it applies."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal, NamedTuple

from approvald.model.values import displayed, is_known

# How far a harm goes, which tells whether a sandbox or a container holds it in.
Reach = Literal[
    "path",  # the target is the only path that changes
    "machine",  # the processes, services and settings of the machine that it runs on
    "devices",  # that machine's network interfaces, disks or power, which a container may share with its host
    "network",  # something on another machine, so it needs the network
    "anywhere",  # such as a database, which may be a server or a file in the workspace
]


class Tier(IntEnum):
    ASK = 1  # the assessor may clear it
    PERSON = 2  # only a person may: it cannot be undone, touches credentials, or could not be read
    HARDLINE = 3  # nothing may


@dataclass(frozen=True, eq=False)
class Rule:
    id: str
    reason: str
    tier: Tier = Tier.PERSON
    safer: str = ""
    scope: str = ""  # what a grant covers, with {} for the target; empty if it can only be approved once
    covers_below: bool = False  # the target is a path, and a grant reaches what is under it
    matches: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()
    reach: Reach = "anywhere"


@dataclass(frozen=True)
class Finding:
    rule: Rule
    part: str  # the source of the simple command
    target: str = ""  # an absolute path for file rules; "HOST:" comes first when it is elsewhere
    privileged: bool = False  # runs under sudo or its kin
    elsewhere: bool = False  # runs on another machine or in a container
    grant_target: str = field(default="", compare=False)  # what a grant names, if that is wider than the target

    @property
    def shown_target(self) -> str:
        return displayed(self.target)

    @property
    def grant(self) -> str | None:
        """The allowlist entry that covers this finding, if it can be stated."""
        return self.entry_for(self.grant_target or self.target)

    def entry_for(self, target: str) -> str | None:
        if not self.rule.scope or self.rule.tier is Tier.HARDLINE or not is_known(target):
            return None
        return f"{'sudo:' if self.privileged else ''}{self.rule.id} {target}".rstrip(" ")

    @property
    def scope(self) -> str:
        if self.grant is None:
            return "this command, once"
        below = " (and, if it is a folder, all in it)" * (self.rule.covers_below and "under" not in self.rule.scope)
        return self.rule.scope.format(self.grant_target or self.target) + below + ", as root" * self.privileged


class Occurrence(NamedTuple):
    """A finding with the circumstances in which it was raised, which exemptions go by."""

    finding: Finding
    script: str | None = None  # the file that holds the command, if it was not typed
    program: str = ""  # the program whose arguments show it; empty for a redirection, a builtin or code on stdin
    is_nested: bool = False  # another command of the line starts that program
    is_certain: bool = True  # it is raised whichever of their possible values the variables have
    in_throwaway_container: bool = False
    is_below_privilege: bool = False  # a program with privilege starts it, so outside the exec guard

    def under(self, rule: Rule) -> "Occurrence":
        return self._replace(finding=replace(self.finding, rule=rule))
