"""Refusing a launch whose commands would be run by a process outside its session."""

import contextlib
import os
from collections.abc import Mapping

from approval_shim.agents import program_name
from approval_shim.mark import mark_of
from approvald.agents.launches import Launch, find_launch
from approvald.agents.profiles import ANY_LAUNCH, PROFILES, AgentServer, HandOff
from approvald.base.processes import Process, agent_processes, ancestry

_CONTAINER_TOOLS = ("docker", "podman")
_SELF_SANDBOXING = {"gemini", "qwen"}
WATCHED_PROGRAMS = frozenset((*PROFILES, *_CONTAINER_TOOLS))


def exec_refusal(pid: int, argv: list[str], environment: Mapping[str, str], home: str) -> str | None:
    """For a program that is starting below the exec guard. Raises OSError if its process is gone."""
    if program_name(argv) in _CONTAINER_TOOLS:
        return _container_refusal(pid, argv, home)
    launch = find_launch(argv, environment)
    if launch is None or not (hand_offs := launch.hand_offs()):
        return None
    # Codex starts its own program again as a helper, with a bare environment.
    is_helper = hand_offs[0].patterns is ANY_LAUNCH and launch.agent in _agents_above(pid, home)
    return None if is_helper else launch_refusal(launch, mark_of(pid), home)


def _agents_above(pid: int, home: str) -> set[str]:
    above = {process for process in ancestry(pid) if process.pid != pid}
    return {agent.name for agent in agent_processes(home) if agent.process in above}


def launch_refusal(launch: Launch, mark: int | None, home: str) -> str | None:
    """`mark` is that of the launch's session, or None if it is about to have a new one."""
    for hand_off in launch.hand_offs():
        if problem := _problem(launch, hand_off, mark, home):
            pattern = launch.match(hand_off.patterns) or ""
            what = f"with {pattern[1:]} set, {launch.agent}" if "$" in pattern else f"{launch.agent} {pattern}"
            return f"{what.strip()} would have its commands run by {problem} {hand_off.instead}".strip()
    return None


def launch_warnings(launch: Launch, home: str) -> list[str]:
    warnings = []
    if launch.profile.no_server and launch.match(launch.profile.needs_server) and launch.hand_offs():
        warnings.append("work in the background stays guarded, but YOLO and session grants end with this launch")
    if server := launch.profile.scheduler:
        warnings += [
            f"jobs that {launch.agent} schedules are run by its {server.title} (pid {pid}), which is unguarded; "
            f"`{server.stop}` stops it"
            for pid, mark in running_servers(launch, server, home).items()
            if mark is None
        ]
    return warnings


def _problem(launch: Launch, hand_off: HandOff, mark: int | None, home: str) -> str | None:
    server = hand_off.to
    if isinstance(server, str):
        return f"{server}, where nothing guards them."
    running = running_servers(launch, server, home)
    for pid, its_mark in running.items():
        if its_mark is None or (its_mark != mark and not hand_off.any_session):
            state = "is unguarded" if its_mark is None else f"belongs to session {Process.from_mark(its_mark).pid}"
            stop = server.stop or f"kill {pid}"
            return f"its {server.title} (pid {pid}), which {state}. Stop it with `{stop}`."
    return f"a {server.title} outside this session." if hand_off.has_address and not running else None


def running_servers(launch: Launch, server: AgentServer, home: str) -> dict[int, int | None]:
    """The mark of each, by its pid, oldest first."""

    def folder(environment: Mapping[str, str]) -> str:
        return os.path.realpath(environment.get(server.folder_variable) or f"{home}/.{launch.agent}")

    marks = {}
    for process, name, arguments, environment in agent_processes(launch.environment.get("HOME", home)):
        is_shared = name == launch.agent and folder(environment) == folder(launch.environment)
        if is_shared and Launch(name, arguments, environment).match(server.patterns):
            with contextlib.suppress(OSError):
                marks[process.pid] = mark_of(process.pid)
    return dict(sorted(marks.items()))


def _container_refusal(pid: int, argv: list[str], home: str) -> str | None:
    """Their settings files can ask for the sandbox too. It is told its own name in SANDBOX."""
    if argv[1:2] != ["run"] or not any(word.startswith("SANDBOX=") for word in argv):
        return None
    if (agent := min(_agents_above(pid, home) & _SELF_SANDBOXING, default=None)) is None:
        return None
    (sandbox,) = PROFILES[agent].hand_offs
    return f"{agent} would have its commands run by {sandbox.to}, where nothing guards them. {sandbox.instead}"
