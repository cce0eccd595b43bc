"""One held program, from reading its script to its release or refusal."""

import os
import stat
import time
from collections.abc import Callable

from approval_shim import wire
from approval_shim.guard.holds import Hold
from approval_shim.guard.link import Link
from approval_shim.guard.privilege import NEED_PRIVILEGE, privilege_refusal
from approval_shim.guard.program import Program
from approval_shim.guard.streams import ScriptStream, open_script, tell
from approval_shim.invocation import script_descriptor
from approval_shim.piped_script import SILENCE_SECONDS


class HeldProgram:
    def __init__(self, hold: Hold, link: Link, on_close: Callable[[], object]) -> None:
        self.hold = hold
        self.script: ScriptStream | None = None  # set while its writer is still at work
        self._link = link
        self._on_close = on_close
        self._request: wire.Message = {}
        self._script_deadline = 0.0
        self._settled = False
        self._refusal: bytes | None = None

    def open(self, program: Program) -> None:
        if _cannot_gain_privilege(executable := os.fsdecode(program.executable)):
            self.settle(wire.refusal(privilege_refusal(os.path.basename(executable))))
            return
        readings = program.readings(self._link.watchlist)
        if not readings:
            self.settle(None)
            return
        self._request = {"op": b"exec", "pid": b"%d" % self.hold.pid, "env": program.environment, "cwd": program.cwd}
        self._request |= {"watched": b"", "path": program.path}
        descriptor = None
        if self._link.watchlist.is_shell(readings[0][0]):
            descriptor, readings[0] = script_descriptor(readings[0])
        for index, argv in enumerate(readings):
            self._request[f"argv{index or ''}"] = wire.pack_list(argv)
        if descriptor is not None:
            self._request["stdin"] = b""
            try:
                self.script = open_script(self.hold.pid, descriptor)
            except OSError:
                self._request["unfinished"] = b""
            self._script_deadline = time.monotonic() + SILENCE_SECONDS
        if self.script is None:
            self._link.ask(self._request, self)
        else:
            self.check_script()

    def check_script(self) -> None:
        """Ask once the whole script is there, or its writer has had long enough."""
        if self.script is None or not (self.script.writer_is_done() or time.monotonic() > self._script_deadline):
            return
        self._request["stdin"], complete = self.script.peek()
        if not complete:
            self._request["unfinished"] = b""
        self._close_script()
        self._link.ask(self._request, self)

    def note(self, text: bytes) -> None:
        if text:
            tell(self.hold.pid, text)

    def settle(self, refusal: bytes | None) -> None:
        self._settled, self._refusal = True, refusal
        self.carry_out()

    def carry_out(self) -> None:
        """Act on the verdict, if there is one and the process is at rest."""
        if not (self._settled and self.hold.stopped):
            return
        if self._refusal is None:
            self.hold.release()
        else:
            self.hold.refuse(self._refusal)
        self._on_close()

    def abandon(self) -> None:
        self._close_script()
        self._link.forget(self)
        self._on_close()

    def _close_script(self) -> None:
        if self.script is not None:
            self.script.close()
            self.script = None


def _cannot_gain_privilege(executable: str) -> bool:
    return (
        executable.rpartition("/")[2] in NEED_PRIVILEGE
        and os.geteuid() != 0
        and bool(os.stat(executable).st_mode & stat.S_ISUID)
    )
