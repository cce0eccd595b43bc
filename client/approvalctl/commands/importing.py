"""Bringing settings over from another tool."""

from pathlib import Path

import click

from approvalctl.calls import call
from approvalctl.display import paint, show_diff, show_warnings
from approvald.base.escaping import escape
from approvald.config.hermes_import import find_config, plan_import
from approvald.state.config_in_force import diff


@click.group("import")
def import_settings() -> None:
    """Carry over another tool's settings."""


@import_settings.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("-y", "--yes", is_flag=True, help="Apply the change without asking.")
@click.option("--dry-run", is_flag=True, help="Only show the change.")
def hermes(file: Path | None, yes: bool, dry_run: bool) -> None:
    """Carry over Hermes's settings.

    These are its mode, timeout, deny list, allowlist, write approval and backend. FILE is Hermes's config.yaml; the
    default is its active one. Lists are added to yours.
    """
    source = file or find_config()
    current = call("config")
    plan = plan_import(source, current["in_force"])
    click.echo(escape(f"From {source} to {current['path']}:"))
    show_diff(diff(current["in_force"], plan.text))
    for note in plan.notes:
        click.echo(f"Note: {escape(note)}")
    for item in plan.not_carried:
        click.echo(paint(f"Not carried: {escape(item)}", "yellow"))
    if plan.text == current["in_force"]:
        click.echo("Nothing to change.")
    elif not dry_run:
        if not (yes or click.confirm("Apply this change?")):
            raise click.Abort
        state = call("config.amend", settings=plan.settings)
        click.echo("The config is in force.")
        show_warnings(state)
