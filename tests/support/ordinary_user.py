"""A machine whose commands run as an ordinary user who may use sudo. Only root can set it up.

The account exists in a private mount namespace, on a copy of /etc, so nothing is left on the host.
"""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from machine import BIN, Machine

import approval_shim

USER, UID, PASSWORD = "ada", 4321, "correct horse ßtaple"


class UsersMachine(Machine):
    def __init__(self, root, namespace):
        super().__init__(root)
        self._enter = ("nsenter", f"--target={namespace}", "--mount")
        self.etc = Path(f"/proc/{namespace}/root/etc")
        self.env |= {"USER": USER, "SHELL": "/bin/bash", "PYTHONDONTWRITEBYTECODE": "1"}
        subprocess.run(["chown", "-R", f"{UID}:{UID}", root], check=True)

    def start(self, *argv, **options):
        become = ("setpriv", f"--reuid={UID}", f"--regid={UID}", "--init-groups")
        return super().start(*self._enter, *become, "env", "-C", self.project, *argv, **options)

    def connect(self):
        """The daemon serves only its own user."""
        os.seteuid(UID)
        try:
            return super().connect()
        finally:
            os.seteuid(0)

    def as_root(self, text):
        subprocess.run([*self._enter, "sh", "-ec", text], check=True)

    def may_sudo(self, with_password, defaults="use_pty"):
        tag = "" if with_password else "NOPASSWD:"
        (self.etc / "sudoers").write_text(f"Defaults {defaults}\n{USER} ALL=(ALL:ALL) {tag} ALL\n")


def _reveal(folder, scratch):
    """Shell text that lets the user reach a folder below one that is closed to others, such as /root."""
    closed = next((each for each in reversed(folder.parents) if not each.stat().st_mode & 1), None)
    folder, closed, stash = (shlex.quote(str(each)) for each in (folder, closed, tempfile.mkdtemp(dir=scratch)))
    return (
        f"mount --rbind {folder} {stash}",
        f"mountpoint -q {closed} || mount -t tmpfs -o mode=755 none {closed}",
        (f"mkdir -p {folder}; mount --rbind {stash} {folder}"),
    )


@contextlib.contextmanager
def users_machine():
    with tempfile.TemporaryDirectory(prefix="approvald-") as root, tempfile.TemporaryDirectory() as scratch:
        needed = {Path(sys.base_prefix).resolve(), BIN.parent, Path(approval_shim.__file__).parents[2]}
        hidden = [each for each in needed if not all(parent.stat().st_mode & 1 for parent in each.parents)]
        steps = [step for stage in zip(*(_reveal(each, scratch) for each in hidden), strict=True) for step in stage]
        steps += [
            f"cp -a /etc {scratch}/etc; mount --bind {scratch}/etc /etc",
            "for each in /run /var/lib/sudo /usr/local/sbin; do mount -t tmpfs -o mode=755 none $each; done",
            f"useradd -M -l -U -u {UID} -d {root}/home -s /bin/bash {USER}",
            f"groupmod -g {UID} {USER}; echo '{USER}:{PASSWORD}' | chpasswd",
            'echo "127.0.0.1 $(uname -n)" >>/etc/hosts; echo ready; read -r _',
        ]
        command = ["unshare", "--mount", "--propagation=private", "sh", "-ec", "\n".join(steps)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            assert holder.stdout.readline() == b"ready\n"
            with contextlib.closing(UsersMachine(Path(root).resolve(), holder.pid)) as machine:
                yield machine
