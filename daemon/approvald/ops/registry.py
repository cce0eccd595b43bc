"""Declaring ops, and what an op knows of the request that it serves."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from approval_shim.mark import mark_of
from approval_shim.wire import Message
from approvald.app import Daemon
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.base.processes import Process, ancestry

T = TypeVar("T")


@dataclass
class Call:
    pid: int  # the sender's, from the kernel
    message: Message
    send: Callable[[Message], None]

    def note(self, text: str) -> None:
        """A line for the stderr of a command that waits. An empty one only shows that the daemon is alive."""
        self.send({"kind": b"note", "text": f"{escape(text)}\n".encode() if text else b""})

    def field(self, name: str) -> bytes:
        if name not in self.message:
            raise UserError(f"the message is malformed: it has no {name}")
        return self.message[name]

    def argument(self, name: str, kind: type[T]) -> T:
        value = self.optional(name, kind)
        if value is None:
            raise UserError(f"the message is malformed: it has no {name}")
        return value

    def optional(self, name: str, kind: type[T]) -> T | None:
        value = self._arguments.get(name)
        if value is not None and not isinstance(value, kind):
            raise UserError(f"the message is malformed: {name} must be of type {kind.__name__}")
        if isinstance(value, int) and value.bit_length() > 63:  # SQLite's limit
            raise UserError(f"{name} is too large")
        return value

    def require_person(self) -> None:
        try:
            # PAM may lift the mark from what sudo starts, but not from the process that ran sudo.
            is_person = mark_of(self.pid) is None and not any(map(_is_marked, ancestry(self.pid)))
        except OSError:
            is_person = False
        if not is_person:
            raise UserError("only a person can do that, from their own terminal: this process runs under an agent")

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        try:
            arguments = json.loads(self.message.get("json", b"{}"))
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            raise UserError("the message is malformed: its arguments are not a JSON object")
        return arguments


def _is_marked(process: Process) -> bool:
    try:
        return mark_of(process.pid) is not None
    except OSError:
        return False


Handler = Callable[[Daemon, Call], Awaitable[object]]


@dataclass(frozen=True)
class Op:
    handle: Handler  # sends its own replies
    person_only: bool


OPS: dict[str, Op] = {}


def op(name: str, *, person_only: bool) -> Callable[[Handler], Handler]:
    """Register a coroutine whose result is sent back as JSON. It refuses by raising UserError."""

    def register(function: Handler) -> Handler:
        async def handle(daemon: Daemon, call: Call) -> None:
            call.send({"kind": b"done", "json": json.dumps(await function(daemon, call)).encode()})

        OPS[name] = Op(handle, person_only)
        return function

    return register
