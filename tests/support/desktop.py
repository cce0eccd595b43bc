"""A desktop of the tests' own: Xvfb, a session bus that starts nothing by itself, and dunst."""

import json
import os
import subprocess
from contextlib import ExitStack

from machine import until

BUS_CONFIG = """<busconfig><type>session</type><listen>unix:path={socket}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>
"""
# dunst offers its buttons through a dmenu program. This one picks the line that the test names.
MENU = '#!/bin/sh\ngrep -F -- "$(cat "$0.button")" | grep -F -- "$(cat "$0.request")" | head -n 1\ntouch "$0.ran"\n'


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
        display = self._start("Xvfb", "-displayfd", "1", "-screen", "0", "900x700x24", "-noreset").stdout.readline()
        self.env["DISPLAY"] = f":{display.strip()}"
        return self

    def start_dunst(self):
        menu = self.directory / "menu"
        menu.write_text(MENU)
        menu.chmod(0o755)
        (self.directory / "dunstrc").write_text(f"[global]\ndmenu = {menu}\nmarkup = full\n")
        self.dunst = self._start("dunst", "-config", "dunstrc")
        until(lambda: self._dunstctl("count", check=False).returncode == 0)

    def count(self):
        return int(self._dunstctl("count", "displayed").stdout)

    def press(self, button, request_id=""):
        (self.directory / "menu.button").write_text(f"#{button} (")
        (self.directory / "menu.request").write_text(request_id)
        self._dunstctl("context")

    def click_body(self):
        (self.directory / "menu.button").write_text("no such line")
        (self.directory / "menu.request").write_text("")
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

    def _dunstctl(self, *arguments, check=True):
        return subprocess.run(["dunstctl", *arguments], env=self.env, capture_output=True, text=True, check=check)

    def _start(self, *argv):
        process = subprocess.Popen(
            argv, cwd=self.directory, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        self.enter_context(process)
        self.callback(process.terminate)
        return process
