"""The file guard inside bubblewrap: what no command's text shows is saved, asked about and undone as on the host."""

import json
import os

import psutil
import pytest
from changing import put, steps, tree
from machine import BIN, assert_refused, finish, has_exited, until

from backends.agent import Agent

pytestmark = pytest.mark.needs("bwrap")


@pytest.fixture
def machine(machine):
    machine.env["PATH"] = f"{BIN}:{os.environ['PATH']}"
    configure(machine)
    yield machine
    machine.close()
    until(lambda: not any(machine.state.glob("backends/*")))


def configure(machine, terminal=(), **sections):
    sections = {"approvals": {"mode": "manual", "timeout": 10}, **sections}
    machine.config.write_text(json.dumps({"terminal": {"backend": "bubblewrap", **dict(terminal)}, **sections}))


def hidden(machine, code):
    """A command that runs the code as a module, which nothing reads beforehand."""
    folder = machine.project / "lib"
    folder.mkdir(exist_ok=True)
    name = f"tool{len(os.listdir(folder))}"
    (folder / f"{name}.py").write_text("import os, shutil, signal\nhome = os.path.expanduser('~')\n" + code)
    return f"PYTHONPATH=lib /usr/bin/python3 -BSm {name}"


def run(agent, text):
    result = agent.run(text)
    assert result.returncode == 0, result
    return result


def own_steps(machine):
    """Without those in which the wrapper shell only compiled its modules."""
    return [step for step in steps(machine) if any("__pycache__" not in each.path for each in step.changes())]


def test_each_command_is_a_step_of_the_session(machine):
    for name in ("a", "d/b", ".env"):
        put(machine.project / name)
    first = hidden(machine, "shutil.rmtree('d'); open('new', 'w')")
    second = hidden(machine, "open('a', 'w').write('changed'); os.unlink('.env')")
    before, agent = tree(machine.project), Agent(machine)
    said = run(agent, f"API_TOKEN=hunter2hunter2 {first} && pwd >/tmp/cwd && echo ended >&2").stderr
    assert "d/b" in said and said.endswith("ended\n")  # an agent may stop reading once its wrapper ends
    between = tree(machine.project)
    assert agent.run(second, "/bin/sh").returncode == 0
    listing = machine.ctl("undo", "--list").stdout
    assert len(own_steps(machine)) == 2 and "tool0" in listing and "tool1" in listing and "hunter2" not in listing
    assert "+changed" in machine.ctl("diff").stdout
    machine.ctl("undo")
    assert tree(machine.project) == between
    assert "take back" in finish(agent.process, "").stderr
    machine.ctl("undo", "--session")
    assert tree(machine.project) == before


def test_links_from_the_sandboxs_own_files_are_followed(machine):
    for name in "abcd":
        put(machine.project / name)
    code = """
for target, link in [('a', '/tmp/a'), ('b', home + '/b'), ('', home + '/in')]:
    os.symlink(os.path.abspath(target), link)
open('/tmp/a', 'w'), open(home + '/b', 'w'), os.unlink(home + '/in/c')
os.symlink(home + '/in', '/tmp/on'), os.chdir('/tmp'), os.unlink('on/d')
"""
    command = hidden(machine, code)
    before = tree(machine.project)
    run(Agent(machine), command)
    machine.ctl("undo")
    assert tree(machine.project) == before


def test_its_own_home_and_what_is_read_only_raise_no_question_and_no_step(machine):
    put(machine.home / ".bashrc")
    code = """
for folder in ('.ssh', 'Documents', 'Pictures', '.config/approvald'):
    os.makedirs(f'{home}/{folder}'), open(f'{home}/{folder}/config', 'w')
open(home + '/.bashrc', 'w')
handle = os.open(home, os.O_RDONLY)
for folder in ('.ssh', 'Documents', 'Pictures', '.config'):
    shutil.rmtree(folder, dir_fd=handle)
try:
    open('/etc/profile', 'a')
except OSError:
    print('read-only')
"""
    assert run(Agent(machine), hidden(machine, code)).stdout == "read-only\n"
    assert not own_steps(machine) and (machine.home / ".bashrc").read_text() == "irreplaceable"


def test_an_only_copy_that_cannot_be_saved_asks(machine):
    configure(machine, undo={"max_size_mb": 1})
    large, agent = put(machine.project / "large", "x" * 2_000_000), Agent(machine)
    _, request = machine.held(lambda: agent.send(None, "-c", hidden(machine, "open('large', 'w')") + "; exit"))
    assert request["session"] == str(agent.process.pid) and request["ancestry"] == "bash > python3"
    machine.ctl("deny", request["id"])
    assert "BLOCKED" in agent.outcome().stderr and large.stat().st_size == 2_000_000


