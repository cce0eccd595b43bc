"""A connection to the desktop's notification server (org.freedesktop.Notifications)."""

import asyncio
import html
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from jeepney import (
    DBusAddress,
    DBusErrorResponse,
    HeaderFields,
    MatchRule,
    Message,
    MessageType,
    message_bus,
    new_method_call,
)
from jeepney.io.asyncio import DBusConnection, open_dbus_connection
from jeepney.io.common import RouterClosed
from jeepney.wrappers import unwrap_msg

from approvald.notify.cards import DENY, Card
from approvald.notify.screens import DESKTOPS, OTHER_DESKTOP, Screen

SERVICE = "org.freedesktop.Notifications"
PATH = "/org/freedesktop/Notifications"
CALL_SECONDS = 5
DAY = 86_400
SERVER_DECIDES = -1
NORMAL, CRITICAL = 1, 2
# These hand their buttons to a menu program, which may not be installed, and in which Enter picks the first line.
BUTTONS_IN_A_MENU = ("dunst", "mako")
# dunst lists buttons in the order of a GLib hash table of their keys. This key takes the table's first slot.
DENY_IN_A_MENU = "deny-request"

# jeepney raises RuntimeError for an address that is not a Unix socket, and ValueError for one that it cannot parse.
BUS_ERRORS = (OSError, EOFError, RuntimeError, ValueError, DBusErrorResponse, RouterClosed)


@dataclass(frozen=True)
class Pressed:
    notification: int
    button: str


@dataclass(frozen=True)
class Closed:
    notification: int


@dataclass(frozen=True)
class ServerGone:
    pass


Event = Pressed | Closed | ServerGone


class _Calls:
    """Matches replies to calls. jeepney's own router dies of a second reply, which mako sends to GetCapabilities."""

    def __init__(self, connection: DBusConnection) -> None:
        self.connection = connection
        self.on_signal: Callable[[Message], None] = lambda signal: None
        self._replies: dict[int, asyncio.Future[Message]] = {}

    async def call(self, message: Message) -> Any:
        serial = next(self.connection.outgoing_serial)
        self._replies[serial] = reply = asyncio.get_running_loop().create_future()
        async with asyncio.timeout(CALL_SECONDS):
            await self.connection.send(message, serial=serial)
            return unwrap_msg(await reply)

    async def receive(self) -> None:
        while True:
            message = await self.connection.receive()
            reply = self._replies.pop(message.header.fields.get(HeaderFields.reply_serial), None)
            if reply and not reply.done():
                reply.set_result(message)
            elif message.header.message_type is MessageType.signal:
                self.on_signal(message)


