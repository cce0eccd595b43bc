"""What is known of a whole command line so far, shared by all its commands."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from approvald.model.context import Context
from approvald.model.findings import Finding
from approvald.model.secrets import SecretFlow
from approvald.shell.syntax import Parameter, Substitution

if TYPE_CHECKING:
    from approvald.shell.command import Command

_LOOK_BACK = 300


@dataclass(slots=True)
class LineState:
    context: Context  # where the line starts, even for a command of it that runs on another machine
    commands: list["Command"] = field(default_factory=list)
    pipelines: list[list["Command"]] = field(default_factory=list)
    secrets: SecretFlow = field(default_factory=SecretFlow)
    raised: list[Finding] = field(default_factory=list)  # every finding, in order, repeats included
    effects: list[tuple["Command", object, Finding | None]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # path -> the text that the line has written there
    links: dict[str, str] = field(default_factory=dict)  # symbolic link that it has made -> target
    moves: dict[str, str] = field(default_factory=dict)  # path that it has moved something to -> origin
    hosts: list[str] = field(default_factory=list)  # where it has downloaded from
    urls: list[str] = field(default_factory=list)  # and what, which is unknown text if the request may be rerouted
    texts: dict[str, None] = field(default_factory=dict)  # each text that a shell would read, in order
    expansions: list[tuple[Parameter | Substitution, str]] = field(default_factory=list)  # for masking secrets

    def latest(self) -> list["Command"]:
        """Newest first, and few enough that each command of a long script may look through them."""
        return self.commands[:-_LOOK_BACK:-1]
