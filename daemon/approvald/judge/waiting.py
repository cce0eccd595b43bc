"""A command's wait for a person, and carrying out their answer."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import TypeVar

from approvald.app import Daemon
from approvald.base.processes import ancestry
from approvald.config.editing import with_grants
from approvald.state.queue import Answer, Queue, Request
from approvald.state.sessions import Session
from approvald.verdict.decision import Decision, Verdict

T = TypeVar("T")

MAX_WAITING = 2000
# Not at once, so that the stderr of a promptly refused command starts with BLOCKED.
FIRST_NOTE_SECONDS = 5
# A wait this short is over before an agent could take it for a hang.
LONGEST_SILENT_WAIT = 15
# Agents take silence for a hang, and so does the wrapper shell after a minute.
NOTE_SECONDS = 20

_GAVE_UP = Answer(False, "withdrawn", "it stopped waiting")


async def wait_for_person(
    daemon: Daemon,
    session: Session,
    request: Request,
    pid: int,
    note: Callable[[str], None],
    decide_again: Callable[[], Awaitable[Decision]],
) -> tuple[Request, Answer]:
    """Queue the request, or take over the same one from an attempt that gave up. Ends early if process `pid` does."""
    queue, timeout = daemon.queue, session.timeout or daemon.config.approvals.timeout
    outcome: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
    earlier = _left_behind(queue, request)
    request = earlier or request

    def settle(answer: Answer) -> None:
        grants = [finding.grant for finding in request.findings if finding.grant]
        if answer.scope == "always":
            daemon.reloader.amend(lambda text: with_grants(text, grants))
        elif answer.scope == "session":
            daemon.sessions.grant(session, grants)
        if not request.abandoned:
            outcome.set_result(answer)
        elif answer.approved:
            session.allow_retry(request)

    async def reconsider() -> None:
        decision = await decide_again()
        if decision.verdict is Verdict.ALLOW and queue.requests.get(request.id) is request:
            # A retry of one that gave up passes by itself, and must not once the grant or YOLO has ended.
            by = "withdrawn" if request.abandoned else decision.by
            queue.close(request, Answer(not request.abandoned, by, decision.reason))

    def gave_up() -> None:
        if not outcome.done():
            request.abandoned = True
            outcome.set_result(_GAVE_UP)
            queue.announce_change()

    process = next(ancestry(pid), None)
    if process is None:
        return request, _GAVE_UP
    request.settle, request.reconsider, request.abandoned = settle, reconsider, False
    if earlier:
        queue.restart_clock(request, timeout)
    else:
        queue.open(request, timeout)
    queue.reconsider(request)  # The model may have taken a while.
    stop_watching = process.on_exit(gave_up)
    try:
        pause = FIRST_NOTE_SECONDS if timeout > LONGEST_SILENT_WAIT else NOTE_SECONDS
        while not (await asyncio.wait([outcome], timeout=pause))[0]:
            view = request.view()
            note(
                f"approvald: request {request.id} waits for the user ({view['seconds_left']} s left): {view['reason']}"
            )
            pause = NOTE_SECONDS
    finally:
        stop_watching()
    return request, outcome.result()


async def patiently(work: Coroutine[None, None, T], note: Callable[[str], None]) -> T:
    """The caller takes a long silence for a dead daemon, so it is sent empty notes meanwhile."""
    task = asyncio.create_task(work)
    while not (await asyncio.wait([task], timeout=NOTE_SECONDS))[0]:
        note("")
    return task.result()


def offer_override(daemon: Daemon, session: Session, request: Request) -> Request:
    """Queue a command that the model has blocked, so that a person can let one retry of it through."""

    def settle(answer: Answer) -> None:
        if answer.approved:
            session.allow_retry(request)

    request.settle, request.blocked, request.abandoned = settle, True, True
    if earlier := _left_behind(daemon.queue, request):
        return earlier
    daemon.queue.open(request, session.timeout or daemon.config.approvals.timeout)
    return request


def _left_behind(queue: Queue, request: Request) -> Request | None:
    return next((each for each in queue.requests.values() if each.abandoned and _is_same(each, request)), None)


def _is_same(one: Request, other: Request) -> bool:
    def essence(request: Request) -> tuple[object, ...]:
        findings = {(finding.rule, finding.target) for finding in request.findings}
        return request.session, request.cwd, request.blocked, request.facts, findings

    return one.command == other.command and essence(one) == essence(other)
