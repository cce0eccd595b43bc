"""Seeing and answering held writes. The feature's modules are imported only when one of these is called."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from approvald.app import Daemon
from approvald.base.errors import UserError
from approvald.ops.registry import Call, op

if TYPE_CHECKING:
    from approvald.writes.model import Write
    from approvald.writes.reconciler import Reconciler

    Job = Callable[[Reconciler, Write], object]


def _kind(call: Call) -> str:
    if (kind := call.argument("kind", str)) not in ("memory", "skills"):
        raise UserError(f"the message is malformed: there are no writes to {kind[:40]!r}")
    return kind


def _is_on(daemon: Daemon, kind: str) -> bool:
    return bool(getattr(daemon.config, kind).write_approval)


async def _with_write(daemon: Daemon, call: Call, job: "Job") -> Any:
    from approvald.writes.answers import find

    kind, name = _kind(call), call.argument("id", str)
    return await daemon.writes.service.call(lambda reconciler: job(reconciler, find(reconciler.database, kind, name)))


async def _with_each(daemon: Daemon, call: Call, job: "Job") -> dict[str, dict[str, Any]]:
    """For each of `ids`, its `result` or its `error`."""
    from approvald.writes.answers import find

    kind, names = _kind(call), [str(name) for name in call.argument("ids", list)]
    outcomes: dict[str, dict[str, Any]] = {}

    def answer(reconciler: "Reconciler") -> None:
        # This runs again if a file was busy.
        for name in names:
            try:
                outcomes[name] = outcomes.get(name) or {
                    "result": job(reconciler, find(reconciler.database, kind, name))
                }
            except UserError as error:
                outcomes[name] = {"error": str(error)}

    try:
        await daemon.writes.service.call(answer)
    except UserError as error:
        return {name: outcomes.get(name, {"error": f"{name} is unanswered: {error}"}) for name in names}
    return outcomes


@op("writes.pending", person_only=False)
async def pending(daemon: Daemon, call: Call) -> dict[str, Any]:
    kind = _kind(call)
    await daemon.writes.catch_up()
    held = [write for write in daemon.writes.held if write["kind"] == kind]
    return {"on": _is_on(daemon, kind), "held": held, "warnings": daemon.warnings()}


@op("writes.diff", person_only=False)
async def diff(daemon: Daemon, call: Call) -> Any:
    from approvald.writes.reports import details

    return await _with_write(daemon, call, details)


@op("writes.approve", person_only=True)
async def approve(daemon: Daemon, call: Call) -> Any:
    from approvald.writes import answers

    overwrite = call.argument("overwrite", bool)
    return await _with_each(daemon, call, lambda reconciler, write: answers.approve(reconciler, write, overwrite))


@op("writes.reject", person_only=True)
async def reject(daemon: Daemon, call: Call) -> Any:
    from approvald.writes import answers

    return await _with_each(daemon, call, answers.reject)


@op("writes.restore", person_only=True)
async def restore(daemon: Daemon, call: Call) -> None:
    from approvald.writes import answers

    await _with_write(daemon, call, answers.restore)


@op("writes.pause", person_only=True)
async def pause(daemon: Daemon, call: Call) -> None:
    """For 0 seconds, it ends a pause."""
    kind, seconds = _kind(call), call.argument("seconds", float)
    if not _is_on(daemon, kind):
        raise UserError(f"{kind}.write_approval is off, so nothing is being held")
    await daemon.writes.service.call(lambda reconciler: reconciler.pause(kind, seconds))
