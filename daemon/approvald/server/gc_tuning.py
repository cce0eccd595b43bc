"""Giving back the memory of finished analyses, which are full of cycles.

Python times its full collections by counting objects. So it keeps hundreds of long texts, stops every thread again and
again during one large analysis, and never collects at rest. Here resident memory times them as well.
"""

import asyncio
import ctypes
import gc
import mmap
import sys

_SLACK_BYTES = 8 << 20
_BLOCKS_OF_A_LARGE_ANALYSIS = 50_000
_PAUSE_SECONDS = 5
_NEVER = 2**30


class Collector:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._ceiling = _resident_bytes() + _SLACK_BYTES
        self._blocks = sys.getallocatedblocks()
        self._is_due = False
        self._return: asyncio.TimerHandle | None = None
        self._thresholds = gc.get_threshold()
        # glibc keeps what threads have freed until it is asked. musl gives it back unasked, and has no such call.
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda padding: None)

    def start(self) -> None:
        gc.callbacks.append(self._after_young_collection)

    def _after_young_collection(self, phase: str, details: dict[str, int]) -> None:
        if phase == "stop" and not self._is_due and _resident_bytes() > self._ceiling:
            self._is_due = True
            self._loop.call_soon_threadsafe(self._collect, True)

    def _collect(self, has_grown: bool = False) -> None:
        gc.collect()
        self._trim(0)
        self._ceiling = _resident_bytes() + _SLACK_BYTES
        before, self._blocks = self._blocks, sys.getallocatedblocks()
        # A large analysis that is still at work is left in peace.
        self._is_due = self._blocks > before + _BLOCKS_OF_A_LARGE_ANALYSIS
        young, middle, full = self._thresholds
        gc.set_threshold(young, middle, _NEVER if self._is_due else full)
        if self._return:
            self._return.cancel()
        if has_grown or self._is_due:  # What is in use now will be garbage at rest, when nothing else would look.
            self._return = self._loop.call_later(_PAUSE_SECONDS, self._collect)


def _resident_bytes() -> int:
    with open("/proc/self/statm", "rb", buffering=0) as file:
        return int(file.read(100).split()[1]) * mmap.PAGESIZE
