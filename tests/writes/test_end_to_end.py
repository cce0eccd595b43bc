"""Write approval through the real daemon, inotify and approvalctl."""

import contextlib
import fcntl
import os
import random
import shutil
import subprocess
import threading
from pathlib import Path

import psutil
import pytest
from desktop import Desktop
from keeping import put, tree
from machine import BIN, finish, until

from approvald.writes.racy_files import MAX_FILE_BYTES

BOTH_ON = "memory: {write_approval: true}\nskills: {write_approval: true}\n"


@pytest.fixture
def memory(machine):
    machine.config.write_text(BOTH_ON)
    return put(machine.home / ".claude/CLAUDE.md", "one\n")


def start_agent(machine, **environment):
    """It is live until its stdin is closed, and with no file guard any write may be its."""
    command = (BIN / "approvalctl", "run", "--shell-only", "--", "cat")
    agent = machine.start(*command, stdin=subprocess.PIPE, env=machine.env | environment)
    agent.stdin.write("running\n")
    agent.stdin.flush()
    assert agent.stdout.readline() == "running\n"
    return agent


def stop_agent(machine, agent):
    finish(agent, "")
    until(lambda: not machine.call("status")["sessions"])


def held(machine, kind="memory"):
    """The daemon deals with every change so far before it answers."""
    return [write["id"] for write in machine.call("writes.pending", kind=kind)["held"]]


def test_a_new_skill_is_held_shown_rejected_and_recovered(machine, memory):
    start_agent(machine)
    skill = machine.home / ".claude/skills/deploy"
    put(skill / "SKILL.md", "Run ./ship\n")
    until(lambda: not (skill / "SKILL.md").exists())
    [write] = machine.ctl_json("skills", "pending")
    assert (write["path"], held(machine)) == (str(skill / "SKILL.md"), [])
    assert "\n+Run ./ship\n" in machine.ctl("skills", "diff", write["id"]).stdout

    machine.ctl("skills", "reject", write["id"])
    assert (skill.exists(), held(machine, "skills")) == (False, [])
    assert "already rejected" in machine.ctl("skills", "approve", write["id"], status=2).stderr
    machine.restart()
    entries = machine.ctl_json("log")
    assert [(entry["verdict"], entry["request"]) for entry in entries] == [("ask", write["id"]), ("block", write["id"])]
    assert f"approvalctl skills restore {write['id']}" in machine.ctl("log").stdout
    machine.ctl("skills", "restore", write["id"])
    machine.ctl("skills", "approve", "all")
    assert (tree(skill), held(machine, "skills")) == ({"SKILL.md": b"Run ./ship\n"}, [])


def test_two_additions_survive_a_kill_and_both_land(machine, memory):
    start_agent(machine)
    for line in ("two\n", "three\n"):
        put(memory, "one\n" + line)
        until(lambda: memory.read_text() == "one\n")
    machine.kill_daemon()
    machine.ctl("memory", "approve", "all")
    assert memory.read_text() == "one\ntwo\nthree\n"
    assert [entry["verdict"] for entry in machine.ctl_json("log")][-2:] == ["allow", "allow"]


def test_a_conflict_is_shown_and_does_not_stop_the_others(machine, memory):
    start_agent(machine)
    for path, text in ((memory, "first\n"), (memory, "second\n"), (machine.home / ".codex/AGENTS.md", "other\n")):
        put(path, text)
        ids = held(machine)
    result = machine.ctl("memory", "approve", "all", status=2)
    assert f"{ids[1]} conflicts" in result.stderr
    assert (memory.read_text(), held(machine)) == ("first\n", [ids[1]])
    shown = machine.ctl("memory", "diff", ids[1]).stdout
    assert "conflict" in shown and "\n< first\n" in shown and "\n> second\n" in shown
    assert "is kept as" in machine.ctl("memory", "approve", "--overwrite", ids[1]).stdout
    assert memory.read_text() == "second\n"


