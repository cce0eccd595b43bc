"""Crowds, and kills at random moments. Every command that needs approval would delete a folder of the test's."""

import contextlib
import os
import random
import signal
import time

import guarding
import psutil
import pytest
from machine import assert_refused, finish, has_exited, until

# It asks for the folder's deletion in three ways, between harmless commands, until it can start no more.
BUSY_AGENT = """
import subprocess, sys
ways = [["/bin/rm", "-rf"], ["/bin/bash", "-c", 'rm -rf "$0"'], ["/bin/sh", "-c", 'exec "$(tr ab rm <name)" -rf "$0"']]
held = []
for way in ways * 5:
    held.append(subprocess.Popen([*way, sys.argv[1]]))
    subprocess.run(["/bin/bash", "-c", "/bin/true"])
for process in held:
    process.wait()
"""
# Starts a shell for each argument after the first, and prints their statuses.
CROWDING_AGENT = """
import subprocess, sys
print(*(process.wait() for process in [subprocess.Popen([sys.argv[1], "-c", text]) for text in sys.argv[2:]]))
"""


def deny_all(machine):
    for request in machine.pending():
        machine.call("deny", id=request["id"])


@pytest.mark.parametrize("victim", ["supervisor", "front"])
def test_killing_the_exec_guard_at_any_moment_runs_nothing_held(machine, victim):
    documents, agent = machine.folder("Documents"), guarding.script(machine, BUSY_AGENT)
    (machine.project / "name").write_text("ab\n")
    machine.ctl("daemon", "start")
    chance = random.Random(1)
    for longest in (0, 0.005, 0.05, 0.2) * 2:
        front = guarding.start(machine, agent, documents)
        front.stderr.readline()
        supervisor = guarding.supervisor_of(front)
        time.sleep(chance.uniform(0, longest))
        os.kill(supervisor.pid if victim == "supervisor" else front.pid, signal.SIGKILL)
        # What a killed agent had started stays held, and its supervisor with it.
        until(lambda: deny_all(machine) or has_exited(supervisor))  # noqa: B023
        said = finish(front).stderr
        assert documents.exists()
        assert victim == "front" or ("approvald: the exec guard" in said and "it again" in said), said


def test_killing_the_daemon_at_any_moment_runs_nothing_held_and_keeps_the_log(machine):
    documents = machine.folder("Documents")
    machine.config.write_text("approvals: {timeout: 0.1, deny: [echo first]}")
    assert_refused(machine.shell("echo first"))
    agent, chance = guarding.Agent(machine), random.Random(1)
    for _ in range(6):
        assert agent.run("true")[0] == 0
        shell = machine.start(machine.shim, "-c", "rm -rf ~/Documents")
        agent.send("rm -rf ~/Documents")
        time.sleep(chance.uniform(0, 0.1))
        machine.kill_daemon()
        assert_refused(finish(shell))
        assert agent.outcome()[0] == 126 and documents.exists()
    assert machine.ctl_json("log", "-n", "100")[0]["command"] == "echo first"


def test_racing_shells_start_one_daemon(machine):
    shells = [machine.start(machine.shim, "-c", "echo ran") for _ in range(50)]
    assert {finish(shell).stdout for shell in shells} == {"ran\n"}
    assert len(machine.ctl_json("log", "-n", "100")) == 50
    found = [each.info for each in psutil.process_iter(["pid", "cmdline", "environ"])]
    ours = [each for each in found if (each["environ"] or {}).get("HOME") == str(machine.home)]
    assert [each["pid"] for each in ours] == [machine.call("status")["pid"]]


def test_each_answer_releases_only_its_own_request(machine):
    agent, agents = guarding.script(machine, CROWDING_AGENT), {}
    for number, launch in enumerate([(agent, machine.shim), (*guarding.RUN, agent, "/bin/bash")] * 2):
        commands = [f"rm -rf {machine.folder(f'd/{number}-{index}')}" for index in range(10)]
        agents[machine.start(*launch, *commands)] = commands
    until(lambda: len(machine.pending()) == 40)
    assert machine.shell("true").returncode == 0
    approved = random.Random(1).sample(sorted(machine.pending(), key=lambda request: request["command"]), 20)
    for request in approved:
        machine.call("approve", id=request["id"], scope="once")
    until(lambda: len(os.listdir(machine.home / "d")) == 20)
    deny_all(machine)
    released = {request["command"] for request in approved}
    for process, commands in agents.items():
        assert finish(process).stdout.split() == ["0" if command in released else "126" for command in commands]


def test_a_long_analysis_holds_up_no_other_command_and_its_memory_is_freed(machine):
    (machine.project / "long.sh").write_text("test -e . && exit\n" + "".join(f"ls a{n}\n" for n in range(100_000)))
    agent = guarding.Agent(machine)
    assert agent.run("true")[0] == 0
    daemon = psutil.Process(machine.call("status")["pid"])
    at_first = daemon.memory_info().rss
    with open(machine.project / "long.sh") as script:
        slow = machine.start(machine.shim, stdin=script)
    until(lambda: daemon.memory_info().rss > at_first + 2 * 10**7)
    assert agent.run("echo quick")[0] == finish(slow).returncode == 0
    assert [entry["command"][:4] for entry in machine.ctl_json("log")] == ["true", "echo", "test"]
    until(lambda: daemon.memory_info().rss < at_first + 3 * 10**7)


def test_many_long_texts_do_not_pile_up(machine):
    machine.ctl("daemon", "start")
    daemon = psutil.Process(machine.call("status")["pid"])
    at_first = daemon.memory_info().rss
    request = {"op": b"judge", "cwd": bytes(machine.project), "env": b""}
    with contextlib.closing(machine.connect()) as connection:
        for number in range(500):
            connection.send(request | {"argv": b"bash\0-c\0cat <<'E'\n%sE\0" % (b"line %04d of it\n" % number * 6400)})
            assert connection.receive()["kind"] == b"allow"
    until(lambda: daemon.memory_info().rss < at_first + 2 * 10**7)
