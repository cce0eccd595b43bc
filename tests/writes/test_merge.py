import random

import pytest

from approvald.writes.merge import ConflictError, merge
from approvald.writes.model import Content


def file(text, mode=0o100644):
    return None if text is None else Content(text.encode(), mode)


@pytest.mark.parametrize(
    ("base", "current", "proposed", "expected"),
    [
        ("a\n", "a\nb\n", "a\nc\n", "a\nb\nc\n"),
        ("a", "a\nb", "a\nc", "a\nb\nc"),
        ("a\r\n", "a\r\nb\r\n", "a\r\nc\r\n", "a\r\nb\r\nc\r\n"),
        (None, "b\n", "c\n", "b\nc\n"),
        ("a\n", "a\nb\n", "a\nb\nc\n", "a\nb\nc\n"),
        ("a\n", "a\nb\nc\n", "a\nb\n", "a\nb\nc\n"),
        ("a\n", "a\n```\nb\n```\n", "a\n```\nc\n```\n", "a\n```\nb\n```\n```\nc\n```\n"),
        ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
        ("a\nb\n", "a\nB\n", "a\nb\nc\n", "a\nB\nc\n"),
        ("a\nb\n", "a\nB\n", "a\nx\nb\n", "a\nx\nB\n"),
        ("a\nb\nc\nd\n", "a\nd\n", "a\nb\n", "a\n"),
        ("a\n", "a\n", None, None),
        ("a\n", None, None, None),
    ],
)
def test_lines(base, current, proposed, expected):
    assert merge(file(base), file(current), file(proposed), entries=False) == file(expected)


@pytest.mark.parametrize(
    ("base", "current", "proposed", "expected"),
    [
        ("a", "a|b", "a|c", "a|b|c"),
        (None, "b", "c", "b|c"),
        ("", "--- b", "c\nd", "--- b|c\nd"),
        ("a|b", "b", "a|b|c", "b|c"),
        ("a|b", "a|B", "A|b", "A|B"),
        ("a", "a|b|c", "a|b|d", "a|b|c|d"),
    ],
)
def test_hermes_entries(base, current, proposed, expected):
    sides = [file(text and text.replace("|", "\n§\n")) for text in (base, current, proposed, expected)]
    assert merge(*sides[:3], entries=True) == sides[3]


@pytest.mark.parametrize(
    ("base", "current", "proposed"),
    [
        ("a\nb\n", "a\nX\n", "a\nY\n"),
        ("a\nb\n", "a\n", "a\nY\n"),
        ("a\nb\n", "X\n", "a\nnew\nb\n"),
        ("a\n", None, "a\nb\n"),
        ("a\n", "a\nb\n", None),
        ("\0a\n", "\0a\nb\n", "\0a\nc\n"),
        (None, "---\nname: one\n---\n", "---\nname: two\n---\n"),
    ],
)
def test_conflicts(base, current, proposed):
    with pytest.raises(ConflictError):
        merge(file(base), file(current), file(proposed), entries=False)


def test_a_change_of_mode_merges_with_a_change_of_text():
    assert merge(file("a\n"), file("b\n"), file("a\n", 0o100755), entries=False) == file("b\n", 0o100755)


def test_additions_all_arrive_and_keep_the_base_in_order():
    chance = random.Random(7)
    for _ in range(300):
        base = [f"line {number}" for number in range(chance.randrange(6))]
        current = start = file("".join(f"{line}\n" for line in base))
        additions = [f"new {number}" for number in range(4)]
        for addition in additions:
            at = chance.randint(0, len(base))
            current = merge(start, current, file("\n".join([*base[:at], addition, *base[at:], ""])), entries=False)
        lines = current.data.decode().splitlines()
        assert sorted(lines) == sorted(base + additions)
        assert [line for line in lines if line in base] == base
