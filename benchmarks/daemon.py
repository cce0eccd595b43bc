"""The daemon under a long run of commands, with many requests waiting, at rest, and with a long log."""

import contextlib
import sqlite3
import time

import psutil
from tests.support.machine import BIN, Machine, until

from approval_shim.wire import Message, pack_list
from benchmarks.timing import compare, program, report

COMMANDS = 100_000
WAITING = 500
LOG_LINES = 1_000_000
TARGETS = 2000


def measure(machine: Machine) -> None:
    environment = b"HOME=%s\0" % bytes(machine.home) + b"".join(b"NAME_%d=some value\0" % n for n in range(60))

    def request(command: str) -> Message:
        argv = pack_list([b"bash", b"-c", command.encode()])
        return {"op": b"judge", "argv": argv, "cwd": bytes(machine.project), "env": environment}

    def round_trip(command: str = "git status --short | head") -> None:
        connection.send(request(command))
        assert connection.receive()["kind"] == b"allow"

    machine.ctl("daemon", "start")
    daemon = psutil.Process(machine.call("status")["pid"])
    with contextlib.closing(machine.connect()) as connection, contextlib.closing(machine.connect()) as held:
        compare(machine, "a verdict on an open connection", round_trip, rounds=300)
        for number in range(1, COMMANDS + 1):
            round_trip(f"ls src/{number}")
            if number in (COMMANDS // 10, COMMANDS):
                report(f"memory after {number:,} commands", daemon.memory_info().rss / 2**20, "MB", 60)

        time.sleep(1)
        before = sum(daemon.cpu_times()[:2])
        time.sleep(3)
        report("CPU in 3 s at rest", sum(daemon.cpu_times()[:2]) - before, "s", 0)

        machine.folder("Documents")
        for number in range(WAITING):
            held.send(request(f"rm -rf ~/Documents # {number}"))
        until(lambda: machine.call("status")["pending"] == WAITING)
        compare(machine, f"a verdict while {WAITING} requests wait", round_trip)
    machine.restart()
    _measure_many_targets(machine)
    _measure_long_log(machine)


def _measure_many_targets(machine: Machine) -> None:
    targets = " ".join(str(machine.folder(f"d{number}")) for number in range(TARGETS))
    started = time.perf_counter()
    command, request = machine.hold(f"rm -rf {targets}")
    report(f"a prompt for {TARGETS:,} targets", time.perf_counter() - started, "s")
    report("  its size", len(str(request)) / 1000, "KB")
    started = time.perf_counter()
    machine.call("approve", id=request["id"], scope="once")
    command.wait()
    report("  from approval until it has run", time.perf_counter() - started, "s")


def _measure_long_log(machine: Machine) -> None:
    """The older half is past its age."""
    machine.ctl("daemon", "stop")
    with contextlib.closing(sqlite3.connect(machine.state / "state.db")) as db:
        now = time.time()
        with db:
            db.execute("DELETE FROM log")
            db.executemany(
                "INSERT INTO log VALUES (NULL, ?, 'allow', 'rules', 'none', ?, '/p', 'a', '1', '', '[]',"
                " NULL, NULL, 0, 0, NULL)",
                ((now - 100 * 86400 * (line < LOG_LINES // 2), f"ls src/{line}") for line in range(LOG_LINES)),
            )
        machine.ctl("daemon", "start")
        log, unmatched = (BIN / "approvalctl", "log"), ("--rule", "git", "--json")
        compare(machine, f"log, of {LOG_LINES:,} lines", program(machine, *log), limit=10, rounds=15)
        compare(machine, "  with a filter that nothing passes", program(machine, *log, *unmatched), rounds=5)
        started = time.perf_counter()
        shell = program(machine, machine.shim, "-c", "true")
        compare(machine, "a wrapper shell while half of them are pruned", shell, rounds=30)
        until(lambda: db.execute("SELECT min(id) FROM log").fetchone()[0] > LOG_LINES // 2)
        report("  pruning them", time.perf_counter() - started, "s")
