"""What each notification says. All text comes in masked, and is escaped and cut here."""

from dataclasses import dataclass, field
from typing import Any

from approvald.base.escaping import escape
from approvald.notify.screens import Screen
from approvald.undo.impact import CANNOT_BE_UNDONE

LONGEST_COMMAND = 200
LONGEST_LINE = 160
DENY = "deny"

View = dict[str, Any]


@dataclass(frozen=True)
class Card:
    title: str
    command: str = ""
    lines: tuple[str, ...] = ()
    buttons: tuple[tuple[str, str], ...] = ()  # key and label
    instead_of_buttons: tuple[str, ...] = ()
    until: float = field(default=0, compare=False)  # on the wall clock; with 0 it goes when the desktop likes


def request_card(view: View, screen: Screen, until: float = 0, machine: str = "") -> Card:
    title = f"{_cut(machine, 40)}: {_title(view)}" if machine else _title(view)
    command, *other_command = _command_lines(view, screen)
    first, *details = _fitted(
        [
            _sentence(view["facts"]),
            _sentence(view["reason"]),
            f"In {view['cwd']}",
            view["opinion"] and f"Model: {view['opinion']}",
            view["ancestry"] and f"Run by {view['ancestry']}",
        ]
    )
    loss = [first]
    if view["is_file_call"] and view["findings"]:  # What matters is the change: the program may be the agent itself.
        command, loss, other_command = first, [], [f"Program: {_cut(view['command'], LONGEST_COMMAND)}"]
    if view["kind"] == "password":
        return Card(title, command, ("Type it in the agent's terminal, or in: approvalctl watch",), until=until)
    if view["diff"]:
        # A change is approved only where all of it can be read.
        return Card(title, command, ("To see the change and answer: approvalctl watch", *loss, *details), until=until)

    grants = [scope for scope in screen.grants if scope in view["scopes"]]
    label = " or ".join(map(str.title, grants))
    scopes = [*dict.fromkeys(f"{label}: {escape(each['scope'])}" for each in view["findings"] if each["grant"])]
    warning = [_sentence(CANNOT_BE_UNDONE)] if CANNOT_BE_UNDONE in view["facts"] else []
    if grants and screen.shows(title, [command, *loss, *scopes]):
        lines = [*loss, *scopes]
    elif grants and screen.shows(title, [command, *warning, *scopes]):
        lines = [*warning, *scopes, *loss]
    else:
        grants = []  # A grant is never given unseen.
        lines = loss if screen.shows(title, [command, *loss]) else [*warning, *loss]

    # Deny is first, where a menu starts. There is no "default" action, which a click on the body would invoke, and
    # never a lone one, which dunst treats as the default.
    buttons = [(DENY, "Deny"), *((scope, scope.title()) for scope in ("once", *grants))]
    if view["blocked"]:
        buttons, until = [(DENY, "Keep blocked"), ("once", "Allow once")], 0
    commands = (f"approvalctl approve {view['id']}", f"approvalctl deny {view['id']}")
    return Card(title, command, (*lines, *other_command, *details), tuple(buttons), commands, until)


def without_command(view: View) -> View:
    """Only the rules' own words remain: targets, scopes, file names and the model's opinion all quote the command."""
    reasons = "; ".join(dict.fromkeys(finding["reason"] for finding in view["findings"]))
    return view | {
        "command": "(the command is not shown)",
        "reason": reasons or "it needs your approval",
        "facts": CANNOT_BE_UNDONE if CANNOT_BE_UNDONE in view["facts"] else "",
        "findings": [],
        "scopes": ["once"],
        "opinion": "",
        "ancestry": "",
    }


def overflow_card(count: int, until: float) -> Card:
    return Card(f"{count} more waiting", lines=("approvalctl watch",), until=until)


def hardline_card(command: str, reason: str, agent: str) -> Card:
    return Card(f"Blocked a command from {_cut(agent, 30)}", _cut(command, LONGEST_COMMAND), _fitted([reason]))


def yolo_card(description: str) -> Card:
    return Card("YOLO is on", lines=_fitted([f"Commands run without asking {description}."]))


def paired_card(machine: str) -> Card:
    return Card(f"{_cut(machine, 40)} is paired", lines=("This is a test. Its requests will arrive here.",))


def write_card(title: str, lines: list[str]) -> Card:
    """It has no buttons, because a write is approved only where all of it can be read."""
    return Card(title, lines=_fitted(lines))


def _title(view: View) -> str:
    agent = _cut(view["agent"], 30)
    if view["blocked"]:
        return f"The model blocked {agent} [{view['id']}]"
    if view["kind"] == "password":
        return f"A command of {agent} needs a password [{view['id']}]"
    if view["is_file_call"]:
        return f"{agent} asks to change files [{view['id']}]"
    return f"{agent} asks to run [{view['id']}]" if view["kind"] == "command" else f"An edit is held [{view['id']}]"


def _command_lines(view: View, screen: Screen) -> list[str]:
    """The command, after its flagged part if that might be out of sight: far into it, or in a script that it runs."""
    command = _cut(view["command"], LONGEST_COMMAND)
    parts = [*dict.fromkeys(finding["part"] for finding in view["findings"] if finding["part"])]
    is_short = len(command) <= min(screen.columns * (screen.rows - 1) // 2, LONGEST_COMMAND)
    if parts in ([], [view["command"]]) or (is_short and all(part in view["command"] for part in parts)):
        return [command]
    count = f" (1 of {len(parts)}{'+' * bool(view['more_findings'])})" if parts[1:] else ""
    return [f"Flagged{count}: {_cut(parts[0], LONGEST_LINE)}", f"Whole command: {command}"]


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _fitted(lines: list[str]) -> tuple[str, ...]:
    return tuple(_cut(line, LONGEST_LINE) for line in lines if line)


def _cut(text: str, longest: int) -> str:
    """One line, so that text in a command cannot pose as one of ours. The end is kept, as it names the target."""
    line = escape(text)
    if len(line) <= longest:
        return line
    tail = longest // 3
    return f"{line[: longest - tail]} [... {len(line) - longest} characters cut ...] {line[-tail:]}"
