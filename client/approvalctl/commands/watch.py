"""Answering requests as they come."""

import contextlib
import os
import select
import shutil
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import click

from approval_shim.connection import Connection, DaemonError, OtherVersionError
from approvalctl.calls import call, receive, send
from approvalctl.commands.answers import approve_request, deny_request
from approvalctl.commands.writes import approve_writes, reject_writes
from approvalctl.display import View, show_request, show_warnings, time_left
from approvalctl.write_display import show_changes
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.base.paths import Paths

_WRITE_CHOICES = ("keep", "reject")
# Keys pressed this soon after a request appears were meant for the one before it.
_READING_SECONDS = 0.8
_RETRY_SECONDS = 0.5


@click.command()
def watch() -> None:
    """Show each request as it comes, and ask.

    Type a letter and Enter. Enter alone denies, and `d REASON` tells the agent why. While no command waits, it asks
    about held writes to memory and skills.
    """
    call("person")
    click.echo("Watching for requests. Ctrl-C leaves them waiting.")
    with contextlib.suppress(KeyboardInterrupt, EOFError):
        while True:
            with contextlib.closing(_connect_when_running()) as connection:
                try:
                    _Watch(connection).run()
                except OtherVersionError:
                    raise
                except DaemonError as error:
                    click.echo(f"\nWaiting for the daemon to come back: {error}.")
                    time.sleep(_RETRY_SECONDS)
    click.echo()


def _connect_when_running() -> Connection:
    """It does not start one: the person may have stopped it."""
    while True:
        with contextlib.suppress(DaemonError):
            return Connection(Paths().socket)
        time.sleep(_RETRY_SECONDS)


class _Question(NamedTuple):
    menu: str
    status: Callable[[], str]  # the line above the menu
    stands: Callable[[], bool]


def _menu(choices: Sequence[str], default: str) -> str:
    return " | ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices) + f" ({default}): "


def _chosen(word: str, choices: Sequence[str]) -> str | None:
    return next((choice for choice in choices if word in (choice, choice[0])), None)


class _Watch:
    def __init__(self, connection: Connection) -> None:
        self._state: View = {"requests": [], "writes": [], "yolo": [], "warnings": []}
        self._heard_at = time.monotonic()
        self._left_held: set[str] = set()
        self._connection = connection
        send(self._connection, "pending", {})

    def run(self) -> None:
        while True:
            if self._state["requests"]:
                # First those that an agent is still waiting for.
                self._ask(min(self._state["requests"], key=lambda request: request["abandoned"]))
            elif write := next((each for each in self._state["writes"] if each["id"] not in self._left_held), None):
                self._ask_about_write(write)
            else:
                self._take_news()

    def _take_news(self) -> None:
        before, self._state = self._state, receive(self._connection)
        self._heard_at = time.monotonic()
        if any(self._state[key] != before[key] for key in ("yolo", "warnings")):
            show_warnings(self._state, err=False)
        known = self._open_ids()
        self._left_held.intersection_update(known)
        send(self._connection, "pending", {"known": known})

    def _open_ids(self) -> list[str]:
        return [each["id"] for each in self._state["requests"] + self._state["writes"]]

    def _ask(self, request: View) -> None:
        click.echo()
        show_request(request)
        choices = [*request["scopes"], "deny"]
        question = _Question(
            _menu(choices, "Enter denies"),
            partial(self._status_line, request),
            lambda: request["id"] in self._open_ids(),
        )
        for word, reason in self._replies(question):
            choice = _chosen(word or "deny", choices)
            if (choice == "deny" or (choice and not reason)) and self._answer(request, choice, reason):
                return
        click.echo(f"\nRequest {request['id']} was answered elsewhere or has expired.")

    def _ask_about_write(self, write: View) -> None:
        """It never expires, so it gives way to a command. Its letters differ from those that answer a command."""
        kind, write_id = write["kind"], write["id"]
        click.echo()
        show_changes(call("writes.diff", kind=kind, id=write_id))
        question = _Question(
            _menu(_WRITE_CHOICES, "Enter leaves it held"),
            lambda: f"{write_id}: a write to {kind}; {len(self._state['writes'])} held in all",
            lambda: write_id in self._open_ids() and not self._state["requests"],
        )
        for word, rest in self._replies(question):
            if not word:
                self._left_held.add(write_id)
                return
            if (choice := _chosen(word, _WRITE_CHOICES)) and not rest:
                answer = approve_writes if choice == "keep" else reject_writes
                if self._carry_out(write_id, partial(answer, kind, (write_id,))):
                    return
        why = "stays held while a command waits" if write_id in self._open_ids() else "was answered elsewhere"
        click.echo(f"\nWrite {write_id} {why}.")

    def _replies(self, question: _Question) -> Iterator[tuple[str, str]]:
        """The first word and the rest of each line that is typed, for as long as the question stands."""
        if os.isatty(0):
            time.sleep(_READING_SECONDS)
        while question.stands():
            if os.isatty(0):
                # What was typed before this prompt was meant for something else.
                termios.tcflush(0, termios.TCIFLUSH)
            click.echo(f"{question.status()}\n{question.menu}", nl=False)
            if (typed := self._read_line(question)) is not None:
                word, _, rest = typed.partition(" ")
                yield word.lower(), rest.strip()

    def _status_line(self, request: View) -> str:
        requests = {each["id"]: each for each in self._state["requests"]}
        seconds = requests.pop(request["id"])["seconds_left"] - int(time.monotonic() - self._heard_at)
        agents = ", ".join(dict.fromkeys(each["agent"] or each["kind"] for each in requests.values()))
        others = f"; {len(requests)} more waiting ({agents})" if requests else ""
        return escape(f"{request['id']}: {time_left(seconds)}{others}")[: shutil.get_terminal_size().columns - 1]

    def _answer(self, request: View, choice: str, reason: str) -> bool:
        if choice == "deny":
            return self._carry_out(request["id"], partial(deny_request, request["id"], reason))
        return self._carry_out(request["id"], partial(approve_request, request["id"], choice))

    def _carry_out(self, answered: str, answer: Callable[[], None]) -> bool:
        """Returns whether the daemon took the answer."""
        try:
            answer()
        except (DaemonError, UserError) as error:
            click.echo(f"Error: {escape(str(error))}", err=True)
            return False
        while answered in self._open_ids():
            self._take_news()
        return True

    def _read_line(self, question: _Question) -> str | None:
        """None if the question goes away first."""
        line = b""
        can_redraw = os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"
        while not line.endswith(b"\n"):
            ready = select.select([0, self._connection.fileno()], [], [], 1 if can_redraw else None)[0]
            if self._connection.fileno() in ready:
                self._take_news()
                if not question.stands():
                    return None
            elif ready and (byte := os.read(0, 1)):
                line += byte
            elif ready:
                raise EOFError
            if can_redraw and 0 not in ready:
                # Rewrite the line above the prompt, leaving what has been typed where it is.
                click.echo(f"\x1b7\x1b[A\r{question.status()}\x1b[K\x1b8", nl=False)
        return line.decode(errors="replace").strip()
