"""Joins the queue to a phone, if one is paired."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from approvald.base.errors import UserError
from approvald.config.schema import Notify
from approvald.notify.cards import paired_card
from approvald.notify.inbox import PhoneInbox, open_client
from approvald.notify.pairing import ANSWERS_PREFIX, CARDS_PREFIX, Pairing, load_pairing, save_pairing
from approvald.state.queue import Answer, Observer, Queue, Request

_CLOSING_SECONDS = 1
_ACCESS = (
    f"give --token for a user that may only write to {CARDS_PREFIX}* and may read and write {ANSWERS_PREFIX}*"
    " (`ntfy access USER TOPIC write-only|read-write`)"
)


class Phone(Observer):
    """The file is read only at the start, so a command that contrives to write it redirects nothing."""

    def __init__(self, path: str, queue: Queue, settings: Callable[[], Notify]) -> None:
        self._path = path
        self._queue = queue
        self._settings = settings
        self._inbox: PhoneInbox | None = None
        self._fault = ""
        try:
            if pairing := load_pairing(path):
                self._inbox = PhoneInbox(pairing, queue, settings)
        except UserError as error:
            self._fault = str(error)
            logging.warning("phone: %s", error)

    def pairing(self) -> Pairing | None:
        if self._fault:
            raise UserError(self._fault)
        return self._inbox.pairing if self._inbox else None

    def request_opened(self, request: Request) -> None:
        if self._inbox:
            self._inbox.offer(request)

    def request_closed(self, request: Request, answer: Answer) -> None:
        if self._inbox:
            self._inbox.withdraw(request.id)

    async def pair(self, pairing: Pairing) -> Pairing:
        """Nothing changes unless the server takes a test card and a test press."""
        pairing = await try_pairing(pairing, sends_card=True)
        try:
            await asyncio.to_thread(save_pairing, self._path, pairing)
        except OSError as error:
            raise UserError(f"{self._path} cannot be written ({error.strerror})") from error
        if not self._inbox or self._inbox.pairing != pairing:
            await self._switch_to(PhoneInbox(pairing, self._queue, self._settings))
        return pairing

    async def unpair(self) -> bool:
        """Returns whether there was a pairing."""
        was_paired = bool(self._inbox or self._fault)
        with suppress(FileNotFoundError):
            os.unlink(self._path)
        await self.stop()
        return was_paired

    async def stop(self) -> None:
        await self._switch_to(None)

    async def _switch_to(self, inbox: PhoneInbox | None) -> None:
        previous, self._inbox, self._fault = self._inbox, inbox, ""
        for request in self._queue.requests.values():
            self.request_opened(request)
        if previous:
            await previous.close(_CLOSING_SECONDS)


async def try_pairing(pairing: Pairing, sends_card: bool) -> Pairing:
    """Returns it with what the server's access rules turned out to be. Raises UserError if it does not work."""
    client = await open_client(pairing)
    try:
        is_private = not await client.can_read_cards({})
        if is_private and pairing.token and await client.can_read_cards(pairing.authorization):
            raise UserError(f"this token can read the cards, so whoever finds it here could answer them; {_ACCESS}")
        client.pairing = pairing = replace(pairing, is_private=is_private)
        await client.try_a_press()
        if sends_card:
            await client.publish(paired_card(pairing.machine), os.urandom(8).hex(), {})
    except UserError as error:
        if getattr(error, "status", 0) in (401, 403):
            raise UserError(f"{error}; {_ACCESS}") from None
        raise
    finally:
        await client.close()
    return pairing
