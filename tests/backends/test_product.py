"""`approvalctl run` with a backend: routing, verdicts, undo and refusals."""

import json
import os
import sys

import pytest
from machine import BIN, assert_refused, finish, until

from backends.agent import Agent
from backends.engines import CLOUD, DOCKER, LOCAL

bubblewrap = pytest.mark.parametrize("backend", ["bubblewrap"])


@pytest.fixture
def machine(machine, backend, engine_named):
    engine = engine_named(backend)
    machine.env |= {"PATH": f"{BIN}:{os.environ['PATH']}", **engine.environment}
    approvals = {"mode": "manual", "deny": ["forbidden-tool*"]}
    machine.config.write_text(json.dumps({"approvals": approvals, "terminal": engine.terminal}))
    (machine.home / "host-only").touch()
    yield machine
    # An engine still needs its home directory while it removes a container.
    machine.close()
    until(lambda: not any(machine.state.glob("backends/*")))


def test_commands_are_routed_and_only_what_reaches_outside_is_asked_about(machine, backend):
    documents, source = machine.folder("Documents"), machine.folder("project/src")
    agent = Agent(machine)
    if backend == "ssh":
        assert agent.run("echo $SSH_CONNECTION").stdout.startswith("127.0.0.1")
        assert_refused(agent.asks("rm -rf ~/Documents"), "denied")
    else:
        assert agent.is_inside() and agent.is_inside("bash") and agent.is_inside("sh")
        assert agent.run(f"rm -rf {documents} ~/Documents && echo x >>~/.bashrc").returncode == 0
        assert machine.ctl_json("log")[-1]["by"] == "backend"
    assert (documents / "notes.txt").exists() and not (machine.home / ".bashrc").exists()
    assert_refused(agent.asks("rm -rf src"), "denied")
    assert_refused(agent.asks("git push --force origin main"), "denied")
    assert_refused(agent.run("forbidden-tool now"), "forbidden")
    assert_refused(agent.run("mkfs.ext4 /dev/sdz99"), "never allowed")
    assert (source / "notes.txt").exists()
    assert backend in machine.ctl("status").stdout


@pytest.mark.parametrize("backend", LOCAL)
def test_a_loss_in_the_workspace_can_be_undone(machine):
    source = machine.folder("project/src")
    agent = Agent(machine)
    assert agent.run('ln -s "$PWD" ~/way-in').returncode == 0
    assert agent.asks("rm -rf ~/way-in/src", "approve").returncode == 0
    assert not source.exists()
    machine.ctl("undo")
    assert (source / "notes.txt").read_text() == "irreplaceable"


@bubblewrap
def test_work_moved_into_the_sandbox_is_asked_about_and_can_be_undone(machine):
    source = machine.folder("project/src")
    assert Agent(machine).asks("mv src /tmp/", "approve").returncode == 0
    assert not source.exists()
    machine.ctl("undo")
    assert (source / "notes.txt").read_text() == "irreplaceable"


@bubblewrap
def test_orders_for_the_hosts_git_in_a_nested_repository_are_asked_about(machine):
    agent = Agent(machine)
    assert agent.run("git init -q a/b && git init -q /tmp/own && echo x >/tmp/own/.git/hooks/pre-push").returncode == 0
    assert agent.run("git -C a/b config user.name Ada").returncode == 0
    for text in ("echo x >a/b/.git/hooks/pre-push", "git -C a/b config core.fsmonitor ./x", "echo gitdir: x >a/.git"):
        assert_refused(agent.asks(text), "denied")


@bubblewrap
def test_an_unknown_program_is_said_to_run_on_the_host(machine):
    assert "run on the host" in machine.ctl("run", "--", "true").stderr
    assert "run on the host" not in machine.ctl("run", "--", "bash", "-c", "true").stderr


@bubblewrap
def test_a_volume_is_not_judged_by_the_hosts_folder_of_the_same_name(machine):
    terminal = {"backend": "bubblewrap", "docker_volumes": [f"{machine.folder('Documents')}:/mounted/data"]}
    machine.config.write_text(json.dumps({"terminal": terminal}))
    assert_refused(Agent(machine).asks("rm -rf /mounted/data/notes.txt"), "denied")


@pytest.mark.parametrize("backend", ["bubblewrap", "podman"])
def test_a_shell_started_by_its_path_is_routed(machine):
    source = machine.folder("project/src")
    agent = Agent(machine)
    assert agent.is_inside("/bin/sh") and agent.is_inside("/bin/bash")
    done = agent.run("echo out; echo err >&2; rm -rf ~/Documents; exit 3", "/bin/sh")
    assert (done.returncode, done.stdout, done.stderr) == (3, "out\n", "err\n")
    _, request = machine.held(lambda: agent.send("/bin/sh", "-c", "rm -rf src"))
    machine.ctl("approve", request["id"])
    assert agent.outcome().returncode == 0 and not source.exists()
    machine.ctl("undo")
    assert (source / "notes.txt").read_text() == "irreplaceable"


