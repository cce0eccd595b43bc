"""Writing the wrapper shells: small scripts that hold everything they need, since agents scrub the environment."""

import contextlib
import os
import shutil
import sys

import approval_shim
from approvalctl.calls import DAEMON_COMMAND
from approvald.base.atomic_files import read_if_present, replace_file
from approvald.base.errors import UserError
from approvald.base.paths import Paths

SHELLS = ("bash", "sh", "zsh")

_SIGNATURE = "# Written by `approvalctl shim-path`."
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_DESKTOP_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "LANG")
_MAX_SHEBANG = 250


def write_shims(paths: Paths, routed: bool = False) -> str:
    """Bring them up to date, and return the path of the one named bash."""
    if not _find_real("bash"):
        raise UserError("bash is not installed")
    os.makedirs(paths.state_dir, 0o700, exist_ok=True)
    folder = paths.routed_dir if routed else paths.shim_dir
    for name in SHELLS:
        path = f"{folder}/{name}"
        if real := _find_real(name):
            script = _script(real, paths, routed).encode()
            if read_if_present(path) != script:
                replace_file(path, script, 0o700)
        else:
            # A wrapper for a shell that is not installed would make it seem to be.
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
    return f"{folder}/bash"


def _find_real(name: str) -> str | None:
    for folder in f"{os.environ.get('PATH', '')}:{_SYSTEM_PATH}".split(":"):
        found = shutil.which(name, path=folder) if os.path.isabs(folder) else None
        if found and _SIGNATURE.encode() not in read_if_present(found, 1024):
            return found
    return None


def _script(real_shell: str, paths: Paths, routed: bool) -> str:
    environment = {name: os.environ[name] for name in _DESKTOP_VARIABLES if name in os.environ} | {
        "HOME": paths.home,
        "PATH": _SYSTEM_PATH,
        "XDG_CONFIG_HOME": paths.config_home,
        "XDG_STATE_HOME": paths.state_home,
    }
    library = os.path.dirname(os.path.dirname(approval_shim.__file__))
    return f"""#!{_interpreter()}
{_SIGNATURE}
import sys

sys.path.append({library!a})
try:
    from approval_shim.shell import main
except ImportError:
    sys.stderr.write("BLOCKED: approvald has been moved or removed. The user must set it up again.\\n")
    sys.exit(126)
main({real_shell!a}, {paths.socket!a}, {DAEMON_COMMAND!a}, {environment!a}, {routed})
"""


def _interpreter() -> str:
    # The interpreter behind a venv starts sooner. -I ignores the agent's PYTHON* variables, and -S skips site.
    python = os.path.realpath(sys.executable)
    line = f"/usr/bin/env -S '{python}' -IS" if " " in python else f"{python} -IS"
    if len(os.fsencode(line)) > _MAX_SHEBANG:
        raise UserError(f"the path of {python} is too long for a script's first line")
    return line
