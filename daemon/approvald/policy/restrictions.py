"""What `rules:` and a project's file add to the built-in rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from approval_shim.words import words
from approvald.analysis.analysis import Analysis
from approvald.analysis.globs import Globs
from approvald.model.findings import Finding, Rule
from approvald.rules.services import targets
from approvald.rules.shells import SHELLS

DECLARED = "custom."  # starts the id of a rule that a file declares

PROJECT_ASK = Rule("project.ask", "the project's policy asks about commands like this one")
ALWAYS_ASK = Rule("policy.ask", "falls under a rule that is set to always ask")
BROKEN_POLICY = Rule("project.broken", "runs in a project whose policy cannot be read")


@dataclass(frozen=True)
class Restriction:
    """A glob, a built-in rule made stricter, or one pattern of a declared rule."""

    verdict: Literal["ask", "deny"]
    pattern: str = ""
    rule: str = ""
    unless: tuple[str, ...] = ()
    reason: str = field(default="", compare=False)
    safer: str = field(default="", compare=False)

    def __str__(self) -> str:
        exceptions = f"unless {', '.join(map(repr, self.unless))}" if self.unless else ""
        return " ".join(filter(None, (self.verdict, self.rule, self.pattern and repr(self.pattern), exceptions)))


class Breach(NamedTuple):
    among: "Restrictions"
    restriction: Restriction
    finding: Finding

    def refusal(self) -> str:
        restriction, rule = self.restriction, self.finding.rule
        if restriction.rule:
            text = f"this command {rule.reason}, which {self.among.source} forbids ({rule.id})"
        else:
            text = f"{self.among.source} forbids commands that match {restriction.pattern!r}"
        if restriction in self.among.removed:
            text += "; that entry has left the file, and holds until the user runs `approvalctl trust`"
        return text + (f". Safer: {rule.safer.rstrip('.')}" if rule.safer else "")


class Restrictions:
    """Those of one file, ready for matching."""

    def __init__(
        self, source: str, entries: Iterable[Restriction], removed: Iterable[Restriction] = (), fault: str = ""
    ) -> None:
        """`removed` are no longer in the file, and still hold. With a `fault`, every command is asked about."""
        self.source = source
        self.fault = fault
        self.removed = tuple(removed)
        self._by_pattern: dict[str, list[Restriction]] = {}
        self._by_rule: dict[str, list[Restriction]] = {}
        self._declared: dict[str, list[Restriction]] = {}
        for each in (*entries, *self.removed):
            if each.rule and each.pattern:
                self._declared.setdefault(_by_program_name(each.pattern), []).append(each)
            else:
                (self._by_rule if each.rule else self._by_pattern).setdefault(each.rule or each.pattern, []).append(
                    each
                )
        self._globs, self._forms = Globs(self._by_pattern), Globs(self._declared)
        self.patterns = (*self._by_pattern, *self._declared)

    def declared_rules(self) -> Iterator[Rule]:
        return (_declared_rule(each.rule, each.reason, each.safer) for some in self._declared.values() for each in some)

    def __bool__(self) -> bool:
        return bool(self.patterns or self._by_rule or self.fault)

    def of_command(self, analysis: Analysis) -> Iterator[Breach]:
        if self.fault and _is_a_command_line(analysis):
            yield Breach(self, Restriction("ask"), Finding(BROKEN_POLICY, analysis.shown, self.fault))
        for pattern in analysis.matching(self._globs) if self._globs else ():
            for each in self._by_pattern[pattern]:
                yield Breach(self, each, Finding(PROJECT_ASK, analysis.shown, pattern))
        for command, pattern in analysis.commands_matching(self._forms) if self._forms else ():
            host = f"{command.remote.address}:" if command.remote else ""
            target = f"{host}{targets.spelled(command)} in {command.directory}"
            for each in self._declared[pattern]:
                if not Globs(each.unless).matches([" ".join((command.name, *command.args))]):
                    rule = _declared_rule(each.rule, each.reason, each.safer)
                    yield Breach(self, each, Finding(rule, command.part, target, command.privileged, bool(host)))

    def of_findings(self, findings: Iterable[Finding]) -> Iterator[Breach]:
        for finding in findings if self._by_rule else ():
            for each in self._by_rule.get(finding.rule.id, ()):
                is_denied = each.verdict == "deny"
                yield Breach(self, each, finding if is_denied else Finding(ALWAYS_ASK, finding.part, finding.rule.id))


def _is_a_command_line(analysis: Analysis) -> bool:
    """Not an agent's own plumbing, nor one of the programs that the exec guard sees a line go on to start."""
    is_shell = any(each.name in words(SHELLS) for each in analysis.commands[:1])
    return (is_shell or not analysis.context.leaves_scripts_for_later) and not analysis.is_plumbing


@cache
def _declared_rule(name: str, reason: str, safer: str) -> Rule:
    """Cached, since findings are compared by their rule's identity."""
    return Rule(DECLARED + name, reason, safer=safer, scope=targets.SCOPE)


def _by_program_name(pattern: str) -> str:
    """`./bin/acme wipe*` is the same tool from any directory."""
    program, space, rest = pattern.strip().partition(" ")
    return (program if "*" in program else program.rpartition("/")[2]) + space + rest
