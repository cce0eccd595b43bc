"""The folder that shells load: a launcher, a link to it for each installed agent, and each shell's set-up."""

import contextlib
import os
import re
import shlex
import shutil
import sys

from approval_shim.agents import KNOWN_AGENTS
from approval_shim.mark import is_marked
from approvald.agents.launches import PACKAGE_RUNNERS, PREFIX_PROGRAMS
from approvald.base.atomic_files import read_if_present, replace_file
from approvald.base.paths import Paths

_SCRIPTS = ("launch", "init.sh", "init.fish")


def launcher_folder(paths: Paths) -> str:
    return f"{paths.state_dir}/agents"


def links_folder(paths: Paths) -> str:
    return f"{launcher_folder(paths)}/bin"


def write_launchers(paths: Paths) -> None:
    folder = launcher_folder(paths)
    os.makedirs(paths.state_dir, 0o700, exist_ok=True)
    os.makedirs(links_folder(paths), 0o700, exist_ok=True)
    for name in _SCRIPTS:
        if read_if_present(f"{folder}/{name}") != (script := _script(name, folder)):
            replace_file(f"{folder}/{name}", script, 0o700 if name == "launch" else 0o600)
    for agent in KNOWN_AGENTS:
        link_if_installed(paths, agent)


def are_current(paths: Paths) -> bool:
    folder = launcher_folder(paths)
    return all(read_if_present(f"{folder}/{name}") == _script(name, folder) for name in _SCRIPTS)


def link_if_installed(paths: Paths, agent: str) -> None:
    """A link for an agent that is not installed would make it seem to be."""
    search_path = without_links(os.environ.get("PATH", os.defpath), paths)
    if agent in KNOWN_AGENTS and not is_marked() and shutil.which(agent, path=search_path):
        with contextlib.suppress(OSError):  # It is there already.
            os.symlink("../launch", f"{links_folder(paths)}/{agent}")


def with_links(search_path: bytes, paths: Paths) -> bytes:
    """With no exec guard, only the links show which agent a script or a shell goes on to start."""
    if not is_marked():
        write_launchers(paths)
    return os.fsencode(links_folder(paths)) + b":" + search_path


def without_links(search_path: str, paths: Paths) -> str:
    return ":".join(folder for folder in search_path.split(":") if folder != links_folder(paths))


def _script(name: str, folder: str) -> bytes:
    values = {
        "approvalctl": shlex.quote(os.path.realpath(sys.argv[0])),
        "folder": shlex.quote(folder.replace("\\", "\\\\") if name.endswith(".fish") else folder),
        "agents": " ".join(sorted(KNOWN_AGENTS)),
        "runners": "|".join(sorted({*PACKAGE_RUNNERS, *PREFIX_PROGRAMS, "node", "python", "python3"})),
    }
    with open(f"{os.path.dirname(__file__)}/{name}") as template:
        return os.fsencode(re.sub(r"@(\w+)@", lambda field: values[field[1]], template.read()))
