"""Which version of the config is in force, as people and agents edit the file."""

import os
import sys

import pytest
from machine import assert_refused, finish, until

STRICT = "approvals:\n  deny: ['touch a']\n"
LOOSE = "approvals:\n  mode: off\n  deny: ['touch b']\n"


def mode(machine):
    return machine.call("status")["mode"]


@pytest.fixture
def held_edit(machine):
    """The request for an edit made while an agent is live."""
    machine.config.write_text(STRICT)
    machine.shell("true")
    machine.config.write_text(LOOSE)
    return until(machine.pending)[0]


def test_an_edit_with_no_agent_live_applies_at_once(machine):
    machine.ctl("run", "true")
    until(lambda: not machine.call("status")["sessions"])
    machine.config.write_text(LOOSE)
    assert mode(machine) == "off" and not machine.pending()


def test_a_held_edit_adds_its_deny_rules_and_nothing_else_until_approved(machine, held_edit):
    assert "+  mode: off" in held_edit["diff"] and mode(machine) == "smart"
    assert_refused(machine.shell("touch a"))
    assert_refused(machine.shell("touch b"))
    machine.ctl("check", "touch a", status=3)
    machine.ctl("approve", held_edit["id"])
    assert mode(machine) == "off" and machine.shell("touch a").returncode == 0


def test_a_restart_applies_neither_a_pending_nor_a_denied_edit(machine, held_edit):
    machine.kill_daemon()
    machine.ctl("daemon", "start")
    machine.ctl("deny", machine.pending()[0]["id"])
    machine.restart()
    assert mode(machine) == "smart" and not machine.pending()
    assert machine.shell("touch b").returncode == 0
    assert "not approved" in machine.ctl("status").stdout


def test_always_does_not_approve_a_held_edit(machine, held_edit):
    machine.folder("scratch")
    command, request = machine.hold("rm -rf ~/scratch")
    machine.ctl("approve", request["id"], "--always")
    assert finish(command).returncode == 0 and mode(machine) == "smart"
    machine.ctl("approve", machine.pending()[0]["id"])
    assert mode(machine) == "off" and len(machine.ctl_json("allowlist", "list")) == 1


def test_an_approval_is_for_the_text_that_was_shown(machine, held_edit):
    machine.config.write_text(LOOSE + "command_allowlist: ['*']\n")
    assert "withdrawn" in machine.ctl("approve", held_edit["id"], status=2).stderr


def test_an_edit_by_an_agent_that_has_since_exited_stays_held_through_later_saves(machine):
    machine.ctl("daemon", "start")
    machine.ctl("daemon", "stop")
    agent = machine.start("approvalctl", "run", "sleep", "600")
    agent.stderr.readline()
    machine.kill_daemon()
    machine.config.write_text(LOOSE)
    agent.kill()
    finish(agent)
    machine.ctl("daemon", "start")
    machine.ctl("deny", machine.pending()[0]["id"])
    machine.config.write_text(LOOSE + "  timeout: 60\n")
    assert mode(machine) == "smart"
    machine.config.write_text("approvals: {mode: manual}")
    assert mode(machine) == "manual"


def test_a_known_agent_is_live_before_its_first_command(machine):
    machine.ctl("daemon", "start")
    (machine.project / "claude").write_text("import time; time.sleep(0.2); print(flush=True); time.sleep(600)")
    machine.start(sys.executable, "claude").stdout.readline()
    machine.config.write_text(LOOSE)
    assert until(machine.pending)[0]["kind"] == "config" and mode(machine) == "smart"


def test_a_broken_file_leaves_the_last_good_one_in_force(machine):
    machine.config.write_text(STRICT)
    machine.shell("true")
    machine.config.write_text("approvals:\n  denny: []\n")
    machine.restart()
    assert_refused(machine.shell("touch a"))
    assert machine.shell("true").returncode == 0
    assert "line 2" in machine.ctl("status").stdout
    assert "did you mean deny" in machine.ctl("config", "check", status=2).stderr


@pytest.mark.parametrize("text", ["approvals: [", "terminal: {backend: lokal}"])
def test_nothing_runs_until_there_has_been_a_good_file(machine, text):
    machine.config.write_text(text)
    assert_refused(machine.shell("true"), "config")
    assert "line 1" in machine.ctl("run", "true", status=2).stderr
    machine.ctl("check", "true", status=2)


def editor_writing(machine, text):
    (machine.root / "new.yaml").write_text(text)
    return machine.env | {"EDITOR": f"cp {machine.root}/new.yaml"}


def test_config_edit_applies_at_once_while_an_agent_is_live(machine):
    machine.shell("true")
    assert "+  mode: off" in machine.ctl("config", "edit", env=editor_writing(machine, LOOSE)).stdout
    assert mode(machine) == "off" and machine.config.read_text() == LOOSE


def test_config_edit_keeps_an_invalid_draft_out_of_the_file(machine):
    env = editor_writing(machine, "approvals: {mode: of}") | {"TMPDIR": str(machine.root)}
    error = machine.ctl("config", "edit", env=env, status=2).stderr
    assert "line 1" in error and os.path.exists(error.split()[-1]) and not machine.config.exists()
