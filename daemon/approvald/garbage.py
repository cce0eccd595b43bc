"""Freeing what a large analysis leaves. Python collects only while it allocates, so a daemon at rest would keep it."""

import asyncio
import gc

_REST_SECONDS = 5
_OLDEST_GENERATION = 2


class Collector:
    """A full collection is the sign of a large analysis. One more follows a while after the last."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        gc.callbacks.append(self._notice)

    def _notice(self, phase: str, details: dict[str, int]) -> None:
        if phase == "stop" and details["generation"] == _OLDEST_GENERATION:
            self._loop.call_soon_threadsafe(self._postpone)

    def _postpone(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(_REST_SECONDS, self._collect)

    def _collect(self) -> None:
        gc.callbacks.remove(self._notice)
        gc.collect()
        self.start()
