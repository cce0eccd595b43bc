"""A backend started for a pretend agent, and a shell that relays into it without asking any daemon."""

import os
import socket
import struct
import subprocess
import sys
from pathlib import Path
from unittest import mock

import psutil
from machine import until

import approval_shim
from approval_shim.backends.plan import Terminal
from approval_shim.backends.start import start

_SHELL = """#!{python} -IS
import os, sys
sys.path.append({library!r})
from approval_shim.backends import relay
argv = [b"bash", *map(os.fsencode, sys.argv[1:])]
relay.run({route!r}, argv, open("/proc/self/environ", "rb").read(), os.getcwdb(), None)
"""


def make_home(directory):
    """A home with a secret, and a project under git whose name needs quoting."""
    home = directory / "home"
    project = home / "my project, 'x'"
    (home / ".ssh").mkdir(parents=True)
    (home / ".ssh/id_ed25519").write_text("secret\n")
    (home / ".gitconfig").write_text(
        '[user]\nname = "A \\"B\\" C"\nemail = a@example.invalid\n[secret]\ntoken = secret\n'
    )
    (project / "src").mkdir(parents=True)
    (project / "src/app.py").write_text("print(1)\n")
    (project / ".gitignore").write_text("private.txt\n")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
        subprocess.run(["git", *arguments], cwd=project, env={"HOME": str(home), "PATH": os.defpath}, check=True)
    return home, project


class _Process(subprocess.Popen):
    def __exit__(self, *failure):
        self.kill()
        super().__exit__(*failure)


class Box:
    def __init__(self, engine, directory, cwd=None, environment=(), **settings):
        self.engine = engine
        self.home, self.project = make_home(directory) if cwd is None else (directory / "home", cwd)
        self.state = self.home / ".local/state/approvald"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8"}
        self.environment |= {"API_TOKEN": "secret", "WANTED": "yes", **engine.environment, **dict(environment)}
        terminal = Terminal(**{"docker_forward_env": ("WANTED",), **engine.terminal, **settings})
        self.agent = subprocess.Popen(["sleep", "600"])
        self.enclosure = None
        try:
            with mock.patch.dict(os.environ, self.environment, clear=True):
                self.enclosure = start(terminal, str(self.project), self.state, (str(self.state),), self.agent.pid)
        finally:
            if self.enclosure is None:
                self.end()
        self.shell = directory / "bash"
        library = str(Path(approval_shim.__file__).parent.parent)
        self.shell.write_text(
            _SHELL.format(python=sys.executable, library=library, route=os.fsencode(self.enclosure.route))
        )
        self.shell.chmod(0o755)

    def spawn(self, text, *arguments, **options):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": self.project, "env": self.environment, **streams, **options}
        return _Process([self.shell, "-c", text, *arguments], **options)

    def run(self, text, *arguments, input=b"", **options):
        """The exit status, stdout and stderr."""
        with self.spawn(text, *arguments, **options) as process:
            stdout, stderr = process.communicate(input, timeout=60)
        return process.returncode, stdout, stderr

    def says(self, text, **options):
        status, stdout, stderr = self.run(text, **options)
        assert (status, stderr) == (0, b""), (status, stderr)
        return os.fsdecode(stdout).removesuffix("\n")

    def owner(self):
        with socket.socket(socket.AF_UNIX) as line, open(os.open(self.enclosure.route, os.O_PATH)) as route:
            line.connect(f"/proc/self/fd/{route.fileno()}")
            return psutil.Process(struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])

    def end(self):
        self.agent.kill()
        self.agent.wait()
        if self.enclosure:
            until(lambda: not os.path.exists(os.path.dirname(self.enclosure.route)))
