"""Runs `notify.command` for each request."""

import asyncio
import json
import logging
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Callable
from contextlib import suppress

from approvald.config.schema import Notify
from approvald.state.queue import Observer, Request

MOST_AT_ONCE = 8


class NotifyCommand(Observer):
    def __init__(self, directory: str, settings: Callable[[], Notify]) -> None:
        """It runs in `directory`, never in the request's, where an agent could have put a program of the same name."""
        self._directory = directory
        self._settings = settings
        self._places = asyncio.Semaphore(MOST_AT_ONCE)
        self._tasks: set[asyncio.Task[None]] = set()
        self.problem = ""  # with its latest run

    def request_opened(self, request: Request) -> None:
        if self._settings().command:
            self._tasks.add(task := asyncio.create_task(self._notify(request)))
            task.add_done_callback(self._tasks.discard)

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _notify(self, request: Request) -> None:
        async with self._places:
            settings = self._settings()
            if not settings.command:
                return
            message = json.dumps(request.view() | {"machine": os.uname().nodename}) + "\n"
            try:
                status = await self._run(settings.command, message.encode(), settings.timeout)
                self.problem = f"notify.command exited with status {status}" if status else ""
            except TimeoutError:
                self.problem = f"notify.command was stopped after {settings.timeout:g} s"
            except (OSError, ValueError) as error:
                self.problem = f"notify.command could not be started: {error}"
            if self.problem:
                logging.warning("%s", self.problem)

    async def _run(self, command: str, message: bytes, timeout: float) -> int:
        # Its output may quote a webhook's secret address, and agents can read the daemon's log.
        process = await asyncio.create_subprocess_shell(
            command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, cwd=self._directory, start_new_session=True
        )
        try:
            async with asyncio.timeout(timeout):
                await process.communicate(message)
                return await process.wait()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
