"""Taking back what a command destroyed. It needs no daemon, so it works when little else does."""

import contextlib
import datetime

import click

from approvalctl.display import paint, show_json
from approvalctl.person import require_person
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.base.paths import Paths
from approvald.config.parsing import parse_config
from approvald.facts.wording import counted, size_in_words
from approvald.state.config_in_force import read_record
from approvald.undo.restoring import Outcome, restore
from approvald.undo.saving import Label, label_of
from approvald.undo.snapshots import Snapshot, Snapshots

_MAX_COMMAND_CHARACTERS = 200
_MAX_PROBLEMS = 20


@click.command()
@click.option("--list", "only_list", is_flag=True, help="Show what can be restored, newest first.")
@click.option("--json", "as_json", is_flag=True, help="With --list, print a JSON list.")
@click.argument("id", required=False, type=int)
def undo(only_list: bool, as_json: bool, id: int | None) -> None:
    """Put back what a command destroyed.

    Restores the latest snapshot, or snapshot ID. Whatever this would overwrite is saved first, so an undo can itself
    be undone.
    """
    if (only_list and id is not None) or (as_json and not only_list):
        raise click.UsageError("give an ID, or --list with or without --json")
    require_person("undo")
    paths = Paths()
    store = Snapshots(paths.snapshots, parse_config(read_record(paths)[0].approved or "").undo)
    if only_list:
        _show_list(store, as_json)
    else:
        earlier = list(store.snapshots().values())
        outcome = restore(store, id)
        _show_outcome(outcome)
        if id is None:
            _show_loss_before(outcome.id, earlier)


def _show_list(store: Snapshots, as_json: bool) -> None:
    store.prune()
    views = []
    for snapshot in reversed(store.snapshots().values()):
        try:
            label = label_of(snapshot.parts[0])
        except FileNotFoundError:
            continue  # pruned just now
        except (OSError, ValueError) as error:
            label = Label("(unreadable)", snapshot.parts[0], str(error))
        time = datetime.datetime.fromtimestamp(snapshot.created).astimezone()
        views.append({"id": snapshot.id, "time": time.isoformat(), "bytes": snapshot.size, **vars(label)})
        if not as_json:
            number = paint(f"{snapshot.id:<5}", "yellow", True)
            click.echo(f"{number} {time:%Y-%m-%d %H:%M:%S}  {_short(label.command)}")
            click.echo(f"      in {escape(label.cwd)}: {escape(label.loss)} [{size_in_words(snapshot.size)} saved]")
    if as_json:
        show_json(views)
    elif not views:
        click.echo("There is nothing to undo.")


def _show_outcome(outcome: Outcome) -> None:
    command = _short(outcome.label.command)
    if outcome.saved_as is not None:
        restored = [counted(outcome.files, "file"), *(f"git's state in {top}" for top in outcome.repositories)]
        click.echo(f"Undid {outcome.id} ({command}): restored {escape(' and '.join(restored))}.")
        if replaced := outcome.replaced:
            click.echo(
                f"Saved, then replaced or removed {counted(len(replaced), 'file')}: {_short(', '.join(replaced))}"
            )
        if outcome.label.left_out:
            click.echo(f"Not saved, since a build makes them again: {_short(', '.join(outcome.label.left_out))}")
        click.echo(f"`approvalctl undo {outcome.saved_as}` takes this back.")
    elif not outcome.problems:
        click.echo(f"Everything in {outcome.id} ({command}) is already in place.")
    if outcome.problems:
        lines = "".join(f"\n  {escape(problem)}" for problem in outcome.problems[:_MAX_PROBLEMS])
        amount = counted(len(outcome.problems), "thing")
        raise UserError(f"{amount} could not be restored; `approvalctl undo {outcome.id}` tries again:{lines}")


def _show_loss_before(id: int, snapshots: list[Snapshot]) -> None:
    """The latest snapshot is often of a small edit, and a second bare `undo` would only take this one back."""
    for snapshot in (each for each in reversed(snapshots) if each.id < id and not each.minor):
        with contextlib.suppress(OSError, ValueError):
            command = label_of(snapshot.parts[0]).command
            if not command.startswith("approvalctl undo"):
                click.echo(f"`approvalctl undo {snapshot.id}` undoes the loss before it: {_short(command)}")
        return


def _short(text: str) -> str:
    return escape(text[:_MAX_COMMAND_CHARACTERS]) + " [cut]" * (len(text) > _MAX_COMMAND_CHARACTERS)
