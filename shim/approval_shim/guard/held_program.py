"""One held program, from reading its script to its release, its refusal or its start elsewhere."""

import contextlib
import os
from collections.abc import Callable

from approval_shim import wire
from approval_shim.guard import privilege
from approval_shim.guard.holds import Hold, TraceHold
from approval_shim.guard.link import Link, refusal_in
from approval_shim.guard.loop import Loop, start_thread
from approval_shim.guard.program import Program
from approval_shim.guard.stand_ins import StandIns
from approval_shim.guard.streams import is_socket, is_terminal, read_script, tell
from approval_shim.invocation import script_descriptor


class HeldProgram:
    """Lives on the main thread. The program's streams may be files that stall, so other threads touch those."""

    def __init__(self, hold: Hold, link: Link, loop: Loop, stand_ins: StandIns, on_close: Callable[[], object]) -> None:
        self.hold = hold
        self._link = link
        self._loop = loop
        self._stand_ins = stand_ins
        self._on_close = on_close
        self._closed = False
        self._settled = False
        self._refusal: bytes | None = None
        self._needs_privilege = False
        self._instead: list[bytes] = []  # what it is to exec, below the filter
        self._route: bytes | None = None  # to the backend in which it must run
        self._script_descriptor: int | None = None
        self._untold: list[bytes] = []  # for its stderr; the first is being written

    def open(self, read_program: Callable[[], Program]) -> None:
        try:
            self._examine(read_program())
        except OSError as error:
            self.settle(wire.refusal(f"the exec guard could not read what the program is ({error.strerror})."))

    def _examine(self, program: Program) -> None:
        self._program = program
        readings = program.readings(self._link.watchlist)
        if privilege.gains_privilege(program.executable):
            if isinstance(self.hold, TraceHold) and (
                argv := privilege.classic_snap_command(program.installed_reading())
            ):
                self._instead = argv  # which needs no privilege, and is judged as it starts
                self.settle(None)
                return
            if not (obstacle := self._obstacle_to_privilege()):
                self._needs_privilege, readings = True, [program.installed_reading()]
            elif not isinstance(self.hold, TraceHold) or privilege.goes_without(self.hold.pid, program.executable):
                name = os.path.basename(program.executable)
                self._tell(b"approvald: %s cannot gain privilege here: %s.\n" % (name, obstacle.encode()))
        if not readings:
            self.settle(None)
            return
        request = {"op": b"exec", "pid": b"%d" % self.hold.pid, "env": program.environment, "cwd": program.cwd}
        request |= {"path": program.path} | ({} if self._needs_privilege else {"watched": b""})
        if self._needs_privilege and privilege.may_start_programs(program.executable):
            request["starter"] = program.executable
        descriptor = None
        if self._link.watchlist.is_shell(readings[0][0]):
            descriptor, readings[0] = script_descriptor(readings[0])
            self._script_descriptor = descriptor
        self._name = readings[0][0]
        for index, argv in enumerate(readings):
            request[f"argv{index or ''}"] = wire.pack_list(argv)
        if descriptor is None:
            self._ask(request)
        elif is_socket(self.hold.pid, descriptor):
            self.hold.borrow(descriptor, lambda own: start_thread(self._ask_with_script, request, descriptor, own))
        else:
            start_thread(self._ask_with_script, request, descriptor, None)

    def _obstacle_to_privilege(self) -> str | None:
        if not isinstance(self.hold, TraceHold):
            return "it is being traced"
        if obstacle := privilege.obstacle():
            return obstacle
        return "its caller is in a sandbox of its own" if privilege.is_confined(self.hold.pid) else None

    def _ask_with_script(self, request: wire.Message, descriptor: int, borrowed: int | None) -> None:
        request["stdin"], complete = b"", False
        with contextlib.suppress(OSError):
            request["stdin"], complete = read_script(self.hold.pid, descriptor, borrowed, lambda: not self._closed)
        if is_terminal(self.hold.pid, descriptor):
            request["typed"] = b""
        if not complete:
            request["unfinished"] = b""
        self._loop.post(self._ask, request)

    def _ask(self, request: wire.Message) -> None:
        if not self._closed:
            self._link.ask(request, self._hear)

    def _hear(self, reply: wire.Message) -> None:
        if reply["kind"] != b"note":
            self._route = reply.get("route")
            self.settle(refusal_in(reply))
        elif text := reply.get("text"):
            self._tell(text)

    def _tell(self, text: bytes) -> None:
        self._untold.append(text)
        if len(self._untold) == 1:
            self._tell_first()

    def _tell_first(self) -> None:
        self.hold.borrow(2, lambda stderr: start_thread(self._write, self._untold[0], stderr))

    def _write(self, text: bytes, stderr: int | None) -> None:
        tell(self.hold.pid, text, stderr)
        self._loop.post(self._on_written)

    def _on_written(self) -> None:
        del self._untold[0]
        if self._untold and not self._closed:
            self._tell_first()
        self.carry_out()

    def settle(self, refusal: bytes | None) -> None:
        self._settled, self._refusal = True, refusal
        self.carry_out()

    def carry_out(self) -> None:
        """Act on the verdict, if there is one and the process is at rest."""
        if self._closed or self._untold or not (self._settled and self.hold.stopped):
            return
        if self._refusal is not None:
            self.hold.refuse(self._refusal)
        elif self._instead and isinstance(self.hold, TraceHold):
            environment = wire.unpack_list(self._program.environment)
            self.hold.replace(self._instead, environment, wire.refusal("this snap could not be started."))
        elif self._route or self._needs_privilege:
            self._run_elsewhere()
        else:
            self.hold.release()
        self._close()

    def _run_elsewhere(self) -> None:
        hold, program = self.hold, self._program
        if not isinstance(hold, TraceHold):
            hold.refuse(wire.refusal("this must run in the sandbox, and a traced program cannot be sent there."))
            return
        try:
            if self._route:
                self._stand_ins.run_in_backend(hold, program, self._name, self._script_descriptor, self._route)
            else:
                self._stand_ins.run_with_privilege(hold, program)
        except OSError as error:
            where = "in the sandbox, which may have ended" if self._route else "outside the exec guard"
            hold.refuse(wire.refusal(f"this could not be started {where} ({error.strerror})."))

    def abandon(self) -> None:
        self._link.forget(self._hear)
        self._close()

    def _close(self) -> None:
        self._closed = True
        self._on_close()
