"""Which git to run, and in what environment, so that it sees a repository as the user's own git does."""

import os
from collections.abc import Mapping

from approval_shim.paths import is_within
from approvald.model.context import GIT_CONFIG_VARIABLES, Context

ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin",
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone fetches missing objects with commands that its config names.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
}


def git_environment(home: str, env: Mapping[str, str]) -> dict[str, str]:
    """The user's config says which files are ignored."""
    return {**ENVIRONMENT, "HOME": home} | {name: env[name] for name in GIT_CONFIG_VARIABLES if name in env}


def git_program(top: str, env: Mapping[str, str]) -> str:
    """The first git on the user's PATH, since the system's may be too old for a repository that it made.

    Not a script or a version manager's shim, which would do more than asked, nor one in the repository.
    """
    for folder in filter(os.path.isabs, env.get("PATH", "").split(":")):
        if not os.access(f"{folder}/git", os.X_OK):
            continue
        path = os.path.realpath(f"{folder}/git")
        if path.endswith("/git") and not is_within(folder, top) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                if file.read(4) == b"\x7fELF":
                    return path
    return "git"


def users_environment(context: Context) -> Mapping[str, str]:
    """Without the project's own folders on PATH, where a command in a sandbox can leave a `git`."""
    from approvald.rules.zones import project_of  # `undo` and `diff` run git too, and need no rules

    project = project_of(context)
    folders = [each for each in context.env.get("PATH", "").split(":") if not (project and is_within(each, project))]
    return {**context.env, "PATH": ":".join(folders)}
