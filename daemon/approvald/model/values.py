"""Text that is only partly known.

A value is a plain string in which a Unicode noncharacter stands for each run of text that cannot be worked out.
The marks travel through quoting, pipes and `eval` as the real text would, and say where that text came from.
"""

import re

UNKNOWN = "\ufdd0"
DOWNLOADED = "\ufdd1"  # came from the network
DECODED = "\ufdd2"  # came out of base64 or the like; known text may follow it
NAME = "\ufdd3"  # a number or a random name: never empty, with no slash and no blank
SECRET = "\ufdd4"  # credentials, or a dump that holds some; one of SECRET_TAGS may follow, to say which
SETUP = "\ufdd5"  # what a local tool prints for a shell to evaluate, as `pyenv init -` does

SECRET_TAGS = "".join(map(chr, range(0xFDD6, 0xFDF0)))

_MARK = re.compile("[\ufdd0-\ufdef]+")


def is_known(value: str) -> bool:
    return value.isascii() or not _MARK.search(value)


def is_vague(value: str) -> bool:
    """Whether some of it could be anything at all, even nothing."""
    return not is_known(value.replace(NAME, ""))


def has_glob(value: str) -> bool:
    return "*" in value or "?" in value or -1 < value.find("[") < value.rfind("]") - 1


def derived_from(*values: str | None) -> str:
    """Unknown text that keeps the origin of the values it was made from."""
    for mark in (DOWNLOADED, DECODED, SECRET):
        for value in values:
            if value and mark in value:
                return mark
    return UNKNOWN


def as_pattern(value: str) -> str:
    return _MARK.sub("*", value)


def displayed(value: str) -> str:
    return _MARK.sub("<unknown>", value)
