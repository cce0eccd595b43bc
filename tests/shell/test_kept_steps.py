"""A wrapper whose first steps come from the cache must have the tree that a fresh parse gives."""

import pytest

from approvald.shell.parser import Parser, parse

START = "source snapshot.sh || true" + " && { unalias one; } >/dev/null || true" * 15


@pytest.mark.parametrize(
    "step", ["", " && : $((1 + 1))", " && cat <<END", " && : $((a) ", " # note", " && echo '", "; a"]
)
@pytest.mark.parametrize(
    "command", ["ls", "'a b' </dev/null && pwd", "a | b || c", "a && b &", "a && b\nc\nEND", "a)) && b'"]
)
def test_same_tree(step, command):
    text = f"{START}{step} && eval {command}"
    assert repr(parse(text)) == repr(Parser(text).script())


def test_the_steps_are_parsed_once():
    first, second = (parse(f"{START} && eval {command} && pwd") for command in ("ls", "id"))
    assert first.first is second.first
