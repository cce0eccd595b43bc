"""What the exec guard adds to a command and to a build, and the memory it takes."""

import shutil
from functools import partial
from pathlib import Path

import psutil
from tests.support.machine import Machine
from tests.support.sample_builds import lay_out

from benchmarks.agents import Pair, order
from benchmarks.timing import compare, report


def measure(machine: Machine) -> None:
    plain, guarded = pair = Pair.start(machine)

    def added(label: str, *argv: str, **options: float) -> None:
        compare(machine, f"added to {label}", order(guarded, *argv), baseline=order(plain, *argv), **options)

    added("a program that no rule knows", "/bin/true", rounds=300)
    added("a program that is judged", "/bin/cat", "agent.py", rounds=300)
    added("bash -c", "/bin/bash", "-c", f"cd {machine.project} && echo hi", limit=0.15, rounds=300)
    added("bash -c that starts a judged program", "/bin/bash", "-c", "grep -c import agent.py", rounds=300)
    added("bash -c that appends to a file", "/bin/bash", "-c", "echo hi >>notes", rounds=300)
    added("bash -c that overwrites a file, saved for undo", "/bin/bash", "-c", "echo $$ >notes", rounds=100)

    folder = machine.project / "sample"
    for build in ("cmake", "autoconf", "npm", "pip"):
        shutil.rmtree(folder, ignore_errors=True)
        command = f"cd {folder} && {lay_out(build, folder)}"
        alone, below = pair.seconds(command, partial(_lay_out_afresh, build, folder), rounds=3)
        report(f"added to a build: {build}", 100 * (below / alone - 1), "%", 10, f"{alone:.2f} s, then {below:.2f} s")

    (supervisor,) = psutil.Process(guarded.pid).children()
    report("the supervisor's resident memory", supervisor.memory_info().rss / 1e6, "MB", 40)


def _lay_out_afresh(build: str, folder: Path) -> None:
    shutil.rmtree(folder)
    lay_out(build, folder)
