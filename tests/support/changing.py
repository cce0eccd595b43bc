"""Programs that change files below the guard in ways that no command's text shows."""

import os
import sys

import guarding
from machine import BIN, finish

from approval_shim.files.journal import stored_steps

# Named as a known agent is, so each argument is one of its model's commands.
AGENT = """
import subprocess, sys
for command in sys.argv[1:]:
    status = subprocess.run(["bash", "-c", command], stdin=subprocess.DEVNULL).returncode
sys.exit(status % 256)
"""
PRELUDE = "import ctypes, os, shutil, sqlite3, subprocess, threading, time\nhome = os.path.expanduser('~')\n"


def agent(machine):
    folder = machine.root / "bin"
    folder.mkdir(exist_ok=True)
    (folder / "claude").write_text(f"#!{sys.executable}\n{AGENT}")
    (folder / "claude").chmod(0o755)
    return folder / "claude"


def hidden(machine, code):
    """A command that runs the code as a module, which nothing reads beforehand."""
    folder = machine.root / "lib"
    folder.mkdir(exist_ok=True)
    name = f"tool{len(os.listdir(folder))}"
    (folder / f"{name}.py").write_text(PRELUDE + code)
    return f"PYTHONPATH={folder} {sys.executable} -BSm {name}"


def run(machine, *commands):
    """Fails at once if anything is asked about."""
    return guarding.run(machine, agent(machine), *commands)


def run_code(machine, code):
    result = run(machine, hidden(machine, code))
    assert result.returncode == 0, result
    return result


def run_yolo(machine, *commands):
    return finish(machine.start(BIN / "approvalctl", "run", "--yolo", "--", agent(machine), *commands))


def hold(machine, *commands):
    return guarding.hold(machine, agent(machine), *commands)


def steps(machine):
    return stored_steps(str(machine.state / "undo"))


def put(path, text="irreplaceable"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def tree(top):
    """All that undo must give back, but for approvald's own folders."""
    found = {}
    for path in top.rglob("*"):
        if "approvald" not in path.relative_to(top).parts and path.name not in (".local", "state"):
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(top))] = (path.lstat().st_mode, content)
    return found
