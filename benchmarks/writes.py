"""Write approval with 1,000 skill files watched: how long a write stays on the disk, and what watching costs."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from tests.support.keeping import put
from tests.support.machine import BIN, Machine, until

from benchmarks.timing import Action, report

SKILLS, FILES_IN_EACH, ROUNDS = 250, ("SKILL.md", "notes.md", "scripts/run.sh", "references/api.md"), 40


def measure(machine: Machine) -> None:
    skills = machine.home / ".claude/skills"
    paths = [skills / f"skill-{number}" / name for number in range(SKILLS) for name in FILES_IN_EACH]
    for path in paths:
        put(path, f"{path}\n" * 50)
    memory = put(machine.home / ".hermes/memories/MEMORY.md", "likes tea")

    off = min(_start_time(machine) for _ in range(5))
    machine.config.write_text("memory: {write_approval: true}\nskills: {write_approval: true}\n")
    report("CPU added to the first start", _start_time(machine) - off, "ms")
    report("CPU added to a later start", min(_start_time(machine) for _ in range(5)) - off, "ms")
    # With no file guard, this process's edits count as the agent's.
    machine.start(BIN / "approvalctl", "run", "--shell-only", "--", "sleep", "3600")
    until(lambda: (machine.ctl_json("status") or {}).get("sessions"))

    _time_on_disk("an edit of a skill is on the disk for", lambda number: paths[number * 7])
    _time_on_disk("a new skill is on the disk for", lambda number: skills / f"new-{number}/SKILL.md")
    _time_on_disk("an edit of Hermes's memory is on the disk for", lambda _: memory)

    daemon = psutil.Process(machine.call("status")["pid"])
    time.sleep(2)
    before = sum(daemon.cpu_times()[:2])
    time.sleep(5)
    report("CPU in 5 s at rest", sum(daemon.cpu_times()[:2]) - before, "s", 0)

    machine.ctl("skills", "reject", "all")
    skills.rename(machine.home / "away")
    restoring = _milliseconds(lambda: until(lambda: all(path.exists() for path in reversed(paths))))
    report(f"all {len(paths):,} files, deleted, are back after", restoring, "ms")
    held = len(machine.ctl_json("skills", "pending"))
    report(f"approving those {held} writes", _milliseconds(lambda: machine.ctl("skills", "approve", "all")), "ms")


def _milliseconds(action: Action) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1e3


def _start_time(machine: Machine) -> float:
    """CPU time, since on a busy machine two starts differ by more than the feature adds."""
    machine.ctl("daemon", "start")
    used = sum(psutil.Process(machine.call("status")["pid"]).cpu_times()[:2])
    machine.ctl("daemon", "stop")
    return used * 1e3


def _time_on_disk(label: str, choose: Callable[[int], Path]) -> None:
    samples = []
    for number in range(ROUNDS):
        path = choose(number)
        written = put(path, f"round {number}").stat().st_ino
        started = time.perf_counter()
        while _inode(path) == written:
            time.sleep(0.001)
        samples.append((time.perf_counter() - started) * 1e3)
        time.sleep(0.05)
    report(label, statistics.median(samples), "ms", 100, f"slowest {max(samples):.0f} ms")


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None
