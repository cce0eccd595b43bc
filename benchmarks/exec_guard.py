"""What the exec guard adds to a command and to a build, and the memory it takes."""

import shutil
import statistics
import subprocess
import sys
import time

import psutil
from tests.support.machine import BIN, Machine
from tests.support.sample_builds import lay_out

from benchmarks.timing import Action, compare, report

# Starts each line of its input, split at tabs, and answers with the exit status.
AGENT = """
import os, sys
for line in sys.stdin:
    argv = line.rstrip("\\n").split("\\t")
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
    print(os.waitpid(os.posix_spawn(argv[0], argv, os.environ, file_actions=quiet), 0)[1], flush=True)
"""
BUILD_ROUNDS = 5


def measure(machine: Machine) -> None:
    (machine.project / "agent.py").write_text(AGENT)
    plain = machine.start(sys.executable, "agent.py", stdin=subprocess.PIPE)
    guarded = machine.start(BIN / "approvalctl", "run", sys.executable, "agent.py", stdin=subprocess.PIPE)

    def added(label: str, *argv: str, **options: float) -> None:
        compare(machine, f"added to {label}", _order(guarded, *argv), baseline=_order(plain, *argv), **options)

    added("a program that no rule knows", "/bin/true", rounds=300)
    added("a program that is judged", "/bin/cat", "agent.py", rounds=300)
    added("bash -c", "/bin/bash", "-c", f"cd {machine.project} && echo hi", limit=0.15, rounds=500)
    added("bash -c that starts a judged program", "/bin/bash", "-c", "grep -c import agent.py", rounds=300)
    added("bash -c that appends to a file", "/bin/bash", "-c", "echo hi >>notes", rounds=300)
    added("bash -c that overwrites a file, saved for undo", "/bin/bash", "-c", "echo $$ >notes", rounds=100)

    folder = machine.project / "sample"
    for build in ("cmake", "autoconf", "npm", "pip"):
        samples = []
        for _ in range(BUILD_ROUNDS):
            for agent in (plain, guarded):
                shutil.rmtree(folder, ignore_errors=True)
                action = _order(agent, "/bin/bash", "-c", f"cd {folder} && {lay_out(build, folder)}")
                started = time.perf_counter()
                action()
                samples.append(time.perf_counter() - started)
        alone, below = statistics.median(samples[::2]), statistics.median(samples[1::2])
        report(f"added to a build: {build}", 100 * (below / alone - 1), "%", 10, f"{alone:.2f} s, then {below:.2f} s")

    (supervisor,) = psutil.Process(guarded.pid).children()
    report("the supervisor's resident memory", supervisor.memory_info().rss / 1e6, "MB", 40)


def _order(agent: subprocess.Popen[str], *argv: str) -> Action:
    def action() -> None:
        print(*argv, sep="\t", file=agent.stdin, flush=True)
        if (status := agent.stdout.readline()) != "0\n":
            raise RuntimeError(f"{argv} ended with the status {status!r}")

    return action