def test_the_diff_hides_nothing(machine, memory):
    start_agent(machine)
    skill = machine.home / ".agents/skills/a\x1b[2J"
    put(skill / "SKILL.md", "a\u200bb\u202e\U000e0041\ufe01\u3164\x1b[8m\0\rc\n".encode() + b"\xff\n--- forged")
    put(skill / "logo.png", random.Random(1).randbytes(4000))
    put(skill / "run", "#!/bin/sh\n", 0o755)
    (skill / "key").symlink_to("/etc/passwd")
    shown = "".join(machine.ctl("skills", "diff", each).stdout for each in held(machine, "skills"))
    assert r"+a\u200bb\u202e\U000e0041\ufe01\u3164\x1b[8m\x00\rc" + "\n+\\xff\n+--- forged\n" in shown
    assert all(words in shown for words in ("binary file, 4000 bytes", "executable", "(link", "+/etc/passwd"))
    assert "\x1b" not in shown + machine.ctl("skills", "pending").stdout + machine.ctl("log").stdout


def test_held_writes_are_counted(machine, memory):
    start_agent(machine)
    put(memory, "two\n")
    [write] = held(machine)
    for command in ("pending", "status"):
        assert "1 write to memory held" in machine.ctl(command).stdout
    assert machine.ctl_json("status")["writes"] == {"memory": 1, "skills": 0}
    completing = {
        "_APPROVALCTL_COMPLETE": "bash_complete",
        "COMP_WORDS": "approvalctl memory diff m",
        "COMP_CWORD": "3",
    }
    assert write in machine.ctl(env=machine.env | completing).stdout
    assert "approvalctl memory" in machine.ctl("approve", write, status=2).stderr
    assert "approvalctl memory" in machine.ctl("skills", "diff", write, status=2).stderr
    assert "there is no" in machine.ctl("memory", "diff", "\udcff", status=2).stderr


def test_a_held_write_raises_a_notification(machine, memory):
    with Desktop(machine.root) as desktop:
        desktop.start_dunst()
        machine.env["DBUS_SESSION_BUS_ADDRESS"] = desktop.address
        start_agent(machine)
        put(machine.home / ".claude/rules/<b>.md", "the text stays out of it")
        [write] = held(machine)
        until(lambda: desktop.count() == 1)
        [(title, body)] = desktop.dismiss_all()
    assert title == "A write to memory waits for approval"
    assert "&lt;b&gt;.md" in body and f"approvalctl memory diff {write}" in body and "stays out" not in body


def test_an_agent_cannot_answer(machine, memory):
    start_agent(machine)
    put(memory, "two\n")
    [write] = held(machine)
    marked = ("prlimit", "--locks=7:7", BIN / "approvalctl", "memory")
    for words in (("approve", write), ("approve", "all"), ("reject", write), ("restore", write), ("pause",)):
        assert "only a person" in machine.run(*marked, *words).stderr
    assert write in machine.run(*marked, "pending").stdout
    assert (held(machine), memory.read_text()) == ([write], "one\n")


def test_the_last_write_of_an_agent_that_exits_at_once_is_held(machine, memory):
    for number in range(1, 4):
        machine.ctl("run", "--", "tee", "-a", memory, input=f"number {number}\n")
        assert (len(held(machine)), memory.read_text()) == (number, "one\n")


def test_a_known_agent_without_a_session_is_live(machine, memory):
    machine.ctl("daemon", "start")
    (machine.project / "claude").symlink_to(shutil.which("sleep"))
    until(psutil.Process(machine.start(machine.project / "claude", "600").pid).cmdline)  # empty until it is loaded
    put(memory, "two\n")
    assert (len(held(machine)), memory.read_text()) == (1, "one\n")


def follows(daemon, process):
    """Whether it holds a pidfd of the process."""
    with contextlib.suppress(FileNotFoundError):
        return any(
            f"Pid:\t{process.pid}\n" in each.read_text() for each in Path(f"/proc/{daemon.pid}/fdinfo").iterdir()
        )


