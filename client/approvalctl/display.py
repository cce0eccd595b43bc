"""Showing things in the person's terminal. Every text from a command, a path or a file passes through `escape`."""

import json
import os
import re
import time
from collections.abc import Iterable
from typing import Any

import click

from approvald.base.escaping import escape, escape_lines

View = dict[str, Any]

VERDICT_COLOURS = {"allow": "green", "ask": "yellow", "block": "red"}
_MAX_COMMAND_LINES = 30
_MAX_COMMAND_CHARACTERS = 3000
_MAX_PART_CHARACTERS = 400


def paint(text: str, colour: str | None = None, bold: bool = False, dim: bool = False) -> str:
    """click.echo takes the colour out again for a pipe."""
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def show_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def timestamp(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def time_left(seconds: int) -> str:
    minutes, seconds = divmod(max(seconds, 0), 60)
    return f"{minutes} min {seconds} s left" if minutes else f"{seconds} s left"


def highlighted(command: str, parts: Iterable[str], longest: int, keep: str = "") -> str:
    """The start of a command, escaped, with the parts that raised findings in red."""
    flagged = bytearray(min(len(command), longest))
    for part in filter(None, set(parts)):
        start = command.find(part)
        while 0 <= start < longest:
            flagged[start : start + len(part)] = b"\1" * len(flagged[start : start + len(part)])
            start = command.find(part, start + len(part))
    pieces = []
    for run in re.finditer(rb"\x00+|(\x01+)", flagged):
        text = escape(command[run.start() : run.end()], keep)
        pieces.append("\n".join(paint(line, "red", True) for line in text.split("\n")) if run[1] else text)
    return "".join(pieces)


def show_warnings(overview: View, err: bool = True) -> None:
    for whom in overview["yolo"]:
        click.echo(paint(f"YOLO is on {escape(whom)}: dangerous commands run without asking.", "red", True), err=err)
    for warning in overview["warnings"]:
        click.echo(paint(f"approvald: warning: {escape(warning)}", "yellow"), err=err)


def show_request(request: View) -> None:
    state = time_left(request["seconds_left"])
    if request["blocked"]:
        state += "; the model blocked it, and approval lets one retry through"
    elif request["abandoned"]:
        state += "; it has stopped waiting, so approval lets one retry through"
    click.echo(f"{paint(request['id'], 'yellow', True)}  {paint(escape(request['reason']), bold=True)}  ({state})")
    _show_field("command", _cut(request["command"], [finding["part"] for finding in request["findings"]]))
    if request["agent"]:
        _show_field("agent", f"{escape(request['agent'])} (session {request['session']})")
    if request["ancestry"]:
        _show_field("run by", escape(request["ancestry"]))
    _show_field("directory", escape(request["cwd"]))
    show_facts(request["facts"])
    if request["opinion"]:
        _show_field("model", escape(request["opinion"]))
    for finding in request["findings"]:
        show_finding(finding, request["command"])
    show_more(request["more_findings"])
    if request["diff"]:
        show_diff(request["diff"])


def show_facts(facts: str) -> None:
    if facts:
        _show_field("loss", paint(escape(facts), "red" if "cannot be undone" in facts else "green"))


def show_finding(finding: View, command: str = "") -> None:
    _show_field("rule", f"{finding['rule']}: {finding['reason']}")
    part = finding["part"]
    if len(part) > _MAX_PART_CHARACTERS:
        part = f"{part[:_MAX_PART_CHARACTERS]} [cut]"
    if part != command:
        _show_field("  in", paint(escape(part), "red"))
    if finding["target"]:
        _show_field("  target", escape(finding["target"]))
    if finding["safer"]:
        _show_field("  safer", finding["safer"])
    if finding["tier"] != "hardline":
        _show_field("  scope", escape(finding["scope"]))


def show_more(findings: int) -> None:
    if findings:
        _show_field("", paint(f"and {findings} more", "yellow"))


def show_diff(diff: str) -> None:
    for line in escape_lines(diff).splitlines():
        click.echo("  " + paint(line, {"+": "green", "-": "red"}.get(line[:1])))


def _show_field(label: str, text: str) -> None:
    # The bar keeps a later line of a command from passing for one of ours.
    click.echo(f"  {label:<10} " + text.replace("\n", f"\n  {'|':>9}  "))


def _cut(command: str, parts: list[str]) -> str:
    head = "\n".join(command[:_MAX_COMMAND_CHARACTERS].split("\n")[:_MAX_COMMAND_LINES])
    shown = highlighted(command, parts, len(head), keep="\n\t")
    if len(head) == len(command):
        return shown
    notice = f"[cut: {len(command) - len(head)} more characters; `approvalctl pending --json` has them]"
    return f"{shown}\n{paint(notice, 'yellow')}"
