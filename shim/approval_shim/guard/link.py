"""The supervisor's line to the daemon: one connection, many questions in flight, reopened when it breaks."""

import select
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from approval_shim import wire
from approval_shim.connection import PATIENCE_SECONDS, Connection, DaemonError
from approval_shim.guard.watchlist import Watchlist


class Asker(Protocol):
    def note(self, text: bytes) -> None: ...

    def settle(self, refusal: bytes | None) -> None: ...


@dataclass(slots=True)
class _OpenRequest:
    request: wire.Message
    asker: Asker
    heard_at: float
    may_repeat: bool = True


class Link:
    def __init__(self, connect: Callable[[], Connection], greeting: wire.Message, events: select.epoll) -> None:
        """`connect` starts the daemon if need be; `greeting` is the "guard" request. Raises DaemonError."""
        self._connect = connect
        self._greeting = greeting
        self._events = events
        self._connection: Connection | None = None
        self._questions: dict[bytes, _OpenRequest] = {}
        self._serial = 0
        self._open()

    def _open(self) -> Connection:
        connection = self._connect()
        try:
            connection.send(self._greeting)
            reply = connection.receive()
            if reply["kind"] != b"programs":
                raise DaemonError(reply["text"].decode())
        except DaemonError:
            connection.close()
            raise
        self.watchlist = Watchlist(reply)
        self._connection = connection
        self._events.register(connection, select.EPOLLIN)
        return connection

    def ask(self, request: wire.Message, asker: Asker) -> None:
        self._serial += 1
        request["tag"] = b"%d" % self._serial
        self._send(_OpenRequest(request, asker, time.monotonic()))

    def _send(self, question: _OpenRequest) -> None:
        try:
            connection = self._connection or self._open()
        except DaemonError as error:
            question.asker.settle(_no_verdict(error))
            return
        self._questions[question.request["tag"]] = question
        try:
            connection.send(question.request)
        except DaemonError as error:
            self._drop(error)

    def receive(self) -> None:
        """Call when the connection is readable."""
        if self._connection is None:
            return
        try:
            replies = self._connection.receive_ready()
        except DaemonError as error:
            self._drop(error)
            return
        for reply in replies:
            kind = reply["kind"]
            if kind == b"programs":
                self.watchlist = Watchlist(reply)
            elif (question := self._questions.get(reply.get("tag", b""))) is None:
                continue
            elif kind == b"note":
                question.heard_at = time.monotonic()
                question.may_repeat = False  # a person may have seen it, and the daemon has logged it as cut short
                question.asker.note(reply.get("text", b""))
            else:
                del self._questions[reply["tag"]]
                question.asker.settle(_refusal_in(reply))

    def check_patience(self) -> None:
        overdue = time.monotonic() - PATIENCE_SECONDS
        for tag in [tag for tag, question in self._questions.items() if question.heard_at < overdue]:
            self._questions.pop(tag).asker.settle(_no_verdict("the approvald daemon is not responding"))

    def forget(self, asker: Asker) -> None:
        self._questions = {tag: question for tag, question in self._questions.items() if question.asker is not asker}

    def _drop(self, error: DaemonError) -> None:
        if self._connection is not None:
            self._events.unregister(self._connection)
            self._connection.close()
            self._connection = None
        questions, self._questions = self._questions, {}
        for question in questions.values():
            if question.may_repeat:
                question.may_repeat = False
                self._send(question)
            else:
                question.asker.settle(_no_verdict(error))


def _refusal_in(reply: wire.Message) -> bytes | None:
    if reply["kind"] == b"allow":
        return None
    return reply["text"] if reply["kind"] == b"block" else _no_verdict(reply["text"].decode(errors="replace"))


def _no_verdict(cause: object) -> bytes:
    return wire.refusal(f"no verdict could be had: {cause}.")
