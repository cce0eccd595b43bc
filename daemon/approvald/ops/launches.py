"""Keeping a known agent's commands in its session: asked by `run`, and for each program below the exec guard."""

import asyncio
import shlex

from approval_shim.agents import program_name
from approval_shim.mark import mark_of
from approvald.agents import hand_offs
from approvald.agents.launches import find_launch
from approvald.app import Daemon
from approvald.base.errors import UserError
from approvald.base.processes import Process, describe, text_environment
from approvald.ops.registry import Call, op
from approvald.state.log import Entry


@op("launch", person_only=False)
async def launch(daemon: Daemon, call: Call) -> list[str]:
    """Refuses a launch that would hand its commands on. Otherwise returns what the person should know of it."""
    argv = [str(word) for word in call.argument("argv", list)]
    if (found := find_launch(argv, call.argument("environment", dict))) is None:
        return []
    mark, home = mark_of(call.pid), daemon.paths.home
    if refusal := await asyncio.to_thread(hand_offs.launch_refusal, found, mark, home):
        _log(daemon, refusal, argv, describe(call.pid)[1] or "", found.agent, mark)
        raise UserError(refusal)
    return await asyncio.to_thread(hand_offs.launch_warnings, found, home)


async def refuse_hand_off(daemon: Daemon, pid: int, argv: list[str], cwd: str, raw_environment: bytes) -> str | None:
    """Returns the reason, if the program may not start."""
    if (name := program_name(argv)) not in hand_offs.WATCHED_PROGRAMS:
        return None
    try:
        mark, environment = mark_of(pid), text_environment(raw_environment)
        refusal = await asyncio.to_thread(hand_offs.exec_refusal, pid, argv, environment, daemon.paths.home)
    except OSError:
        return "the process to be judged has exited."
    if refusal:
        _log(daemon, refusal, argv, cwd, name, mark)
    return refusal


def _log(daemon: Daemon, refusal: str, argv: list[str], cwd: str, agent: str, mark: int | None) -> None:
    session = str(Process.from_mark(mark).pid) if mark else ""
    daemon.log.add(Entry("block", "hardline", refusal, lambda: shlex.join(argv), cwd, agent, session))
