"""Keeping an agent from giving up on a command while a person is still deciding about it."""

import math
import os
from collections.abc import Mapping

from approvald.agents.profiles import PROFILES
from approvald.base.atomic_files import read_if_present

_MINI_SECONDS = 30
_MINI_PATHS = ("MSWEA_MINI_CONFIG_PATH", "MSWEA_CONFIG_DIR")


def timeout_variables(environment: Mapping[bytes, bytes], approval_seconds: float) -> dict[bytes, bytes]:
    """A command gets the wait for an answer plus its usual time. All are set, as a launcher may hide the agent."""
    return {
        name.encode(): b"%d" % ((math.ceil(approval_seconds) + default) * units)
        for name, units, default in filter(None, (profile.timeout for profile in PROFILES.values()))
        if name.encode() not in environment
    }


def timeout_arguments(argv: list[str], approval_seconds: float) -> list[str]:
    """mini-swe-agent takes its timeout only as an argument, and that is added only if it runs on its stock config."""
    if os.path.basename(argv[0]) not in ("mini", "mini-swe-agent"):
        return []
    folder = os.environ.get("MSWEA_GLOBAL_CONFIG_DIR") or os.path.join(
        os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "mini-swe-agent"
    )
    is_configured = (
        any(word.startswith(("-c", "--config", "--environment-class")) for word in argv[1:])
        or os.path.exists("mini.yaml")  # it would be taken for the stock file
        or any(name in os.environ or name.encode() in read_if_present(f"{folder}/.env") for name in _MINI_PATHS)
    )
    seconds = math.ceil(approval_seconds) + _MINI_SECONDS
    return [] if is_configured else ["-c", "mini.yaml", "-c", f"environment.timeout={seconds}"]
