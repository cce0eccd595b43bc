"""Starting and stopping the daemon."""

import contextlib
import os
import select
import signal
from pathlib import Path

import click

from approval_shim import kernel
from approval_shim.connection import Connection, NotRunningError, OtherVersionError
from approval_shim.mark import is_marked
from approvalctl.calls import call, call_if_running
from approvalctl.display import show_warnings
from approvalctl.keys import lend_key
from approvald.base import systemd
from approvald.base.errors import UserError
from approvald.base.paths import Paths

_STOP_SECONDS = 15


@click.group()
def daemon() -> None:
    """Start, stop or look for the daemon."""


@daemon.command()
def start() -> None:
    """Start it in the background, unless it is running."""
    lend_key()
    state = call("status")
    click.echo(f"The daemon is running (pid {state['pid']}).")
    show_warnings(state)


@daemon.command()
def stop() -> None:
    """Stop it. Commands that are waiting are refused."""
    click.echo("The daemon has stopped." if stop_daemon() else "The daemon is not running.")


def stop_daemon() -> bool:
    """Returns whether one was running."""
    try:
        with contextlib.closing(Connection(Paths().socket)) as connection:
            pid = connection.daemon_pid()
    except NotRunningError:
        return False
    is_service = systemd.owns(Path(Paths().unit), pid)
    try:
        call_if_running("person" if is_service else "stop")
    except OtherVersionError:
        if is_marked() or not pid:  # It is 0 for a process in a namespace that cannot be seen from here.
            raise
        if not is_service:
            os.kill(pid, signal.SIGTERM)
    if is_service:
        systemd.systemctl("stop", systemd.UNIT)
    with contextlib.suppress(ProcessLookupError):
        if not select.select([kernel.pidfd_open(pid)], [], [], _STOP_SECONDS)[0]:
            raise UserError(f"the daemon (pid {pid}) has not stopped after {_STOP_SECONDS} s")
    return True


@daemon.command()
def status() -> None:
    """Exit 0 if it is running, and 3 if not."""
    state = call_if_running("status")
    click.echo(f"The daemon is running (pid {state['pid']})." if state else "The daemon is not running.")
    raise SystemExit(0 if state else 3)
