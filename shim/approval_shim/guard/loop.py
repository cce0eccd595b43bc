"""The supervisor's main thread. It alone may use ptrace, so it must never wait for one of the agent's filesystems."""

import _thread
import collections
import os
import select
from collections.abc import Callable
from typing import TypeVarTuple

_Arguments = TypeVarTuple("_Arguments")


def start_thread(function: Callable[[*_Arguments], object], *arguments: *_Arguments) -> None:
    """Unlike `threading.Thread.start`, this does not wait for the thread to run."""
    _thread.start_new_thread(function, arguments)


class Loop:
    def __init__(self) -> None:
        self._events = select.epoll()
        self._readers: dict[int, Callable[[], object]] = {}
        self._posted: collections.deque[Callable[[], object]] = collections.deque()
        self._bell = os.eventfd(0)
        self.watch(self._bell, self._run_posted)

    def watch(self, descriptor: int, reader: Callable[[], object], events: int = select.EPOLLIN) -> None:
        self._readers[descriptor] = reader
        self._events.register(descriptor, events)

    def unwatch(self, descriptor: int) -> None:
        del self._readers[descriptor]
        self._events.unregister(descriptor)

    def post(self, function: Callable[[*_Arguments], object], *arguments: *_Arguments) -> None:
        """From any thread: have the main thread call this, after all that was posted before."""
        self._posted.append(lambda: function(*arguments))
        os.eventfd_write(self._bell, 1)

    def run_once(self, timeout: float | None) -> None:
        # One at a time, since a reader may close another's descriptor.
        for descriptor, _ in self._events.poll(timeout, 1):
            self._readers[descriptor]()

    def _run_posted(self) -> None:
        os.eventfd_read(self._bell)
        while self._posted:
            self._posted.popleft()()
