"""What each notification says. All text comes in masked, and is escaped and cut here."""

import time
from dataclasses import dataclass, field
from typing import Any

from approvald.base.escaping import escape

# Small enough that a desktop's own limit, which may cut without saying so, is not reached.
LONGEST_COMMAND = 200
LONGEST_LINE = 160
MOST_SCOPES = 2
DENY = "deny"


@dataclass(frozen=True)
class Card:
    title: str
    command: str = ""
    lines: tuple[str, ...] = ()
    buttons: tuple[tuple[str, str], ...] = ()  # key and label
    instead_of_buttons: tuple[str, ...] = ()
    until: float = field(default=0, compare=False)  # on the wall clock; with 0 it goes when the desktop likes


def request_card(view: dict[str, Any]) -> Card:
    request_id, findings = view["id"], view["findings"]
    command = _cut(view["command"], LONGEST_COMMAND)
    hidden = [finding["part"] for finding in findings if escape(finding["part"]) not in command]
    lines = [
        f"Flagged: {hidden[0]}" if hidden else "",
        view["reason"][:1].upper() + view["reason"][1:],
        view["facts"],
        view["opinion"] and f"Model: {view['opinion']}",
        view["ancestry"] and f"Run by {view['ancestry']}",
        f"In {view['cwd']}",
    ]
    scopes = view["scopes"]
    grants = list(dict.fromkeys(finding["scope"] for finding in findings if finding["grant"]))
    if len(grants) > MOST_SCOPES:
        scopes = ["once"]  # A grant is never given unseen.
    elif len(scopes) > 1:
        lines += [f"Session or Always: {grant}" for grant in grants]
    if view["diff"]:
        # A change is approved only where all of it can be read.
        lines.append("To see the change and answer: approvalctl watch")
        return Card(_title(view), command, _fitted(lines), until=time.time() + view["seconds_left"])
    if view["blocked"]:
        buttons = [(DENY, "Keep blocked"), ("once", "Allow once")]
    else:
        # GNOME drops a fourth button, so Deny is not last. There is no "default" action, which a click on the body
        # would invoke, and never a lone one, which dunst treats as the default.
        buttons = [(DENY, "Deny"), *((scope, scope.title()) for scope in scopes)]
    return Card(
        _title(view),
        command,
        _fitted(lines),
        tuple(buttons),
        (f"approvalctl approve {request_id}", f"approvalctl deny {request_id}"),
        0 if view["blocked"] else time.time() + view["seconds_left"],
    )


def overflow_card(unseen: list[Card]) -> Card:
    return Card(f"{len(unseen)} more waiting", lines=("approvalctl watch",), until=max(card.until for card in unseen))


def hardline_card(command: str, reason: str, agent: str) -> Card:
    return Card(f"Blocked a command from {_cut(agent, 30)}", _cut(command, LONGEST_COMMAND), _fitted([reason]))


def yolo_card(description: str) -> Card:
    return Card("YOLO is on", lines=_fitted([f"Commands run without asking {description}."]))


def write_card(title: str, lines: list[str]) -> Card:
    """It has no buttons, because a write is approved only where all of it can be read."""
    return Card(title, lines=_fitted(lines))


def _title(view: dict[str, Any]) -> str:
    agent = _cut(view["agent"], 30)
    if view["blocked"]:
        return f"The model blocked {agent} [{view['id']}]"
    return f"{agent} asks to run [{view['id']}]" if view["kind"] == "command" else f"An edit is held [{view['id']}]"


def _fitted(lines: list[str]) -> tuple[str, ...]:
    return tuple(_cut(line, LONGEST_LINE) for line in lines if line)


def _cut(text: str, longest: int) -> str:
    """One line, so that text in a command cannot pose as one of ours. The end is kept, as it names the target."""
    line = escape(text)
    if len(line) <= longest:
        return line
    tail = longest // 3
    return f"{line[: longest - tail]} [... {len(line) - longest} characters cut ...] {line[-tail:]}"
