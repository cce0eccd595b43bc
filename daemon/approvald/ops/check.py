"""Answering `approvalctl check`, which takes many times longer to load the rules than to apply them."""

from typing import Any

from approvald.app import Daemon
from approvald.base.installation import surroundings
from approvald.judge.dry_run import DryRun
from approvald.ops.registry import Call, op


# An agent may be in a sandbox, and must not have files read for it from outside.
@op("check", person_only=True)
async def check(daemon: Daemon, call: Call) -> dict[str, Any] | None:
    """None if the caller must work it out for itself."""
    if call.argument("surroundings", str) != surroundings(daemon.paths, daemon.installation):
        return None

    def explain() -> dict[str, Any]:
        where = call.argument("cwd", str), call.argument("env", dict)
        dry_run = DryRun(daemon.paths, *where, call.argument("no_probe", bool), call.argument("shell_only", bool))
        return dry_run.explain(call.argument("text", str), call.argument("in_full", bool))

    return await daemon.in_worker(explain)
