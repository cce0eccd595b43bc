"""What a command costs in each local backend, beside that engine's own way of running one."""

import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

from tests.support.machine import BIN, Machine

from benchmarks.timing import Action, program, report

_COMMAND = "echo hi && cd /"
_ENGINES = {"bubblewrap": "bwrap", "podman": "podman", "singularity": "apptainer"}
_BULK_MB = 200
_FILES = 2000


def measure(machine: Machine) -> None:
    tests = Path(__file__).parent.parent / "tests"
    sys.path += [str(tests), str(tests / "support")]  # their helpers import each other as pytest finds them
    engines = importlib.import_module("backends.engines")
    machine.env["PATH"] = f"{BIN}:{os.environ['PATH']}"
    machine.ctl("daemon", "start")
    for name, tool in _ENGINES.items():
        if not shutil.which(tool):
            print(f"  {name}: {tool} is not installed")
            continue
        with engines.running(name) as engine:
            _measure_one(machine, name, engine)


def _measure_one(machine: Machine, name: str, engine: Any) -> None:
    settings = json.dumps({"terminal": engine.terminal | {"backend": "local"}})
    machine.call("config.replace", text=settings, base=machine.config.read_text() if machine.config.exists() else "")
    machine.env |= engine.environment
    began = time.perf_counter()
    agent = importlib.import_module("backends.agent").Agent(machine, "--backend", name)
    assert agent.run(_COMMAND).stdout == "hi\n"
    report(f"{name}: from `run` to the first result", time.perf_counter() - began, "s")

    bare = _bare_exec(name, engine)
    routed, engines_own, wrapped, plain = _medians(
        lambda: agent.run(_COMMAND),
        *(program(machine, *argv, "-c", _COMMAND) for argv in (bare, [machine.shim], ["/bin/bash"])),
        rounds=200 if name == "bubblewrap" else 30,
    )
    detail = f"{routed * 1e3:.1f} ms; bare exec {engines_own * 1e3:.1f} ms; wrapper {(wrapped - plain) * 1e3:.1f} ms"
    report(f"{name}: added to its bare exec", (routed - engines_own) / (wrapped - plain), "wrapper", 1, detail)

    if name == "bubblewrap":
        for label, folder in (("its workspace", "."), ("its home", "~"), ("its /tmp", "/tmp")):
            loop = f"cd {folder}; for ((n = 0; n < {_FILES}; n++)); do : >made$n; done"
            seconds = timeit.timeit(partial(agent.run, loop), number=1) - routed
            report(f"{name}: making a file in {label}", seconds / _FILES * 1e6, "us")

    agent.process.communicate()

    run = (BIN / "approvalctl", "run", "--backend", name, "--", "bash", "-c")
    quiet = {"stdout": subprocess.DEVNULL}
    loud, silent = _medians(
        lambda: machine.run(*run, f"head -c {_BULK_MB << 20} /dev/zero", **quiet),
        lambda: machine.run(*run, ":"),
        rounds=3,
    )
    report(f"{name}: a command's output", _BULK_MB / (loud - silent), "MB/s")


def _bare_exec(name: str, engine: Any) -> list[str]:
    if name == "bubblewrap":
        return "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --chdir / bash".split()
    if name == "singularity":
        return [
            *"apptainer --quiet exec --containall --no-privs".split(),
            engine.terminal["singularity_image"],
            "bash",
        ]
    container = engine.service("run", "--detach", engine.terminal["docker_image"], "sleep", "600").strip()
    return ["podman", "exec", "--interactive", container, "bash"]


def _medians(*actions: Action, rounds: int) -> list[float]:
    samples = [[timeit.timeit(action, number=1) for action in actions] for _ in range(rounds)]
    return list(map(statistics.median, zip(*samples, strict=True)))
