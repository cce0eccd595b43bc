"""How long masking takes, for a log entry and for long texts."""

import timeit
from pathlib import Path

from tests.support.machine import Machine

from approvald.base.masking import mask
from approvald.base.masking.files import mask_file_lines
from benchmarks.timing import floor_seconds, report

_LINE = "curl -su admin:sesame https://example.com/a | jq '.items[0]'\n"


def measure(machine: Machine) -> None:
    floor = floor_seconds(machine)

    def row(label: str, seconds: float) -> None:
        report(label, seconds / floor, "floors", detail=f"{seconds * 1e3:.3f} ms")

    commands = Path(__file__).with_name("commands.txt").read_text().splitlines()
    row("an everyday command", min(timeit.repeat(lambda: list(map(mask, commands)), number=1)) / len(commands))
    for size in (10_000, 100_000):
        text = _LINE * (size // len(_LINE))
        row(f"{size:,} characters, a secret on each line", timeit.timeit(lambda text=text: mask(text), number=1))
    lines = Path(timeit.__file__).read_text().splitlines()
    row(f"a source file of {len(lines)} lines", timeit.timeit(lambda: mask_file_lines(lines, "a.py"), number=1))
