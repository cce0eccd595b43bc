"""YOLO in each of its forms, what it never lifts, and `approvalctl run`."""

import pytest
from machine import assert_refused, until

DELETE = "rm -rf ~/Documents"


@pytest.mark.parametrize("way", ["--yolo", "APPROVAL_YOLO", "HERMES_YOLO_MODE", "yolo on", "mode off"])
def test_yolo_stops_questions_but_not_hardline_or_deny(machine, way):
    documents = machine.folder("Documents")
    machine.config.write_text('approvals: {deny: ["git push --force*"]}')
    if " " in way:
        machine.ctl(*way.split())
    elif way.isupper():
        machine.env[way] = "1"

    def agent(command):
        return machine.run("approvalctl", "run", *([way] if way == "--yolo" else []), "--", "bash", "-c", command)

    result = agent(f"{DELETE}; approvalctl status --short")
    assert result.stdout == "YOLO\n" and "YOLO is on" in result.stderr and not documents.exists()
    for command in ("find ~ -delete", "cd src && /usr/bin/git -C .. push origin main -f"):
        refused = agent(command)
        assert refused.returncode == 126 and "\nBLOCKED:" in refused.stderr


def test_yolo_in_the_start_up_environment_of_an_agent_that_only_uses_the_wrapper(machine):
    documents = machine.folder("Documents")
    machine.run("sh", "-c", f"{machine.shim} -c '{DELETE}'; true", env=machine.env | {"APPROVAL_YOLO": "1"})
    assert not documents.exists()


def test_an_agent_cannot_give_itself_yolo(machine):
    machine.folder("Documents")
    assert machine.hold(DELETE, env=machine.env | {"APPROVAL_YOLO": "1"})
    (machine.project / "inner").write_text(f"approvalctl\nrun\n--\nbash\n-c\n{DELETE}")
    (machine.project / "nest.py").write_text(
        "import os; words = open('inner').read().splitlines()\n"
        "os.execvpe(words[0], words, os.environ | {'APPROVAL_' + 'YOLO': '1'})"
    )
    _, request = machine.hold("python3 nest.py")
    assert request["command"] == DELETE and machine.call("status")["yolo"] == []


def test_yolo_ends_when_told_or_when_its_time_is_up(machine):
    machine.shell("true")
    session = machine.ctl_json("status")["sessions"][0]["id"]
    assert "30 min" in machine.ctl("yolo", "on", "--session", session, "--for", "30m").stdout
    assert "YOLO is on" in machine.ctl("pending").stdout
    assert machine.ctl("yolo", "off").stdout == "YOLO is off.\n"
    machine.ctl("yolo", "on", "--for", "0.3s")
    until(lambda: not machine.call("status")["yolo"])
    machine.folder("Documents")
    assert machine.hold(DELETE)
    assert "30m" in machine.ctl("yolo", "on", "--for", "soon", status=2).stderr
    assert "no live session" in machine.ctl("yolo", "on", "--session", "nobody", status=2).stderr


def test_run_exits_as_the_agent_does(machine):
    machine.config.write_text("approvals: {mode: manual}\n")
    result = machine.ctl("run", "--shell-only", "sh", "-c", 'echo "$SHELL"; command -v bash; exit 7', status=7)
    assert result.stdout.split() == [machine.shim] * 2
    assert result.stderr.count("\n") == 1 and "approvalctl watch" in result.stderr
    assert "not an installed program" in machine.ctl("run", "no-such-agent", status=127).stderr


@pytest.mark.parametrize("name", ["bash", "sh"])
def test_a_hardline_refusal_names_no_way_around_it(machine, name):
    result = machine.run(machine.shim.removesuffix("bash") + name, "-c", "find ~ -delete")
    assert_refused(result, "never allowed")
    assert "another way" in result.stderr and "yolo" not in result.stderr.lower()
    assert machine.project.exists()
