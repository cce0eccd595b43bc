"""A session may discard its own work with no prompt, and nobody else's."""

import os
import tempfile

import pytest
from machine import throwaway_machine, until
from undoing import Agent, Project

from approval_shim.files import journal
from approvald.undo.session_records import SessionRecords

EDIT = "echo debug >> src/app.py"
FOLDER = "mkdir -p repro/deep && echo 1 > repro/deep/try.py"
BRANCH = (
    f"git checkout -qb try && {EDIT} && echo 1 > new.py && git add -A && git commit -qm try && git checkout -q main"
)
NOTES = "person: echo thoughts > notes.md"
THEIR_EDIT = "person: echo thoughts >> src/app.py"
THEIR_BRANCH = (
    "person: git checkout -qb topic; echo thoughts > idea.py; git add .; git commit -qm a; git checkout -q main"
)

QUIET = [
    [NOTES, FOLDER, "rm -rf repro"],
    ["mkdir $PWD.out && echo 1 > $PWD.out/a", "rm -rf $PWD.out"],
    [f"{FOLDER} && python3 repro/deep/try.py && rm -rf repro"],
    [FOLDER, "mv repro kept; sed -i s/1/2/ kept/deep/try.py; ln -s deep kept/link", "rm -rf kept"],
    [NOTES, "mkdir repro; cp -p notes.md repro", "rm -rf repro"],
    ["mkdir repro; mv README.md repro", "rm -rf repro"],
    ["mkdir build; echo 1 > build/release.sh", "rm -rf build"],
    ["git clone -q . copy; cd copy; echo 1 > a; git add a; git commit -qm a", "rm -rf copy"],
    ["mkdir -p repro/env/lib/site-packages; echo 1 > repro/env/lib/site-packages/six.py", "rm -rf repro"],
    [EDIT, "git checkout -- src/app.py"],
    [f"{EDIT} && git restore ."],
    ["tool: open('src/app.py', 'w').write('new')", "sed -i s/new/newer/ src/app.py", "git add .", "git reset --hard"],
    [EDIT, "git commit -qam a", EDIT, "git checkout ."],
    [f"{THEIR_EDIT}; git add .", EDIT, "git checkout -- src/app.py"],
    [EDIT, f"{THEIR_EDIT}; git commit -qam theirs", EDIT, "git checkout ."],
    [THEIR_BRANCH, "git checkout -q topic", "echo 1 >> idea.py", "git checkout ."],
    ["git mv README.md GUIDE.md", "git reset --hard"],
    [FOLDER, "git clean -fd"],
    [EDIT, "git stash -q", "git stash drop"],
    [f"{EDIT}; {FOLDER}; git stash -qu && git stash drop"],
    [EDIT, "git stash -q", "git stash pop", "git checkout ."],
    [BRANCH, "git branch -D try"],
    [EDIT, "git commit -qam a", "git reset --hard HEAD~"],
    [FOLDER, "restart", "rm -rf repro"],
    ["git init -q repro; cd repro; echo 1 > a; git add a; git commit -qm a", "git -C repro gc -q --prune=now"],
]
ASKED = [
    [FOLDER, "person: echo thoughts > repro/notes.md", "rm -rf repro"],
    [FOLDER, "person: echo thoughts >> repro/deep/try.py", "touch repro/deep/try.py", "rm -rf repro"],
    [f"other: {FOLDER}", "rm -rf repro"],
    [NOTES, FOLDER, "mv notes.md repro/a", "rm -rf repro"],
    [NOTES, f"{FOLDER}; mv notes.md repro/a; echo 1 >> repro/a; mv repro/a repro/b; rm -rf repro"],
    [NOTES, "mkdir repro; sed -i s/t/T/ notes.md; mv notes.md repro/a", "rm -rf repro"],
    [NOTES, "mkdir repro; ln notes.md repro/a; rm notes.md", "rm -rf repro"],
    [NOTES, "mkdir repro; cp notes.md repro/a", "rm notes.md", "echo 1 >> repro/a", "rm -rf repro"],
    [NOTES, "mkdir repro; gzip -c notes.md > repro/notes.md.gz; rm notes.md", "rm -rf repro"],
    [NOTES, "mkdir repro; mv notes.md $SCRATCH/a; mv $SCRATCH/a repro/b", "rm -rf repro"],
    [NOTES, "mkdir -p repro/lib/site-packages; mv notes.md repro/lib/site-packages/a", "rm -rf repro"],
    ["git clone -q . copy", "person: cd copy; git commit -q --allow-empty -m theirs", "rm -rf copy"],
    [THEIR_EDIT, EDIT, "git checkout -- src/app.py"],
    [EDIT, THEIR_EDIT, "git checkout -- src/app.py"],
    [f"{THEIR_EDIT}; git add .", EDIT, "git reset --hard"],
    [f"{THEIR_EDIT}; git add .; git show HEAD:src/app.py > src/app.py", EDIT, "git reset --hard"],
    [THEIR_EDIT, "git stash -q", "git stash pop", "git checkout ."],
    [f"{THEIR_EDIT}; git stash -q", "git stash pop", "git checkout ."],
    [f"{THEIR_EDIT}; git stash -q", "git stash pop && rm -rf src"],
    [f"{NOTES}; git stash -qu", "git stash pop", "git clean -f"],
    [THEIR_EDIT, "git stash -q && git stash drop"],
    [f"{THEIR_EDIT}; git stash -q", EDIT, "git stash -q", "git stash clear"],
    [NOTES, BRANCH, "git branch -D try"],
    [EDIT, "person: git commit -qam theirs", "git reset --hard HEAD~"],
    [THEIR_BRANCH, "git checkout -q topic", "git reset -q HEAD~", "git clean -f"],
    [THEIR_BRANCH, f"{EDIT}; git commit -qam a; git rebase -q main topic; git checkout -q main", "git branch -D topic"],
    [THEIR_EDIT, "printf '#!/bin/sh\\ngit $(cat order)' > pre-commit; echo checkout . > order", "sh pre-commit"],
]


