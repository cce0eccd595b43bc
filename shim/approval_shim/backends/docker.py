"""One container for each agent, by docker or podman."""

import csv
import io
import os
import shutil
import subprocess

from approval_shim.backends import host_python
from approval_shim.backends.plan import BackendError, Mount, Plan, SandboxLaunch
from approval_shim.backends.workspace import local_mounts

_HARDENING = "--cap-drop ALL --security-opt no-new-privileges --pids-limit 256".split()
# Docker mounts a tmpfs noexec unless told otherwise, and builds run what they put there.
_TMP = "/tmp:rw,nosuid,size=512m,exec,mode=1777"
_ANSWER_SECONDS = 60


def launch(plan: Plan) -> SandboxLaunch:
    terminal = plan.terminal
    engine = _engine_with(terminal.docker_image, ["podman"] if terminal.backend == "podman" else ["docker", "podman"])
    python, runner = host_python.lend(plan)
    mounts = local_mounts(plan, python)
    argv = [engine, "run", "--rm", "--interactive", "--pull", "never", "--name", f"{plan.name}-{os.urandom(2).hex()}"]
    argv += [*_HARDENING, "--tmpfs", _TMP, "--log-driver", "none", "--no-healthcheck", "--workdir", "/"]
    # Under SELinux the other way to share the workspace is to relabel the user's files.
    argv += ["--security-opt", "label=disable", *_identity(engine)]
    argv += [] if terminal.docker_network else ["--network", "none"]
    argv += ["--cpus", str(terminal.container_cpu)] if terminal.container_cpu else []
    argv += ["--memory", f"{terminal.container_memory}m"] if terminal.container_memory else []
    argv += [f"--mount={bind_option(mount)}" for mount in mounts]
    argv += ["--entrypoint", runner[0], "--", terminal.docker_image, *runner[1:]]
    return SandboxLaunch(argv, mounts, {"HOME": plan.home})


def bind_option(mount: Mount) -> str:
    """The value of `--mount`, which is a line of CSV and so can hold any path."""
    fields = ["type=bind", f"source={mount.source}", f"destination={mount.target}", *["ro"] * (not mount.writable)]
    line = io.StringIO()
    csv.writer(line).writerow(fields)
    return line.getvalue().removesuffix("\r\n")


def _engine_with(image: str, names: list[str]) -> str:
    complaints = []
    for name in names:
        if engine := shutil.which(name):
            inspection = _ask(engine, "image", "inspect", "--", image)
            if inspection.returncode == 0:
                return engine
            complaints.append(f"{name} says: {inspection.stderr.strip()}")
    if not complaints:
        raise BackendError(f"{' or '.join(names)} is not installed, or not on PATH")
    raise BackendError(f"no running engine has the image {image}; pull or build it first. {'; '.join(complaints)}")


def _identity(engine: str) -> list[str]:
    """The options under which files come out owned by the user."""
    user = ["--user", f"{os.getuid()}:{os.getgid()}"]
    if "podman" in _ask(engine, "--version").stdout:  # it is often installed under docker's name
        # Podman would pass on the proxy variables, passwords included.
        return [*user, "--http-proxy=false", *(["--userns", "keep-id"] if os.getuid() else [])]
    is_rootless = "rootless" in _ask(engine, "info", "--format", "{{.SecurityOptions}}").stdout
    return ["--user", "0:0"] if is_rootless else user


def _ask(*argv: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=_ANSWER_SECONDS)
    except subprocess.TimeoutExpired:
        raise BackendError(f"{argv[0]} does not answer") from None
