"""Which of their possible values a command's variables are being tried with."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple


class ValueChoice(NamedTuple):
    fork: int  # tells one point of choice from another
    option: int
    options: int


Choices = tuple[ValueChoice, ...]  # outermost first


def is_exhaustive(tried: Collection[Choices]) -> bool:
    """Whether these cover every combination of values."""
    if () in tried:
        return True
    rests: dict[ValueChoice, set[Choices]] = defaultdict(set)
    for choices in tried:
        rests[choices[0]].add(choices[1:])
    covered = {choice for choice, rest in rests.items() if is_exhaustive(rest)}
    return any(all(each._replace(option=n) in covered for n in range(each.options)) for each in covered)
