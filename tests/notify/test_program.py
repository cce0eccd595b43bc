import json

import psutil
from machine import finish, has_exited, until

ASKED = "acmectl clusters delete prod 2>/dev/null; echo ran"


def written(path):
    return until(lambda: path.exists() and (text := path.read_text()).endswith("\n") and text)


def test_it_gets_the_masked_request_and_may_answer(machine):
    script = machine.config.with_name("hook")
    script.write_text("#!/bin/sh\napprovalctl approve $(tee request | cut -d '\"' -f 4)\n")
    script.chmod(0o755)
    machine.config.write_text("notify: {command: ./hook}\n")
    machine.ctl("daemon", "start")
    secret = "ghp_" + "a1B2" * 9
    assert machine.shell(f": {secret} '$(touch x)'; {ASKED}").stdout == "ran\n"
    text = written(script.with_name("request"))
    assert secret not in text and json.loads(text)["command"].endswith(f"'$(touch x)'; {ASKED}")


def test_one_that_hangs_is_stopped_with_its_children_and_delays_nothing(machine):
    machine.config.write_text("notify: {command: 'sleep 600 & echo $! > pid; wait', timeout: 1}\n")
    machine.ctl("daemon", "start")
    command, request = machine.hold(ASKED)
    child = int(written(machine.config.with_name("pid")))
    machine.call("approve", id=request["id"], scope="once")
    assert finish(command).stdout == "ran\n"
    until(lambda: not psutil.pid_exists(child) or has_exited(psutil.Process(child)))
    assert "notify.command was stopped after 1 s" in machine.ctl("doctor", status=1).stdout


def test_an_edit_beside_a_live_agent_does_not_set_it(machine):
    machine.shell("true")
    machine.config.write_text("notify: {command: touch ran}\n")
    until(lambda: [request["kind"] for request in machine.pending()] == ["config"])
    machine.hold(ASKED)
    machine.ctl("daemon", "stop")
    assert not machine.config.with_name("ran").exists()
