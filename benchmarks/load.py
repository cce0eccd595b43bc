"""A harmless command's time, from its agent's side, while many agents work and many requests wait."""

import statistics
import subprocess
import sys

from tests.support.machine import BIN, Machine, until

from benchmarks.timing import report

AGENTS = 20
WAITING = 500
# Given a number, it runs a harmless command for so many seconds and prints each time. Anything else it just starts.
AGENT = """
import subprocess, sys, time
def start(text):
    return subprocess.Popen([sys.argv[1], "-c", text], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
for line in sys.stdin:
    if not line[0].isdigit():
        start(line)
        continue
    times = [time.perf_counter()]
    while times[-1] < times[0] + float(line):
        assert start("true").wait() == 0
        times.append(time.perf_counter())
    print(*(later - earlier for earlier, later in zip(times, times[1:])), flush=True)
"""


def measure(machine: Machine) -> None:
    (machine.project / "agent.py").write_text(AGENT)
    (machine.project / "long.sh").write_text("test -e . && exit\n" + "".join(f"ls a{n}\n" for n in range(150_000)))
    machine.folder("Documents")
    agent = (sys.executable, "agent.py")
    unguarded = _alone_and_together("no guard", _start(machine, *agent, "/bin/bash"))
    for way, argv in {
        "run": (BIN / "approvalctl", "run", *agent, "/bin/bash"),
        "wrapper": (*agent, machine.shim),
    }.items():
        machine.restart()
        agents = _start(machine, *argv)
        times = _alone_and_together(way, agents) / unguarded
        report(f"{way}, {AGENTS} agents, against no guard", times, "times", 1.5 if way == "run" else None)
        for number in range(WAITING):
            _tell(agents[number % AGENTS], f"rm -rf ~/Documents # {number}")
        until(lambda: machine.call("status")["pending"] == WAITING)
        _alone_and_together(f"{way}, {WAITING} waiting", agents)
        _tell(agents[1], ". ./long.sh")
        _report(f"{way}, {WAITING} waiting, a long analysis, 1 agent", agents[:1])
        for request in machine.pending():
            machine.call("deny", id=request["id"])
        _times(agents, 0.1)


def _start(machine: Machine, *argv: object) -> list[subprocess.Popen[str]]:
    agents = [machine.start(*argv, stdin=subprocess.PIPE) for _ in range(AGENTS)]
    _times(agents, 0.1)
    return agents


def _alone_and_together(label: str, agents: list[subprocess.Popen[str]]) -> float:
    _report(f"{label}, 1 agent", agents[:1])
    return _report(f"{label}, {AGENTS} agents", agents)


def _report(label: str, agents: list[subprocess.Popen[str]]) -> float:
    times = _times(agents, 1.5)
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    report(label, statistics.median(times) * 1e3, "ms", detail=f"p99 {p99 * 1e3:.1f} ms, of {len(times)}")
    return statistics.median(times)


def _times(agents: list[subprocess.Popen[str]], seconds: float) -> list[float]:
    for agent in agents:
        _tell(agent, seconds)
    return [float(word) for agent in agents for word in agent.stdout.readline().split()]


def _tell(agent: subprocess.Popen[str], line: object) -> None:
    print(line, file=agent.stdin, flush=True)
