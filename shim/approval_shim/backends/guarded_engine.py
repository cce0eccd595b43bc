"""Runs an engine below the file guard, with a supervisor of its own that records into the agent's session.

It looks like the engine to the owner: the same streams and the same exit status. Programs are not held here, since
only what they do to shared files reaches the host.
"""

import json
import os
import sys
from dataclasses import asdict, replace
from functools import partial

from approval_shim.backends.host_git import git_directories_in
from approval_shim.backends.plan import Plan, SandboxLaunch, Supervision
from approval_shim.guard.calls import FILE_TABLE
from approval_shim.guard.front import exit_as
from approval_shim.guard.start import run_guarded
from approval_shim.launch import connect_or_start


def guarded(plan: Plan, supervision: Supervision, launch: SandboxLaunch) -> SandboxLaunch:
    configs = {f"{directory}/config" for directory in git_directories_in(launch.mounts)}
    greeting = supervision.greeting | {
        "private_home": os.path.realpath(plan.own_home),
        "git_configs": "\0".join(configs),
    }
    greeting |= {"network": ""} if plan.terminal.docker_network else {}
    settings = json.dumps(asdict(supervision) | {"greeting": greeting})
    argv = [sys.executable, "-P", "-Xutf8", "-m", __name__, settings, *launch.argv]
    return replace(launch, argv=argv, has_file_guard=True)


def main() -> None:
    supervision, argv = Supervision(**json.loads(sys.argv[1])), sys.argv[2:]
    connect = partial(connect_or_start, supervision.socket, supervision.daemon_command, dict(os.environ))
    greeting = {field: os.fsencode(value) for field, value in supervision.greeting.items()}
    exit_as(run_guarded(partial(os.execv, argv[0], argv), connect, greeting, FILE_TABLE))


if __name__ == "__main__":
    main()
