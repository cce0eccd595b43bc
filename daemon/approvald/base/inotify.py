"""Hearing of changes in folders through inotify, so that an idle daemon never has to wake and look."""

import asyncio
import contextlib
import logging
from collections.abc import Callable

from inotify_simple import INotify, flags

NAMES: int = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
CONTENT: int = flags.MODIFY | flags.CLOSE_WRITE
# An editor saves in several steps.
_SETTLE_SECONDS = 0.1


class FolderWatcher:
    """Calls back shortly after a change directly inside a watched folder. Call `read` when `descriptor` is readable."""

    def __init__(self, events: int, callback: Callable[[], None]) -> None:
        self._events = events
        self._callback = callback
        self._is_due = False
        self.descriptor: int | None = None
        try:
            self._inotify = INotify()
        except OSError as error:
            # Editors often use up all of a user's instances. Each request still looks at the config for itself.
            logging.warning("folders cannot be watched: %s", error.strerror)
        else:
            self.descriptor = self._inotify.fileno()

    def watch(self, folder: str) -> None:
        """Harmless to repeat, as is needed after a folder has been replaced. A missing folder is passed over."""
        if self.descriptor is not None:
            with contextlib.suppress(OSError):
                self._inotify.add_watch(folder, self._events)

    def read(self) -> set[str]:
        """The names that changed. An empty one stands for a folder itself, or for events that were lost."""
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self._fire)
        return {event.name for event in self._inotify.read(timeout=0)}

    def _fire(self) -> None:
        self._is_due = False
        self._callback()
