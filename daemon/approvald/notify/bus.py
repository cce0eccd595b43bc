"""A connection to the desktop's notification server (org.freedesktop.Notifications)."""

import asyncio
import html
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, Message, message_bus, new_method_call
from jeepney.io.asyncio import DBusRouter, open_dbus_connection
from jeepney.io.common import RouterClosed
from jeepney.wrappers import unwrap_msg

from approvald.notify.cards import Card

SERVICE = "org.freedesktop.Notifications"
PATH = "/org/freedesktop/Notifications"
CALL_SECONDS = 5
DAY = 86_400
SERVER_DECIDES = -1
NORMAL, CRITICAL = 1, 2
# These hand their buttons to a menu program, which may not be installed.
BUTTONS_IN_A_MENU = ("dunst", "mako")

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


@dataclass(frozen=True)
class NotificationServer:
    router: DBusRouter
    owner: str
    """The server's unique name on the bus. Calls go to it, so that a successor never gets this server's IDs."""
    pid: int
    name: str
    has_buttons: bool
    reads_markup: bool

    async def show(self, card: Card, replacing: int = 0) -> int:
        draws_buttons = self.has_buttons and self.name not in BUTTONS_IN_A_MENU
        command, lines = card.command, card.lines if draws_buttons else card.lines + card.instead_of_buttons
        if self.reads_markup:
            command = command and f"<b>{html.escape(command, quote=False)}</b>"
            lines = tuple(html.escape(line, quote=False) for line in lines)
        body = "\n".join(filter(None, (command, *lines)))
        actions = [word for button in card.buttons for word in button] if self.has_buttons else []
        # Only a critical notification stays up on every desktop. The expiry clears it even if the daemon is killed.
        hints = {"urgency": ("y", CRITICAL if card.until else NORMAL)}
        expiry = int(min(max(card.until - time.time(), 1), DAY) * 1000) if card.until else SERVER_DECIDES
        arguments = ("approvald", replacing, "dialog-warning", card.title, body, actions, hints, expiry)
        (notification,) = await _call(self.router, _method(self.owner, "Notify", "susssasa{sv}i", arguments))
        return int(notification)

    async def close(self, notification: int) -> None:
        # No reply is awaited: it is an error if the person has just dismissed the notification.
        await self.router.send(_method(self.owner, "CloseNotification", "u", (notification,)))

    def read(self, signal: Message) -> Event | None:
        # The bus fills in the sender. Without this check, any program on it could claim that a button was pressed.
        fields = signal.header.fields
        match fields.get(HeaderFields.member), signal.body:
            case "ActionInvoked", (notification, button) if fields[HeaderFields.sender] == self.owner:
                return Pressed(notification, button)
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
    async with connection, DBusRouter(connection) as router:
        signals: asyncio.Queue[Message] = asyncio.Queue()
        with router.filter(MatchRule(type="signal"), queue=signals):
            server = await _find_server(router)

            async def forward() -> None:
                while True:
                    if event := server.read(await signals.get()):
                        on_event(event)

            forwarding = asyncio.create_task(forward())
            try:
                yield server
            finally:
                forwarding.cancel()


async def _find_server(router: DBusRouter) -> NotificationServer:
    owner_changes = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
    owner_changes.add_arg_condition(0, SERVICE)
    for rule in (owner_changes, MatchRule(type="signal", sender=SERVICE, interface=SERVICE)):
        await _call(router, message_bus.AddMatch(rule))
    # The first call by name also starts a server that the bus launches on demand.
    name, *_ = await _call(router, _method(SERVICE, "GetServerInformation"))
    (owner,) = await _call(router, message_bus.GetNameOwner(SERVICE))
    (pid,) = await _call(router, message_bus.GetConnectionUnixProcessID(owner))
    (capabilities,) = await _call(router, _method(owner, "GetCapabilities"))
    return NotificationServer(router, owner, pid, name, "actions" in capabilities, "body-markup" in capabilities)


def _method(destination: str, name: str, signature: str | None = None, body: tuple[Any, ...] = ()) -> Message:
    return new_method_call(DBusAddress(PATH, destination, SERVICE), name, signature, body)


async def _call(router: DBusRouter, call: Message) -> Any:
    async with asyncio.timeout(CALL_SECONDS):
        return unwrap_msg(await router.send_and_get_reply(call))
