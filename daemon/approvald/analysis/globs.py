"""The user's `approvals.deny` and `approvals.ask` patterns."""

import fnmatch
import re
from collections.abc import Iterable

_WILDCARD = re.compile(r"[*?[]")


class Globs:
    """Case-insensitive fnmatch patterns, tried on the spellings of a command."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self.patterns = tuple(patterns)
        # Filed under their first word, so that a long list costs little.
        self._by_program: dict[str, list[tuple[str, str]]] = {}
        for pattern in self.patterns:
            folded = " ".join(pattern.lower().split())
            program = folded.partition(" ")[0]
            self._by_program.setdefault("" if _WILDCARD.search(program) else program, []).append((pattern, folded))
        self.programs = self._by_program.keys()

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def matches(self, spellings: Iterable[str]) -> list[str]:
        """The patterns that match any of the spellings."""
        found: dict[str, None] = {}
        anywhere = self._by_program.get("", [])
        for spelling in set(spellings):
            text = " ".join(spelling.lower().split())
            for pattern, folded in (*self._by_program.get(text.partition(" ")[0], ()), *anywhere):
                if fnmatch.fnmatchcase(text, folded) or folded == text + " *":
                    found[pattern] = None
        return sorted(found)
