"""Having a held program run elsewhere, while its process becomes a relay that stands in for it.

Its parent sees one child throughout. The relay cannot choose what runs with privilege: that is what was judged.
"""

import contextlib
import errno
import os
import socket
from itertools import count, islice

from approval_shim import kernel, wire
from approval_shim.backends import relay
from approval_shim.guard import privilege
from approval_shim.guard.calls import PROCEED, Syscall
from approval_shim.guard.holds import TraceHold
from approval_shim.guard.link import Link
from approval_shim.guard.loop import Loop
from approval_shim.guard.program import Program
from approval_shim.guard.runners import Runners, python_command, python_environment
from approval_shim.guard.seccomp import Listener

_NOT_STARTED = wire.refusal("this must run elsewhere, and the stand-in for it did not start. It needs Linux 5.9.")
# With these a caller could choose the words of a password prompt, or a program to be run unjudged.
_NOT_THE_CALLERS = (b"SUDO_ASKPASS=", b"SUDO_PROMPT=", b"SHELL=")


class StandIns:
    """Lives on the main thread. Its methods that start something raise OSError, and then leave the program held."""

    def __init__(self, listener: Listener, link: Link, loop: Loop) -> None:
        self._listener = listener
        self._loop = loop
        self._runners = Runners(link, loop)
        # By pid: a pidfd, and what the relay is to be given as it starts (its number there -> ours).
        self._awaited: dict[int, tuple[int, dict[int, int]]] = {}

    def run_in_backend(self, hold: TraceHold, program: Program, name: bytes, script: int | None, route: bytes) -> None:
        order = relay.shell_order([name, *program.argv[1:]], program.environment, program.cwd, script)
        self._become_relay(hold, relay.connect(route), order | {"pid": b"%d" % hold.pid})

    def run_with_privilege(self, hold: TraceHold, program: Program) -> None:
        status = kernel.process_status(hold.pid)
        variables = [each for each in wire.unpack_list(program.environment) if not each.startswith(_NOT_THE_CALLERS)]
        variables += [b"SHELL=" + shell] if (shell := os.environb.get(b"SHELL")) else []
        # A program that becomes root can be signalled, and given a password, only through a terminal.
        terminal = {"own_terminal": b""} if privilege.becomes_root(program.executable) else {}
        order = {"executable": program.executable, "argv": wire.pack_list(program.argv), "pid": b"%d" % hold.pid}
        order |= {"env": wire.pack_list(variables), "cwd": program.cwd, "umask": status[b"Umask"]}
        order |= {"ignored": status[b"SigIgn"], "blocked": status[b"SigBlk"], **terminal}
        descriptors = b" ".join(os.listdir(b"/proc/%d/fd" % hold.pid))
        with contextlib.ExitStack() as stack:
            relays, runners = map(stack.enter_context, socket.socketpair())
            stack.callback(os.close, directory := os.open(f"/proc/{hold.pid}/cwd", os.O_PATH))
            stack.callback(os.close, orders := _file_of(order))
            self._runners.start(order, [runners.fileno(), orders, directory])
            self._become_relay(hold, relays.detach(), {"descriptors": descriptors, **terminal})

    def _become_relay(self, hold: TraceHold, connection: int, order: wire.Message) -> None:
        with contextlib.ExitStack() as on_error:
            on_error.callback(os.close, connection)
            on_error.callback(os.close, orders := _file_of(order))
            taken = set(map(int, os.listdir(f"/proc/{hold.pid}/fd")))
            process = kernel.pidfd_open(hold.pid)
            on_error.pop_all()
        numbers = list(islice((number for number in count(3) if number not in taken), 2))
        self._awaited[hold.pid] = process, dict(zip(numbers, (connection, orders), strict=True))
        self._loop.watch(process, lambda: self._forget(hold.pid))
        argv = [*python_command(relay.__name__), *(b"%d" % number for number in numbers)]
        hold.replace(argv, [b"=".join(each) for each in python_environment().items()], _NOT_STARTED)

    def is_awaited(self, tid: int) -> bool:
        """From any thread: whether this process's next exec is the relay's."""
        return tid in self._awaited

    def equip(self, call: Syscall) -> None:
        try:
            for number, ours in self._awaited[call.tid][1].items():
                self._listener.add_descriptor(call, ours, number)
        except (KeyError, OSError):
            self._listener.answer(call, errno.EPERM)
        else:
            self._listener.answer(call, PROCEED)
        self._forget(call.tid)

    def _forget(self, pid: int) -> None:
        if awaited := self._awaited.pop(pid, None):
            process, descriptors = awaited
            self._loop.unwatch(process)
            for descriptor in (process, *descriptors.values()):
                os.close(descriptor)


def _file_of(message: wire.Message) -> int:
    """An environment may be larger than a socket holds, and the main thread must not wait for a reader."""
    descriptor = kernel.memory_file()
    os.pwrite(descriptor, wire.encode(message), 0)
    return descriptor
