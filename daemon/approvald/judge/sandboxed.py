"""Taking a command to its verdict when it will run in a sandbox that the file guard watches."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from approvald.app import Daemon
from approvald.judge.attempt import Attempt
from approvald.judge.command import Review
from approvald.judge.origins import Origin, StartedCommand, file_time, origins_of
from approvald.state.sessions import Session


async def judge_for_sandbox(
    daemon: Daemon, session: Session, attempt: Attempt, note: Callable[[str], None]
) -> str | None:
    """Tags the process that stands in for the command. The sandbox's owner passes that tag on."""
    origins, command = origins_of(session.process.mark), StartedCommand()
    origins.number(command)
    review = Review(daemon, session, replace(attempt, number=command.number), note)
    refusal = await review.run()
    if review.allowed:
        command.note_allowed(review.allowed, is_typed=True)
        command.approved.add(finding.target for finding in review.approved)
        origin = Origin(file_time(), approved=(*review.approved, *review.inherited), command=command)
        with contextlib.suppress(ProcessLookupError, PermissionError):  # it may have lowered its own mark
            origins.assign(attempt.pid, origin)
    return refusal
