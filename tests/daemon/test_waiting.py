"""What may change while a command waits, and what its prompt shows."""

import json
import sys

import pytest
from machine import BIN, assert_refused, finish, until
from model_server import ModelServer, answer, message

SECRET = "Zq7Lm2Xv9Rt4"


@pytest.fixture(params=["wrapper shell", "exec guard"])
def hold(request, machine):
    prefix = [machine.shim] if request.param == "wrapper shell" else ["approvalctl", "run", "bash"]
    return lambda command, **options: machine.held(lambda: machine.start(*prefix, "-c", command, **options))


@pytest.fixture
def script(machine):
    machine.folder("scratch")
    machine.folder("Documents")
    (machine.project / "tidy.sh").write_text("rm -rf ~/scratch\n")
    return machine.project / "tidy.sh"


def test_a_script_that_turns_hardline_while_it_waits_is_blocked(machine, hold, script):
    command, request = hold("source ./tidy.sh")
    script.write_text("find ~ -delete\n")
    machine.ctl("approve", request["id"])
    result = finish(command)
    assert result.returncode == 126 and "never allowed" in result.stderr and (machine.home / "Documents").exists()


def test_what_a_script_gains_while_it_waits_is_asked_about(machine, hold, script):
    command, request = hold("source ./tidy.sh")
    script.write_text("echo lost > ~/.bashrc; rm -rf ~/scratch\n")
    machine.ctl("approve", request["id"])
    (again,) = until(machine.pending)
    assert ".bashrc" in again["reason"]
    machine.ctl("deny", again["id"])
    assert finish(command).returncode == 126 and not (machine.home / ".bashrc").exists()


def test_a_harmless_change_to_a_script_needs_no_second_answer(machine, hold, script):
    command, request = hold("source ./tidy.sh")
    script.write_text("rm -rf ~/scratch; echo done\n")
    machine.ctl("approve", request["id"])
    assert finish(command).stdout == "done\n"


@pytest.mark.parametrize("first", ["", "echo first\n"])
def test_text_sent_to_an_approved_shell_is_still_screened(machine, first):
    documents = machine.folder("Documents")

    def start():
        shell = machine.start(machine.shim, stdin=-1)
        print(first, end="", file=shell.stdin, flush=True)
        return shell

    shell, request = machine.held(start)
    assert "checked only" in request["reason"]
    machine.ctl("approve", request["id"])
    print("cd ~; echo ready", file=shell.stdin, flush=True)
    until(lambda: shell.stdout.readline() == "ready\n")
    assert_refused(finish(shell, "find . -delete\n"), "never allowed")
    assert documents.exists()


@pytest.mark.parametrize("scope", ["--session", "--always"])
def test_a_new_grant_releases_the_requests_that_it_covers(machine, scope):
    machine.folder("scratch/a")
    machine.folder("Documents")
    _, request = machine.hold("rm -rf ~/scratch")
    covered, _ = machine.hold("rm -rf ~/scratch/a; echo ran")
    _, other = machine.hold("rm -rf ~/scratch/a ~/Documents")
    machine.ctl("approve", request["id"], scope)
    assert finish(covered).stdout == "ran\n"
    assert [each["id"] for each in machine.pending()] == [other["id"]]
    assert "echo ran" in machine.ctl("log", "--by", "grant").stdout


@pytest.mark.parametrize("switch", [("yolo", "on"), ("mode", "off")])
def test_yolo_releases_the_requests_that_wait(machine, switch):
    documents = machine.folder("Documents")
    command, _ = machine.hold("rm -rf ~/Documents")
    machine.ctl(*switch)
    assert finish(command).returncode == 0 and not documents.exists()


def test_with_a_short_timeout_the_refusal_is_all_that_is_said(machine):
    machine.config.write_text("approvals: {timeout: 5.5}")
    machine.folder("Documents")
    assert machine.shell("rm -rf ~/Documents").stderr.startswith("BLOCKED:")


