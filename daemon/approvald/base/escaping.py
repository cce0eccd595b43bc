"""Making untrusted text safe to show."""

import re

# Python calls these printable, but they draw nothing: variation selectors, which can smuggle text, and fillers.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_SHORT = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def escape(text: str, keep: str = "") -> str:
    """Spell out control, bidi and other invisible characters, and bytes that are not UTF-8, except those in `keep`."""
    if _is_visible(text):
        return text
    return text.translate({ord(char): _spell(char) for char in set(text) if not (_is_visible(char) or char in keep)})


def escape_lines(text: str) -> str:
    return escape(text, keep="\n\t")


def _is_visible(text: str) -> bool:
    return text.isprintable() and (text.isascii() or not _BLANK.search(text))


def _spell(char: str) -> str:
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) - 0xDC00:02x}"
    return _SHORT.get(char) or ascii(char)[1:-1]