@bubblewrap
@pytest.mark.parametrize("launcher", ["", "env", "timeout 9", "bwrap --ro-bind / / --unshare-net --"])
def test_a_known_agents_commands_are_routed_behind_any_launcher(machine, launcher):
    agent = machine.root / "codex"
    probe = f"test -e {machine.home}/host-only && echo host || echo inside"
    agent.write_text(f"#!{sys.executable}\nimport os, subprocess\nsubprocess.run(os.environ['LINE'].split('|:'))\n")
    agent.chmod(0o755)
    line = "|:".join([*launcher.split(), "/bin/bash", "-c", probe])
    assert machine.ctl("run", "--", agent, env=machine.env | {"LINE": line}).stdout == "inside\n"


@bubblewrap
def test_nothing_falls_back_to_the_host(machine):
    agent = Agent(machine)
    agent.send(sys.executable, "/tmp/hermes_sandbox_abc/script.py")
    assert_refused(agent.outcome(), "outside the bubblewrap sandbox")
    assert_refused(machine.shell("touch ran"), "approvalctl run")
    machine.restart()
    assert agent.is_inside()
    for options, words in [
        (["--shell-only", "--", "mini"], "absolute path"),
        (["--shell-only", "--", sys.executable, "-c", "open('ran', 'w')"], "without the exec guard"),
        (["--shell-only", "--", "/bin/sh", "-c", "touch ran"], "without the exec guard"),
        (["--backend", "ssh", "--", "bash", "-c", "touch ran"], "ssh_host is not set"),
    ]:
        assert words in machine.ctl("run", *options, status=2).stderr
    assert not (machine.project / "ran").exists()


@bubblewrap
def test_a_command_cannot_claim_a_sandbox_that_its_session_lacks(machine):
    machine.ctl("run", "--", "bash", "-c", "true")
    local = ("run", "--backend", "local", "--shell-only", "--")
    assert "no sandbox" in machine.ctl(*local, machine.state / "routed/bash", "-c", "touch ran", status=126).stderr
    nested = (BIN / "approvalctl", "run", "--backend", "bubblewrap", "--", "touch", "ran")
    assert "only a person" in machine.ctl(*local, *nested, status=2).stderr
    assert not (machine.project / "ran").exists()


@bubblewrap
@pytest.mark.parametrize("options", [[], ["--shell-only"]])
def test_scripts_arrive_by_every_way(machine, options):
    probe = f"test -e {machine.home}/host-only || echo inside\n"
    (machine.project / "probe.sh").write_text(probe)
    assert machine.ctl("run", *options, "--", "bash", input=probe).stdout == "inside\n"
    assert machine.ctl("run", *options, "--", "bash", "probe.sh").stdout == "inside\n"
    line = f"{BIN}/approvalctl run {' '.join(options)} -- bash <(cat probe.sh)"
    assert machine.run("/bin/bash", "-c", line).stdout == "inside\n"


@bubblewrap
def test_an_agents_launcher_stays_on_the_host(machine):
    launcher = machine.root / "agent"
    launcher.write_text(
        '#!/usr/bin/env bash\nls ~/host-only; "$SHELL" -c "ls ~/host-only 2>/dev/null || echo inside"\n'
    )
    launcher.chmod(0o755)
    assert machine.ctl("run", "--", launcher).stdout == f"{machine.home}/host-only\ninside\n"


@pytest.mark.parametrize("backend", ["podman", *DOCKER, *CLOUD])
def test_the_sandbox_ends_when_run_is_killed(machine, backend, engine_named):
    service = engine_named(backend).service
    before = set(service("ps", "-aq").split()) if backend not in CLOUD else None
    agent = Agent(machine)
    assert agent.is_inside()
    agent.process.kill()
    finish(agent.process)
    until(lambda: service.machines[-1].deleted if backend in CLOUD else set(service("ps", "-aq").split()) <= before)
    until(lambda: not os.listdir(machine.state / "backends"))


@pytest.mark.parametrize("backend", ["bubblewrap", "ssh", "modal"])
def test_doctor_tries_the_backend(machine, backend):
    assert f"{backend} started" in machine.ctl("doctor").stdout
    machine.ctl("daemon", "stop")
    machine.config.write_text("terminal: {backend: singularity}\n")
    assert "singularity_image is not set" in machine.ctl("doctor", status=1).stdout
