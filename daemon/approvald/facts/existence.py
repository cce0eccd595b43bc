"""Whether a resource is absent. Only then is one that a command goes on to make the session's own.

`createdb shop` fails if the person has a database of that name, and the `dropdb shop` that follows must be asked about.
"""

import os
import subprocess
from collections.abc import Callable, Iterable
from functools import cache, partial

from approvald.facts.deadline import Deadline, OutOfTimeError
from approvald.facts.git_setup import ENVIRONMENT
from approvald.rules.resources import Resource

_SECONDS = 2
_CONTAINERS = ("ps", "--all", "--format={{.Names}}")
# For each kind, the arguments that list every name.
_LISTINGS = {
    "container": _CONTAINERS,
    "container without mounts": _CONTAINERS,
    "volume": ("volume", "ls", "--format={{.Name}}"),
    "network": ("network", "ls", "--format={{.Name}}"),
    "image": ("image", "ls", "--format={{.Repository}}:{{.Tag}}"),
    "database": ("-XwAt", "--dbname=postgres", "--command=select datname from pg_database"),
}


def absent(resources: Iterable[Resource], home: str) -> set[Resource]:
    """Those that are certainly absent. All of the looking shares one time limit."""
    deadline = Deadline(_SECONDS)

    @cache
    def ask(owner: tuple[str, ...], login: tuple[tuple[str, str], ...], *args: str) -> list[str] | None:
        # The system's own copy of the tool is run, never one on the agent's PATH.
        env = {**ENVIRONMENT, "HOME": home, "XDG_RUNTIME_DIR": os.environ.get("XDG_RUNTIME_DIR", "")}
        env |= {name: value for name, value in login if value}
        try:
            done = subprocess.run(
                [*owner, *args],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=deadline.remaining(),
                env=env,
                cwd="/",
            )
        except (OSError, ValueError, subprocess.TimeoutExpired, OutOfTimeError):
            return None
        return None if done.returncode else os.fsdecode(done.stdout).splitlines()

    return {each for each in resources if _is_absent(each, partial(ask, each.owner, each.login))}


def _is_absent(resource: Resource, ask: Callable[..., list[str] | None]) -> bool:
    name = resource.name
    if resource.kind == "mount":
        return not os.path.ismount(name)
    if resource.kind == "unit":
        return ask("show", "--property=LoadState", "--value", "--", name) == ["not-found"]
    names = ask(*_LISTINGS[resource.kind])
    if resource.kind == "image" and names is not None:
        name = name if ":" in name.rpartition("/")[2] else name + ":latest"
        return not any(f"/{each}".endswith(f"/{name}") for each in names)  # podman puts a registry first
    return names is not None and name not in names