@dataclass(frozen=True)
class NotificationServer:
    calls: _Calls
    bus_id: str
    owner: str
    """The server's unique name on the bus. Calls go to it, so that a successor never gets this server's IDs."""
    pid: int
    name: str
    has_buttons: bool
    reads_markup: bool

    @property
    def screen(self) -> Screen:
        return DESKTOPS.get(self.name, OTHER_DESKTOP)

    async def show(self, card: Card, replacing: int = 0) -> int:
        draws_buttons = self.has_buttons and self.name not in BUTTONS_IN_A_MENU
        command, lines = card.command, card.lines if draws_buttons else card.lines + card.instead_of_buttons
        if self.reads_markup:
            command = command and f"<b>{html.escape(command, quote=False)}</b>"
            lines = tuple(html.escape(line, quote=False) for line in lines)
        body = self.screen.separator.join(filter(None, (command, *lines)))
        actions = [word for button in self._in_order(card.buttons) for word in button] if self.has_buttons else []
        waits = bool(card.until or card.buttons)
        # Only a critical notification stays up on every desktop. The expiry clears it even if the daemon is killed.
        # A click on any body makes GNOME destroy all of an application's notifications that are not resident.
        hints = {"urgency": ("y", CRITICAL if card.until else NORMAL), "resident": ("b", waits)}
        expiry = int(min(max(card.until - time.time(), 1), DAY) * 1000) if card.until else SERVER_DECIDES
        # GNOME keeps three for each application, so news under the same name would push a request out.
        application = "approvald notices" if self.name == "gnome-shell" and not waits else "approvald"
        icon = "" if self.name == "mako" else "dialog-warning"  # There it would take a quarter of the width.
        arguments = (application, replacing, icon, card.title, body, actions, hints, expiry)
        (notification,) = await self.calls.call(_method(self.owner, "Notify", "susssasa{sv}i", arguments))
        return int(notification)

    def _in_order(self, buttons: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        """So that a menu starts at Deny."""
        if not buttons or self.name not in BUTTONS_IN_A_MENU:
            return buttons
        if self.name == "mako":
            # It lists them backwards but does not promise to, so the other end is a button that does nothing.
            return (("later", "Later"), *reversed(buttons))
        return tuple((DENY_IN_A_MENU if key == DENY else key, label) for key, label in buttons)

    async def close(self, notification: int) -> None:
        # No reply is awaited: it is an error if the person has just dismissed the notification.
        await self.calls.connection.send(_method(self.owner, "CloseNotification", "u", (notification,)))

    def read(self, signal: Message) -> Event | None:
        # The bus fills in the sender. Without this check, any program on it could claim that a button was pressed.
        fields = signal.header.fields
        match fields.get(HeaderFields.member), signal.body:
            case "ActionInvoked", (notification, button) if fields[HeaderFields.sender] == self.owner:
                return Pressed(notification, DENY if button == DENY_IN_A_MENU else button)
            case "NotificationClosed", (notification, _) if fields[HeaderFields.sender] == self.owner:
                return Closed(notification)
            case "NameOwnerChanged", (_, self.owner, _) if fields[HeaderFields.sender] == message_bus.bus_name:
                return ServerGone()
        return None


@asynccontextmanager
async def connect(address: str, on_event: Callable[[Event], None]) -> AsyncIterator[NotificationServer]:
    """Raises one of BUS_ERRORS if there is no bus, or no notification server on it."""
    async with asyncio.timeout(CALL_SECONDS):
        connection = await open_dbus_connection(address)
    async with connection:
        calls = _Calls(connection)
        receiving = asyncio.create_task(calls.receive())

        def forward(signal: Message) -> None:
            if event := server.read(signal):
                on_event(event)

        def ended(task: asyncio.Task[None]) -> None:
            if not task.cancelled():
                logging.info("the session bus was lost: %r", task.exception())
                on_event(ServerGone())

        receiving.add_done_callback(ended)
        try:
            server = await _find_server(calls)
            calls.on_signal = forward
            yield server
        finally:
            receiving.cancel()


async def _find_server(calls: _Calls) -> NotificationServer:
    owner_changes = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
    owner_changes.add_arg_condition(0, SERVICE)
    for rule in (owner_changes, MatchRule(type="signal", sender=SERVICE, interface=SERVICE)):
        await calls.call(message_bus.AddMatch(rule))
    # The first call by name also starts a server that the bus launches on demand.
    name, *_ = await calls.call(_method(SERVICE, "GetServerInformation"))
    (owner,) = await calls.call(message_bus.GetNameOwner(SERVICE))
    (pid,) = await calls.call(message_bus.GetConnectionUnixProcessID(owner))
    (capabilities,) = await calls.call(_method(owner, "GetCapabilities"))
    (bus_id,) = await calls.call(message_bus.GetId())
    return NotificationServer(calls, bus_id, owner, pid, name, "actions" in capabilities, "body-markup" in capabilities)


def _method(destination: str, name: str, signature: str | None = None, body: tuple[Any, ...] = ()) -> Message:
    return new_method_call(DBusAddress(PATH, destination, SERVICE), name, signature, body)
