"""The file guard's ops, which only a supervisor may send.

op "file"      pid (a thread's id), concern, path, folder, details, and put_back (a step's folder) if a refusal
               should restore what that step removed
  -> "allow" or "block"   covers: the path at or below which the answer holds; text, as for "judge"
op "step"      command, folder: a command has begun to change files, so its step needs a label
  -> "allow"   secrets: those in its text
op "deleted"   command, folder, paths: it deleted these of the person's files
  -> "allow"   text: a line for its stderr, if any were only copies
op "prune"     the undo store has grown. No reply.
"""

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
from approvald.base.masking import mask
from approvald.judge.file_call import HeldCall
from approvald.judge.waiting import patiently
from approvald.ops.execs import guarded_agent
from approvald.ops.registry import OPS, Call, Op
from approvald.undo import only_copies
from approvald.undo.archive import private
from approvald.undo.restoring import put_back_removed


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
    if "put_back" in call.message and (step := _step(daemon, call, "put_back")):
        refusal += await _put_back(daemon, call, step)
    text = wire.refusal(escape(refusal), "The change was not made.")
    call.send({"kind": b"block", "covers": os.fsencode(covers), "text": text})


async def label_step(daemon: Daemon, call: Call) -> None:
    command = guarded_agent(call).command(call.field("command"))

    def write_label() -> list[str]:
        with contextlib.suppress(OSError):
            if command and (label := command.label()) and (step := _step(daemon, call, "folder")):
                with open(f"{step.folder}/label.json", "w", opener=private) as file:
                    json.dump({"command": label}, file)
        return command.secrets() if command else []

    secrets = await daemon.in_worker(write_label)
    call.send({"kind": b"allow", "secrets": wire.pack_list([os.fsencode(secret) for secret in secrets])})


async def name_deleted(daemon: Daemon, call: Call) -> None:
    command, step = guarded_agent(call).command(call.field("command")), _step(daemon, call, "folder")

    def describe() -> str:
        paths = map(os.fsdecode, wire.unpack_list(call.field("paths")))
        unasked = {path for path in paths if not (command and command.approved.reach(path))}
        try:
            return mask(only_copies.notice(step, unasked)) if step and unasked else ""
        except (OSError, ValueError):
            return ""

    line = await daemon.in_worker(describe)
    call.send({"kind": b"allow", "text": f"{escape(line)}\n".encode(errors="backslashreplace") if line else b""})


async def prune(daemon: Daemon, call: Call) -> None:
    guarded_agent(call)
    try:
        await daemon.in_worker(daemon.snapshots.prune)
    except OSError as error:
        logging.error("cannot prune the undo store: %s", error)


async def _put_back(daemon: Daemon, call: Call, step: StoredStep) -> str:
    """Returns what to add to the refusal."""
    try:
        outcome = await patiently(daemon.in_worker(put_back_removed, daemon.snapshots, step), call.note)
        problems = [f"{path}: {problem}" for path, problem in outcome.problems.items()]
    except (OSError, ValueError, UserError) as error:
        problems = [str(error)]
    if not problems:
        return " What it had removed has been put back."
    return f" Not all that it removed could be put back ({problems[0]}); the user can run `approvalctl undo {step.id}`."


def _text(call: Call, field: str) -> str:
    return os.fsdecode(call.field(field))


def _step(daemon: Daemon, call: Call, field: str) -> StoredStep | None:
    return step_named(daemon.paths.snapshots, os.path.basename(_text(call, field)))


for name, handle in {"file": judge_file, "step": label_step, "deleted": name_deleted, "prune": prune}.items():
    OPS[name] = Op(handle, person_only=False)
