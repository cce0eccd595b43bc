"""The projects that agents are working in. Outside that time, a project's files are the person's alone to change."""

import asyncio
import time
from collections.abc import Callable

from approvald.base.processes import marked_processes
from approvald.model.context import Context
from approvald.model.disk import Disk
from approvald.rules.zones import project_of
from approvald.state.sessions import Sessions
from approvald.writes.places import ProjectFolder

# Long enough for an agent's last write to have been dealt with.
_LINGER_SECONDS = 5


class LiveProjects:
    def __init__(self, sessions: Sessions, home: str, on_end: Callable[[], None]) -> None:
        self._sessions = sessions
        self._home = home
        self._on_end = on_end
        self._by_mark: dict[int, list[ProjectFolder]] = {}
        sessions.before_change.append(self._forget_ended_soon)
        self._timer: asyncio.TimerHandle | None = None

    def folders(self) -> frozenset[ProjectFolder]:
        """Where each agent started, and the top of its repository."""
        for mark, session in self._sessions.live.items():
            if session.project and mark not in self._by_mark:
                top = project_of(Context(session.project, {}, self._home, disk=Disk()))
                earlier = {each.path: each for some in self._by_mark.values() for each in some}
                paths = {top, session.project} if top else ()
                self._by_mark[mark] = [earlier.get(path) or ProjectFolder(path, time.time()) for path in paths]
        return frozenset(each for some in self._by_mark.values() for each in some)

    def _forget_ended_soon(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._forget_ended)

    def _forget_ended(self) -> None:
        if ended := self._by_mark.keys() - self._sessions.live.keys():
            with_jobs = {mark for _, mark in marked_processes(ended)}
            for mark in ended - with_jobs:
                del self._by_mark[mark]
            if with_jobs:
                self._forget_ended_soon()
            self._on_end()
