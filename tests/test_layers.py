"""Imports run one way, and the core of the judgment stays free of the outside world."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
OUTSIDE_WORLD = {"anthropic", "asyncio", "socket", "sqlite3", "subprocess", "time", "zmq"}


def imported_by(path):
    for file in path.rglob("*.py") if path.is_dir() else [path]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("path", "forbidden"),
    [
        ("shim", {"approvald", "approvalctl"}),
        ("daemon", {"approvalctl"}),
        ("daemon/approvald/shell", {"approvald.rules", *OUTSIDE_WORLD}),
        ("daemon/approvald/rules", OUTSIDE_WORLD),
        ("daemon/approvald/policy", OUTSIDE_WORLD),
    ],
)
def test_imports(path, forbidden):
    names = set(imported_by(ROOT / path))
    assert names
    assert {name for name in names for each in forbidden if f"{name}.".startswith(f"{each}.")} == set()


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as in Debian 12, matches those wrongly (CPython gh-106052). Atomic groups work."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[0-9,]+\}+)\+")
    files = [file for folder in ("shim", "daemon", "client") for file in (ROOT / folder).rglob("*.py")]
    assert files
    assert [file.name for file in files if possessive.search(file.read_text())] == []
