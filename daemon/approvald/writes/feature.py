"""Write approval as the rest of the daemon sees it. Until the feature is first turned on, nothing else is imported."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from approvald.writes.parts import Parts

if TYPE_CHECKING:
    from approvald.writes.live_projects import LiveProjects
    from approvald.writes.worker import Service

# Each moves an agent's folder. A daemon that systemd started learns them from the agents that it meets.
_VARIABLES = "HERMES_HOME CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME OPENCODE_CONFIG_DIR XDG_CONFIG_HOME".split()
_FOLDERS_KEY = "writes.folders"


class Writes:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._service: Service | None = None
        self._applied: object = None
        remembered = parts.database.get(_FOLDERS_KEY) or []
        self._folders = {(name, value) for name, value in remembered if os.path.isdir(os.path.expanduser(value))}
        self._database = f"{parts.paths.state_dir}/writes.db"

    async def start(self) -> None:
        self.learn(os.environ)
        await self.catch_up()

    def learn(self, environment: Mapping[str, str]) -> None:
        """Take note of where an agent with this start-up environment keeps its files."""
        named = {(name, environment[name]) for name in _VARIABLES if environment.get(name)}
        if not named <= self._folders:
            self._folders |= named
            self._parts.database.put(_FOLDERS_KEY, sorted(self._folders))
        self.follow_config()

    def follow_config(self) -> None:
        config = self._parts.reloader.config
        is_on = config.memory.write_approval or config.skills.write_approval
        projects = self._projects.folders() if is_on else frozenset()
        wanted = (config.memory, config.skills, frozenset(self._folders), projects)
        # Once it has been on, writes may still wait, and what was approved must not outlive its being turned off.
        if wanted == self._applied or not (is_on or self._service or os.path.exists(self._database)):
            return
        self._applied = wanted
        self.service.guard(config, sorted(self._folders), projects)

    @cached_property
    def _projects(self) -> "LiveProjects":
        from approvald.writes.live_projects import LiveProjects

        return LiveProjects(self._parts.sessions, self._parts.paths.home, self.follow_config)

    @property
    def service(self) -> "Service":
        if not self._service:
            from approvald.writes.worker import Service

            self._service = Service(self._parts, self._database)
        return self._service

    def listen(self) -> None:
        """A write counts against the agents that were live when it was made, so look before one comes or goes."""
        if self._service:
            self._service.listen()

    async def catch_up(self) -> None:
        """Returns once the places are watched and every change so far has been dealt with."""
        self.follow_config()  # A session may have brought its project.
        if self._service:
            await self._service.catch_up()

    async def stop(self) -> None:
        if self._service:
            await self._service.stop()

    @property
    def held(self) -> list[dict[str, Any]]:
        return self._service.reports.held if self._service else []

    def counts(self) -> dict[str, int]:
        """How many writes are held, for each kind that is guarded or has any."""
        counts = {kind: sum(write["kind"] == kind for write in self.held) for kind in ("memory", "skills")}
        config = self._parts.reloader.config
        return {kind: count for kind, count in counts.items() if count or getattr(config, kind).write_approval}

    def warnings(self) -> list[str]:
        return self._service.reports.warnings() if self._service else []
