"""Runs each reported call's handler, so that one which blocks holds up only its own caller.

One thread receives calls and runs their handlers itself, since a hand-over would cost more than most handlers do.
When it has been in one handler for a whole tick, a new thread takes its place, and it ends when that handler does.
"""

import errno
import os
import threading
from collections.abc import Callable, Mapping

from approval_shim import kernel
from approval_shim.guard.calls import LATER, Handler, Syscall
from approval_shim.guard.loop import start_thread
from approval_shim.guard.seccomp import Listener

_TICK_SECONDS = 0.005


class _Turn:
    """One thread's time as the receiver."""

    __slots__ = ("call",)

    def __init__(self) -> None:
        self.call: Syscall | None = None  # set while its handler runs


class Receiver:
    def __init__(self, listener: Listener, handlers: Mapping[str, Handler], on_fault: Callable[[Exception], None]):
        """A call whose handler raises fails with EPERM, and `on_fault` is told."""
        self._listener = listener
        self._handlers = handlers
        self._on_fault = on_fault
        self._turn = _Turn()
        self._earlier_turns: set[_Turn] = set()  # whose last handler still runs
        self._succession = threading.Lock()
        self._timer = kernel.timer_descriptor()
        self._ticking = False

    def start(self) -> None:
        start_thread(self._serve, self._turn)
        start_thread(self._watch)

    def step_aside(self, call: Syscall) -> None:
        """For a handler that is about to wait: have another thread receive from now on, and not a tick later."""
        with self._succession:
            if (busy := self._turn).call is call:
                self._turn = _Turn()
                try:
                    start_thread(self._serve, self._turn)
                except RuntimeError:  # no more threads are allowed, so the other calls wait
                    self._turn = busy
                else:
                    self._earlier_turns.add(busy)

    def slow_calls(self) -> set[Syscall]:
        """Those whose handlers have stepped aside, and have yet to answer."""
        with self._succession:
            return {call for turn in self._earlier_turns if (call := turn.call)}

    def _serve(self, turn: _Turn) -> None:
        receive, answer, handlers = self._listener.receive, self._listener.answer, self._handlers
        while (self._turn is turn or self._is_still(turn)) and (call := receive()):
            turn.call = call
            if not self._ticking:
                self._start_tick()
            try:
                outcome = handlers[call.name](call)
            except Exception as error:  # noqa: BLE001 - the caller must get an answer
                outcome = errno.EPERM
                self._on_fault(error)
            turn.call = None
            if outcome != LATER:
                answer(call, outcome)

    def _is_still(self, turn: _Turn) -> bool:
        with self._succession:  # the hand-over may yet fail
            self._earlier_turns.discard(turn)
            return self._turn is turn

    def _start_tick(self) -> None:
        self._ticking = True
        kernel.set_timer(self._timer, _TICK_SECONDS)

    def _watch(self) -> None:
        """The timer runs only after a call has come, so an idle session costs nothing."""
        earlier = None
        while os.read(self._timer, 8):
            self._ticking = False  # before looking, so that a call which comes meanwhile starts the timer itself
            call = self._turn.call
            if call is not None and call is earlier:
                self.step_aside(call)
            elif call is not None:
                self._start_tick()
            earlier = call
