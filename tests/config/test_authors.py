"""No edit that an agent may have made comes into force unapproved, and no other edit is held."""

import contextlib
import shutil
import sys
from pathlib import Path

import psutil
import pytest
from machine import assert_refused, finish, has_exited, until

from approvald.base.errors import UserError
from approvald.config.parsing import parse_config

STRICT = "approvals: {deny: ['touch a']}\n"
LOOSE = "approvals: {mode: off}\n"


def mode(machine):
    return machine.call("status")["mode"]


def start_agent(machine, *options):
    agent = machine.start("approvalctl", "run", *options, "cat", stdin=-1)
    agent.stdin.write("ready\n")
    agent.stdin.flush()
    agent.stdout.readline()
    return agent


@contextlib.contextmanager
def daemon_asleep(machine):
    """As on a loaded machine, everything inside happens before the daemon sees any of it."""
    daemon = psutil.Process(machine.call("status")["pid"])
    daemon.suspend()
    until(lambda: daemon.status() == psutil.STATUS_STOPPED)
    try:
        yield
    finally:
        daemon.resume()


@pytest.mark.parametrize("options", [(), ("--shell-only",)])
def test_an_edit_just_after_the_agent_exits_applies(machine, options):
    agent = start_agent(machine, *options)
    with daemon_asleep(machine):
        finish(agent)
        machine.config.write_text(LOOSE)
    assert mode(machine) == "off" and not machine.pending()


@pytest.mark.parametrize(("other", "expected"), [(None, "off"), ("shell only", "smart"), ("known", "smart")])
def test_an_edit_applies_while_every_agent_is_under_the_file_guard(machine, other, expected):
    start_agent(machine)
    if other:
        start_known_agent(machine) if other == "known" else start_agent(machine, "--shell-only")
    machine.config.write_text(LOOSE)
    assert mode(machine) == expected and bool(machine.pending()) == bool(other)


def test_an_edit_is_held_once_the_agent_has_handed_work_to_a_service(machine):
    (stub := machine.project / "docker").write_bytes(Path("/bin/true").read_bytes())
    stub.chmod(0o755)
    agent = machine.start("approvalctl", "run", "sh", "-c", "./docker run image; echo; cat", stdin=-1)
    agent.stdout.readline()
    machine.config.write_text(LOOSE)
    assert mode(machine) == "smart"


def test_an_edit_just_before_the_agent_exits_is_held(machine):
    agent = start_agent(machine, "--shell-only")
    with daemon_asleep(machine):
        machine.config.write_text(LOOSE)
        finish(agent)
    assert mode(machine) == "smart" and machine.pending()


def test_an_agents_last_edit_is_held_though_it_raises_no_event(machine):
    machine.config.write_text(STRICT)
    (link := machine.project / "link").hardlink_to(machine.config)
    agent = start_agent(machine)
    with daemon_asleep(machine):
        link.write_text(LOOSE)
        finish(agent)
    assert until(machine.pending) and mode(machine) == "smart"


def leave_a_background_job(machine):
    started = machine.ctl("run", "--shell-only", "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!")
    return psutil.Process(int(started.stdout))


@pytest.mark.parametrize("restart", [False, True])
def test_an_agent_is_live_until_its_last_background_job_ends(machine, restart):
    job = leave_a_background_job(machine)
    try:
        if restart:
            machine.restart()
        machine.config.write_text(LOOSE)
        assert mode(machine) == "smart" and machine.pending()
    finally:
        job.kill()
    until(lambda: has_exited(job))
    assert mode(machine) == "smart"
    machine.config.write_text("approvals: {mode: manual}")
    assert mode(machine) == "manual"


def test_a_background_jobs_write_to_memory_is_held_too(machine):
    machine.config.write_text("memory: {write_approval: true}")
    (memory := machine.folder(".claude") / "CLAUDE.md").write_text("mine\n")
    job = leave_a_background_job(machine)
    try:
        until(lambda: not machine.call("status")["sessions"])
        memory.write_text("theirs\n")
        until(lambda: memory.read_text() == "mine\n")
    finally:
        job.kill()


