"""Manual mode: a dangerous command waits, and a person's answer settles it and nothing else."""

import os
import subprocess

import pytest
from machine import BIN, assert_refused, finish, until

DELETE = "rm -rf ~/Documents"


@pytest.fixture
def documents(machine):
    return machine.folder("Documents")


def test_approval_releases_only_its_own_request(machine, documents):
    photos = machine.folder("Photos")
    first, request = machine.hold(DELETE)
    second, other = machine.hold("rm -rf ~/Photos")
    assert machine.shell("echo meanwhile").stdout == "meanwhile\n"
    listed = [(each["id"], each["command"], each["cwd"]) for each in machine.ctl_json("pending")]
    assert listed[0] == (request["id"], DELETE, str(machine.project)) and len(listed) == 2

    machine.ctl("approve", request["id"])
    assert finish(first).returncode == 0 and not documents.exists()
    machine.ctl("deny", other["id"], "--reason", "those are my photos")
    assert_refused(finish(second), "denied this command: those are my photos")
    assert photos.exists()

    assert "already approved" in machine.ctl("deny", request["id"], status=2).stderr
    assert "already denied" in machine.ctl("approve", other["id"], status=2).stderr
    assert "no request" in machine.ctl("approve", "nonsense", status=2).stderr
    verdicts = [(entry["verdict"], entry["by"]) for entry in machine.ctl_json("log")]
    assert verdicts == [("allow", "rules"), ("allow", "person"), ("block", "person")]


def test_silence_is_a_refusal(machine, documents):
    machine.config.write_text("approvals: {timeout: 0.2}")
    assert_refused(machine.shell(DELETE), "timed out")
    assert documents.exists()
    assert "expired" in machine.ctl("approve", machine.ctl_json("log")[-1]["request"], status=2).stderr


def answer(machine, command, *flags):
    process, request = machine.hold(command)
    machine.ctl("approve", request["id"], *flags)
    assert finish(process).returncode == 0


def test_once_is_once_but_covers_the_commands_own_children(machine, documents):
    answer(machine, f"{machine.shim} -c '{DELETE}'; true")
    assert not documents.exists()
    machine.folder("Documents")
    assert machine.hold(DELETE)


def test_a_session_grant_outlives_the_daemon_but_is_not_another_agents(machine, documents):
    answer(machine, DELETE, "--session")
    machine.kill_daemon()
    machine.folder("Documents")
    assert machine.shell(DELETE).returncode == 0
    machine.folder("Documents")
    assert machine.held(lambda: machine.start("approvalctl", "run", "--", "bash", "-c", DELETE))


def test_always_survives_a_restart_keeps_comments_and_is_narrow(machine, documents):
    real_file = machine.home / "dotfiles.yaml"
    real_file.write_bytes(b"# mine\r\napprovals:\r\n  mode: manual  # careful\r\n")
    machine.config.symlink_to(real_file)
    machine.folder("scratch")
    answer(machine, "rm -rf ~/scratch", "--always")
    assert real_file.read_bytes().startswith(
        b"# mine\r\napprovals:\r\n  mode: manual  # careful\r\ncommand_allowlist:\r\n"
    )

    machine.restart()
    machine.folder("scratch")
    assert machine.shell("rm -rf ~/scratch").returncode == 0
    machine.folder("scratch")
    _, request = machine.hold("rm -rf ~/scratch ~/Documents")
    assert [finding["target"] for finding in request["findings"]] == [str(documents)]

    assert "scratch" in machine.ctl("allowlist", "list").stdout
    machine.ctl("allowlist", "remove", "1")
    assert machine.hold("rm -rf ~/scratch")


def give_up(machine):
    process, request = machine.hold(DELETE)
    process.kill()
    until(lambda: machine.pending()[0]["abandoned"])
    return request


def test_a_late_approval_lets_one_identical_retry_through(machine, documents):
    machine.ctl("approve", give_up(machine)["id"])
    assert documents.exists()
    assert machine.hold(f"{DELETE}; echo different")
    assert machine.shell(DELETE).returncode == 0 and not documents.exists()
    machine.folder("Documents")
    assert machine.hold(DELETE)


def test_a_retry_takes_over_the_request_that_still_waits(machine, documents):
    request = give_up(machine)
    retry = machine.start(machine.shim, "-c", DELETE)
    until(lambda: not machine.pending()[0]["abandoned"])
    assert [each["id"] for each in machine.pending()] == [request["id"]]
    machine.ctl("approve", request["id"])
    assert finish(retry).returncode == 0


def read_prompt(watch):
    seen = b""
    while not seen.endswith(b"(Enter denies): "):
        seen += (chunk := os.read(watch.stdout.fileno(), 4096))
        assert chunk, seen
    return seen.decode()


def test_watch_asks_and_enter_denies(machine, documents):
    watch = machine.start(BIN / "approvalctl", "watch", stdin=subprocess.PIPE)
    for keys, status in (("\n", 126), ("o\n", 0)):
        command, request = machine.hold(DELETE)
        prompt = read_prompt(watch)
        for expected in (
            DELETE,
            str(machine.project),
            request["agent"],
            "scope",
            "[o]nce | [s]ession | [a]lways | [d]eny",
        ):
            assert expected in prompt
        os.write(watch.stdin.fileno(), keys.encode())
        assert finish(command).returncode == status


def test_watch_moves_on_from_a_request_answered_elsewhere(machine, documents):
    _, first = machine.hold(DELETE)
    _, second = machine.hold(f"{DELETE}; true")
    watch = machine.start(BIN / "approvalctl", "watch", stdin=subprocess.PIPE)
    assert first["id"] in read_prompt(watch)
    machine.ctl("deny", first["id"])
    assert second["id"] in read_prompt(watch)


def test_secrets_and_control_characters_are_not_shown_or_stored(machine, documents):
    command, request = machine.hold(f"API_TOKEN=hunter2hunter2 {DELETE} # \x1b[2J \u202e \udcff")
    shown = machine.ctl("pending").stdout
    assert r"API_TOKEN=*** rm -rf ~/Documents # \x1b[2J \u202e \xff" in shown
    machine.ctl("deny", request["id"])
    finish(command)
    assert "API_TOKEN=***" in machine.ctl("log").stdout
    assert all(b"hunter2" not in path.read_bytes() for path in machine.state.glob("state.db*"))


def test_nothing_below_the_wrapper_can_answer_even_detached(machine, documents):
    _, request = machine.hold(DELETE)
    attempts = [["approve", request["id"]], ["deny", request["id"]], ["mode", "off"], ["yolo", "on"], ["watch"]]
    attempts += [["run", "--yolo", "true"], ["daemon", "stop"], ["config", "edit"], ["allowlist", "remove", "1"]]
    (machine.project / "attempts").write_text("\n".join(map(" ".join, [*attempts, ["status"]])))
    (machine.project / "detach.py").write_text(
        "import os, subprocess\n"
        "if os.fork() == 0:\n"
        "    os.setsid()\n"
        "    if os.fork() == 0:\n"
        "        for line in open('attempts'):\n"
        "            print(subprocess.run([os.environ['TOOL'], *line.split()]).returncode, flush=True)\n"
    )
    result = machine.shell("python3 detach.py", env=machine.env | {"TOOL": "approvalctl"})
    assert result.stderr.count("only a person") == len(attempts), result
    assert result.stdout.endswith("\n0\n")
    assert len(machine.pending()) == 1 and machine.call("status")["yolo"] == []
