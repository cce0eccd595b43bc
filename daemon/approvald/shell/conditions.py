"""Decides string tests whose operands are known, so that `[ -n "$dir" ] && rm -rf "$dir"/*` is understood.

None means that it depends on something we cannot see, and both outcomes are followed.
"""

from approvald.model.values import has_glob, is_known, is_vague
from approvald.shell import patterns

_FILE_TESTS = frozenset("-e -d -f -r -w -x -s -L -h".split())


def test(args: list[str]) -> bool | None:
    match args:
        case ["!", _, *_] if len(args) != 3 or args[1] not in ("=", "==", "!="):
            return negated(test(args[1:]))
        case [left, "=" | "==" | "!=" as operator, right]:
            same = fits(left, patterns.literally(right)) if not has_glob(right) else None
            return negated(same) if operator == "!=" else same
        case ["-z", value]:
            return negated(test([value]))
        case ["-n", value] | [value]:
            return None if is_vague(value) or has_glob(value) else bool(value)
        case [operator, ""] if operator in _FILE_TESTS:
            return False
    return None


def fits(value: str, pattern: str) -> bool | None:
    """A value that holds a glob stands for many names, and so decides nothing."""
    if pattern == "*":
        return True
    if len(pattern) > patterns.MAX_EDITED:
        return None
    return patterns.matches(value, pattern) if is_known(value + pattern) and not has_glob(value) else None


def negated(outcome: bool | None) -> bool | None:
    return None if outcome is None else not outcome