@pytest.mark.parametrize("has_session", [False, True])
def test_a_known_agent_that_has_read_its_settings_answers_for_its_last_write(machine, memory, has_session):
    settings = put(memory.with_name("settings.json"), "{}\n")
    machine.ctl("daemon", "start")
    other = start_agent(machine) if has_session else None
    daemon = psutil.Process(machine.call("status")["pid"])
    (machine.project / "claude").symlink_to(shutil.which("sh"))
    put(machine.home / ".claude/stir", "a search just before it starts must not put off the next")
    held(machine)
    script = f"read line <{settings}; read line; echo two >>{memory}"
    agent = machine.start(machine.project / "claude", "-c", script, stdin=subprocess.PIPE)
    until(lambda: follows(daemon, agent))
    if other:
        stop_agent(machine, other)
    daemon.suspend()
    until(lambda: daemon.status() == psutil.STATUS_STOPPED)
    finish(agent, "\n")
    daemon.resume()
    assert (len(held(machine)), memory.read_text()) == (1, "one\n")
    put(memory, "mine\n")
    assert (len(held(machine)), memory.read_text()) == (1, "mine\n")


def test_the_persons_edits_become_the_approved_content(machine, memory):
    stop_agent(machine, start_agent(machine))
    put(memory, "mine\n")
    start_agent(machine)
    machine.ctl("memory", "pause", "--for", "1h")
    assert "writes to memory pass without approval" in machine.ctl("status").stdout
    put(memory, "mine\nmore\n")
    put(machine.home / ".claude/skills/a/SKILL.md", "not paused")
    machine.ctl("memory", "resume")
    assert (held(machine), len(held(machine, "skills"))) == ([], 1)
    put(memory, "agent\n")
    assert (len(held(machine)), memory.read_text()) == (1, "mine\nmore\n")


def test_a_pause_ends_by_itself(machine, memory):
    start_agent(machine)
    machine.ctl("memory", "pause", "--for", "0.1s")
    until(lambda: not any("pass without" in warning for warning in machine.call("status")["warnings"]))
    put(memory, "agent\n")
    assert len(held(machine)) == 1


def test_a_change_at_start_up_is_reported_and_stays(machine, memory):
    start_agent(machine)
    machine.ctl("daemon", "stop")
    assert "no write to memory or skills is held until" in machine.ctl("status").stdout
    put(memory, "changed\n")
    machine.ctl("daemon", "start")
    assert f"a change to {memory} was made while it was not watched" in machine.ctl("status").stdout
    assert (held(machine), memory.read_text()) == ([], "changed\n")
    machine.ctl("memory", "approve", machine.ctl_json("log")[-1]["request"])
    assert "not watched" not in machine.ctl("status").stdout


def test_turning_it_on_takes_todays_content_and_turning_it_off_loses_no_write(machine, memory):
    agent = start_agent(machine)
    put(memory, "one\nheld\n")
    [write] = held(machine)
    stop_agent(machine, agent)
    machine.config.write_text("")
    machine.restart()
    put(memory, "zero\none\n")
    machine.ctl("memory", "approve", write)
    assert memory.read_text() == "zero\none\nheld\n"

    put(memory, "today\n")
    machine.config.write_text(BOTH_ON)
    start_agent(machine)
    assert "not watched" not in machine.ctl("status").stdout
    put(memory, "agent\n")
    assert (len(held(machine)), memory.read_text()) == (1, "today\n")


def test_nothing_is_stored_while_it_is_off(machine):
    assert "write_approval is off" in machine.ctl("memory", "pending").stdout
    assert "write_approval is off" in machine.ctl("skills", "pause", status=2).stderr
    assert not (machine.state / "writes.db").exists()


