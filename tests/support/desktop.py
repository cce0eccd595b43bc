"""A desktop of the tests' own: a session bus that starts nothing by itself, and dunst on Xvfb or mako on sway."""

import json
import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from machine import until

from approvald.base.atomic_files import replace_file

NOBODY = 65534
BUS_CONFIG = """<busconfig><type>session</type><listen>unix:path={socket}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>
"""
# dunst offers its buttons through a dmenu program. This one picks the line that the test names.
MENU = '#!/bin/sh\ngrep -m 1 -f "$0.choice"\ntouch "$0.ran"\n'


class Desktop(ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.address = f"unix:path={directory}/bus"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(directory), "DBUS_SESSION_BUS_ADDRESS": self.address}
        self.env["LANG"] = "C.UTF-8"

    def __enter__(self):
        (self.directory / "bus.conf").write_text(BUS_CONFIG.format(socket=self.directory / "bus"))
        self._start("dbus-daemon", "--config-file=bus.conf", "--print-address").stdout.readline()
        return self

    def start_mako(self):
        runtime = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="sway-")))
        (runtime / "config").write_text("xwayland disable\n")
        # sway does not run as root.
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        if user:
            os.chown(runtime, NOBODY, NOBODY)
        self.env |= {"XDG_RUNTIME_DIR": str(runtime), "WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman"}
        self._start("sway", "--config", runtime / "config", **user)
        self.env["WAYLAND_DISPLAY"] = until(lambda: next(runtime.glob("wayland-?"), None)).name
        self._start("mako", "--config", "/dev/null")
        until(lambda: self.makoctl("list", check=False).returncode == 0)

    def makoctl(self, *arguments, check=True):
        return subprocess.run(["makoctl", *arguments], env=self.env, capture_output=True, text=True, check=check)

    def start_dunst(self):
        if "DISPLAY" not in self.env:
            xvfb = self._start("Xvfb", "-displayfd", "1", "-screen", "0", "900x700x24", "-noreset")
            self.env["DISPLAY"] = f":{xvfb.stdout.readline().strip()}"
        menu = self.directory / "menu"
        menu.write_text(MENU)
        menu.chmod(0o755)
        (self.directory / "dunstrc").write_text(f"[global]\ndmenu = {menu}\nmarkup = full\n")
        self.dunst = self._start("dunst", "-config", "dunstrc")
        until(lambda: self._dunstctl("count", check=False).returncode == 0)

    def count(self):
        return int(self._dunstctl("count", "displayed").stdout)

    def press(self, button, request_id=""):
        self._choose(f"^#{button} (.*{request_id}")
        self._dunstctl("context")

    def press_enter(self):
        self._choose("^")
        self._dunstctl("context")

    def click_body(self):
        self._choose("no such line")
        (self.directory / "menu.ran").unlink(missing_ok=True)
        self._dunstctl("action", "0")
        # With no default action dunst opens its menu, in a thread, and ignores other presses meanwhile.
        until((self.directory / "menu.ran").exists)

    def dismiss_all(self):
        """Returns the summary and body of all that has been on the screen, oldest first."""
        self._dunstctl("close-all")
        entries = json.loads(self._dunstctl("history").stdout, strict=False)["data"][0]
        entries.sort(key=lambda entry: entry["id"]["data"])
        return [(entry["summary"]["data"], entry["body"]["data"]) for entry in entries]

    def _choose(self, pattern):
        # The menu of an earlier press may be reading it.
        replace_file(str(self.directory / "menu.choice"), pattern.encode())

    def _dunstctl(self, *arguments, check=True):
        return subprocess.run(["dunstctl", *arguments], env=self.env, capture_output=True, text=True, check=check)

    def _start(self, *argv, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        process = subprocess.Popen(argv, cwd=self.directory, env=self.env, **pipes, **options)
        self.enter_context(process)
        self.callback(process.terminate)
        return process
