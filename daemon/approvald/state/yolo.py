"""Saying where YOLO is on, with or without a running daemon."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from approval_shim.kernel import boot_id
from approvald.base.processes import Process, ancestry, since_boot

SESSION_KEY, YOLO_KEY = "session.", "yolo"
EVERY_AGENT = "for every agent"

Switch = tuple[str, float]  # for whom, and until how many seconds since boot


def for_session(agent: str, session_id: str) -> str:
    return f"for {agent} (session {session_id})"


def describe_yolo(mode: str, switches: Iterable[Switch]) -> list[str]:
    lines = [f"{EVERY_AGENT} (mode: off)"] if mode == "off" else []
    for whom, until in switches:
        if (left := until - since_boot()) > 0:
            lines.append(whom if left == math.inf else f"{whom}, for {math.ceil(left / 60)} min more")
    return lines


def stored_switches(settings: dict[str, Any]) -> Iterator[Switch]:
    for key, saved in settings.items():
        if key == YOLO_KEY and saved["boot"] == boot_id():
            yield EVERY_AGENT, saved["until"]
        elif key.startswith(SESSION_KEY) and saved["boot"] == boot_id():
            agent = Process.from_mark(int(key.removeprefix(SESSION_KEY)))
            if next(ancestry(agent.pid), None) == agent:
                yield for_session(saved["agent"], str(agent.pid)), saved["yolo_until"]