@pytest.fixture
def denied_edit(machine):
    machine.config.write_text(STRICT)
    agent = start_agent(machine, "--shell-only")
    machine.config.write_text(LOOSE)
    machine.ctl("deny", until(machine.pending)[0]["id"])
    finish(agent)


@pytest.mark.parametrize("meanwhile", [None, "", "approvals: ["])
def test_a_denied_edit_outlasts_the_steps_of_a_save(machine, denied_edit, meanwhile):
    machine.config.unlink()
    if meanwhile is not None:
        machine.config.write_text(meanwhile)
    machine.restart()
    machine.config.write_text(LOOSE + "# a note\n")
    assert mode(machine) == "smart"
    assert_refused(machine.shell("touch a"))


def test_once_it_is_taken_out_a_person_can_make_the_same_change(machine, denied_edit):
    machine.config.write_text(STRICT)
    assert not machine.call("status")["warnings"]
    machine.config.write_text(LOOSE)
    assert mode(machine) == "off"


@pytest.mark.parametrize(("by_agent", "expected"), [(True, "smart"), (False, "off")])
def test_mending_a_typo_does_not_approve_an_agents_file(machine, by_agent, expected):
    agent = start_agent(machine, "--shell-only")
    if not by_agent:
        finish(agent)
    machine.config.write_text("approvals: {mode: off, timeout: x}")
    if by_agent:
        finish(agent)
    assert machine.call("status")["warnings"]
    machine.restart()
    machine.config.write_text("approvals: {mode: off, timeout: 5}")
    assert mode(machine) == expected


def test_config_edit_with_no_terminal_approves_nothing_and_loses_nothing(machine, denied_edit):
    machine.ctl("config", "edit", env=machine.env | {"EDITOR": "true"})
    assert mode(machine) == "smart" and machine.config.read_text() == LOOSE
    machine.ctl("config", "edit", env=machine.env | {"EDITOR": "sed -i s/touch/mkdir/"})
    assert mode(machine) == "smart" and machine.config.read_text() == STRICT.replace("touch", "mkdir")
    assert machine.config.with_suffix(".yaml.unapproved").read_text() == LOOSE


def start_known_agent(machine):
    (machine.project / "claude").write_text("import time; time.sleep(0.2); print(flush=True); time.sleep(600)")
    machine.start(sys.executable, "claude").stdout.readline()


def test_on_first_start_a_swap_file_casts_no_doubt_on_an_older_config(machine):
    machine.config.write_text(LOOSE)
    start_known_agent(machine)
    machine.config.with_name(".config.yaml.swp").touch()
    machine.ctl("daemon", "start")
    assert mode(machine) == "off"


def test_on_first_start_a_folder_moved_in_beside_an_agent_is_held(machine):
    (machine.root / "prepared").mkdir()
    (machine.root / "prepared/config.yaml").write_text(LOOSE)
    start_known_agent(machine)
    shutil.rmtree(machine.config.parent)
    (machine.root / "prepared").rename(machine.config.parent)
    machine.ctl("daemon", "start")
    assert mode(machine) == "smart"


def test_a_first_config_that_only_tightens_applies_beside_an_agent(machine):
    start_known_agent(machine)
    machine.config.write_text("approvals: {mode: manual, ask: ['ls*']}")
    machine.ctl("daemon", "start")
    assert mode(machine) == "manual" and not machine.pending()


@pytest.mark.parametrize("value", ["git push*, rm *", "git push*,rm *", "'git push*, rm *'", "\n  - git push, rm"])
def test_patterns_joined_by_a_comma_are_an_error(value):
    with pytest.raises(UserError, match=r"line \d: .* one pattern"):
        parse_config(f"approvals:\n  deny: {value}")


def test_a_quoted_entry_may_hold_a_comma():
    assert parse_config("approvals: {deny: ['*a, b*', c]}").approvals.deny == ("*a, b*", "c")
