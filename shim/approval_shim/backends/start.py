"""Starting a backend for an agent."""

import hashlib
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

from approval_shim import kernel
from approval_shim.backends.enclosure import Enclosure
from approval_shim.backends.plan import BackendError, Plan, Supervision, Terminal
from approval_shim.backends.workspace import check_shareable, find_workspace


def start(
    terminal: Terminal,
    cwd: str,
    state: Path,
    guard_paths: tuple[str, ...],
    agent: int,
    supervision: Supervision | None = None,
) -> Enclosure:
    """Start a sandbox that lasts as long as the process `agent`. Raises BackendError.

    The directory that holds its `route` is private, and is removed when it ends.
    """
    home = os.path.normpath(os.path.expanduser("~"))
    workspace = find_workspace(cwd, home)
    digest = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:8]
    own_home = state / "homes" / f"{os.path.basename(workspace)[:40]}-{digest}"
    name = f"approvald-{os.urandom(5).hex()}"
    directory = state / "backends" / name
    plan = Plan(terminal, name, str(directory), workspace, home, str(own_home), guard_paths, supervision)
    try:
        check_shareable(workspace, plan)
        os.makedirs(plan.directory, 0o700)
        return _start_owner(plan, agent)
    except (BackendError, OSError) as error:
        raise BackendError(f"the {terminal.backend} backend cannot start: {error}") from error


def _start_owner(plan: Plan, agent: int) -> Enclosure:
    watch = kernel.pidfd_open(agent)
    try:
        owner = subprocess.run(
            [sys.executable, "-P", "-Xutf8", "-m", "approval_shim.backends.owner"],
            input=pickle.dumps((plan, watch)),
            capture_output=True,
            cwd="/",
            pass_fds=[watch],
            start_new_session=True,
        )
    finally:
        os.close(watch)
    if not owner.stdout:
        raise BackendError(f"its owner failed: {owner.stderr.decode(errors='replace').strip()}")
    outcome = json.loads(owner.stdout)
    if "error" in outcome:
        raise BackendError(outcome["error"])
    return Enclosure.from_json(outcome["enclosure"])
