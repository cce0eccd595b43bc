import os
import pty
import select

import click
import pytest
from machine import BIN, PATIENCE, assert_refused, finish

from approvalctl.display import highlighted

ASKED = "acmectl clusters delete prod 2>/dev/null; echo ran"


def read_until(terminal, text):
    seen = b""
    while text.encode() not in seen:
        assert select.select([terminal], [], [], PATIENCE)[0], seen
        seen += os.read(terminal, 1)
    return seen.decode()


@pytest.fixture
def terminal():
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def test_keys_meant_for_one_request_do_not_answer_the_next(machine, terminal):
    keyboard, screen = terminal
    (_, first), (command, _) = machine.hold(ASKED), machine.hold(f"true; {ASKED}")
    machine.start(BIN / "approvalctl", "watch", stdin=screen, stdout=screen)
    assert "1 more waiting" in read_until(keyboard, "(Enter denies): ")
    os.write(keyboard, b"a")
    machine.ctl("deny", first["id"])
    read_until(keyboard, "(Enter denies): ")
    os.write(keyboard, b"\n")
    assert_refused(finish(command), "denied")


def test_watch_passes_on_a_reason(machine, terminal):
    keyboard, screen = terminal
    command, _ = machine.hold(ASKED)
    machine.start(BIN / "approvalctl", "watch", stdin=screen, stdout=screen)
    read_until(keyboard, "(Enter denies): ")
    os.write(keyboard, b"d Use Staging\n")
    assert_refused(finish(command), "Use Staging")


def test_watch_rings_names_its_keys_and_puts_live_requests_first(machine, terminal):
    keyboard, screen = terminal
    (given_up, first), (command, second) = machine.hold(ASKED), machine.hold(f"true; {ASKED}")
    machine.start(BIN / "approvalctl", "watch", stdin=screen, stdout=screen)
    shown = read_until(keyboard, "(Enter denies): ")
    assert "\a" in shown and first["id"] in shown
    os.write(keyboard, b"y\n")
    assert " or d, then Enter" in read_until(keyboard, "(Enter denies): ")
    given_up.kill()
    assert second["id"] in read_until(keyboard, "(Enter denies): ")
    os.write(keyboard, b"o\n")
    assert finish(command).stdout == "ran\n"
    assert first["id"] in read_until(keyboard, "(Enter denies): ")


def test_watch_answers_held_writes_and_puts_commands_first(machine, terminal):
    keyboard, screen = terminal
    machine.config.write_text("memory: {write_approval: true}\n")
    names = [machine.home / f".claude/rules/{name}.md" for name in ("left", "rejected", "kept")]
    names[0].parent.mkdir(parents=True)
    for path in names:
        machine.ctl("run", "--", "tee", path, input=f"{path.stem}\n")
        machine.call("writes.pending", kind="memory")
    machine.start(BIN / "approvalctl", "watch", stdin=screen, stdout=screen, env=machine.env | {"NO_COLOR": "1"})
    assert "\n+left" in read_until(keyboard, "leaves it held): ")

    os.write(keyboard, b"k")
    command, _ = machine.hold(ASKED)
    assert "stays held while a command waits" in read_until(keyboard, "(Enter denies): ")
    os.write(keyboard, b"o\n")
    assert finish(command).stdout == "ran\n"

    for path, keys in zip(names, (b"\n", b"r\n", b"k\n"), strict=True):
        assert f"\n+{path.stem}" in read_until(keyboard, "leaves it held): ")
        os.write(keyboard, keys)
    read_until(keyboard, "Approved")
    assert [path.exists() for path in names] == [False, False, True]
    assert [write["path"] for write in machine.ctl_json("memory", "pending")] == [str(names[0])]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_is_for_terminals_that_want_it(machine, terminal, no_color):
    machine.hold(ASKED)
    machine.ctl("pending", stdout=terminal[1], env=machine.env | {"NO_COLOR": no_color})
    assert ("\x1b" in read_until(terminal[0], "Answer with")) != bool(no_color)
    assert "\x1b" not in machine.ctl("pending").stdout


def test_the_dangerous_part_is_highlighted_and_escaped(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    expected = "cd \\u202e; " + click.style("rm \\x1b", fg="red", bold=True) + "; l"
    assert highlighted("cd \u202e; rm \x1b; ls", ["rm \x1b"], 13) == expected


def test_the_log_is_filtered(machine):
    machine.shell("echo one")
    machine.shell("find ~ -delete")

    def commands(*filters):
        return [entry["command"] for entry in machine.ctl_json("log", *filters)]

    (entry,) = machine.ctl_json("log", "--verdict", "block")
    assert commands("--verdict", "allow", "-n", "1") == ["echo one"]
    assert commands("--rule", entry["rules"][0]) == commands("--rule", "files") == ["find ~ -delete"]
    assert len(commands("--agent", entry["agent"], "--since", "1h")) == 2
    assert commands("--agent", "other") == commands("--rule", "file") == commands("--until", "2001-01-01") == []
    assert "neither an age" in machine.ctl("log", "--since", "lately", status=2).stderr
    assert commands("--by", "hardline") == ["find ~ -delete"]
    assert "'model'" in machine.ctl("log", "--by", "modle", status=2).stderr


def test_a_grant_shows_when_it_was_made_and_last_used(machine):
    command, request = machine.hold(ASKED)
    machine.ctl("approve", request["id"], "--always")
    finish(command)
    assert "never" in machine.ctl("allowlist", "list").stdout
    machine.shell(ASKED)
    machine.restart()
    (grant,) = machine.ctl_json("allowlist", "list")
    assert grant["made"] < grant["last_used"]


@pytest.mark.parametrize(
    "argv",
    [
        ["fish", "-c", "approvalctl completions fish | source; complete -C 'approvalctl approve '"],
        [
            "bash",
            "-c",
            'eval "$(approvalctl completions bash)"; COMP_WORDS=(approvalctl deny ""); COMP_CWORD=2; '
            '_approvalctl_completion approvalctl; echo "${COMPREPLY[@]}"',
        ],
        [
            "zsh",
            "-c",
            'compdef() { :; }; _describe() { print -rl -- "${(@P)3}"; }; eval "$(approvalctl completions zsh)"; '
            'words=(approvalctl approve ""); CURRENT=3; _approvalctl_completion',
        ],
    ],
    ids=lambda argv: argv[0],
)
def test_waiting_ids_are_completed(machine, argv):
    _, request = machine.hold(f"echo 'a,\tb:\n'; {ASKED}")
    result = machine.run(*argv)
    assert [line[:6] for line in result.stdout.splitlines()] == [request["id"]], result
