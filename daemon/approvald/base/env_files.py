"""Files of `NAME=value` lines, as systemd and dotenv read them."""

import re
from contextlib import suppress
from pathlib import Path

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|["']?(.*?)(?:[ \t]+#.*)?$)""",
    re.MULTILINE,
)


def read_env_file(path: Path) -> dict[str, str]:
    with suppress(OSError):
        found = _ASSIGNMENT.findall(path.read_text("utf-8-sig", errors="replace"))
        return {
            name: re.sub(r'\\(["\\$`])', r"\1", double) or single or bare.strip()
            for name, double, single, bare in found
        }
    return {}


def env_file_line(name: str, value: str) -> str:
    """In a form that systemd reads as `read_env_file` does."""
    if not re.fullmatch(r"[\w@%+=:,./-]*", value):
        value = '"' + re.sub(r'["\\$`]', r"\\\g<0>", value) + '"'
    return f"{name}={value}\n"
