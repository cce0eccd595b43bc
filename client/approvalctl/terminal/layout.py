"""Fitting the prompt's lines to a screen."""

import re
import unicodedata
from collections.abc import Iterable

from approvalctl.display import CONTINUATION

_PIECE = re.compile(r"(\x1b\[[0-9;]*m)|.")
_PLAIN = "\x1b[0m"


def wrap(lines: Iterable[str], columns: int) -> list[str]:
    """Rows that carry their own colours. A terminal's own wrapping would let a command's text start a row."""
    indent = CONTINUATION if columns > 3 * len(CONTINUATION) else "| "
    rows = []
    for line in lines:
        row, used, colours = "", 0, ""
        for piece in _PIECE.finditer(line.replace("\t", "    ")):
            if piece[1]:
                colours = "" if piece[1] == _PLAIN else colours + piece[1]
            elif (used := used + _width(piece[0])) > columns:
                rows.append(row + _PLAIN * bool(colours))
                row, used = indent + colours, len(indent) + _width(piece[0])
            row += piece[0]
        rows.append(row)
    return rows


def frame(rows: list[str], cursor_row: int) -> bytes:
    """Draws every row of the screen, and leaves the cursor at the end of one."""
    order = [*range(cursor_row), *range(cursor_row + 1, len(rows)), cursor_row]
    return "".join(f"\x1b[{number + 1}H{rows[number]}\x1b[K" for number in order).encode(errors="replace")


def _width(character: str) -> int:
    """The most that any terminal gives it, so that nothing is pushed off the edge."""
    return 2 if unicodedata.east_asian_width(character) in ("W", "F", "A") else 1
