"""What is always allowed."""

import os
import shlex

import click

from approvalctl.calls import call
from approvalctl.display import paint, show_json, timestamp
from approvalctl.person import require_person
from approvald.base.escaping import escape


@click.group()
def allowlist() -> None:
    """See, add to or withdraw what is always allowed."""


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


@allowlist.command(context_settings={"allow_interspersed_args": False})
@click.argument("entry", nargs=-1, required=True)
def add(entry: tuple[str, ...]) -> None:
    """Always allow ENTRY.

    It is `RULE TARGET`, a whole command, or a glob of commands.

    `approvalctl check COMMAND` shows the `RULE TARGET` that would cover a command.
    """
    require_person("add to the allowlist")
    added = call("allowlist.add", entry=" ".join(entry), directory=os.getcwd())
    click.echo(f"{'Added' if added['is_new'] else 'Already there:'} {escape(added['entry'])}")


@allowlist.command()
@click.option("--min", "fewest", type=click.IntRange(1), default=3, show_default=True, help="Approvals needed.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def suggest(fewest: int, as_json: bool) -> None:
    """Propose entries from your answers.

    Each is for what you have approved again and again, and never denied. It adds none.
    """
    found = call("allowlist.suggest", fewest=fewest)
    if as_json:
        show_json(found)
        return
    for each in found:
        count = paint(f"# approved {each['approvals']} times", dim=True)
        click.echo(f"approvalctl allowlist add {escape(shlex.quote(each['entry']))}  {count}")
    if not found:
        click.echo(f"Nothing to suggest: no new entry was approved {fewest} times and never denied.")


@allowlist.command()
@click.argument("entry", nargs=-1, required=True)
def remove(entry: tuple[str, ...]) -> None:
    """Remove an entry, given as its text or its number."""
    click.echo(f"Removed {escape(call('allowlist.remove', entry=' '.join(entry)))}")
