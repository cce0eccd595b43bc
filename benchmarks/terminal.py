"""What relaying the agent's terminal adds, against `run` in a dumb terminal, which it leaves alone."""

import fcntl
import os
import statistics
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from tests.support.machine import BIN, Machine

from benchmarks.timing import floor_seconds, report

_KEYS = 500
_OUTPUTS = {
    "plain text": b"a line of an ordinary build log, about as long as most of them are\n" * 150_000,
    "full-screen frames": b"\x1b[?1049h"
    + (b"\x1b[?2026h\x1b[?25l" + b"\x1b[12;40H\x1b[38;2;200;100;0mtext\x1b[0m" * 20 + b"\x1b[?25h\x1b[?2026l") * 14_000,
}


class _Terminal:
    def __init__(self, machine: Machine, kind: str, script: str) -> None:
        self.master, slave = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        argv = (BIN / "approvalctl", "run", "--", "sh", "-c", script)
        self._process = machine.start(
            *argv, **streams, env=machine.env | {"TERM": kind}, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        )
        os.close(slave)

    def seconds_until(self, mark: bytes, keys: bytes = b"") -> float:
        started = time.perf_counter()
        os.write(self.master, keys)
        while mark not in os.read(self.master, 65536):
            pass
        return time.perf_counter() - started

    def close(self) -> None:
        os.close(self.master)
        self._process.wait()


def measure(machine: Machine) -> None:
    machine.ctl("daemon", "start")
    relayed, bare = _medians(partial(_key, machine), rounds=3)
    report("a key and its echo, added", (relayed - bare) * 1e3, "ms", 1, f"{bare * 1e3:.2f} ms without")
    relayed, bare = _medians(partial(_start, machine), rounds=20)
    detail = f"{(relayed - bare) * 1e3:.1f} ms on {bare * 1e3:.0f} ms"
    report(
        "from run to the agent's first output, added", (relayed - bare) / floor_seconds(machine), "floors", None, detail
    )
    for name, output in _OUTPUTS.items():
        (machine.project / "output").write_bytes(output)
        relayed, bare = _medians(partial(_output, machine), rounds=3)
        detail = f"{len(output) / relayed / 1e6:.0f} MB/s; {len(output) / bare / 1e6:.0f} without"
        report(f"output of {name}", relayed / bare, "times", None, detail)


def _medians(seconds: Callable[[str], float], rounds: int) -> Iterator[float]:
    return map(statistics.median, zip(*((seconds("xterm"), seconds("dumb")) for _ in range(rounds)), strict=True))


def _key(machine: Machine, kind: str) -> float:
    with closing(_Terminal(machine, kind, "stty raw -echo; echo @; exec cat")) as terminal:
        terminal.seconds_until(b"@")
        return statistics.median(terminal.seconds_until(b"k", b"k") for _ in range(_KEYS))


def _start(machine: Machine, kind: str) -> float:
    with closing(_Terminal(machine, kind, "echo @")) as terminal:
        return terminal.seconds_until(b"@")


def _output(machine: Machine, kind: str) -> float:
    with closing(_Terminal(machine, kind, "echo @; read go; cat output; echo @")) as terminal:
        terminal.seconds_until(b"@")
        return terminal.seconds_until(b"@", b"\n")
