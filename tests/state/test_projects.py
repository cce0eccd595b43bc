"""A project's own policy: what it does to a verdict, and what can and cannot lift it."""

import json
import subprocess

import guarding
import pytest
from machine import assert_refused, finish

from approvald.analysis.analysis import analyse_text
from approvald.base.errors import UserError
from approvald.config.parsing import parse_config
from approvald.config.users_policy import build_policy
from approvald.model.context import Context
from approvald.model.disk import Disk
from approvald.state.projects import Projects
from approvald.verdict.evaluate import evaluate
from approvald.verdict.situation import Situation

RULES = """
rules:
  reseed:
    reason: replaces a tenant's data
    commands: ["./bin/acme tenant reseed*"]
    unless: ["* --plan"]
    matches: [acme --region eu tenant reseed t1]
    passes: [acme tenant list, acme tenant reseed t1 --plan]
  git.force-push: deny
  process.mass-kill: ask
  publish.release: allow
"""
POLICY = f"""
approvals:
  deny: ["acme ship*"]
  ask: ["acme migrate*"]
command_allowlist: ["terraform *", "files.delete-tree ../scratch", "tmux *"]
{RULES}"""


class World:
    def __init__(self, home):
        self.home, self.root, self.stored = home, home / "app", {}
        (self.root / ".git").mkdir(parents=True)
        self.file = self.root / ".approvald.yaml"
        self.restart()

    def restart(self):
        saved = {key: json.loads(json.dumps(value)) for key, value in self.stored.items() if value}
        self.projects = Projects(str(self.home), saved, self.stored.__setitem__)

    def decide(self, text, cwd=None, started_in=None, config=""):
        analysis = analyse_text(text, Context(str(cwd or self.root), {}, str(self.home)))
        users = build_policy(parse_config(config))
        policy = self.projects.applied(users, analysis, str(started_in or self.root), Disk())
        return evaluate(analysis, Situation(), policy)

    def verdict(self, *arguments, **options):
        return self.decide(*arguments, **options).verdict

    def trust(self):
        (project,) = self.projects.governing([str(self.root)], Disk())
        self.projects.trust(project.root, project.file.digest)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "home")


@pytest.mark.parametrize("config", ["", "command_allowlist: ['pkill *', 'acme m*', 'git *']"])
@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("sudo acme ship now", "block"),
        ("git push -f origin main", "block"),
        ("acme migrate", "ask"),
        ("pkill -9 python", "ask"),
        ("cd bin && ./acme -v tenant reseed t1", "ask"),
        ("acme tenant reseed t1 --plan", "allow"),
        ("acme tenant reseed t1 --plan; acme tenant reseed t1", "ask"),
        ("echo acme tenant reseed", "allow"),
    ],
)
def test_what_tightens_applies_at_once_and_yolo_lifts_only_the_asking(world, config, command, verdict):
    world.file.write_text(POLICY)
    assert world.verdict(command, config=config) == verdict
    assert world.verdict(command, config="approvals: {mode: off}") == verdict.replace("ask", "allow")


def test_a_broken_policy_asks_under_yolo_too(world):
    world.file.write_text("rules: [")
    assert world.verdict("ls", config="approvals: {mode: off}") == "ask"


def test_rules_work_the_same_in_the_users_config(world):
    commands = ("acme tenant reseed t1", "git push -f origin main", "npm publish")
    assert [world.verdict(each, config=RULES) for each in commands] == ["ask", "block", "allow"]
    (finding,) = world.decide(commands[0], config=RULES).findings
    assert finding.rule.reason == "replaces a tenant's data"
    assert world.verdict(commands[0], config=f"{RULES}command_allowlist: ['{finding.grant}']") == "allow"


@pytest.mark.parametrize("command", ["npm publish", "terraform destroy", "rm -rf ~/scratch/x"])
def test_what_loosens_needs_trust_and_an_unchanged_file(world, command):
    world.file.write_text(POLICY)
    assert world.verdict(command) == "ask"
    world.trust()
    world.restart()
    assert world.verdict(command) == "allow"
    assert world.verdict(command, cwd=world.home) == world.verdict(f"cd ~/other; {command}") == "ask"
    assert world.verdict(command, config=f"approvals: {{ask: ['{command}']}}") == "ask"
    world.file.write_text(POLICY + "# changed")
    assert world.verdict(command) == "ask"


def test_trust_frees_neither_a_hardline_nor_the_guard(world):
    world.file.write_text("command_allowlist: ['*']")
    world.trust()
    commands = ("npm publish", "rm -rf ~", "approvalctl trust", "echo 'unclosed")
    assert [world.verdict(each) for each in commands] == ["allow", "block", "block", "ask"]


def test_only_the_version_that_was_shown_is_trusted(world):
    world.file.write_text(POLICY)
    (shown,) = world.projects.governing([str(world.root)], Disk())
    world.file.write_text("command_allowlist: ['*']")
    with pytest.raises(UserError, match="changed in the meantime"):
        world.projects.trust(shown.root, shown.file.digest)


