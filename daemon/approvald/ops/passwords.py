"""A password for a privileged program, on its way from the person. It is never stored, logged or put in a view.

op "password.ask"  pid, argv, cwd, executable, and `again` after a first try: from a supervisor
  -> "note"        text
  -> "password"    text
  -> "block"       text
"""

import asyncio
import os
import shlex
from typing import Any

from approval_shim import kernel, wire
from approval_shim.mark import mark_of
from approvald.app import Daemon
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.base.processes import Process
from approvald.judge.waiting import FIRST_NOTE_SECONDS, NOTE_SECONDS
from approvald.ops.answers import waiting_request
from approvald.ops.execs import guarded_agent
from approvald.ops.registry import OPS, Call, Op, op
from approvald.state.queue import Answer, Request

_LONGEST_PASSWORD = 1023  # sudo's limit, and well within a terminal's line
_WHERE = "in the agent's terminal or in `approvalctl watch`"

_TYPED: dict[str, str] = {}  # by request id, only while that is being closed


async def ask(daemon: Daemon, call: Call) -> None:
    """Any process may call itself a supervisor, but one of an agent's would be marked."""
    session = guarded_agent(call).session
    name = os.path.basename(os.fsdecode(call.field("executable")))
    outcome: str | Answer = Answer(False, "unattended", "nobody is there to type it")
    if mark_of(call.pid) is not None:
        outcome = Answer(False, "withdrawn", "an agent that another agent started is not given one")
    elif session.timeout != 0:
        request = Request(
            kind="password",
            command=shlex.join(map(os.fsdecode, wire.unpack_list(call.field("argv")))),
            cwd=os.fsdecode(call.field("cwd")),
            reason=f"{name} asks for a password" + " again" * ("again" in call.message),
            agent=session.agent,
            session=session.id,
        )
        outcome = await _wait(daemon, call, request, session.timeout or daemon.config.approvals.timeout)
    if isinstance(outcome, str):
        call.send({"kind": b"password", "text": os.fsencode(outcome)})
    else:
        why = f"the user declined: {outcome.reason}".removesuffix(": ") if outcome.by == "person" else outcome.reason
        call.send({"kind": b"block", "text": wire.refusal(escape(f"{name} needs a password, and {why}."))})


async def _wait(daemon: Daemon, call: Call, request: Request, timeout: float) -> str | Answer:
    outcome: asyncio.Future[str | Answer] = asyncio.get_running_loop().create_future()

    def settle(answer: Answer) -> None:
        if answer.approved and request.id not in _TYPED:
            raise UserError(f"request {request.id} needs a password, which is typed {_WHERE}")
        outcome.set_result(_TYPED[request.id] if answer.approved else answer)

    def withdraw() -> None:
        if not outcome.done():
            daemon.queue.close(request, Answer(False, "withdrawn", "it stopped waiting"))

    request.settle = settle
    stop_watching = Process.find(int(call.field("pid"))).on_exit(withdraw)
    daemon.queue.open(request, timeout)
    try:
        pause = FIRST_NOTE_SECONDS
        while not (await asyncio.wait([outcome], timeout=pause))[0]:
            call.note(f"approvald: {request.reason}; request {request.id} waits for the user to type it {_WHERE}")
            pause = NOTE_SECONDS
    finally:
        stop_watching()
    return outcome.result()


@op("password", person_only=True)
async def password(daemon: Daemon, call: Call) -> dict[str, Any]:
    request, text = await waiting_request(daemon, call), call.argument("password", str)
    if request.kind != "password":
        raise UserError(f"request {request.id} does not ask for a password")
    if len(text.encode(errors="replace")) > _LONGEST_PASSWORD or any(each < " " or each == "\x7f" for each in text):
        raise UserError("that is too long for a password, or has a control character in it")
    kernel.forbid_inspection()
    _TYPED[request.id] = text
    try:
        daemon.queue.close(request, Answer(True, "person"))
    finally:
        del _TYPED[request.id]
    return request.view()


OPS["password.ask"] = Op(ask, person_only=False)
