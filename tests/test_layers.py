"""Imports run one way, and the core of the judgment stays free of the outside world."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DAEMON = ROOT / "daemon/approvald"
SOURCES = [file for folder in ("shim", "daemon", "client") for file in (ROOT / folder).rglob("*.py")]
# Each imports only those before it: read a command, decide, remember, reach people, serve.
ORDER = """
    base model shell rules analysis facts
    policy verdict
    config undo state
    assessor notify writes agents
    app judge ops server main __main__
""".split()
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
        *((f"daemon/approvald/{name}", OUTSIDE_WORLD) for name in "model shell rules analysis policy verdict".split()),
    ],
)
def test_imports(path, forbidden):
    names = set(imported_by(ROOT / path))
    assert names
    assert {name for name in names for each in forbidden if f"{name}.".startswith(f"{each}.")} == set()


def test_every_package_of_the_daemon_has_its_place():
    assert {file.relative_to(DAEMON).parts[0].removesuffix(".py") for file in DAEMON.rglob("*.py")} == {
        *ORDER,
        "__init__",
    }


@pytest.mark.parametrize("name", ORDER)
def test_a_package_imports_only_those_before_it(name):
    path = DAEMON / name if (DAEMON / name).is_dir() else DAEMON / f"{name}.py"
    imported = {each.split(".")[1] for each in imported_by(path) if each.startswith("approvald.")}
    assert imported.isdisjoint(ORDER[ORDER.index(name) + 1 :])


def test_no_two_classes_have_one_name():
    names = Counter(name for file in SOURCES for name in re.findall(r"(?m)^class ([A-Z]\w*)", file.read_text()))
    assert names
    assert [name for name, count in names.items() if count > 1] == []


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as in Debian 12, matches those wrongly (CPython gh-106052). Atomic groups work."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[0-9,]+\}+)\+")
    assert [file.name for file in SOURCES if possessive.search(file.read_text())] == []
