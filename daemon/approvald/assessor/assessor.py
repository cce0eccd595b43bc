"""Asks the model sparingly: once for each question, and not at all while it keeps failing."""

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from approvald.assessor.key import Credentials
from approvald.assessor.opinion import ModelFailure, Opinion

if TYPE_CHECKING:
    from approvald.assessor.client import Model

# A longer question is not cut, since the part left out could be the harmful one.
LONGEST_QUESTION = 24_000
CACHE_SECONDS = 3600
CACHE_SIZE = 512
FAILURES_BEFORE_REST = 3
REST_SECONDS = 120


class Assessor:
    def __init__(
        self, model: str, credentials: Credentials, timeout: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.settings = (model, credentials, timeout)
        self._timeout = timeout
        self._clock = clock
        self._model: asyncio.Task[Model] | None = None
        self._answers: dict[str, tuple[float, asyncio.Task[Opinion]]] = {}
        self._failures = 0
        self._rested_until = 0.0
        self.last_failure = ""

    @property
    def resting(self) -> bool:
        return self._clock() < self._rested_until

    async def assess(self, question: str) -> Opinion:
        """Raises ModelFailure if the person must decide without the model's opinion."""
        if len(question) > LONGEST_QUESTION:
            raise ModelFailure("the command is too long to send whole")
        expiry, answer = self._answers.get(question, (0.0, None))
        if answer is None or expiry <= self._clock():
            if self.resting:
                raise ModelFailure(f"it is being rested after {self._failures} failures; the last: {self.last_failure}")
            if self._failures >= FAILURES_BEFORE_REST:
                self._rested_until = self._clock() + self._timeout  # One question finds out whether it is back.
            answer = asyncio.create_task(self._ask(question, self._timeout))
            # The callers may all have left by the time it fails.
            answer.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._answers[question] = (self._clock() + CACHE_SECONDS, answer)
            if len(self._answers) > CACHE_SIZE:
                del self._answers[next(iter(self._answers))]
        return await asyncio.shield(answer)

    async def probe(self, longest: float) -> None:
        """Find out whether the model answers now, whatever is cached or has failed before."""
        await self._ask('{"command": "true", "findings": []}', min(self._timeout, longest))

    async def _ask(self, question: str, timeout: float) -> Opinion:
        self._model = self._model or asyncio.create_task(asyncio.to_thread(self._load))
        try:
            opinion = await (await self._model).ask(question, timeout)
        except ModelFailure as failure:
            self._answers.pop(question, None)
            self._failures += 1
            self.last_failure = str(failure)
            if self._failures >= FAILURES_BEFORE_REST:
                self._rested_until = self._clock() + REST_SECONDS
            raise
        self._failures, self._rested_until, self.last_failure = 0, 0.0, ""
        return opinion

    def _load(self) -> "Model":
        from approvald.assessor.client import Model

        return Model(*self.settings[:2])
