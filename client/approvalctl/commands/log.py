"""What was decided."""

import time
from datetime import datetime

import click

from approvalctl.calls import call
from approvalctl.commands.modes import parse_duration
from approvalctl.display import VERDICT_COLOURS, View, highlighted, paint, show_json, timestamp
from approvald.base.escaping import escape

_MAX_COMMAND_CHARACTERS = 200
_DECIDERS = "rules facts backend grant yolo model person timeout withdrawn hardline deny config undo writes".split()


def _moment(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        pass
    try:
        return time.time() - parse_duration(text)
    except click.UsageError:
        raise click.BadParameter(
            f"{text!r} is neither an age such as 2h nor a time such as '2027-01-31 14:00'"
        ) from None


@click.command()
@click.option("-n", "count", type=click.IntRange(1, 10**9), default=50, show_default=True, help="How many entries.")
@click.option("--agent", help="Only this agent's, by its name or its session's id.")
@click.option(
    "--verdict",
    type=click.Choice(["allow", "ask", "block"], case_sensitive=False),
    help="Only this verdict; ask is a held write.",
)
@click.option("--rule", help="Only where this rule applied: git.force-push, or git for the whole family.")
@click.option(
    "--by",
    type=click.Choice(_DECIDERS, case_sensitive=False),
    metavar="WHO",
    help=f"Only what was decided by one of: {', '.join(_DECIDERS)}.",
)
@click.option("--since", metavar="TIME", callback=_moment, help="From an age (2h, 3d) or a local date and time.")
@click.option("--until", metavar="TIME", callback=_moment, help="Before an age or a local date and time.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def log(as_json: bool, **choices: object) -> None:
    """Show the latest verdicts, with reasons and who gave them."""
    entries = call("log", **choices)
    if as_json:
        show_json(entries)
    elif entries:
        widths = {column: max(len(escape(entry[column])) for entry in entries) for column in ("by", "agent")}
        click.echo("\n".join(_lines(entry, widths) for entry in entries))
    else:
        click.echo("No entry matches.", err=True)


def _lines(entry: View, widths: dict[str, int]) -> str:
    when = timestamp(entry["time"])
    verdict = paint(f"{entry['verdict']:<5}", VERDICT_COLOURS[entry["verdict"]])
    who = "  ".join(escape(entry[column]).ljust(width) for column, width in widths.items())
    command = highlighted(entry["command"], entry["parts"], _MAX_COMMAND_CHARACTERS)
    if len(entry["command"]) > _MAX_COMMAND_CHARACTERS:
        command += " [cut]"
    line = f"{when}  {verdict}  {who}  {command}"
    if (entry["verdict"], entry["by"]) == ("allow", "rules") and not entry["rules"]:
        return line
    rules = f" [{', '.join(entry['rules'])}]" if entry["rules"] else ""
    return f"{line}\n{'':<{len(when) + len(who) + 11}}{paint(escape(entry['reason'] + rules), dim=True)}"
