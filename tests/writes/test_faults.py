"""A kill -9, and then an agent's next write, before each system call of taking a write back and of approving it."""

import itertools
import os
import shutil
import signal
import sys
import traceback

import pytest
from keeping import Keeping, put, tree

from approvald.base.errors import UserError
from approvald.writes.model import WriteState

EFFECTS = {"commit", "write", "fchmod", "fsync", "unlink", "mkdir", "rmdir", "symlink", "fsencode", "readall", "flock"}


def interrupted(work, number, interruption):
    """Runs `work`, and `interruption` on each side of each effect from the numbered one on, until it returns True."""
    counter = itertools.count()
    happened = False

    def profile(frame, event, function):
        nonlocal happened
        is_effect = event in ("c_call", "c_return") and function.__name__ in EFFECTS
        is_rename = event in ("call", "return") and frame.f_code.co_name == "rename"
        if (is_effect or is_rename) and not happened and next(counter) >= number:
            happened = interruption()

    sys.setprofile(profile)
    try:
        work()
    finally:
        sys.setprofile(None)
    return happened


def killed(root, number, prepare):
    """Whether a process that ran what `prepare` returns was killed before it finished."""
    if not (child := os.fork()):
        try:
            interrupted(prepare(Keeping(root)), number, lambda: os.kill(os.getpid(), signal.SIGKILL))
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def fresh(tmp_path):
    root = tmp_path / "round"
    shutil.rmtree(root, ignore_errors=True)
    put(root / "home/.claude/skills/a/SKILL.md", "old\n")
    put(root / "home/.claude/skills/a/gone", b"\0gone")
    return root, root / "home/.claude/skills/a"


def agent_writes(skill):
    put(skill / "SKILL.md", "old\nnew\n")
    put(skill / "bin/run", "#!/bin/sh\n", 0o755)
    (skill / "gone").unlink()


APPROVED = {"SKILL.md": b"old\n", "gone": b"\0gone"}
WRITTEN = {"SKILL.md": b"old\nnew\n", "bin/run": b"#!/bin/sh\n"}


def test_killed_while_taking_a_write_back(tmp_path):
    outcomes = set()
    for number in itertools.count():
        root, skill = fresh(tmp_path)
        was_killed = killed(root, number, lambda guard, skill=skill: agent_writes(skill) or guard.settle)
        guard = Keeping(root)
        held = guard.settle()
        outcomes.add(bool(held))
        if held:
            assert (tree(skill), len(held), guard.recorded(WriteState.FOUND)) == (APPROVED, 1, []), number
            guard.approve(held[0])
        else:
            assert len(guard.recorded(WriteState.FOUND)) == 1, number
        assert (tree(skill), guard.database.steps()) == (WRITTEN, []), number
        if not was_killed:
            break
    assert outcomes == {False, True}


def test_killed_while_approving(tmp_path):
    def prepare(guard):
        agent_writes(skill)
        [write] = guard.settle()
        return lambda: guard.approve(write)

    outcomes = set()
    for number in itertools.count():
        root, skill = fresh(tmp_path)
        was_killed = killed(root, number, prepare)
        guard = Keeping(root)
        held = guard.settle()
        outcomes.add(bool(held))
        assert (tree(skill), guard.recorded(WriteState.FOUND)) == (APPROVED if held else WRITTEN, []), number
        for write in held:
            guard.approve(write)
        assert tree(skill) == WRITTEN, number
        if not was_killed:
            break
    assert outcomes == {False, True}


def append(path):
    """Returns False where a real agent would have waited for our lease."""
    try:
        file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK)
    except BlockingIOError:
        return False
    os.write(file, b"raced\n")
    os.close(file)
    return True


def replace(path):
    put(path.parents[3] / "scratch", (path.read_bytes() if path.exists() else b"") + b"raced\n").replace(path)
    return True


@pytest.mark.parametrize("name", ["SKILL.md", "bin/run", "gone"])
@pytest.mark.parametrize("race", [append, replace])
def test_a_write_that_races_the_take_back_is_held_too(tmp_path, race, name):
    for number in itertools.count():
        root, skill = fresh(tmp_path)
        guard = Keeping(root)
        agent_writes(skill)
        if not interrupted(guard.settle, number, lambda skill=skill: race(skill / name)):
            break
        guard.settle()
        proposals = b"".join(guard.proposals())
        assert tree(skill) == APPROVED, number
        assert all(line in proposals for line in (b"raced\n", b"new\n", b"#!/bin/sh\n")), number
    assert number > 20


@pytest.mark.parametrize("race", [append, replace])
def test_a_write_that_races_an_approval_is_held_and_both_can_land(tmp_path, race):
    for number in itertools.count():
        root, skill = fresh(tmp_path)
        guard = Keeping(root)
        manifest = put(skill / "SKILL.md", "old\nnew\n")
        [write] = guard.settle()
        if not interrupted(lambda g=guard, w=write: g.approve(w), number, lambda path=manifest: race(path)):
            break
        [raced] = guard.settle()
        assert manifest.read_text() == "old\nnew\n", number
        guard.approve(raced)
        assert manifest.read_text() == "old\nnew\nraced\n", number
    assert number > 10


def test_a_file_opened_just_before_the_take_back_survives_a_kill_too(tmp_path):
    for number in itertools.count():
        root, skill = fresh(tmp_path)
        guard = Keeping(root)
        manifest = put(skill / "SKILL.md", "old\nnew\n")
        descriptors = []

        def open_it(manifest=manifest, descriptors=descriptors):
            try:
                descriptors.append(os.open(manifest, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK))
            except BlockingIOError:
                return False
            return True

        if not interrupted(guard.settle, number, open_it):
            break
        guard.database.close()
        os.write(descriptors[0], b"late\n")
        os.close(descriptors[0])
        restarted = Keeping(root)
        restarted.settle()
        assert b"late\n" in b"".join(restarted.proposals() + restarted.proposals(WriteState.FOUND)), number
        assert tree(skill).keys() == APPROVED.keys(), number
    assert number > 10


def test_an_approval_overtaken_by_a_deletion_stays_held(tmp_path):
    outcomes = set()
    for number in itertools.count():
        root, skill = fresh(tmp_path)
        guard = Keeping(root)
        manifest = put(skill / "SKILL.md", "old\nnew\n")
        [write] = guard.settle()
        try:
            if not interrupted(lambda g=guard, w=write: g.approve(w), number, lambda m=manifest: not m.unlink()):
                break
            expected = "old\nnew\n"
        except UserError:
            expected = "old\n"
        outcomes.add(expected)
        assert (write in guard.settle(), manifest.read_text()) == (expected == "old\n", expected), number
    assert len(outcomes) == 2
