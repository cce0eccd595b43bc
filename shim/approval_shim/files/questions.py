"""Putting a file call to the daemon, once for each command and folder, and acting on a refusal."""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Protocol

from approval_shim import kernel, wire
from approval_shim.files.commands import OpenCommand
from approval_shim.guard.calls import Syscall
from approval_shim.guard.link import refusal_in
from approval_shim.guard.streams import tell
from approval_shim.paths import is_within


class Concern(StrEnum):
    DELETE = "delete"  # the person's file outside every project
    REWRITE = "rewrite"  # many of those
    STARTUP = "startup"
    UNSAVED = "unsaved"
    UNSEEN = "unseen"  # which file it is cannot be found out
    DISK = "disk"
    GUARD = "guard"
    EMPTY = "empty"  # a home or a system directory


class DaemonRequest(Protocol):
    def __call__(
        self, call: Syscall, request: wire.Message, on_note: Callable[[bytes], object] | None = None
    ) -> wire.Message | None: ...


class RefusedError(Exception):
    pass


class Questions:
    def __init__(self, request: DaemonRequest, settle: Callable[[OpenCommand], None]) -> None:
        self._request = request
        self._settle = settle

    def ask(
        self,
        call: Syscall,
        command: OpenCommand,
        concern: Concern,
        path: str,
        folder: str = "",
        details: Sequence[str] = (),
    ) -> None:
        """Raises RefusedError. An answer may hold for the whole folder, or for any path between it and this one."""
        if not self._is_answered(command, concern, path):
            with command.asking:
                if not self._is_answered(command, concern, path):
                    self._put(call, command, concern, path, folder or path, details)
                command.last_call = time.monotonic()
            self._is_answered(command, concern, path)

    def end_stopped(self, call: Syscall, command: OpenCommand) -> None:
        with command.asking:  # what it removed is being put back, and its parent must not go on before that
            _kill(call.tid)
        raise RefusedError

    def _is_answered(self, command: OpenCommand, concern: Concern, path: str) -> bool:
        while (concern, path) not in command.answers:
            if not path:
                return False
            path = path.rpartition("/")[0]
        if command.answers[concern, path]:
            raise RefusedError
        return True

    def _put(
        self, call: Syscall, command: OpenCommand, concern: Concern, path: str, folder: str, details: Sequence[str]
    ) -> None:
        request = {"op": b"file", "pid": b"%d" % call.tid, "concern": concern.encode()}
        request |= {"path": os.fsencode(path), "folder": os.fsencode(folder)}
        request["details"] = wire.pack_list([os.fsencode(detail) for detail in details])
        # A known agent whose file tool strays into our files is only refused: it has the person's conversation.
        stops = concern is Concern.EMPTY or (concern is Concern.GUARD and not command.tag.is_agents_own)
        if (stops or (command.sweep.is_suspect and concern is Concern.DELETE)) and command.opened:
            request["put_back"] = os.fsencode(command.opened.folder)
            self._settle(command)
        command.is_stopped = concern is Concern.GUARD and stops
        if (reply := self._request(call, request, lambda note: tell(call.tid, note))) is None:
            raise RefusedError
        refusal = refusal_in(reply)
        covered = os.fsdecode(reply.get("covers", b""))
        if concern is not Concern.EMPTY or refusal:
            command.answers[concern, covered if covered and is_within(path, covered) else folder] = refusal
        if refusal:
            command.was_refused = True
            tell(call.tid, refusal)
            if stops:
                command.is_stopped = True
                _kill(call.tid)


def _kill(tid: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(kernel.process_and_parent(tid)[0], signal.SIGKILL)
