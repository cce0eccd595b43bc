"""Finding the known agents that are running with no guard."""

import contextlib
import os
from typing import TypedDict

from approval_shim import kernel
from approval_shim.agents import SHIM_BYPASSERS
from approval_shim.mark import mark_of
from approvald.agents.launches import Launch
from approvald.agents.profiles import AgentServer
from approvald.base.paths import Paths
from approvald.base.processes import RunningAgent, agent_processes, ancestry


class UnguardedAgent(TypedDict):
    agent: str
    pid: int
    fix: str


def unguarded_agents(paths: Paths) -> list[UnguardedAgent]:
    """One entry for each launch and each server, however many processes it has."""
    found = {}
    for agent in agent_processes(paths.home):
        launch = Launch(agent.name, agent.arguments, agent.environment)
        with contextlib.suppress(OSError):
            if not (launch.match(launch.profile.helpers) or _is_guarded(agent, paths)):
                found[agent.process] = agent
    listed = []
    for process, agent in sorted(found.items()):
        above = [found[each] for each in ancestry(process.pid) if each != process and each in found]
        server = _server_role(agent)
        # A server will outlive the launch above it.
        if not any(each.name == agent.name and (server is None or server == _server_role(each)) for each in above):
            stop = f"stop this {server.title} with `{server.stop or f'kill {process.pid}'}`" if server else "quit it"
            fix = f"{stop}, then start it with `approvalctl run -- {agent.name}`"
            listed.append(UnguardedAgent(agent=agent.name, pid=process.pid, fix=fix))
    return listed


def _is_guarded(agent: RunningAgent, paths: Paths) -> bool:
    is_marked = mark_of(agent.process.pid) is not None
    if agent.name in SHIM_BYPASSERS:
        status = kernel.process_status(agent.process.pid)
        return is_marked and status[b"Seccomp"] == b"2" and status[b"NoNewPrivs"] == b"1"
    return is_marked or os.path.dirname(agent.environment.get("SHELL", "")) == paths.shim_dir


def _server_role(agent: RunningAgent) -> AgentServer | None:
    launch = Launch(agent.name, agent.arguments, agent.environment)
    servers = (each.to for each in launch.profile.hand_offs if isinstance(each.to, AgentServer))
    return next((server for server in servers if launch.match(server.patterns)), None)
