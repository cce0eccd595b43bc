"""The same pretend agent with and without the guard."""

import statistics
import subprocess
import sys
import time
from typing import NamedTuple

from tests.support.machine import BIN, Machine

from benchmarks.timing import Action

# Starts each line of its input, split at tabs and with form feeds for newlines, and answers with the exit status.
_AGENT = """
import os, sys
for line in sys.stdin:
    argv = line.rstrip("\\n").replace("\\f", "\\n").split("\\t")
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
    print(os.waitpid(os.posix_spawn(argv[0], argv, os.environ, file_actions=quiet), 0)[1], flush=True)
"""


class Pair(NamedTuple):
    plain: subprocess.Popen[str]
    guarded: subprocess.Popen[str]

    @classmethod
    def start(cls, machine: Machine, name: str = "agent.py") -> "Pair":
        """Under a real agent's name, it is taken for that agent."""
        (agent := machine.project / name).write_text(f"#!{sys.executable}{_AGENT}")
        agent.chmod(0o755)
        return cls(*(machine.start(*run, agent, stdin=subprocess.PIPE) for run in ((), (BIN / "approvalctl", "run"))))

    def seconds(self, command: str, prepare: Action = lambda: None, rounds: int = 5) -> tuple[float, float]:
        """The medians without and with the guard. `prepare` runs untimed before each run."""
        samples = []
        for agent in self * rounds:
            prepare()
            started = time.perf_counter()
            order(agent, "/bin/bash", "-c", command)()
            samples.append(time.perf_counter() - started)
        return statistics.median(samples[::2]), statistics.median(samples[1::2])


def order(agent: subprocess.Popen[str], *argv: str) -> Action:
    line = "\t".join(argv).replace("\n", "\f") + "\n"

    def action() -> None:
        print(line, end="", file=agent.stdin, flush=True)
        if (status := agent.stdout.readline()) != "0\n":
            raise RuntimeError(f"{argv} ended with the status {status!r}")

    return action
