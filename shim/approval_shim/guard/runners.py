"""The supervisor's side of the processes that run privileged programs outside the filter. See runner.py."""

import contextlib
import os
import socket
import sys

import approval_shim
from approval_shim import kernel, wire
from approval_shim.guard.link import Link
from approval_shim.guard.loop import Loop

# What a runner says. It is told "job", with three descriptors, or the daemon's replies about a password.
IDLE, WANTS_PASSWORD = b"i", b"p"
CONTROL_DESCRIPTOR = 3


def python_command(module: str) -> list[bytes]:
    """Runs a module's `main`, whatever the environment and the directory hold."""
    library = os.path.dirname(os.path.dirname(approval_shim.__file__))
    code = f"import sys;sys.path.append({library!a});from {module} import main;main()"
    return list(map(os.fsencode, (os.path.realpath(sys.executable), "-ISB", "-c", code)))


def python_environment() -> dict[bytes, bytes]:
    return {name: os.environb[name] for name in (b"LD_LIBRARY_PATH",) if name in os.environb}


class Runners:
    def __init__(self, link: Link, loop: Loop) -> None:
        self._link = link
        self._loop = loop
        self._idle: list[_Runner] = []

    def start(self, order: wire.Message, descriptors: list[int]) -> None:
        """The oldest that is idle takes it: sudo remembers a password for one terminal. Raises OSError."""
        runner = min(self._idle, key=lambda each: each.number, default=None)
        (runner or _Runner(self._link, self._loop, self._idle)).start(order, descriptors)


class _Runner:
    _count = 0

    def __init__(self, link: Link, loop: Loop, idle: "list[_Runner]") -> None:
        self._link, self._loop, self._idle = link, loop, idle
        self.number = _Runner._count = _Runner._count + 1
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            argv = python_command("approval_shim.guard.runner")
            handing = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), CONTROL_DESCRIPTOR)]
            os.posix_spawn(argv[0], argv, python_environment(), file_actions=handing)
        loop.watch(self._control.fileno(), self._on_message)

    def start(self, order: wire.Message, descriptors: list[int]) -> None:
        if self in self._idle:
            self._idle.remove(self)
        self._request = {"op": b"password.ask"} | {name: order[name] for name in ("pid", "argv", "cwd", "executable")}
        socket.send_fds(self._control, [wire.encode({"kind": b"job"})], descriptors)

    def _on_message(self) -> None:
        message = b""
        with contextlib.suppress(ConnectionError):
            message = self._control.recv(1)
        self._link.forget(self._pass_on)
        if message == WANTS_PASSWORD:
            kernel.forbid_inspection()
            self._link.ask(dict(self._request), self._pass_on)
            self._request["again"] = b""
        elif message == IDLE:
            self._idle.append(self)
        else:
            if self in self._idle:
                self._idle.remove(self)
            self._loop.unwatch(self._control.fileno())
            self._control.close()

    def _pass_on(self, reply: wire.Message) -> None:
        with contextlib.suppress(OSError):
            self._control.send(wire.encode(reply), socket.MSG_DONTWAIT)
