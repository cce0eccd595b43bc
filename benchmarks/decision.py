"""How long the rules take to decide, beside other guards where they are installed.

COMMANDS=FILE times the `command` of each line of a JSON Lines file in place of commands.txt.
"""

import json
import os
import shutil
import statistics
from pathlib import Path

from tests.support.machine import Machine

from benchmarks.timing import compare, floor_seconds, program, report

_TIME_HERMES = """
import json, sys, time
from tools.approval import detect_dangerous_command, detect_hardline_command
for line in sys.stdin:
    command, started = json.loads(line)["command"], time.perf_counter()
    detect_hardline_command(command), detect_dangerous_command(command)
    print(json.dumps({"us": (time.perf_counter() - started) * 1e6}))
"""


def measure(machine: Machine) -> None:
    floor = floor_seconds(machine) * 1e6

    def row(label: str, microseconds: float, limit: float | None = None) -> None:
        report(label, microseconds / floor * 100, "/100 fl.", limit, f"{microseconds:.0f} us")

    def ours(commands: list[str]) -> list[float]:
        return _times(machine.ctl("check", "--batch", "--no-probe", input=_lines(commands)).stdout)

    commands = _commands()
    times = ours(commands)
    row("median decision", statistics.median(times), limit=1)
    row("99th percentile", times[len(times) * 99 // 100], limit=100 / 7)
    for size in (100_000, 1_000_000):
        script = "".join(f"cd src{n} && grep -c 'word {n}' a.txt > /tmp/out\n" for n in range(size // 50))
        row(f"a heredoc of {size:,} characters", ours([f"cat > a.md <<EOF\n{script}EOF"])[0])
        row(f"a script of {size:,} characters", ours([script.replace("cd src", "ls src")])[0])

    if hermes := shutil.which("hermes"):
        python = Path(hermes).resolve().with_name("python")
        output = machine.run(python, "-c", _TIME_HERMES, input=_lines(commands)).stdout
        row("median of Hermes's own detector", statistics.median(_times(output)))
    if hook := shutil.which("cc-safety-net"):
        call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": commands[0]}}
        stdin = json.dumps(call | {"cwd": str(machine.project)}).encode()
        compare(machine, "cc-safety-net's hook", program(machine, hook, "hook", "-cc", stdin=stdin), rounds=20)


def _commands() -> list[str]:
    if file := os.environ.get("COMMANDS"):
        return [json.loads(line)["command"] for line in Path(file).read_bytes().splitlines()]
    return Path(__file__).with_name("commands.txt").read_text().splitlines() * 25


def _lines(commands: list[str]) -> str:
    return "".join(json.dumps({"command": command}) + "\n" for command in commands)


def _times(output: str) -> list[float]:
    return sorted(json.loads(line)["us"] for line in output.split("\n") if line)
