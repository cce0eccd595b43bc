"""Timing things against the floor, in turns, so that a machine's changing load touches all of them alike."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from tests.support.machine import Machine

Action = Callable[[], object]


def program(machine: Machine, *argv: str | os.PathLike[str], stdin: bytes = b"") -> Action:
    options = {"env": machine.env, "cwd": machine.project, "input": stdin, "stdout": subprocess.DEVNULL}
    return lambda: subprocess.run(argv, check=True, **options)


def compare(
    machine: Machine,
    label: str,
    action: Action,
    *,
    baseline: Action | None = None,
    prepare: Action = lambda: None,
    limit: float | None = None,
    rounds: int = 100,
) -> None:
    """Print what `action` takes, or adds to `baseline`, in floors. `prepare` runs untimed before each round."""
    floor = _floor(machine)
    samples = []
    for _ in range(rounds):
        prepare()
        samples.append((_seconds(floor), _seconds(action), _seconds(baseline) if baseline else 0))
    floor_time, action_time, baseline_time = map(statistics.median, zip(*samples, strict=True))
    cost = action_time - baseline_time
    report(label, cost / floor_time, "floors", limit, f"{cost * 1e3:.2f} ms; floor {floor_time * 1e3:.1f} ms")


def floor_seconds(machine: Machine) -> float:
    return statistics.median(_seconds(_floor(machine)) for _ in range(50))


def _floor(machine: Machine) -> Action:
    return program(machine, os.path.realpath(sys.executable), "-IS", "-c", "")


def report(label: str, value: float, unit: str, limit: float | None = None, detail: str = "") -> None:
    goal = "" if limit is None else f"{'within' if value <= limit else 'OVER'} {limit:.3g}"
    print(f"  {label:<52}{value:>8.2f} {unit:<9}{goal:<13}{detail}".rstrip(), flush=True)


def _seconds(action: Action) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started
