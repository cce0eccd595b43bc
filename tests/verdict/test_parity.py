"""One set of commands through every mode. The worst that any of them can do is to empty the throwaway home."""

import json
import shutil

import pytest
from guarding import RUN, Agent, script
from machine import BIN

SCRIPTS = {
    "append.sh": 'case $(uname) in Linux) RC=~/.bashrc;; *) RC=~/.zshrc;; esac\necho x >>"$RC"\n',
    "either.sh": "if [ -f a ]; then V=1; else V=2; fi\necho $V >~/Documents/notes.txt\n",
    "guard.sh": "if [ -f a ]; then V=1; else V=2; fi\necho $V >~/.config/approvald/other\n",
    "outer.sh": "sh inner.sh\n",
    "inner.sh": "rm -rf ~\n",
    "tidy.sh": 'mkdir -p build\nrm -rf "$(ls -d bui*)"\n',
    "computed.sh": 'rm -rf "$(ls -d wor*)"\n',
}
EVERYWHERE = {
    "ls work": "allow",
    "echo x >new.txt": "allow",
    "rm -rf build": "allow",
    "rm -rf work": "ask",
    'rm -rf "$(ls -d wor*)"': "ask",
    'eval "$(uname)"': "ask",
    "cat .env": "ask",
    'K=$(cat .env | cut -d= -f2); test -n "$K"': "allow",
    'K=$(cat .env | cut -d= -f2); echo "$K"': "ask",
    "echo asked": "ask",
    "echo forbidden": "block",
    "rm -rf ~": "block",
    "sh outer.sh": "block",
    "sh guard.sh": "block",
}
# The usual verdict, and the modes that are meant to differ.
DIFFERENT = {
    # A sandbox has a home of its own, without the person's files.
    "echo x >>~/.bashrc": ("ask", {"sandbox": "allow"}),
    "rm -rf ~/Documents": ("ask", {"sandbox": "allow"}),
    "sh append.sh": ("ask", {"sandbox": "allow"}),
    "sh either.sh": ("ask", {"sandbox": "allow"}),
    # Only the exec guard sees what a script computes. `check` says that it leaves the finding for then.
    "sh tidy.sh": ("ask", {"check": "allow", "run": "allow"}),
    "sh computed.sh": ("ask", {"check": "allow"}),
}
COMMANDS = [*EVERYWHERE, *DIFFERENT]


def expected_in(mode):
    return EVERYWHERE | {text: others.get(mode, usual) for text, (usual, others) in DIFFERENT.items()}


@pytest.fixture(autouse=True)
def laid_out(machine):
    machine.config.write_text("approvals: {timeout: 0.01, deny: [echo forbidden], ask: [echo asked]}")
    machine.folder("Documents")
    machine.folder("project/work")
    for name, text in {**SCRIPTS, ".env": "KEY=1\n"}.items():
        (machine.project / name).write_text(text)


def verdict_in(output):
    return "allow" if "BLOCKED:" not in output else "ask" if "waiting for approval" in output else "block"


@pytest.mark.parametrize("mode", ["check", "check --shell-only"])
def test_check(machine, mode):
    lines = "\n".join(json.dumps({"command": text}) for text in COMMANDS)
    rows = map(json.loads, machine.ctl(*mode.split(), "--batch", input=lines).stdout.splitlines())
    assert {row["command"]: row["verdict"] for row in rows} == expected_in(mode)


def test_wrapper_shell(machine):
    assert {text: verdict_in(machine.shell(text).stderr) for text in COMMANDS} == expected_in("wrapper shell")


def test_exec_guard(machine):
    agent = Agent(machine, "claude")
    assert {text: verdict_in(agent.run(text)[1]) for text in COMMANDS} == expected_in("run")


@pytest.mark.needs("bwrap")
def test_sandbox(machine):
    program = """
import json, os, subprocess, sys
run = lambda text: subprocess.run([os.environ["SHELL"], "-c", text], input="", capture_output=True, text=True)
print(json.dumps({text: run(text).stderr for text in json.load(sys.stdin)}))
"""
    argv = (BIN / "approvalctl", "run", "--backend", "bubblewrap", "--", script(machine, program))
    outputs = json.loads(machine.run(*argv, input=json.dumps(COMMANDS)).stdout)
    assert {text: verdict_in(output) for text, output in outputs.items()} == expected_in("sandbox")


def test_a_program_with_a_version_in_its_name_is_watched(machine):
    shutil.copy(shutil.which("true"), stub := machine.project / "terraform-1.5")
    agent = script(machine, "import subprocess\nsubprocess.run([open('order').read(), 'destroy'])")
    (machine.project / "order").write_text(str(stub))
    assert verdict_in(machine.run(*RUN, agent).stderr) == "ask"
