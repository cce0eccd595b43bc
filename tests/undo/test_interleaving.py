"""Seeded runs of file operations by two agents and a person, in turns."""

import itertools
import random
import re

import pytest
from machine import throwaway_machine
from undoing import Agent, Project, redo

from approval_shim.files.journal import stored_steps
from approvald.undo.history import opened
from approvald.undo.restoring import request_for_all, take_back

SEEDS = (0, 1, 2, 28)
TURNS = 40
OPERATIONS = [
    "echo {word} > {a}",
    "echo {word} >> {a}",
    "sed -i '1i {word}' {a}",
    "sed -i '$d' {a}",
    "mkdir -p {a}",
    "mkdir -p $(dirname {a}); seq 9 > {a}",
    "mkdir -p $(dirname {a}); {{ seq 20000; echo {word}; }} > {a}",
    "rm -rf {a}",
    "mv -T {a} {b}",
    "cp -rT {a} {b}",
    "chmod 750 {a}",
    "ln -sfT {word} {a}",
    "truncate -s 0 {a}",
]


@pytest.fixture(scope="module")
def machine():
    with throwaway_machine() as machine:
        yield machine


def operation(chance, folder, word):
    """One or two, on so few names that they often meet. Many fail, as agents' commands do."""

    def path():
        return "/".join([folder, *chance.choices("abc", k=chance.choice([1, 1, 2]))])

    chosen = chance.choices(OPERATIONS, k=chance.choice([1, 1, 2]))
    return "; ".join(each.format(a=path(), b=path(), word=f"{word}x{at}x") for at, each in enumerate(chosen)) + "; :"


def words(project):
    contents = (facts[2] for facts in project.files().values() if facts[2])
    return {word for each in contents for word in re.findall(r"(?:person|second)\d+x\dx", str(each))}


def undo_session(project, mark):
    with opened(project.store, to_change=True) as history:
        steps = [step for step in history.steps if step.mark == mark]
        return take_back(history, request_for_all(history, steps, "--session"))


def play(project, seed, folders):
    """Returns the marks of the two agents."""
    chance, agents, marks = random.Random(seed), {}, []
    for name in ("first", "second"):
        agents[name] = Agent(project, "--yolo")
        agents[name].run(f"echo {name} > {folders[name]}/{name}")
        marks.append(stored_steps(project.store.directory)[-1].mark)
    for turn in range(TURNS):
        who = chance.choice(["first", "first", "second", "person"])
        command = operation(chance, folders[who], f"{who}{turn}")
        if who == "person":
            project.shell(f"set +e; {command}")
        else:
            agents[who].run(command)
    for agent in agents.values():
        agent.quit()
    return marks


def populate(project, seed, folders):
    chance = random.Random(-seed)
    commands = [operation(chance, folder, f"start{n}") for folder, n in itertools.product(folders, range(8))]
    project.shell(f"set +e; mkdir {' '.join(folders)}; {'; '.join(commands)}")


@pytest.mark.parametrize("seed", SEEDS)
def test_where_each_keeps_to_their_own_files_undo_gives_the_start_and_redo_the_end(machine, seed):
    project, folders = Project(machine), {name: name for name in ("first", "second", "person")}
    populate(project, seed, list(folders))
    start = project.files()
    first, second = play(project, seed, folders)
    end = project.files()

    def mixed(*undone):
        now = {path: facts for path, facts in end.items() if not path.startswith(undone)}
        return now | {path: facts for path, facts in start.items() if path.startswith(undone)}

    assert undo_session(project, first).problems == {}
    assert project.files() == mixed("first")
    assert undo_session(project, second).problems == {}
    assert project.files() == mixed("first", "second")
    for expected in (mixed("first"), end):
        assert redo(project).problems == {}
        assert project.files() == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_where_all_share_the_files_no_one_elses_change_is_lost_and_redo_gives_the_end(machine, seed):
    project = Project(machine)
    populate(project, seed, ["shared"])
    first, _ = play(project, seed, dict.fromkeys(("first", "second", "person"), "shared"))
    end, others = project.files(), words(project)
    undo_session(project, first)
    assert words(project) >= others
    assert redo(project).problems == {}
    assert project.files() == end
