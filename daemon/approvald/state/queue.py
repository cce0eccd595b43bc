"""Requests that wait for a person."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Literal

from approvald.base.errors import UserError
from approvald.base.masking import Mask, mask
from approvald.model.findings import Finding
from approvald.state.views import finding_views, most_telling
from approvald.undo.impact import Impact

Scope = Literal["once", "session", "always"]


@dataclass(frozen=True)
class Answer:
    approved: bool
    by: str  # "person", "timeout", "withdrawn", or the "grant" or "yolo" that has come to cover it
    reason: str = ""
    scope: Scope = "once"


@dataclass(eq=False)
class Request:
    """Its texts are raw. Whatever shows them takes them from `view`, which masks secrets, and escapes them."""

    kind: str
    command: str
    cwd: str
    reason: str
    # Carries the answer out. If it raises UserError, the request goes on waiting.
    settle: Callable[[Answer], None] = lambda answer: None
    # Closes the request if it no longer needs an answer.
    reconsider: Callable[[], Coroutine[None, None, None]] | None = None
    mask: Mask = mask
    agent: str = ""
    session: str = ""
    number: int = 0  # of the command in its session
    ancestry: str = ""
    findings: tuple[Finding, ...] = ()
    diff: str = ""
    facts: str = ""  # one line on what would be lost, and whether it can be undone
    impact: Impact | None = None  # what that line was made from
    opinion: str = ""  # what the model said, or why it said nothing
    is_file_call: bool = False  # `command` is running already, and `facts` is what it is held at
    blocked: bool = False  # the model has refused it; it is queued only so that a person can overrule that
    abandoned: bool = False  # the command has stopped waiting; approval lets one retry through
    # Random, so that a mistyped or stale id answers nothing else.
    id: str = field(default_factory=lambda: os.urandom(3).hex())
    deadline: float = 0  # on the event loop's clock, which does not jump
    _view: dict[str, Any] | None = None

    @property
    def scopes(self) -> list[Scope]:
        # A grant is given only as it was shown, so none that was left out or holds a secret.
        shown = {finding["grant"] for finding in self.prepare_view()["findings"]} - {None}
        is_grantable = not self.blocked and shown and all(each.grant in (None, *shown) for each in self.findings)
        return ["once", "session", "always"] if is_grantable else ["once"]

    def prepare_view(self) -> dict[str, Any]:
        """The parts that never change. Masking a long command takes a while, so this may be run in a worker."""
        if self._view is None:
            names = ("command", "reason", "ancestry", "diff", "cwd", "facts")
            texts = {name: self.mask(getattr(self, name)) for name in names}
            findings = finding_views(most_telling(self.findings), self.mask)
            origin = {"kind": self.kind, "agent": self.agent, "session": self.session}
            self._view = {**texts, **origin, "findings": findings, "more_findings": len(self.findings) - len(findings)}
        return self._view

    def view(self) -> dict[str, Any]:
        seconds_left = max(0, round(self.deadline - asyncio.get_running_loop().time()))
        state = {name: getattr(self, name) for name in ("scopes", "opinion", "is_file_call", "blocked", "abandoned")}
        return {"id": self.id, **self.prepare_view(), **state, "seconds_left": seconds_left}


class Observer:
    """Told of events on the event loop's thread, so a method must neither block nor raise."""

    def request_opened(self, request: Request) -> None: ...

    def request_closed(self, request: Request, answer: Answer) -> None: ...

    def hardline_blocked(self, command: str, reason: str, agent: str) -> None:
        """The texts are masked, not escaped."""

    def yolo_turned_on(self, description: str) -> None: ...

    def write_noticed(self, title: str, lines: list[str]) -> None:
        """News of memory or skills. The lines are masked, not escaped."""


class Queue:
    def __init__(self) -> None:
        self.requests: dict[str, Request] = {}  # oldest first
        self.observers: list[Observer] = []
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._changed = asyncio.Event()
        self._reconsidering: set[asyncio.Task[None]] = set()

    def open(self, request: Request, timeout: float) -> None:
        while request.id in self.requests:
            request.id = os.urandom(3).hex()
        self.requests[request.id] = request
        self.restart_clock(request, timeout)
        for observer in self.observers:
            observer.request_opened(request)

    def restart_clock(self, request: Request, timeout: float) -> None:
        if timer := self._timers.get(request.id):
            timer.cancel()
        expired = Answer(False, "timeout", f"nobody answered within {timeout:g} s")
        self._timers[request.id] = timer = asyncio.get_running_loop().call_later(timeout, self.close, request, expired)
        request.deadline = timer.when()
        self.announce_change()

    def close(self, request: Request, answer: Answer) -> None:
        """Give a waiting request its answer. Only code that has made sure of a person may approve."""
        if self.requests.get(request.id) is not request:
            raise UserError(f"request {request.id} is no longer waiting")
        if answer.scope not in request.scopes:
            raise UserError(f"request {request.id} can be approved only once: no narrow grant describes it")
        request.settle(answer)
        del self.requests[request.id]
        self._timers.pop(request.id).cancel()
        self.announce_change()
        for observer in self.observers:
            observer.request_closed(request, answer)

    def reconsider(self, *requests: Request) -> None:
        """Release those of these requests, or of all, that a grant or YOLO has come to cover."""
        for request in requests or self.requests.values():
            if request.reconsider:
                self._reconsidering.add(task := asyncio.create_task(request.reconsider()))
                task.add_done_callback(self._reconsidering.discard)

    def announce_change(self) -> None:
        """Wake those who wait in `changed`."""
        self._changed.set()
        self._changed.clear()

    async def changed(self) -> None:
        await self._changed.wait()