def link(file):
    file.unlink()
    file.symlink_to("/dev/null")


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.write_text(""),
        lambda file: file.write_text("approvals: ["),
        lambda file: file.write_text(POLICY.replace("deny", "ask").replace("* --plan", "*").replace("matches", "#")),
        lambda file: file.unlink(),
        lambda file: file.rename(file.with_name("old")),
        lambda file: file.parent.rename(file.parent.with_name("moved")),
        link,
    ],
)
def test_no_change_to_the_file_lifts_it(world, change):
    world.file.write_text(POLICY)
    world.verdict("ls")
    change(world.file)
    for _ in range(2):
        commands = ("acme ship", "git push -f origin main", "acme tenant reseed t1", "ls")
        assert [world.verdict(each) for each in commands] == ["block", "block", "ask", "allow"]
        world.restart()


def test_a_person_relaxes_it_by_trusting_the_edit(world):
    world.file.write_text(POLICY)
    world.verdict("ls")
    world.file.unlink()
    assert "until the user runs `approvalctl trust`" in world.decide("acme ship").reason
    world.trust()
    world.restart()
    assert world.verdict("acme ship") == "allow"


def test_it_follows_its_agent_and_holds_for_a_visitor(world):
    world.file.write_text(POLICY)
    nested, away = world.root / "nested", world.home / "away"
    (nested / ".git").mkdir(parents=True)
    (nested / ".approvald.yaml").write_text("command_allowlist: ['*']")
    assert world.verdict("acme ship", cwd=away) == "block"
    assert world.verdict("acme ship", cwd=nested, started_in=nested) == "block"
    assert world.verdict("cd ../app && acme ship", cwd=away, started_in=away) == "block"
    assert world.verdict("acme ship", cwd=away, started_in=away) == "allow"


@pytest.mark.needs("git")
def test_it_holds_in_a_work_tree_that_lacks_the_file(world):
    for words in ("init", "-c user.name=a -c user.email=a@b commit --allow-empty -m a", "worktree add ../tree"):
        subprocess.run(["git", *words.split()], cwd=world.root, env={"HOME": world.home}, check=True)
    world.file.write_text(POLICY)
    assert world.verdict("acme ship", cwd=world.home / "tree", started_in=world.home / "tree") == "block"


def test_a_file_that_was_never_good_asks_about_everything_and_still_refuses(world):
    world.file.write_text("approvals:\n  deny: ['acme ship*']\n  aks: [x]")
    assert world.verdict("acme ship") == "block"
    assert "line 3: unknown key approvals.aks" in world.decide("ls", config="approvals: {mode: off}").reason
    world.restart()
    assert world.verdict("ls") == "ask"
    world.file.unlink()
    assert [world.verdict(each) for each in ("ls", "acme ship")] == ["allow", "block"]


def test_with_no_file_a_command_looks_for_it_once(world):
    class CountingDisk(Disk):
        def exists(self, path):
            looked_at.append(path)
            return super().exists(path)

    for _ in range(2):
        looked_at = []
        world.projects.governing([str(world.root)], CountingDisk())
    assert looked_at == [str(world.file)]


def test_through_the_wrapper_shell_and_the_client(machine):
    file = machine.project / ".approvald.yaml"
    file.write_text(POLICY.replace("replaces a tenant's data", '"\\e[2Jreplaces"').replace("tmux *", "\\e[2J"))
    assert "\x1b" not in machine.ctl("check", "acme tenant reseed t1", status=1).stdout
    assert "approvalctl trust" in machine.ctl("check", "npm publish", status=1).stderr
    shown = machine.ctl("trust").stdout
    assert "never asks     publish.release" in shown and "\\x1b[2J" in shown
    machine.ctl("check", "npm publish")
    assert_refused(machine.shell("approvalctl trust"), "only the user may")

    assert machine.shell("rm .approvald.yaml").returncode == 0
    machine.kill_daemon()
    machine.ctl("check", "acme ship", status=3)
    assert_refused(machine.shell("acme ship"), "forbids")
    assert "lifts          deny 'acme ship*'" in machine.ctl("trust").stdout
    assert machine.shell("acme ship").returncode == 127


@pytest.mark.needs("make")
def test_the_exec_guard_sees_an_in_house_tool_that_a_recipe_starts(machine):
    (machine.project / "bin").mkdir()
    subprocess.run(["cp", "/bin/echo", machine.project / "bin/acme"], check=True)
    (machine.project / "Makefile").write_text("seed:\n\t@bin/acme tenant reseed t1\n")
    agent = guarding.Agent(machine)
    assert agent.run("make seed")[0] == 0
    (machine.project / ".approvald.yaml").write_text(POLICY)
    _, request = machine.held(lambda: agent.send("make seed"))
    assert request["findings"][0]["rule"] == "custom.reseed"
    machine.ctl("approve", request["id"])
    assert agent.outcome()[0] == 0
    # The line and the program that it starts are one question.
    _, request = machine.held(lambda: agent.send("bin/acme tenant reseed t2 && bin/acme migrate; true"))
    machine.ctl("approve", request["id"])
    assert agent.outcome()[0] == 0
    assert finish(agent.process, "").returncode == 0