def test_an_agents_hermes_home_is_learned_and_remembered(machine, memory):
    machine.ctl("daemon", "start")
    notes = put(machine.home / "work/memories/MEMORY.md", "old")
    start_agent(machine, HERMES_HOME=str(machine.home / "work"))
    machine.restart()
    with open(f"{notes}.lock", "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        put(notes, "old\n§\nnew")
        assert held(machine) == []
    until(lambda: notes.read_text() == "old")
    assert len(held(machine)) == 1


def test_paths_add_places(machine):
    machine.config.write_text("memory: {write_approval: true, paths: [~/project/AGENTS.md, '~/src/*/NOTES.md', ~/]}")
    start_agent(machine)
    paths = [put(machine.home / name, "x") for name in ("project/AGENTS.md", "src/a/NOTES.md", "project/other.md")]
    assert (len(held(machine)), [path.exists() for path in paths]) == (2, [False, False, True])
    assert "it holds approvald's own files" in machine.ctl("status").stdout
    relative = put(machine.project / "relative.yaml", "skills:\n  paths: [AGENTS.md]")
    assert "line 2: an entry of skills.paths must" in machine.ctl("config", "check", relative, status=2).stderr


def test_watches_follow_folders_that_are_moved_and_made_again(machine, memory):
    skills = machine.home / ".claude/skills"
    put(skills / "a/deep/SKILL.md", "a")
    machine.ctl("daemon", "start")
    (skills / "a").rename(skills / "b")
    start_agent(machine)
    approved = tree(machine.home / ".claude")
    (machine.home / ".claude").rename(machine.home / "away")
    for kind in ("memory", "skills"):
        assert held(machine, kind)
        machine.ctl(kind, "reject", "all")
    put(machine.home / "away/skills/b/deep/SKILL.md", "not guarded there")
    put(skills / "b/deep/SKILL.md", "changed")
    assert len(held(machine, "skills")) == 1
    until(lambda: tree(machine.home / ".claude") == approved)


def test_events_that_the_kernel_dropped_are_made_up_for(machine, memory):
    start_agent(machine)
    daemon = psutil.Process(machine.call("status")["pid"])
    with open("/proc/sys/fs/inotify/max_queued_events") as limit:
        events = int(limit.read())
    names = [put(machine.home / ".claude/noise", ""), machine.home / ".claude/noise2"]
    daemon.suspend()
    until(lambda: daemon.status() == psutil.STATUS_STOPPED)
    for number in range(events):
        names[number % 2].rename(names[1 - number % 2])
    put(memory, "unseen\n")
    daemon.resume()
    assert (len(held(machine)), memory.read_text()) == (1, "one\n")


def test_gaps_are_reported_everywhere(machine, memory):
    start_agent(machine)
    os.truncate(memory, MAX_FILE_BYTES + 1)
    for command in (("memory", "pending"), ("status",), ("log",)):
        assert f"{memory} is not guarded: it is larger than 16 MiB" in machine.ctl(*command).stdout
    assert "larger than 16 MiB" in machine.run(BIN / "approvalctl", "doctor").stdout


@pytest.mark.parametrize(("limit", "count"), [("watches", 2), ("instances", 0)])
def test_a_watch_that_cannot_be_set_is_reported(machine, memory, limit, count):
    script = f"echo {count} >/proc/sys/user/max_inotify_{limit} && approvalctl daemon start && approvalctl status"
    result = machine.run("unshare", "--user", "--map-root-user", "sh", "-c", script)
    assert f"fs.inotify.max_user_{limit}" in result.stdout, result


def test_a_damaged_database_is_reported_and_stops_no_command(machine, memory):
    put(machine.state / "writes.db", "not a database" * 100)
    assert "are not being held" in machine.ctl("run", "--", "true").stderr
    assert "damaged" in machine.ctl("memory", "approve", "m123456", status=2).stderr


def test_no_line_of_a_busy_agent_is_lost_across_kills(machine, memory):
    start_agent(machine)
    chance, lines, done = random.Random(3), [], threading.Event()

    def append():
        while not done.wait(chance.choice([0, 0.02, 0.025, 0.03, 0.035])):
            lines.append(f"line {len(lines)}")
            with open(memory, "a") as file:
                file.write(f"{lines[-1]}\n")

    writer = threading.Thread(target=append)
    writer.start()
    try:
        for _ in range(4):
            before = len(held(machine))
            until(lambda before=before: len(held(machine)) > before + 2)
            machine.kill_daemon()
            machine.ctl("daemon", "start")
    finally:
        done.set()
        writer.join()
    until(lambda: held(machine) and os.listdir(memory.parent) == [memory.name])
    machine.ctl("memory", "approve", "all")
    assert set(memory.read_text().splitlines()) == {"one", *lines}


def test_the_first_command_through_the_bare_shim_is_held(machine):
    machine.ctl("daemon", "start")
    notes = put(machine.home / ".claude/CLAUDE.md", "one\n")
    shim = machine.ctl("shim-path").stdout.strip()
    machine.config.write_text(BOTH_ON)
    machine.run(shim, "-c", f"echo two >>{notes}")
    assert (len(held(machine)), notes.read_text()) == (1, "one\n")
