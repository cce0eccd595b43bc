"""How much of a notification each kind of screen shows. It cuts the rest, often without saying so."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# A line may break after a space, or between a slash and a letter.
_UNBREAKABLE = re.compile(r".+?(?: |/(?=[a-zA-Z])|$)")


@dataclass(frozen=True)
class Screen:
    columns: int
    rows: int  # with the title's
    grants: tuple[str, ...] = ("session", "always")  # those that it has buttons for
    separator: str = "\n"

    def shows(self, title: str, lines: Sequence[str]) -> bool:
        """Whether all of this is visible."""
        paragraphs = (title, *self.separator.join(lines).split("\n"))
        return sum(map(self._rows_for, paragraphs)) <= self.rows

    def _rows_for(self, paragraph: str) -> int:
        rows, used = 1, 0
        for piece in _UNBREAKABLE.findall(paragraph):
            # Many characters outside ASCII are drawn twice as wide.
            width = sum(1 if char.isascii() else 2 for char in piece.removesuffix(" "))
            if used and used + width > self.columns:
                rows, used = rows + 1, 0
            # A word that is wider than the screen gets a hyphen at each break.
            more_rows, last = divmod(max(used + width - 1, 0), self.columns - (width > self.columns))
            rows, used = rows + more_rows, last + 1 + piece.endswith(" ")
        return rows


# With default settings, by the name that each server gives. GNOME and ntfy draw three buttons at most.
DESKTOPS = {
    "dunst": Screen(columns=32, rows=20),
    "mako": Screen(columns=35, rows=5),
    "gnome-shell": Screen(columns=48, rows=7, grants=("session",), separator=" \u2022 "),
}
OTHER_DESKTOP = Screen(columns=40, rows=6)
PHONE = Screen(columns=42, rows=12, grants=("session",))
