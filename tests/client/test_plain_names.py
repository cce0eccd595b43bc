"""Real shells, in a home where `install --yes` has been run."""

import os
import shutil

import pytest
from machine import BIN, throwaway_machine

from approvalctl.plain_names.startup_files import StartupFile, add_line, remove_line
from approvald.base.paths import Paths

pytestmark = pytest.mark.needs("fish", "zsh")
RC = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
each_shell = pytest.mark.parametrize("shell", RC)
AGENT = """#!/bin/bash
[ "$(ulimit -Hx)" = unlimited ] && state=unguarded || state=guarded
echo "$state ${0#$HOME/}$(printf ' [%s]' "$@")"
case $1 in pipe) cat; exit 7 ;; nest) codex ;; esac
"""


def put_agent(machine, name):
    path = machine.home / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(AGENT)
    path.chmod(0o755)


def prepare(machine):
    for name in ("bin/claude", "bin/codex", "later/claude"):
        put_agent(machine, name)
    # Without these, fish's first start generates completions in the background.
    for folder in (".cache", ".local/share"):
        (machine.home / folder / "fish/generated_completions").mkdir(parents=True)
    machine.env |= {"PATH": f"{machine.home}/bin:{machine.env['PATH']}", "TERM": "dumb"}


@pytest.fixture(scope="module")
def installed():
    with throwaway_machine() as machine:
        prepare(machine)
        (machine.home / ".profile").write_text(f"PATH={machine.env['PATH']}\n")  # /etc/profile resets it
        machine.ctl("install", "--yes")
        yield machine, {name: (machine.home / name).read_text() for name in RC.values()}


@pytest.fixture
def typed(installed):
    machine, texts = installed

    def run(shell, command, before="", after="", flags="-ic"):
        (machine.home / RC[shell]).write_text(f"{before}\n{texts[RC[shell]]}{after}\n")
        return machine.run(shell, flags, command) if "c" in flags else machine.run(shell, flags, input=f"{command}\n")

    run.machine = machine
    return run


@each_shell
@pytest.mark.parametrize("flags", ["-ic", "-lic", "-lc"])
def test_a_plain_name_is_guarded_with_its_arguments_pipes_and_status(typed, shell, flags):
    result = typed(shell, "echo in | claude pipe 'a b' '' --yolo", flags=flags)
    assert (result.returncode, result.stdout) == (7, "guarded bin/claude [pipe] [a b] [] [--yolo]\nin\n")


@each_shell
def test_an_agent_that_an_agent_or_another_program_starts(typed, shell):
    result = typed(shell, "env A=1 claude nest")
    assert result.stdout == "guarded bin/claude [nest]\nguarded bin/codex []\n"
    assert result.stderr.count("guarding session") == 1


@each_shell
def test_a_later_path_entry_and_a_later_agent(typed, shell):
    put_agent(typed.machine, "later/qwen")
    result = typed(shell, "claude; qwen; aider", after='export PATH="$HOME/later:$PATH"')
    assert result.stdout == "guarded later/claude []\nguarded later/qwen []\n"
    assert result.returncode == 127 and "aider: command not found" in result.stderr


@each_shell
@pytest.mark.parametrize(
    ("alias", "output"),
    [
        ("claude -x", "guarded bin/claude [-x] [y]"),
        ("command claude -x", "guarded bin/claude [-x] [y]"),
        ("true && A=1 ~/later/claude -x", "guarded later/claude [-x] [y]"),
        ('nice ~/later/claude "a; b/c d"', "guarded later/claude [a; b/c d] [y]"),
        ("echo /unrelated", "/unrelated y"),
    ],
)
def test_an_alias_keeps_its_meaning(typed, shell, alias, output):
    assert typed(shell, "claude y", before=f"alias claude='{alias}'").stdout == f"{output}\n"


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_an_alias_that_comes_later_is_caught_at_the_prompt(typed, shell):
    result = typed(shell, "false\necho $?; claude", after="alias claude=~/later/claude", flags="-i")
    assert "1\nguarded later/claude" in result.stdout and "unguarded" not in result.stdout


