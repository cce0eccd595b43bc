"""The file guard inside bubblewrap: what no command's text shows is saved, asked about and undone as on the host."""

import json
import os

import pytest
from changing import put, steps, tree
from machine import BIN, finish, until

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
    assert "d/b" in run(agent, f"API_TOKEN=hunter2hunter2 {first}").stderr
    between = tree(machine.project)
    run(agent, second)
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
except OSError as error:
    print(error.strerror)
"""
    assert run(Agent(machine), hidden(machine, code)).stdout == "Read-only file system\n"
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
