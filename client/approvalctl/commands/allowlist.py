"""Auditing what is always allowed."""

import click

from approvalctl.calls import call
from approvalctl.display import paint, show_json, timestamp
from approvald.base.escaping import escape


@click.group()
def allowlist() -> None:
    """See or withdraw what is always allowed."""


@allowlist.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def list_entries(as_json: bool) -> None:
    """List the entries in force. Each has when it was made and last used."""
    grants = call("allowlist")
    if as_json:
        show_json(grants)
    elif grants:
        click.echo(paint(f"{'':>3}  {'made':<19}  {'last used':<19}  entry", bold=True))
        for number, grant in enumerate(grants, 1):
            made = timestamp(grant["made"]) if grant["made"] else "unknown"
            used = timestamp(grant["last_used"]) if grant["last_used"] else "never"
            click.echo(f"{number:>3}  {made:<19}  {used:<19}  {escape(grant['entry'])}")
    else:
        click.echo("The allowlist is empty.")


@allowlist.command()
@click.argument("entry", nargs=-1, required=True)
def remove(entry: tuple[str, ...]) -> None:
    """Remove an entry, given as its text or its number."""
    click.echo(f"Removed {escape(call('allowlist.remove', entry=' '.join(entry)))}")