@pytest.mark.parametrize(
    ("shell", "before"), [("bash", "set -eu; PROMPT_COMMAND=(:)"), ("zsh", "setopt no_unset ksh_arrays sh_word_split")]
)
def test_a_persons_shell_options_do_not_matter(typed, shell, before):
    result = typed(shell, "claude", before=f"{before}; alias claude=~/later/claude")
    assert result.stdout == "guarded later/claude []\n" and "init.sh" not in result.stderr


def test_another_login_shell_passes_over_the_line(typed):
    result = typed("bash", "exec sh -c '. ~/.profile; echo read' 2>&1")
    assert (result.returncode, result.stdout) == (0, "read\n")


def test_an_own_function_is_kept_and_one_that_goes_around_the_name_is_pointed_out(typed):
    result = typed("bash", "claude", before='claude() { command claude -x; }\ncodex() { ~/bin/codex "$@"; }')
    assert result.stdout == "guarded bin/claude [-x]\n"
    assert "function codex may start it unguarded" in result.stderr and "function claude" not in result.stderr


@pytest.mark.parametrize("options", [[], ["--shell-only"]])
def test_a_shell_under_run_stays_one_session(typed, options):
    result = typed("bash", f"approvalctl run {' '.join(options)} -- bash -ic 'claude; codex' </dev/null")
    assert result.stdout == "guarded bin/claude []\nguarded bin/codex []\n"
    assert len({line for line in result.stderr.splitlines() if "guarding session" in line}) == 1


def test_with_shell_only_a_scripts_agent_is_still_checked(machine):
    prepare(machine)
    result = machine.ctl("run", "--shell-only", "--", "/bin/sh", "-c", "claude --cloud", status=2)
    assert "another machine" in result.stderr and not result.stdout


@pytest.mark.parametrize("content", [None, b"", b"a=1\n", b"a=1", b"a=1\r\nb=2\r\n", b"\xff\n\n"])
def test_the_line_comes_out_byte_for_byte(tmp_path, monkeypatch, content):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (tmp_path / "approvald/agents").mkdir(parents=True)
    link, real = tmp_path / "link", tmp_path / "real"
    link.symlink_to(real)
    if content is not None:
        real.write_bytes(content)
    for line in ("old", "new"):
        add_line(StartupFile(str(link), line), Paths())
    assert real.read_bytes().splitlines()[-1].startswith(b"new ") and b"old" not in real.read_bytes()
    remove_line(str(link))
    assert link.is_symlink() and (real.read_bytes() if real.exists() else None) == content


def test_install_asks_first_and_uninstall_takes_everything_back(machine):
    def startup_files():
        found = (path for path in machine.home.rglob("*") if path.name.endswith(("rc", "profile", "config.fish")))
        return {os.path.relpath(path, machine.home): path.read_bytes() for path in found}

    (machine.home / ".zshenv").write_text("ZDOTDIR=~/zsh\n")
    (machine.home / ".bash_profile").write_text("a=1")
    (machine.home / ".bashrc").write_text("b=2\n")
    (machine.home / ".bashrc").chmod(0o444)
    before = startup_files()
    assert "init.sh" in machine.ctl("install").stdout and startup_files() == before
    assert ".bashrc was not changed: it is read-only" in machine.ctl("install", "--yes", status=1).stderr
    assert "line is missing from" in machine.ctl("doctor", status=1).stdout
    (machine.home / ".bashrc").chmod(0o644)
    machine.ctl("install", "--yes")
    after = startup_files()
    assert set(after) == {".bashrc", ".bash_profile", "zsh/.zshrc", "zsh/.zprofile", RC["fish"]}
    assert "already" in machine.ctl("install", "--yes").stdout and startup_files() == after
    (machine.home / ".zshenv").unlink()
    machine.ctl("uninstall")
    assert startup_files() == before


def test_the_shell_says_when_approvald_is_gone(machine):
    prepare(machine)
    copy = shutil.copy(BIN / "approvalctl", machine.root)
    machine.run(copy, "install", "--yes")
    os.unlink(copy)
    result = machine.run("bash", "-ic", "claude")
    assert (result.returncode, result.stdout) == (126, "") and "removed" in result.stderr
    shutil.rmtree(machine.state)
    for shell in RC:
        assert "agents start unguarded" in machine.run(shell, "-ic", "true").stderr
