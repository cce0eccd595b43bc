"""Stand-ins with the agents' names and their servers' command lines, as real processes."""

import sys

import guarding
import pytest

# Prints what it was given. As a server, it says that it is up and stays.
STAND_IN = """
import os, sys, time
print(sys.argv[1:], os.environ.get("CODEX_EXEC_SERVER_URL"), flush=True)
if {"daemon", "--listen", "serve", "stay"} & set(sys.argv):
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def agents(machine):
    folder = machine.folder("bin")
    for name in ("claude", "codex", "opencode"):
        (folder / name).write_text(f"#!{sys.executable}{STAND_IN}")
        (folder / name).chmod(0o755)
    machine.env["PATH"] = f"{folder}:{machine.env['PATH']}"


def started(machine, *argv, **options):
    process = machine.start(*argv, **options)
    assert process.stdout.readline()
    return process


@pytest.mark.parametrize("options", [[], ["--shell-only"]])
def test_a_launch_that_needs_an_unguarded_server_is_refused_and_logged(machine, options):
    server = started(machine, "claude", "daemon", "run")
    result = machine.ctl("run", *options, "--", "claude", "--bg", "go", status=2)
    assert f"pid {server.pid}" in result.stderr and "claude daemon stop --any" in result.stderr and not result.stdout
    assert "claude --bg go" in machine.ctl("log", "--verdict", "block").stdout


def test_another_launchs_server_may_be_looked_at_but_takes_no_new_work(machine):
    server = started(machine, *guarding.RUN, "claude", "daemon", "run")
    assert f"session {server.pid}" in machine.ctl("run", "--", "claude", "--bg", "go", status=2).stderr
    assert "attach" in machine.ctl("run", "--", "claude", "attach", "1").stdout
    elsewhere = machine.env | {"CLAUDE_CONFIG_DIR": str(machine.root)}
    assert "end with this launch" in machine.ctl("run", "--", "claude", "--bg", "go", env=elsewhere).stderr


def test_a_script_cannot_lead_codex_to_its_server(machine):
    started(machine, "codex", "app-server", "--listen", "unix://")
    assert guarding.run(machine, "sh", "-c", "codex resume").stdout == "['resume'] \n"
    guarding.assert_refused(guarding.run(machine, "sh", "-c", "env -i $(which codex)"), "app-server daemon stop")


def test_codex_may_start_itself_as_a_helper(machine):
    started(machine, "codex", "app-server", "--listen", "unix://")
    parent = guarding.script(machine, "import subprocess, sys; subprocess.call(sys.argv[1:], env={})", "codex")
    assert "--helper" in guarding.run(machine, parent, machine.home / "bin/codex", "--helper").stdout


def test_a_server_of_the_same_session_may_be_attached_to(machine):
    attach = "opencode attach http://127.0.0.1:1"
    guarding.assert_refused(guarding.run(machine, "sh", "-c", attach), "outside this session")
    both = f"coproc exec opencode serve; read -r up <&$COPROC; {attach}; kill $(jobs -p)"
    assert "attach" in guarding.run(machine, "bash", "-c", both).stdout


def test_geminis_settings_cannot_move_it_into_a_container(machine):
    guarding.script(machine, "print('started')", "docker")
    gemini = guarding.script(machine, "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))", "gemini")
    result = guarding.run(machine, gemini, "./docker", "run", "--env", "SANDBOX=box-0", "image")
    guarding.assert_refused(result, "--backend docker")


def test_status_and_doctor_list_what_runs_unguarded(machine):
    plain = started(machine, "claude", "stay")
    assert machine.ctl_json("status")["unguarded"][0]["pid"] == plain.pid
    started(machine, *guarding.RUN, "codex", "stay")
    wrapped = machine.env | {"SHELL": machine.shim}
    started(machine, "opencode", "stay", env=wrapped)
    server = started(machine, "codex", "app-server", "--listen", "unix://", env=wrapped)
    assert {each["pid"] for each in machine.ctl_json("status")["unguarded"]} == {plain.pid, server.pid}
    for report in (machine.ctl("status").stdout, machine.ctl("doctor", status=1).stdout):
        for words in ("unguarded", f"claude (pid {plain.pid})", "run -- claude", "codex app-server daemon stop"):
            assert words in report
