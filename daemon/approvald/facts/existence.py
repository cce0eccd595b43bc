"""Whether a resource is absent. Only then is one that a command goes on to make the session's own.

`createdb shop` fails if the person has a database of that name, and the `dropdb shop` that follows must be asked about.
"""

import os
import subprocess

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


def is_absent(resource: Resource, home: str) -> bool:
    """A doubt is False."""
    name = resource.name
    if resource.kind == "mount":
        return not os.path.ismount(name)
    if resource.kind == "unit":
        return _ask(resource, home, ("show", "--property=LoadState", "--value", "--", name)) == ["not-found"]
    names = _ask(resource, home, _LISTINGS[resource.kind])
    if resource.kind == "image" and names is not None:
        name = name if ":" in name.rpartition("/")[2] else name + ":latest"
        return not any(f"/{each}".endswith(f"/{name}") for each in names)  # podman puts a registry first
    return names is not None and name not in names


def _ask(resource: Resource, home: str, args: tuple[str, ...]) -> list[str] | None:
    """The system's own copy of the tool is run, never one on the agent's PATH."""
    login = {name: value for name, value in resource.login if value}
    env = {**ENVIRONMENT, "HOME": home, "XDG_RUNTIME_DIR": os.environ.get("XDG_RUNTIME_DIR", ""), **login}
    try:
        done = subprocess.run(
            [*resource.owner, *args], stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, env=env
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else os.fsdecode(done.stdout).splitlines()
