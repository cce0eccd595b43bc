"""Times as people type them."""

import re
import time
from datetime import datetime

import click

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_moment(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        pass
    try:
        return time.time() - parse_duration(text)
    except click.UsageError:
        raise click.BadParameter(
            f"{text!r} is neither an age such as 2h nor a time such as '2027-01-31 14:00'"
        ) from None


def parse_duration(text: str) -> float:
    amount = r"(\d{1,9}(?:\.\d+)?)\s*([smhd])"
    if re.fullmatch(rf"(?:{amount}\s*)+", text.lower()):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(amount, text.lower()))
        if seconds > 0:
            return seconds
    raise click.UsageError(f"{text!r} is not a length of time such as 90s, 30m or 1h30m")
