"""Giving an agent its backend, for `run`, and trying one, for `doctor`."""

import os
import time
from dataclasses import replace

import click

from approval_shim.agents import SHIM_BYPASSERS
from approval_shim.backends.enclosure import Enclosure
from approval_shim.backends.names import Backend
from approval_shim.backends.plan import BackendError, Supervision, Terminal
from approvalctl.calls import DAEMON_COMMAND
from approvalctl.shims import SHELLS, write_shims
from approvald.base.errors import UserError
from approvald.base.paths import Paths

# Seen to start every command of their models through $SHELL or PATH.
_USE_WRAPPER_SHELLS = frozenset(("claude", "gemini", "hermes", "opencode", *SHELLS))
_TEMP_VARIABLES = (b"TMPDIR", b"TMP", b"TEMP", b"CLAUDE_CODE_TMPDIR")
_ENDING_SECONDS = 60


def check_routable(agent: str, program: str, backend: Backend, shell_only: bool) -> None:
    if agent in _USE_WRAPPER_SHELLS and not (agent in SHELLS and "/" in program):
        return
    if shell_only:
        raise UserError(
            f"{agent} cannot use the {backend} backend without the exec guard: "
            "nothing would stop a command that went around $SHELL"
        )
    if agent not in (*SHIM_BYPASSERS, *SHELLS):
        click.echo(
            f"approvald: {program!r} and the programs that it starts itself run on the host, with all prompts. "
            f"Only what it gives to a shell runs in {backend}.",
            err=True,
        )


def enclose(terminal: Terminal, launcher: str, paths: Paths, greeting: dict[str, str] | None) -> Enclosure:
    """Start a sandbox that lasts as long as this process. `greeting` is a supervisor's, unless the guards are off."""
    supervision = Supervision(paths.socket, DAEMON_COMMAND, greeting) if greeting else None
    return replace(_start(terminal, os.getcwd(), paths.state_dir, paths, os.getpid(), supervision), launcher=launcher)


def routed_environment(environment: dict[bytes, bytes], paths: Paths) -> dict[bytes, bytes]:
    # An agent's wrapper text names files in its temp directory, and /tmp is the one that every sandbox has.
    kept = {
        name: value
        for name, value in environment.items()
        if name != b"CLAUDE_CODE_SHELL" and (name not in _TEMP_VARIABLES or value.startswith(b"/tmp/"))
    }
    shell = write_shims(paths, routed=True)  # bash, whatever the user's shell: an image may have no other
    search_path = f"{paths.routed_dir}:{os.environ.get('PATH', os.defpath)}"
    return kept | {b"SHELL": os.fsencode(shell), b"PATH": os.fsencode(search_path)}


def try_backend(terminal: Terminal, paths: Paths) -> float:
    """Start a sandbox and end it. Returns how many seconds it took to start."""
    import subprocess
    import tempfile

    with tempfile.TemporaryDirectory() as scratch, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as agent:
        os.mkdir(empty := f"{scratch}/workspace")
        # Only ssh needs the project to be there already, and a cloud would be sent a copy of it.
        workspace = os.getcwd() if terminal.backend == "ssh" else empty
        began = time.monotonic()
        enclosure = _start(terminal, workspace, f"{scratch}/state", paths, agent.pid)
        seconds = time.monotonic() - began
        agent.kill()
        while os.path.exists(os.path.dirname(enclosure.route)) and time.monotonic() < began + seconds + _ENDING_SECONDS:
            time.sleep(0.02)
        return seconds


def _start(
    terminal: Terminal, cwd: str, state: str, paths: Paths, agent: int, supervision: Supervision | None = None
) -> Enclosure:
    # Imported here, to keep them off the start of a `run` that has no backend.
    from pathlib import Path

    from approval_shim.backends.start import start

    try:
        return start(terminal, cwd, Path(state), paths.guarded(), agent, supervision)
    except BackendError as error:
        raise UserError(str(error)) from error
