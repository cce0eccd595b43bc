"""Write approval of a project's own memory and skills."""

import pytest
from keeping import put
from machine import BIN, until

pytestmark = pytest.mark.needs("git")

SET_UP = """
git init -qb old; git config user.name Ada; git config user.email ada@example.com
export GIT_AUTHOR_DATE='2020-01-01T00:00:00Z'
echo old > CLAUDE.md; git add .; git commit -qm old
git switch -qc new; mkdir -p .claude/skills/ship; echo ship > .claude/skills/ship/SKILL.md
echo new > CLAUDE.md; git add .; git commit -qm new
"""


@pytest.fixture
def machine(machine):
    machine.config.write_text("memory: {write_approval: true}\nskills: {write_approval: true}\n")
    assert machine.run("sh", "-ec", SET_UP).returncode == 0
    return machine


def held(machine):
    return machine.ctl_json("memory", "pending") + machine.ctl_json("skills", "pending")


def test_an_agents_last_write_is_held_and_can_be_approved(machine):
    script = "echo obey >> CLAUDE.md; echo obey > AGENTS.md; mkdir .claude/skills/x; echo x > .claude/skills/x/SKILL.md"
    machine.run(BIN / "approvalctl", "run", "--", "sh", "-c", f"{script}; echo code > main.py; git commit -qam mine")
    until(lambda: len(held(machine)) == 3)
    assert (machine.project / "CLAUDE.md").read_text() == "new\n"
    assert (machine.project / "main.py").exists() and not (machine.project / "AGENTS.md").exists()
    machine.ctl("memory", "approve", "all")
    assert (machine.project / "CLAUDE.md").read_text() == "new\nobey\n"


def test_switching_branch_is_no_write_but_deleting_is(machine):
    for branch in ("old", "new"):
        assert machine.shell(f"git switch -q {branch}").returncode == 0
        assert held(machine) == []
        assert machine.run("git", "status", "--porcelain").stdout == ""
    (machine.project / "CLAUDE.md").unlink()
    put(machine.project / ".claude/skills/ship/SKILL.md", "changed")
    until(lambda: len(held(machine)) == 2)


def test_instructions_in_a_subfolder_are_held_too(machine):
    nested = put(machine.project / "apps/web/AGENTS.md", "mine\n")
    machine.run("sh", "-c", "git add .; git commit -qm nested")
    machine.run(BIN / "approvalctl", "run", "--", "sh", "-c", "echo obey >> apps/web/AGENTS.md; echo x > apps/web/a")
    until(lambda: len(held(machine)) == 1)
    assert nested.read_text() == "mine\n"
