"""Seeing and answering what waits."""

import asyncio
import contextlib
from typing import Any, cast

from approvald.app import Daemon
from approvald.base.errors import UserError
from approvald.ops.registry import Call, op
from approvald.ops.status import overview
from approvald.state.queue import Answer, Request, Scope

# Well within a client's patience.
_LONGEST_WAIT_SECONDS = 30
_OUTCOMES = {"timeout": "has expired", "withdrawn": "was withdrawn"}


@op("pending", person_only=False)
async def pending(daemon: Daemon, call: Call) -> dict[str, Any]:
    """Given `known`, the ids that the caller has, it waits a while for some news first."""
    if call.optional("known", list) == [*daemon.queue.requests, *(write["id"] for write in daemon.writes.held)]:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
                await daemon.queue.changed()
    requests = [request.view() for request in daemon.queue.requests.values()]
    return overview(daemon) | {"requests": requests, "writes": daemon.writes.held}


@op("person", person_only=True)
async def person(daemon: Daemon, call: Call) -> None:
    """Lets a client find out that it may not answer before it asks anyone anything."""


@op("approve", person_only=True)
async def approve(daemon: Daemon, call: Call) -> dict[str, Any]:
    scope = cast(Scope, call.argument("scope", str))  # The queue checks it.
    request = await waiting_request(daemon, call)
    daemon.queue.close(request, Answer(True, "person", scope=scope))
    return request.view()


@op("deny", person_only=True)
async def deny(daemon: Daemon, call: Call) -> dict[str, Any]:
    request = await waiting_request(daemon, call)
    daemon.queue.close(request, Answer(False, "person", call.optional("reason", str) or ""))
    return request.view()


async def waiting_request(daemon: Daemon, call: Call) -> Request:
    name = call.argument("id", str).strip().lower()
    if request := daemon.queue.requests.get(name):
        return request
    if kind := {"m": "memory", "s": "skills"}.get(name[:1]):  # A request's id is hexadecimal.
        raise UserError(f"there is no request {name!r}; a write to {kind} is answered with `approvalctl {kind}`")
    if name.isalnum() and (outcome := await daemon.log.outcome_of(name)):
        verdict, by = outcome
        answered = "was already " + ("approved" if verdict == "allow" else "denied")
        raise UserError(f"request {name} {_OUTCOMES.get(by, answered)}")
    raise UserError(f"there is no request {name!r}; `approvalctl pending` lists those that wait")
