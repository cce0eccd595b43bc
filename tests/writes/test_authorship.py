"""Under the file guard a person's edit of memory passes, and an agent's is held however it is made."""

import pytest
from guarding import Agent
from keeping import put
from machine import until


@pytest.fixture
def memory(machine):
    machine.config.write_text("memory: {write_approval: true}\nskills: {write_approval: true}\napprovals: {mode: off}")
    return put(machine.home / ".claude/CLAUDE.md", "one\n")


def held(machine):
    return [write for kind in ("memory", "skills") for write in machine.call("writes.pending", kind=kind)["held"]]


def start_agent(machine):
    agent = Agent(machine, "claude")
    assert agent.run("true")[0] == 0
    return agent


def test_a_persons_edits_pass_beside_an_agents_that_is_held(machine, memory):
    agent = start_agent(machine)
    memory.write_text("mine\n")
    skill = put(machine.home / ".claude/skills/mine/SKILL.md", "mine\n")
    assert not held(machine)
    agent.run("echo theirs > ~/.claude/skills/mine/extra.md")
    memory.write_text("mine again\n")
    assert len(held(machine)) == 1
    assert (memory.read_text(), skill.read_text()) == ("mine again\n", "mine\n")


@pytest.mark.parametrize(
    "command",
    [
        "echo two >> ~/.claude/CLAUDE.md",
        "echo two > new; touch -d 2001-01-01 new; mv new ~/.claude/CLAUDE.md",
        "ln -s ~/.claude/CLAUDE.md link; echo two > link",
        "rm ~/.claude/CLAUDE.md",
        "mkdir -p s/new; echo two > s/new/SKILL.md; mv s ~/.claude/skills",
        "exec 3>> ~/.claude/CLAUDE.md; sleep 3.5; echo two >&3",
    ],
)
def test_an_agents_write_is_held(machine, memory, command):
    assert start_agent(machine).run(command)[0] == 0
    until(lambda: held(machine))
    assert memory.read_text() == "one\n"


def test_a_persons_edit_is_held_beside_an_agent_with_no_file_guard(machine, memory):
    start_agent(machine)
    machine.start("approvalctl", "run", "--shell-only", "sh", "-c", "echo; cat", stdin=-1).stdout.readline()
    memory.write_text("whose\n")
    assert held(machine)
