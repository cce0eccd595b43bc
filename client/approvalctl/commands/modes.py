"""Switching modes."""

import re

import click

from approvalctl.calls import call
from approvalctl.display import show_warnings
from approvald.base.errors import UserError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


@click.command()
@click.argument("name", required=False, type=click.Choice(["smart", "manual", "off"], case_sensitive=False))
def mode(name: str | None) -> None:
    """Show the mode, or set it in the config file."""
    state = call("mode", mode=name) if name else call("status")
    click.echo(state["mode"])
    show_warnings(state)


@click.command()
@click.argument("switch", type=click.Choice(["on", "off"], case_sensitive=False))
@click.option("--session", help="One session, by its id or its agent's name. The default is every agent.")
@click.option("--for", "duration", metavar="TIME", help="End by itself after 90s, 30m, 1h30m...")
def yolo(switch: str, session: str | None, duration: str | None) -> None:
    """Stop or resume asking.

    Hardline and deny rules hold either way.
    """
    if duration is not None and switch == "off":
        raise click.UsageError("--for goes with `yolo on`")
    seconds = None if duration is None else parse_duration(duration)
    state = call("yolo", on=switch == "on", session=session, seconds=seconds)
    show_warnings(state, err=False)
    if not state["yolo"]:
        click.echo("YOLO is off.")
    elif switch == "off" and state["mode"] == "off":
        raise UserError("the config's mode is off; `approvalctl mode smart` or `mode manual` resumes asking")


def parse_duration(text: str) -> float:
    amount = r"(\d{1,9}(?:\.\d+)?)\s*([smhd])"
    if re.fullmatch(rf"(?:{amount}\s*)+", text.lower()):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(amount, text.lower()))
        if seconds > 0:
            return seconds
    raise click.UsageError(f"{text!r} is not a length of time such as 90s, 30m or 1h30m")
