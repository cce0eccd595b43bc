"""Shell patterns, and the `${name#pattern}` family that edits a value with them."""

import fnmatch
import re
from functools import lru_cache

from approvald.model.values import UNKNOWN
from approvald.shell.syntax import check_size

_CLASSES = {
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "alnum": "a-zA-Z0-9",
    "upper": "A-Z",
    "lower": "a-z",
    "space": " \t\n\r\f\v",
    "blank": " \t",
    "cntrl": "\x01-\x1f\x7f",
    "xdigit": "0-9a-fA-F",
    "punct": ':-@#-/{-~!"_`',
    "print": " -~",
    "graph": '"-~!',
}
MAX_EDITED = 1024  # trying each prefix of a longer value, or translating a longer pattern, would take too long


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    pattern = re.sub(r"\[:(\w+):\]", lambda match: _CLASSES.get(match[1], ""), pattern).replace("[^", "[!")
    # Without the anchor at its end it finds the longest match, since only its last star is greedy.
    return re.compile(re.sub(r"\\[Zz]$", "", fnmatch.translate(pattern)))


def matches(text: str, pattern: str) -> bool:
    is_plain = "*" not in pattern and "?" not in pattern and "[" not in pattern  # compiling it would take 0.1 ms
    return text == pattern if is_plain else _compiled(pattern).fullmatch(text) is not None


def literally(text: str) -> str:
    """The pattern that matches only this text."""
    return re.sub(r"[*?[]", r"[\g<0>]", text)


def edit(value: str, operator: str, pattern: str, replacement: str) -> str:
    if max(len(value), len(pattern)) > MAX_EDITED:
        return UNKNOWN
    check_size(len(replacement) * (len(value) if operator == "//" else 1))
    fits, cuts = _compiled(pattern).fullmatch, range(len(value) + 1)
    if operator in ("#", "##", "/#"):
        end = next((cut for cut in (cuts if operator == "#" else cuts[::-1]) if fits(value[:cut])), None)
        return value if end is None else replacement + value[end:]
    if operator in ("%", "%%", "/%"):
        start = next((cut for cut in (cuts[::-1] if operator == "%" else cuts) if fits(value[cut:])), None)
        return value if start is None else value[:start] + replacement
    if len(value) > MAX_EDITED // 8 and any(char in pattern for char in "*?["):
        return UNKNOWN
    return _compiled(pattern).sub(lambda match: match[0] and replacement, value, count=0 if operator == "//" else 1)
