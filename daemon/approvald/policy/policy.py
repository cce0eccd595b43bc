"""The part of the config that bears on a verdict."""

from dataclasses import dataclass, field

from approvald.analysis.globs import Globs
from approvald.model.findings import Rule
from approvald.policy.grants import Grants

USER_ASK = Rule("user.ask", "the user wants to be asked about commands like this one")


@dataclass(frozen=True)
class Policy:
    deny: Globs = field(default_factory=Globs)
    ask: Globs = field(default_factory=Globs)
    grants: Grants = field(default_factory=Grants)
    trusted_installers: tuple[str, ...] = ()
    yolo: bool = False
