"""Keeps the screen in step with what waits. Nothing here can delay a command: callers only change what is wanted."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from approvald.notify import bus
from approvald.notify.cards import Card, View, overflow_card, request_card
from approvald.state.database import Database

# With the card that counts the rest, this is the three that GNOME keeps for one application.
MOST_ON_SCREEN = 2
RETRY_SECONDS = 5
ON_SCREEN_KEY = "notifications"

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Wanted:
    view: View
    until: float  # on the wall clock


@dataclass
class _Shown:
    notification: int
    card: Card
    repeats: int = 0
    request: _Wanted | None = None


class Notifier:
    def __init__(self, address: str, database: Database, on_press: Callable[[str, str, int], None]) -> None:
        """`on_press` gets the request's ID, the button, and the pid of the notification server that reported it."""
        self._address = address
        self._database = database
        self._on_press = on_press
        # GNOME ignores a notification's expiry, so those of a daemon that was killed are closed by the next one.
        self._on_screen: dict[str, list[int]] | None = database.get(ON_SCREEN_KEY)
        self._wanted: dict[str, _Wanted] = {}
        self._news: dict[str, list[Card]] = {}
        self._events: list[bus.Event] = []
        self._changed = asyncio.Event()
        self._requests: dict[str, _Shown] = {}
        self._notices: dict[str, _Shown] = {}

    def ask(self, view: View) -> None:
        self._wanted[view["id"]] = _Wanted(view, time.time() + view["seconds_left"])
        self._changed.set()

    def withdraw(self, request_id: str) -> None:
        if self._wanted.pop(request_id, None):
            self._changed.set()

    def announce(self, topic: str, card: Card) -> None:
        """Announcements on one topic share a notification, which counts them."""
        self._news.setdefault(topic, []).append(card)
        self._changed.set()

    async def run(self) -> None:
        last_problem = ""
        if self._on_screen:
            self._changed.set()
        while True:
            # A desktop may appear while a request waits, so those are retried. News is stale by then.
            with suppress(TimeoutError):
                async with asyncio.timeout(RETRY_SECONDS if self._wanted else None):
                    await self._changed.wait()
            self._changed.clear()
            try:
                async with bus.connect(self._address, self._heard) as server:
                    last_problem = ""
                    await self._serve(server)
            except bus.BUS_ERRORS as error:
                self._news.clear()
                if repr(error) != last_problem:
                    log.info("no desktop notifications: %r", error)
                last_problem = repr(error)
            except Exception:
                # A server may answer anything, and later requests must still be shown.
                self._news.clear()
                log.exception("desktop notifications failed")

    def _heard(self, event: bus.Event) -> None:
        self._events.append(event)
        self._changed.set()

    async def _serve(self, server: bus.NotificationServer) -> None:
        for notification in (self._on_screen or {}).get(_identity(server), ()):
            await server.close(notification)
        try:
            while self._take_events(server):
                await self._show_requests(server)
                self._remember(server)
                await self._show_news(server)
                await self._changed.wait()
                self._changed.clear()
        finally:
            # Their buttons would do nothing from here on.
            stale = self._lasting()
            self._requests, self._notices, self._events = {}, {}, []
            for notification in stale:
                await server.close(notification)
            self._remember(server)

    def _lasting(self) -> list[int]:
        return [shown.notification for shown in (*self._requests.values(), self._notices.get("overflow")) if shown]

    def _remember(self, server: bus.NotificationServer) -> None:
        on_screen = {_identity(server): lasting} if (lasting := self._lasting()) else None
        if on_screen != self._on_screen:
            self._on_screen = on_screen
            self._database.put(ON_SCREEN_KEY, on_screen)

    def _take_events(self, server: bus.NotificationServer) -> bool:
        events, self._events = self._events, []
        for event in events:
            if isinstance(event, bus.ServerGone):
                return False
            for topic in _showing(self._notices, event.notification):
                del self._notices[topic]
            for request_id in _showing(self._requests, event.notification):
                shown = self._requests[request_id]
                if self._wanted.get(request_id) is not shown.request:
                    continue  # The person saw an older version of this request.
                if isinstance(event, bus.Closed):
                    del self._wanted[request_id], self._requests[request_id]
                elif event.button in dict(shown.card.buttons):
                    del self._wanted[request_id]
                    self._on_press(request_id, event.button, server.pid)
        return True

    async def _show_requests(self, server: bus.NotificationServer) -> None:
        # A request's notification is closed, never replaced, so a click cannot land on text that has just changed.
        for request_id, shown in list(self._requests.items()):
            if self._wanted.get(request_id) is not shown.request:
                del self._requests[request_id]
                await server.close(shown.notification)
        while (unseen := self._unseen()) and len(self._requests) < MOST_ON_SCREEN:
            request = self._wanted[unseen[0]]
            card = request_card(request.view, server.screen, request.until)
            self._requests[unseen[0]] = _Shown(await server.show(card), card, request=request)

        counter = self._notices.get("overflow")
        if unseen:
            card = overflow_card(len(unseen), max(self._wanted[request_id].until for request_id in unseen))
            if not counter or counter.card != card:
                self._notices["overflow"] = _Shown(
                    await server.show(card, counter.notification if counter else 0), card
                )
        elif counter:
            del self._notices["overflow"]
            await server.close(counter.notification)

    def _unseen(self) -> list[str]:
        return [request_id for request_id in self._wanted if request_id not in self._requests]

    async def _show_news(self, server: bus.NotificationServer) -> None:
        news, self._news = self._news, {}
        for topic, cards in news.items():
            earlier = self._notices.get(topic)
            repeats = len(cards) + (earlier.repeats if earlier else 0)
            card = cards[-1] if repeats == 1 else replace(cards[-1], title=f"{cards[-1].title} (latest of {repeats})")
            self._notices[topic] = _Shown(
                await server.show(card, earlier.notification if earlier else 0), card, repeats
            )


def _identity(server: bus.NotificationServer) -> str:
    """Another server, or one on another bus, gives the same IDs to other programs' notifications."""
    return f"{server.bus_id} {server.owner}"


def _showing(shown: dict[str, _Shown], notification: int) -> list[str]:
    return [key for key, entry in shown.items() if entry.notification == notification]
