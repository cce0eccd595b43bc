"""Switching modes."""

import click

from approvalctl.calls import call
from approvalctl.display import show_warnings
from approvalctl.times import parse_duration
from approvald.base.errors import UserError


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
