"""One container for each agent, by docker or podman."""

import csv
import getpass
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

from approval_shim.backends import host_python
from approval_shim.backends.plan import BackendError, Mount, Plan, SandboxLaunch, python_arguments
from approval_shim.backends.workspace import local_mounts

_RUN = "run --rm --pull never --log-driver none --no-healthcheck --workdir /".split()
# Under SELinux the other way to share the workspace is to relabel the user's files.
_RUN += "--cap-drop ALL --security-opt no-new-privileges --pids-limit 256 --security-opt label=disable".split()
# Docker mounts a tmpfs noexec unless told otherwise, and builds run what they put there.
_TMP = "/tmp:rw,nosuid,size=512m,exec,mode=1777"
_ANSWER_SECONDS = 60
# Whether root owns the user's files in there, and the image's accounts. An image may have only bash.
_INSPECT_IMAGE = r"""[[ -O /.approvald ]] && echo -n yes
for file in /etc/passwd /etc/group; do text=; read -rd '' text <$file; printf '\0%s' "$text"; done"""


def launch(plan: Plan) -> SandboxLaunch:
    terminal = plan.terminal
    engine = _engine_with(terminal.docker_image, ["podman"] if terminal.backend == "podman" else ["docker", "podman"])
    is_podman = "podman" in _ask(engine, "--version").stdout  # it is often installed under docker's name
    argv = [engine, *_RUN, "--interactive", "--name", f"{plan.name}-{os.urandom(2).hex()}"]
    own_files: list[Mount] = []
    if is_podman:
        options = _podman_options()
    else:
        user, own_files = _docker_account(engine, plan)
        options = ["--user", user, *_without_proxy_passwords()]
    # Docker Desktop's virtual machine gets only some of the host's folders, and the host sees none of its own.
    is_in_vm = not is_podman and "Docker Desktop" in _ask(engine, "info", "--format", "{{.OperatingSystem}}").stdout
    if is_in_vm:
        os.makedirs(temp := f"{plan.directory}/tmp", exist_ok=True)
        tools, runner = [Mount(temp, "/tmp", writable=True)], ["python3", *python_arguments(plan.name)]
    else:
        tools, runner = host_python.lend(plan)
        options += ["--tmpfs", _TMP]
    mounts = local_mounts(plan, tools + own_files)
    argv += options
    argv += [] if terminal.docker_network else ["--network", "none"]
    argv += ["--cpus", str(terminal.container_cpu)] if terminal.container_cpu else []
    argv += ["--memory", f"{terminal.container_memory}m"] if terminal.container_memory else []
    argv += [f"--mount={bind_option(mount)}" for mount in mounts]
    argv += ["--entrypoint", runner[0], "--", terminal.docker_image, *runner[1:]]
    return SandboxLaunch(argv, mounts, {"HOME": plan.home}, is_in_vm=is_in_vm)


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


def _podman_options() -> list[str]:
    """Podman adds the user's account itself. It would pass on the proxy variables, passwords included."""
    user = ["--user", f"{os.getuid()}:{os.getgid()}", *(["--userns", "keep-id"] if os.getuid() else [])]
    return [*user, "--http-proxy=false"]


def _docker_account(engine: str, plan: Plan) -> tuple[str, list[Mount]]:
    """The ids under which files come out owned by the user, and the files that name them, as whoami and ssh need."""
    os.makedirs(folder := f"{plan.directory}/accounts", exist_ok=True)
    options = ["--user", "0:0", "--network", "none", f"--mount={bind_option(Mount(folder, '/.approvald'))}"]
    image = ["--entrypoint", "bash", "--", plan.terminal.docker_image]
    inspection = _ask(engine, *_RUN, *options, *image, "-c", _INSPECT_IMAGE)
    if inspection.returncode or len(parts := inspection.stdout.split("\0")) != 3:
        raise BackendError(
            f"the image must have bash, and the engine this machine's files: {inspection.stderr.strip()}"
        )
    # So it is with a rootless engine, and with Docker Desktop's file sharing.
    uid, gid, name = (0, 0, "root") if parts[0] else (os.getuid(), os.getgid(), _user_name())
    entries = {"passwd": f"{name}:x:{uid}:{gid}::{plan.home}:/bin/sh", "group": f"{name}:x:{gid}:"}
    for (file, entry), images in zip(entries.items(), parts[1:], strict=True):
        others = [line for line in images.splitlines() if not line.startswith(f"{name}:")]
        Path(folder, file).write_text("\n".join([entry, *others, ""]))
        Path(folder, file).chmod(0o644)
    return f"{uid}:{gid}", [Mount(f"{folder}/{file}", f"/etc/{file}") for file in entries]


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "user"


def _without_proxy_passwords() -> list[str]:
    """Docker's client gives every container the proxies in its config, unless the variables are set."""
    config = Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"), "config.json")
    try:
        proxies = json.loads(config.read_bytes()).get("proxies", {})
    except FileNotFoundError:
        return []
    except (OSError, ValueError, AttributeError):
        proxies = "@"  # docker's parser may be more forgiving than ours
    if "@" not in json.dumps(proxies):
        return []
    names = [f"{scheme}_proxy" for scheme in ("http", "https", "ftp", "all")]
    return [f"--env={spelling}=" for name in names for spelling in (name, name.upper())]


def _ask(*argv: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=_ANSWER_SECONDS)
    except subprocess.TimeoutExpired:
        raise BackendError(f"{argv[0]} does not answer") from None
