"""Fitting the prompt's lines to a screen."""

import re
import unicodedata
from collections.abc import Iterable

from approvalctl.display import CONTINUATION

_PLAIN = "\x1b[0m"


def wrap(lines: Iterable[str], columns: int) -> list[str]:
    """Rows that carry their own colours. A terminal's own wrapping would let a command's text start a row."""
    indent = CONTINUATION if columns > 3 * len(CONTINUATION) else "| "
    # A colour, or a word that is kept in one piece unless it is long.
    pieces = re.compile(rf"(\x1b\[[0-9;]*m)|[^ \x1b]{{1,{max(columns // 4, 1)}}}|.")
    rows = []
    for line in lines:
        row, used, colours = "", 0, ""
        for piece in pieces.finditer(line.replace("\t", "    ")):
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


def _width(text: str) -> int:
    """The most that any terminal gives it, so that nothing is pushed off the edge."""
    return sum(2 if unicodedata.east_asian_width(each) in ("W", "F", "A") else 1 for each in text)
