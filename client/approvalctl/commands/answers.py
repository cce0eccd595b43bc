"""Seeing and answering requests from any terminal."""

import contextlib
from collections import Counter

import click
from click.shell_completion import CompletionItem

from approval_shim.connection import DaemonError
from approvalctl.calls import call_if_running
from approvalctl.display import show_json, show_request, show_warnings
from approvalctl.terminal.question import approve_request, deny_request
from approvalctl.write_display import count_writes
from approvald.base.escaping import escape


def _waiting_ids(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    requests = []
    with contextlib.suppress(DaemonError):
        requests = (call_if_running("pending") or {"requests": []})["requests"]
    return [
        # fish splits on tabs and unescapes backslashes, and each shell's script reads one item a line.
        CompletionItem(each["id"], help=escape(f"{each['agent']}: {each['command'][:60]}").replace("\\", "/"))
        for each in requests
        if each["id"].startswith(typed)
    ]


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def pending(as_json: bool) -> None:
    """List what waits for an answer."""
    state = call_if_running("pending")
    requests = state["requests"] if state else []
    writes = Counter(write["kind"] for write in state["writes"]) if state else {}
    if state:
        show_warnings(state, err=as_json)
    for kind, count in writes.items():
        click.echo(count_writes(kind, count), err=as_json)
    if as_json:
        show_json(requests)
    elif not requests and writes:
        click.echo("No command is waiting.")
    elif not requests:
        click.echo("Nothing is waiting." if state else "Nothing is waiting: the daemon is not running.")
    else:
        for request in requests:
            show_request(request)
            click.echo()
        click.echo("Answer with `approvalctl approve ID [--session|--always]` or `approvalctl deny ID`.")


@click.command()
@click.argument("request_id", metavar="ID", shell_complete=_waiting_ids)
@click.option("--session", is_flag=True, help="Also allow the same scope until this agent exits.")
@click.option("--always", is_flag=True, help="Also add the scope to command_allowlist.")
def approve(request_id: str, session: bool, always: bool) -> None:
    """Let a waiting request go ahead."""
    if session and always:
        raise click.UsageError("give --session or --always, not both")
    click.echo(approve_request(request_id, "always" if always else "session" if session else "once"))


@click.command()
@click.argument("request_id", metavar="ID", shell_complete=_waiting_ids)
@click.option("--reason", help="What to tell the agent.")
def deny(request_id: str, reason: str | None) -> None:
    """Refuse a waiting request."""
    click.echo(deny_request(request_id, reason))