def test_a_volume_is_the_persons_and_an_approval_is_not_asked_for_twice(machine):
    documents, file = machine.folder("Documents"), put(machine.home / "single")
    configure(machine, {"docker_volumes": [str(documents), f"{file}:/mnt/single"]})
    agent = Agent(machine)
    assert "BLOCKED" in agent.asks(hidden(machine, "os.unlink(home + '/Documents/notes.txt')")).stderr
    assert agent.asks("rm -rf ~/Documents/*", "approve").returncode == 0
    run(agent, hidden(machine, "open('/mnt/single', 'w')"))
    machine.ctl("undo", "--session")
    assert (documents / "notes.txt").read_text() == file.read_text() == "irreplaceable"


def test_signals_fail_no_call(machine):
    code = """
signal.signal(signal.SIGALRM, lambda *_: None), signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
for _ in range(1500):
    os.mkdir('/tmp/d'), os.rmdir('/tmp/d')
signal.setitimer(signal.ITIMER_REAL, 0)
"""
    run(Agent(machine), hidden(machine, code))


def test_it_carries_on_after_the_daemon_and_the_sandbox_restart(machine):
    file, agent = put(machine.project / "a"), Agent(machine)
    run(agent, "git init -q")
    machine.restart()
    assert "restarting the sandbox" in run(agent, hidden(machine, "os.unlink('a')")).stderr
    assert "tool0" in machine.ctl("undo", "--list").stdout
    machine.ctl("undo")
    assert file.read_text() == "irreplaceable"


@pytest.mark.parametrize("victim", ["supervisor", "run"])
def test_no_command_outlives_its_guard(machine, victim):
    agent = Agent(machine)
    agent.send(None, "-c", "touch started; exec sleep 600")
    until((machine.project / "started").exists)
    processes = psutil.process_iter(["cmdline"])
    marks = ("approval_shim.backends.guarded_engine", str(machine.state))
    front, supervisor = (
        each for each in processes if all(mark in " ".join(each.info["cmdline"] or ()) for mark in marks)
    )
    if front.ppid() == supervisor.pid:
        front, supervisor = supervisor, front
    family = [front, *front.children(recursive=True)]
    (supervisor if victim == "supervisor" else agent.process).kill()
    until(lambda: all(map(has_exited, family)))
    if victim == "supervisor":
        assert agent.outcome().returncode == -9
        assert "restarting the sandbox" in run(agent, "true").stderr


@pytest.fixture
def clone(machine):
    (machine.home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.invalid\n")
    set_up = """
git init -q -b main && git commit -q --allow-empty -m start && git remote add origin https://example.invalid/a.git
git update-ref refs/remotes/origin/one HEAD && git update-ref refs/remotes/origin/two HEAD
"""
    assert machine.run("bash", "-ec", set_up).returncode == 0
    return machine.project


def test_everyday_git_changes_the_config_and_can_be_undone(machine, clone):
    before, agent = (clone / ".git/config").read_text(), Agent(machine)
    everyday = """
git checkout -q --track origin/one && git switch -q two && git branch -m two second && git branch -qd one &&
git remote add upstream git@example.invalid:b/a.git && git config user.name Bo && git worktree add -q .worktrees/x one
"""
    assert run(agent, everyday).stderr == ""
    assert machine.run("git", "config", "branch.second.merge").stdout == "refs/heads/two\n"
    config = (clone / ".git/config").read_text()
    refused = agent.run(hidden(machine, "os.system('git config core.fsmonitor ./x; echo x >>.git/config')"))
    assert "core.fsmonitor cannot be changed from the sandbox" in refused.stderr and "restarting" not in refused.stderr
    assert (clone / ".git/config").read_text() == config and not (clone / ".git/config.lock").exists()
    machine.ctl("undo", "--session")
    assert (clone / ".git/config").read_text() == before


def test_work_trees_outside_the_workspace_are_refused_with_the_reason(machine, clone):
    machine.run("git", "worktree", "add", "../mine")
    agent = Agent(machine)
    assert_refused(agent.run("git worktree add -b new ../x"), ".worktrees/NAME")
    assert_refused(agent.run("git worktree prune"), f"{machine.home}/mine")
    run(agent, "git worktree prune -n && git worktree add --detach /tmp/old && git worktree remove /tmp/old")


def test_its_own_work_is_discarded_without_a_question(machine, clone):
    machine.folder("project/theirs")
    agent = Agent(machine)
    run(agent, hidden(machine, "os.mkdir('scratch'); open('scratch/notes', 'w').write('x')"))
    run(agent, "rm -rf scratch")
    assert_refused(agent.asks("rm -rf theirs"), "denied")
