"""Another machine, over one OpenSSH connection that all of an agent's commands share."""

import os
import shlex

from approval_shim.backends.plan import BackendError, Plan, SandboxLaunch, find_engine, python_arguments

_OPTIONS = (
    "BatchMode=yes",  # the terminal is the agent's, so nothing can be asked
    "ConnectTimeout=15",
    "ServerAliveInterval=15",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ControlMaster=no",
)


def launch(plan: Plan) -> SandboxLaunch:
    terminal = plan.terminal
    if not terminal.ssh_host:
        raise BackendError("terminal.ssh_host is not set")
    argv = [find_engine("ssh"), "-T", *(f"-o{option}" for option in _OPTIONS)]
    argv += ["-l", terminal.ssh_user] if terminal.ssh_user else []
    argv += ["-p", str(terminal.ssh_port)] if terminal.ssh_port else []
    if key := os.path.expanduser(terminal.ssh_key or ""):
        if not os.path.isfile(key):
            raise BackendError(f"terminal.ssh_key: {key} does not exist")
        argv += ["-i", key, "-oIdentitiesOnly=yes"]
    return SandboxLaunch(
        [*argv, "--", terminal.ssh_host, shlex.join(["python3", *python_arguments(plan.name)])], isolated=False
    )
