"""What only Docker's own engine does. These run where `dockerd` is installed."""

import json
import os
import shutil
import subprocess

import pytest
from machine import BIN, until

from backends.agent import Agent
from backends.engines import DOCKER, make_root

pytestmark = pytest.mark.parametrize("backend", DOCKER)


def test_a_proxys_password_stays_outside(new_box, tmp_path):
    (folder := tmp_path / "docker").mkdir()
    proxies = {"httpProxy": "http://ann:secret@proxy.invalid", "allProxy": "socks5://ann:secret@proxy.invalid"}
    (folder / "config.json").write_text(json.dumps({"proxies": {"default": proxies}}))
    box = new_box(environment={"DOCKER_CONFIG": str(folder)})
    assert "secret" not in box.says("env; cat /proc/1/environ")


def test_the_user_has_an_account_with_the_sandboxs_home(box):
    name, _, _, _, _, home, _ = box.says('grep "^$(whoami):" /etc/passwd').split(":")
    assert (name, home) == (box.says("id -un"), str(box.home))


def test_an_engine_in_a_virtual_machine_is_judged_by_its_mounts(machine, backend, engine_named, tmp_path):
    engine, root = engine_named(backend), make_root(tmp_path / "root", "python3")
    library = subprocess.check_output(["/usr/bin/python3", "-c", "import os; print(os.__file__)"], text=True)
    shutil.copytree(library := os.path.dirname(library), root / library[1:], ignore=shutil.ignore_patterns("test"))
    engine.service(
        "import", "--change", "ENV PATH=/bin", shutil.make_archive(tmp_path / "image", "tar", root), "desktop"
    )
    (client := tmp_path / "docker").write_text(
        f'#!/bin/sh\n[ $1 = info ] && echo Docker Desktop || exec {shutil.which("docker")} "$@"\n'
    )
    client.chmod(0o755)
    machine.env |= {"PATH": f"{BIN}:{tmp_path}:{os.environ['PATH']}", **engine.environment}
    machine.config.write_text("approvals: {mode: manual}\nterminal: {backend: docker, docker_image: desktop}")
    source = machine.folder("project/src")
    machine.run("git", "init", "-q")
    agent = Agent(machine)
    assert agent.run('ln -s "$PWD" /tmp/in && mkdir /tmp/own ~/own && rm -r /tmp/own ~/own').returncode == 0
    assert agent.asks("rm -rf /tmp/in/src", "approve").returncode == 0 and not source.exists()
    machine.ctl("undo")
    assert (source / "notes.txt").exists()
    machine.run("git", "config", "user.name", "Ann")
    assert "restarting the sandbox" in agent.run("true").stderr
    machine.close()
    until(lambda: not engine.service("ps", "-aq", "--filter", "ancestor=desktop"))
