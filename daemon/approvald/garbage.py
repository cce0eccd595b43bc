"""Timing Python's full collections around a large analysis.

Each one stops every thread for as long as it takes to look through the analysis. And none comes once the daemon is at
rest, so it would keep all that memory.
"""

import asyncio
import gc
import time

_REST_SECONDS = 5
_SLOW_SECONDS = 0.02
_OLDEST_GENERATION = 2
_NEVER = 2**30


class Collector:
    """After a slow full collection there is a break from them. One more follows a while after the last."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._thresholds = gc.get_threshold()
        self._began = 0.0

    def start(self) -> None:
        gc.set_threshold(*self._thresholds)
        gc.callbacks.append(self._notice)

    def _notice(self, phase: str, details: dict[str, int]) -> None:
        if details["generation"] != _OLDEST_GENERATION:
            return
        if phase == "start":
            self._began = time.thread_time()
            return
        if time.thread_time() - self._began > _SLOW_SECONDS:
            gc.set_threshold(self._thresholds[0], self._thresholds[1], _NEVER)
        self._loop.call_soon_threadsafe(self._postpone)

    def _postpone(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(_REST_SECONDS, self._collect)

    def _collect(self) -> None:
        gc.callbacks.remove(self._notice)
        gc.collect()
        self.start()
