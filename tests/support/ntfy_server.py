"""A real ntfy server on loopback, and what its phone apps do."""

import json
import os
import socket
import subprocess
import urllib.request
from contextlib import suppress

from machine import until

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class NtfyServer:
    def __init__(self, directory):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.login = {}  # the phone's
        self._config = directory / "ntfy.yml"
        self._settings = {"listen-http": f"127.0.0.1:{self.port}", "cache-file": str(directory / "ntfy.db")}
        self.process = None

    def start(self, **settings):
        """A setting given once holds until it is given again."""
        self._settings = {"visitor-request-limit-burst": 10_000} | self._settings
        self._settings |= {name.replace("_", "-"): value for name, value in settings.items()}
        self._config.write_text(json.dumps(self._settings))
        argv, env = ["ntfy", "serve", "--config", self._config], {"PATH": os.environ["PATH"]}
        self.process = subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        until(self._is_up)

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def events(self, topic):
        return [json.loads(line) for line in send("GET", f"{self.url}/{topic}/json?poll=1", self.login).splitlines()]

    def cards(self, topic):
        """Those that the app shows."""
        latest = {event.get("sequence_id", event["id"]): event for event in self.events(topic)}
        return [event for event in latest.values() if event["event"] == "message"]

    def card(self, topic, request):
        return until(lambda: next((card for card in self.cards(topic) if request["id"] in card["title"]), None))

    def _is_up(self):
        assert self.process.poll() is None, "ntfy did not start"
        with suppress(OSError):
            return send("GET", f"{self.url}/v1/health")


def button(card, label):
    (action,) = (action for action in card["actions"] if action["label"] == label)
    return action


def press(card, label):
    """The Android, iOS and web apps all send just what the action holds, without the person's login."""
    action = button(card, label)
    assert action["action"] == "http"
    send(action.get("method", "POST"), action["url"], action.get("headers", {}), action.get("body", ""))


def send(method, url, headers=(), body=None):
    request = urllib.request.Request(url, body and body.encode(), dict(headers), method=method)
    with _DIRECT.open(request, timeout=30) as response:
        return response.read()
