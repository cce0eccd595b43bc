"""Applying a held write to a file that has changed since."""

import stat

from approvald.base.merging import ConflictError, merge_units, split_lines
from approvald.writes.model import Content, version_of

ENTRY_SEPARATOR = b"\n\xc2\xa7\n"


def is_text(data: bytes) -> bool:
    return b"\0" not in data


def split_entries(data: bytes) -> list[bytes]:
    """Hermes's memory entries. It reads the file in text mode, so CRLF is a newline."""
    return [entry for part in data.replace(b"\r\n", b"\n").split(ENTRY_SEPARATOR) if (entry := part.strip())]


def merge(base: Content | None, current: Content | None, proposed: Content | None, entries: bool) -> Content | None:
    """`current` with the change from `base` to `proposed`. With `entries`, the unit is a Hermes entry, not a line."""
    if version_of(current) in (version_of(base), version_of(proposed)):
        return Content(proposed.data, _mode(base, current, proposed)) if proposed and current else proposed
    sides = [side for side in (base, current, proposed) if side]
    if not current or not proposed or any(stat.S_ISLNK(side.mode) or not is_text(side.data) for side in sides):
        raise ConflictError(current.data if current else None, proposed.data if proposed else None)
    # Two new documents that each begin with front matter or an interpreter line cannot be one document.
    if not base and any(side.data.startswith((b"---", b"#!", b"{")) for side in sides) and not entries:
        raise ConflictError(current.data, proposed.data)

    split, separator = (split_entries, ENTRY_SEPARATOR) if entries else (split_lines, b"\n")
    units = merge_units(split(base.data if base else b""), split(current.data), split(proposed.data), separator)
    data = separator.join(dict.fromkeys(units) if entries else units)
    if not entries:
        data += b"\n" if current.data.endswith(b"\n") or proposed.data.endswith(b"\n") else b""
    return Content(data, _mode(base, current, proposed))


def _mode(base: Content | None, current: Content, proposed: Content) -> int:
    """The file keeps its permissions, unless the write changes what kind of file it is."""
    old, new = (base or current).version, proposed.version
    return current.mode if (old.is_link, old.is_executable) == (new.is_link, new.is_executable) else proposed.mode
