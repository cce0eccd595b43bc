"""Where rule modules declare their rules and the programs that they look at."""

from collections.abc import Callable

from approvald.model.findings import Reach, Rule, Tier
from approvald.shell.command import Command

# A handler flags findings on the command, and returns what the program would print if it can tell.
Handler = Callable[[Command], str | None]

RULES: dict[str, Rule] = {}
HANDLERS: dict[str, list[Handler]] = {}
HANDLERS_DESPITE_HELP: dict[str, list[Handler]] = {}


def rule(
    id: str,
    reason: str,
    *,
    tier: Tier = Tier.PERSON,
    safer: str = "",
    scope: str = "",
    covers_below: bool = False,
    reach: Reach = "anywhere",
    matches: list[str],
    passes: list[str],
) -> Rule:
    """Declare a rule. `matches` must raise it and `passes` must raise nothing at all; both run as tests."""
    if id in RULES:
        raise ValueError(f"the rule {id} is declared twice")
    RULES[id] = Rule(id, reason, tier, safer, scope, covers_below, tuple(matches), tuple(passes), reach)
    return RULES[id]


def handles(programs: str, *, despite_help: bool = False) -> Callable[[Handler], Handler]:
    """Call the function for each of the space-separated programs. One program may have several handlers.

    It is not called when `--help` is among the options, unless `despite_help`: a wrapper's inner command may own it.
    """

    def register(handler: Handler) -> Handler:
        for program in programs.split():
            HANDLERS.setdefault(program, []).append(handler)
            if despite_help:
                HANDLERS_DESPITE_HELP.setdefault(program, []).append(handler)
        return handler

    return register
