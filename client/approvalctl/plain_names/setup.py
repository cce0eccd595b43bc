"""The part of `install` and `uninstall` that changes start-up files."""

import shutil
import sys

import click

from approvalctl.plain_names.launchers import launcher_folder, write_launchers
from approvalctl.plain_names.startup_files import add_line, files_with_line, remove_line, startup_files
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.base.paths import Paths


def guard_plain_names(paths: Paths, is_agreed: bool) -> bool:
    """Returns False if a file could not be changed."""
    write_launchers(paths)
    if not (files := [file for file in startup_files(paths) if not file.is_current()]):
        click.echo("Your shells already start each known agent under the guard.")
        return True
    click.echo("So that plain `claude`, `codex` and the other known agents start guarded, each file gets one line:")
    for file in files:
        click.echo(f"\n{escape(file.path)}\n{click.style(f'+ {escape(file.shown())}', fg='green')}")
    click.echo()
    if not (is_agreed or (sys.stdin.isatty() and click.confirm("Add them?", default=True, err=True))):
        click.echo("No start-up file was changed, so plain names are unguarded. `approvalctl install --yes` adds them.")
        return True
    failures = 0
    for file in files:
        try:
            add_line(file, paths)
        except (UserError, OSError) as error:
            failures += 1
            click.echo(escape(f"Error: {file.path} was not changed: {error}. Add its line above yourself."), err=True)
    if failures < len(files):
        click.echo("Added. Open a new terminal for it to take effect.")
    return not failures


def release_plain_names(paths: Paths) -> bool:
    """Returns False if a file could not be changed."""
    is_complete = True
    for path in files_with_line(paths):
        try:
            remove_line(path)
            click.echo(escape(f"Took approvald's line out of {path}"))
        except (UserError, OSError) as error:
            is_complete = False
            click.echo(escape(f"Error: {path} was not changed: {error}. Delete approvald's line yourself."), err=True)
    shutil.rmtree(launcher_folder(paths), ignore_errors=True)
    return is_complete