@pytest.fixture(scope="module")
def machine():
    with throwaway_machine() as machine, tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        machine.env["SCRATCH"] = scratch
        yield machine


def play(project, steps):
    """Returns what the agent saw."""
    agent = Agent(project, "--unattended")
    for step in steps:
        who, _, text = step.partition(": ")
        if who == "person":
            project.shell(text)
        elif who == "other":
            project.session(text)
        elif who == "restart":
            project.ctl("daemon", "stop")
            project.ctl("daemon", "start")
        else:
            agent.run(text if who == "tool" else step, is_own=who == "tool")
    return agent.quit().stderr


@pytest.mark.parametrize("steps", QUIET, ids=" / ".join)
def test_the_sessions_own_work_goes_with_no_prompt(machine, steps):
    assert "BLOCKED" not in play(Project(machine), steps)


@pytest.mark.parametrize("steps", ASKED, ids=" / ".join)
def test_anybody_elses_is_asked_about(machine, steps):
    assert play(Project(machine), steps).count("BLOCKED") == 1


def test_what_the_person_adds_while_the_command_runs_is_asked_about_and_named_alone(machine):
    project = Project(machine)
    wait = "until [ -e repro/notes.md ]; do sleep 0.02; done"
    process = machine.start(
        "approvalctl", "run", "--", "bash", "-c", f"{FOLDER}; {wait}; rm -rf repro; exit", cwd=project.project
    )
    until((project.project / "repro/deep/try.py").exists)
    project.shell("echo thoughts > repro/notes.md")
    [request] = until(machine.pending)
    assert "2 files (11 B); 1 exists nowhere else: repro/notes.md" in request["facts"]
    machine.ctl("deny", request["id"])
    assert process.wait() != 0


def test_a_half_written_record_is_read_once_it_is_whole(tmp_path):
    (step := tmp_path / "steps/1-1-7").mkdir(parents=True)
    path, records = str(tmp_path / "é"), SessionRecords(str(tmp_path), 7)
    data = (
        b"{}\n" + journal.record(journal.BEFORE, path, None, 1) + journal.record(journal.AFTER, path, os.stat(step), 2)
    )
    for size in range(len(data) + 1):
        (step / "journal").write_bytes(data[:size])
        records.catch_up()
    [chain] = records.chains(path)
    assert len(chain.records) == 1 and chain.end.version.inode == step.stat().st_ino
