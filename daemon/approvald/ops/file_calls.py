"""The file guard's ops, which only a supervisor may send.

op "file"      pid (a thread's id), concern, path, folder, details, and put_back (a step's folder) if a refusal
               should restore what that step removed
  -> "allow" or "block"   covers: the path at or below which the answer holds; text, as for "judge"
op "step"      command, folder: a command has begun to change files, so its step needs a label. No reply.
op "deleted"   command, folder, paths: it deleted these of the person's files
  -> "allow"   text: a line for its stderr, if any were only copies
op "prune"     the undo store has grown. No reply.
"""

import asyncio
import contextlib
import json
import logging
import os

from approval_shim import wire
from approval_shim.files.journal import StoredStep, step_named
from approval_shim.files.questions import Concern
from approvald.app import Daemon
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.judge.file_call import HeldCall
from approvald.ops.execs import guarded_agent
from approvald.ops.registry import OPS, Call, Op


async def judge_file(daemon: Daemon, call: Call) -> None:
    tid, concern = call.field("pid"), call.field("concern").decode(errors="replace")
    if not tid.isdigit() or len(tid) > 9 or concern not in list(Concern):
        raise UserError("the message is malformed: it needs a numeric pid and a known concern")
    details = [os.fsdecode(detail) for detail in wire.unpack_list(call.field("details"))]
    held = HeldCall(int(tid), Concern(concern), _text(call, "path"), _text(call, "folder"), details)
    refusal, covers = await guarded_agent(call).judge_file_call(held, call.note)
    if refusal is None:
        call.send({"kind": b"allow", "covers": os.fsencode(covers)})
        return
    text = wire.refusal(escape(refusal), "The change was not made.")
    call.send({"kind": b"block", "covers": os.fsencode(covers), "text": text})


async def label_step(daemon: Daemon, call: Call) -> None:
    command = guarded_agent(call).command(call.field("command"))

    def write_label() -> None:
        with contextlib.suppress(OSError):
            if command and (label := command.label()) and (step := _step(daemon, call, "folder")):
                with open(f"{step.folder}/label.json", "w") as file:
                    json.dump({"command": label}, file)

    await asyncio.get_running_loop().run_in_executor(daemon.workers, write_label)


async def name_deleted(daemon: Daemon, call: Call) -> None:
    call.send({"kind": b"allow", "text": b""})


async def prune(daemon: Daemon, call: Call) -> None:
    guarded_agent(call)
    try:
        await asyncio.get_running_loop().run_in_executor(daemon.workers, daemon.snapshots.prune)
    except OSError as error:
        logging.error("cannot prune the undo store: %s", error)


def _text(call: Call, field: str) -> str:
    return os.fsdecode(call.field(field))


def _step(daemon: Daemon, call: Call, field: str) -> StoredStep | None:
    return step_named(daemon.paths.snapshots, os.path.basename(_text(call, field)))


for name, handle in {"file": judge_file, "step": label_step, "deleted": name_deleted, "prune": prune}.items():
    OPS[name] = Op(handle, person_only=False)
