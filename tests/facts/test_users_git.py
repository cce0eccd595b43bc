"""The probe and undo see a repository as the user's own git does, however new it is and wherever its config lies."""

import os
import shutil

import pytest
from losing import World
from undoing import undo

needs_new_git = pytest.mark.needs("newest-git")


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def new_world(tmp_path, monkeypatch):
    """Its user has a newer git on PATH than the system's."""
    folder = os.path.dirname(os.path.realpath(shutil.which("newest-git")))
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return World(tmp_path)


@pytest.mark.parametrize("variable", ["XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"])
@pytest.mark.parametrize("is_set_in_line", [False, True])
def test_what_the_users_config_ignores_is_cleaned(world, variable, is_set_in_line):
    world.shell("mkdir -p ~/settings/git; echo '*.mine' >~/settings/git/ignore; echo work >notes.mine")
    world.shell("git config -f ~/settings/file core.excludesFile ~/settings/git/ignore")
    value = f"{world.home}/settings{'/file' * (variable == 'GIT_CONFIG_GLOBAL')}"
    assert world.judge("git clean -fdX")[0] == "allow"
    if is_set_in_line:
        assert world.judge(f"{variable}={value} git clean -fdX")[0] == "ask"
    else:
        world.env[variable] = value
        verdict, facts = world.judge("git clean -fdX")
        assert verdict == "ask" and facts.endswith("can be undone")
        assert world.judge("git clean -fd")[0] == "allow"


@needs_new_git
@pytest.mark.parametrize(
    "change", ["git refs migrate --ref-format=reftable", "git worktree add -q --relative-paths ../other"]
)
def test_a_repository_in_a_new_format(new_world, change):
    world = new_world
    world.shell(change)
    assert world.judge("git reset --hard")[0] == "allow"
    world.shell("git commit -q --allow-empty -m second; echo more >>src/app.py")
    before = world.state()
    assert world.judge("git reset --hard HEAD~")[1].endswith("can be undone")
    world.run("git reset --hard HEAD~")
    assert not undo(world).problems
    assert world.state() == before


@needs_new_git
def test_undo_runs_no_hook_that_the_config_names(new_world):
    world, ran = new_world, new_world.home / "ran"
    world.shell("git commit -q --allow-empty -m second; echo more >>src/app.py; git add .")
    world.shell(f"git config hook.mine.command 'touch {ran}; :'")
    world.shell("for e in reference-transaction post-index-change; do git config --add hook.mine.event $e; done")
    world.save("git reset --hard HEAD~")
    assert not ran.exists()
    world.shell("git reset --hard HEAD~")
    ran.unlink()
    assert not undo(world).problems
    assert not ran.exists()


def test_a_git_that_a_command_could_have_left_is_not_run(world):
    world.shell("mkdir bin; cp /bin/false bin/git; git clone -q . nested")
    world.env["PATH"] = f"{world.project}/bin:bin:{world.env['PATH']}"
    assert world.judge("git reset --hard")[0] == world.judge("git -C nested reset --hard")[0] == "allow"
