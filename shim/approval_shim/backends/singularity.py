"""A contained Apptainer or Singularity container."""

import os

from approval_shim.backends import host_python
from approval_shim.backends.docker import bind_option
from approval_shim.backends.plan import BackendError, Plan, SandboxLaunch, find_engine
from approval_shim.backends.workspace import local_mounts

# Clusters set these to mount their shared storage, which would then be taken for the sandbox's own.
_BINDING_VARIABLES = [
    f"{tool}_{name}" for tool in ("APPTAINER", "SINGULARITY") for name in ("BIND", "BINDPATH", "MOUNT")
]


def launch(plan: Plan) -> SandboxLaunch:
    terminal = plan.terminal
    engine = find_engine("apptainer", "singularity")
    image = os.path.expanduser(terminal.singularity_image or "")
    if not image:
        raise BackendError("terminal.singularity_image is not set")
    if "://" not in image and not (image.startswith("/") and os.path.exists(image)):
        raise BackendError(f"terminal.singularity_image: {image} is neither a URI nor the absolute path of an image")
    python, runner = host_python.lend(plan)
    mounts = local_mounts(plan, python)
    argv = ["env", *(f"--unset={name}" for name in _BINDING_VARIABLES), engine, "--quiet", "exec"]
    argv += ["--containall", "--no-init", "--no-privs", "--no-eval", "--no-mount", "home,cwd,hostfs,bind-paths"]
    os.makedirs(work := f"{plan.directory}/work", exist_ok=True)
    argv += ["--workdir", work]  # for /tmp, which would otherwise hold only 64 MB
    argv += [] if terminal.docker_network else ["--net", "--network", "none"]
    argv += ["--cpus", str(terminal.container_cpu)] if terminal.container_cpu else []
    argv += ["--memory", f"{terminal.container_memory}M"] if terminal.container_memory else []
    argv += [f"--mount={bind_option(mount)}" for mount in mounts]
    return SandboxLaunch([*argv, "--pwd", "/", image, *runner], mounts, {"HOME": plan.home})
