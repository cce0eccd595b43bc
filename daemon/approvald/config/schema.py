"""The settings. These classes are the schema: the parser takes keys and types from their fields."""

from dataclasses import asdict, dataclass, field, is_dataclass
from typing import Annotated, Literal

from approval_shim.backends.plan import Terminal

Mode = Literal["smart", "manual", "off"]
Patterns = Annotated[tuple[str, ...], "patterns"]
FullPaths = Annotated[tuple[str, ...], "paths"]
Hosts = Annotated[tuple[str, ...], "hosts"]


@dataclass(frozen=True)
class Approvals:
    mode: Mode = "smart"
    timeout: float = 300
    terminal_prompt: bool = True
    deny: Patterns = ()
    ask: Patterns = ()
    trusted_installers: Hosts = ()


@dataclass(frozen=True)
class RuleSetting:
    """An entry of `rules:`. It sets a built-in rule's verdict, or with `commands` declares a new rule."""

    name: str = ""  # its key
    verdict: Literal["allow", "ask", "deny"] = "ask"
    commands: Patterns = ()
    unless: Patterns = ()
    reason: str = ""
    safer: str = ""
    matches: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}: {self.verdict} {', '.join(map(repr, self.commands))}".rstrip()


RuleSettings = tuple[RuleSetting, ...]


@dataclass(frozen=True)
class WritesConfig:
    write_approval: bool = False
    paths: FullPaths = ()


@dataclass(frozen=True)
class AssessorConfig:
    model: str = "claude-haiku-5-5"
    base_url: str | None = None
    timeout: float = 15


@dataclass(frozen=True)
class Undo:
    max_size_mb: float = 2000
    max_age_days: float = 7


@dataclass(frozen=True)
class Notify:
    phone_delay: float = 4
    hide_command: bool = False
    command: str | None = None
    timeout: float = 30


class _Settings:
    def settings(self) -> dict[str, object]:
        """Every value by its dotted key."""
        flat: dict[str, object] = {}
        for name, value in vars(self).items():
            if is_dataclass(value) and not isinstance(value, type):
                flat |= {f"{name}.{key}": each for key, each in asdict(value).items()}
            else:
                flat[name] = value
        return flat


@dataclass(frozen=True)
class ProjectApprovals:
    deny: Patterns = ()
    ask: Patterns = ()


@dataclass(frozen=True)
class ProjectConfig(_Settings):
    """A project's `.approvald.yaml`."""

    approvals: ProjectApprovals = field(default_factory=ProjectApprovals)
    command_allowlist: tuple[str, ...] = ()
    rules: RuleSettings = ()


@dataclass(frozen=True)
class Config(_Settings):
    approvals: Approvals = field(default_factory=Approvals)
    command_allowlist: tuple[str, ...] = ()
    rules: RuleSettings = ()
    memory: WritesConfig = field(default_factory=WritesConfig)
    skills: WritesConfig = field(default_factory=WritesConfig)
    terminal: Terminal = field(default_factory=Terminal)
    assessor: AssessorConfig = field(default_factory=AssessorConfig)
    undo: Undo = field(default_factory=Undo)
    notify: Notify = field(default_factory=Notify)

    def changes_from(self, other: "Config") -> set[tuple[str, object]]:
        """Each key with its new value, or for a list with each entry that came or went."""
        changes: set[tuple[str, object]] = set()
        before = other.settings()
        for key, value in self.settings().items():
            if isinstance(value, tuple) and isinstance(old := before[key], tuple):
                changes.update((key, entry) for entry in set(value) ^ set(old))
            elif value != before[key]:
                changes.add((key, value))
        return changes
