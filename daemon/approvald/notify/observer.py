"""Joins the queue to the desktop."""

import os
from contextlib import suppress
from typing import cast
from urllib.parse import quote

from approval_shim.mark import mark_of
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.notify import bus
from approvald.notify.cards import DENY, Card, hardline_card, write_card, yolo_card
from approvald.notify.notifier import Notifier
from approvald.state.database import Database
from approvald.state.queue import Answer, Observer, Queue, Request, Scope


def bus_address() -> str:
    """Empty if nothing says where a session bus might be."""
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or (f"unix:path={quote(runtime)}/bus" if runtime else "")


async def has_desktop() -> bool:
    with suppress(*bus.BUS_ERRORS):
        async with bus.connect(bus_address(), lambda event: None):
            return True
    return False


def answer_for(button: str) -> Answer:
    return Answer(False, "person") if button == DENY else Answer(True, "person", scope=cast(Scope, button))


class Desktop(Observer):
    def __init__(self, queue: Queue, database: Database) -> None:
        self._queue = queue
        self.notifier = Notifier(bus_address(), database, self._pressed)

    def request_opened(self, request: Request) -> None:
        self.notifier.ask(request.view())

    def request_closed(self, request: Request, answer: Answer) -> None:
        self.notifier.withdraw(request.id)

    def hardline_blocked(self, command: str, reason: str, agent: str) -> None:
        self.notifier.announce("hardline", hardline_card(command, reason, agent))

    def yolo_turned_on(self, description: str) -> None:
        self.notifier.announce("yolo", yolo_card(description))

    def write_noticed(self, title: str, lines: list[str]) -> None:
        self.notifier.announce(title, write_card(title, lines))

    def _pressed(self, request_id: str, button: str, server_pid: int) -> None:
        request = self._queue.requests.get(request_id)
        if request is None or not _is_persons(server_pid):
            return
        try:
            self._queue.close(request, answer_for(button))
        except UserError as error:
            self.notifier.announce("error", Card("That answer could not be carried out", lines=(escape(str(error)),)))
            self.request_opened(request)


def _is_persons(pid: int) -> bool:
    """On a bus with no notification server, an agent could start its own."""
    with suppress(OSError):
        return mark_of(pid) is None
    return False