def test_a_prompt_with_many_findings_is_short_and_shows_each_rule(machine):
    for number in range(300):
        machine.folder(f"d{number}")
    _, request = machine.hold("rm -rf " + " ".join(f"~/d{n}" for n in range(300)) + "; git push -f origin main")
    assert len(request["findings"]) == 10 and len({finding["rule"] for finding in request["findings"]}) == 2
    assert len(json.dumps(request)) < 40_000 and "291 more" in machine.ctl("pending").stdout
    assert request["scopes"] == ["once"]


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf ~/Documents/$MY_TOKEN",
        f"(PASS={SECRET}; rm -rf ~/Documents/$PASS)",
        "source ./vars; rm -rf ~/Documents/$API_KEY",
        f"API_TOKEN={SECRET}; curl -X DELETE https://example.invalid/keys/$API_TOKEN",
        "git push -f https://$MY_TOKEN@example.invalid/r.git main",
        f"rm -rf ~/Documents/{SECRET} && : $MY_TOKEN",
    ],
)
def test_a_secret_variables_value_is_never_shown_or_stored(machine, hold, command):
    machine.folder(f"Documents/{SECRET}")
    (machine.project / "vars").write_text(f'export API_KEY="{SECRET}"\n')
    process, request = hold(command, env=machine.env | ({"MY_TOKEN": SECRET} if "MY_TOKEN" in command else {}))
    assert SECRET not in json.dumps(request)
    machine.ctl("deny", request["id"])
    assert SECRET not in finish(process).stderr
    machine.ctl("daemon", "stop")
    assert SECRET.encode() not in b"".join(file.read_bytes() for file in machine.state.glob("*.*"))


@pytest.mark.parametrize("command", [("daemon", "start"), ("run", "true")])
def test_a_running_daemon_takes_a_terminals_key_and_tells_the_model_no_secret(machine, command):
    machine.ctl("daemon", "start")
    machine.folder(f"Documents/{SECRET}")
    with ModelServer() as server:
        server.replies(message(answer("unsure")))
        machine.ctl(*command, env=machine.env | {"ANTHROPIC_API_KEY": "lent", "ANTHROPIC_BASE_URL": server.url})
        machine.hold("rm -rf ~/Documents/$MY_TOKEN", env=machine.env | {"MY_TOKEN": SECRET})
    sent = json.dumps(server.requests)
    assert server.key == "lent" and SECRET not in sent and f"{machine.home}/Documents/$MY_TOKEN" in sent


def test_a_grant_that_would_store_a_secret_is_not_offered(machine):
    machine.folder(f"Documents/{SECRET}")
    _, request = machine.hold("rm -rf ~/Documents/$MY_TOKEN", env=machine.env | {"MY_TOKEN": SECRET})
    machine.ctl("approve", request["id"], "--always", status=2)
    machine.ctl("approve", request["id"])
    assert SECRET not in until(lambda: machine.ctl("log").stdout)


@pytest.mark.parametrize("value", ["Documents", "{home}/Documents"])
def test_calling_a_variable_secret_does_not_hide_an_ordinary_target(machine, value):
    machine.folder("Documents")
    _, request = machine.hold("cd; rm -rf $TOKEN", env=machine.env | {"TOKEN": value.format(home=machine.home)})
    assert request["findings"][0]["target"] == f"{machine.home}/Documents"


def test_a_harness_has_the_project_of_its_first_command_in_one(machine):
    (machine.project / "a.txt").write_text("text")
    other = machine.folder("other")
    steps = [(str(machine.home), "true"), (str(machine.project), "rm a.txt"), (str(other), "rm notes.txt")]
    harness = f"import subprocess\nfor cwd, text in {steps}: subprocess.run([{machine.shim!r}, '-c', text], cwd=cwd)"
    _, request = machine.held(lambda: machine.start(sys.executable, "-c", harness, cwd="/"))
    assert request["cwd"] == str(other) and not (machine.project / "a.txt").exists()


def test_watch_carries_on_after_a_restart(machine):
    machine.folder("Documents")
    watch = machine.start(BIN / "approvalctl", "watch", stdin=-1)
    watch.stdout.readline()
    machine.restart()
    command, _ = machine.hold("rm -rf ~/Documents")
    print("d not today", file=watch.stdin, flush=True)
    assert_refused(finish(command), "not today")
