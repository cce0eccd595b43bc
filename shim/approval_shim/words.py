"""Tables of names, written as text."""

from functools import cache


@cache
def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
