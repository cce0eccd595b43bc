"""Facts and undo as a person meets them: through the wrapper shell, the exec guard and approvalctl."""

import json
import stat

import pytest
from losing import PROJECT, picture
from machine import BIN, assert_refused, finish, until

from approvald.facts.alarms import ALARMS

WAYS = pytest.mark.parametrize("way", [["--shell-only"], []], ids=["wrapper shell", "exec guard"])


@pytest.fixture
def repository(machine):
    assert machine.run("bash", "-ec", PROJECT).returncode == 0
    return machine.project


def under(machine, way, text, *options):
    result = machine.ctl("run", *way, *options, "--", "sh", "-c", 'bash -c "$0"; exit', text)
    assert "BLOCKED" not in result.stderr


def files_in(folder):
    """The file guard does not keep a folder's time."""
    return {path: facts[:1] if stat.S_ISDIR(facts[0]) else facts for path, facts in picture(folder).items()}


def snapshots(machine):
    return machine.ctl_json("undo", "--list")


@WAYS
def test_under_yolo_a_deleted_folder_comes_back(machine, way):
    documents = machine.folder("Documents/2024").parent
    (documents / "empty").mkdir()
    before = files_in(documents)
    under(machine, way, "rm -rf ~/Documents", "--yolo")
    assert not documents.exists()
    [snapshot] = snapshots(machine)
    assert "rm -rf ~/Documents" in snapshot["command"]
    assert "restored 1 file" in machine.ctl("undo").stdout
    assert files_in(documents) == before


@WAYS
def test_under_yolo_a_reset_and_clean_are_reversed_by_one_undo(machine, repository, way):
    machine.run("bash", "-ec", "echo x >> README.md; git add .; echo y >> src/app.py; mkdir new; echo z > new/a")
    before = picture(repository), machine.run("git", "status", "--porcelain=v2").stdout
    under(machine, way, "git reset --hard && git clean -fd", "--yolo")
    assert machine.run("git", "status", "--porcelain").stdout == ""
    assert len(snapshots(machine)) == 1
    machine.ctl("undo")
    assert machine.run("git", "status", "--porcelain=v2").stdout == before[1]
    assert (repository / "new/a").read_text() == "z\n"
    assert picture(repository)[f"{repository}/src/app.py"] == before[0][f"{repository}/src/app.py"]


def test_deletes_seen_only_as_they_start_join_their_commands_step(machine, repository):
    first, second = machine.folder("first"), machine.folder("second")
    (repository / "notes.md").write_text("mine")
    under(machine, [], 'rm -rf ~/first; rm -rf "$(ls -d ~/sec*)"; ls *.md | grep notes | xargs rm', "--yolo")
    assert len(snapshots(machine)) == 1
    machine.ctl("undo")
    assert all(path.exists() for path in (first / "notes.txt", second / "notes.txt", repository / "notes.md"))


def test_what_a_program_moves_into_the_target_goes_back(machine, repository):
    stage, letter = machine.folder("stage"), machine.folder("letters") / "notes.txt"
    (repository / "gather.py").write_text(f"import os; os.rename('{letter}', '{stage}/moved')")
    under(machine, [], "python3 gather.py && rm -rf ~/stage", "--yolo")
    machine.ctl("undo")
    assert letter.exists() and [path.name for path in stage.iterdir()] == ["notes.txt"]


def test_a_build_is_one_step_and_no_snapshot(machine, repository):
    (repository / "Makefile").write_text("all:\n\trm -f program\n\tmkdir stage\n\ttouch stage/a\n\trm -rf stage\n")
    (repository / "program").write_text("built earlier")
    under(machine, [], "make")
    assert [entry["loss"] for entry in snapshots(machine)] == ["deletes program"]
    assert not list((machine.state / "undo").glob("[0-9]*"))


def test_work_in_the_output_that_a_makefile_clears_is_saved(machine, repository):
    machine.run("bash", "-ec", r"printf 'clean:\n\trm -rf build\n' > Makefile; mkdir build; echo A=1 > build/.env")
    under(machine, [], "make clean")
    assert not (repository / "build").exists()
    machine.ctl("undo")
    assert (repository / "build/.env").read_text() == "A=1\n"


@WAYS
def test_an_edit_of_files_that_another_program_picks_is_undone(machine, repository, way):
    (repository / "notes.md").write_text("odd")
    under(machine, way, "grep -l odd *.md | xargs sed -i d")
    assert (repository / "notes.md").read_text() == ""
    machine.ctl("undo")
    assert (repository / "notes.md").read_text() == "odd"


@WAYS
def test_nothing_to_lose_passes_in_silence_and_an_only_copy_is_saved(machine, repository, way):
    (repository / ".env").write_text("KEY=1")
    under(machine, way, "git reset -q --hard; rm -rf missing; rm .env")
    machine.ctl("undo")
    assert (repository / ".env").read_text() == "KEY=1"


def test_check_and_the_prompt_show_the_same_line(machine):
    (machine.folder("Documents") / "a\x1b[2J").write_text("x")
    line = "deletes 2 files (14 B); 2 exist nowhere else: a\x1b[2J, notes.txt; can be undone"
    assert json.loads(machine.ctl("check", "--json", "rm -r ~/Documents", status=1).stdout)["facts"] == line
    assert machine.hold("rm -r ~/Documents")[1]["facts"] == line
    for shown in (machine.ctl("check", "rm -r ~/Documents", status=1), machine.ctl("pending")):
        assert line.replace("\x1b", "\\x1b") in shown.stdout


def test_check_probes_unless_told_not_to(machine, repository):
    machine.ctl("check", "git reset --hard")
    machine.ctl("check", "--no-probe", "git reset --hard", status=1)
    assert json.loads(machine.ctl("check", "--batch", input='{"command": "rm -r gone"}').stdout)["verdict"] == "allow"
    assert not machine.state.exists()


def test_a_loss_that_grows_while_it_waits_is_asked_about_again(machine):
    documents = machine.folder("Documents")
    process, request = machine.hold("rm -r ~/Documents")
    (documents / "thesis.tex").write_text("new")
    machine.ctl("approve", request["id"])
    [again] = until(machine.pending)
    assert "thesis.tex" in again["facts"]
    machine.ctl("approve", again["id"])
    assert finish(process).returncode == 0
    machine.ctl("undo")
    assert (documents / "thesis.tex").read_text() == "new"


def test_a_late_approval_does_not_cover_a_loss_that_has_grown(machine):
    documents = machine.folder("Documents")
    process, request = machine.hold("rm -r ~/Documents")
    process.kill()
    until(lambda: machine.pending()[0]["abandoned"])
    machine.ctl("approve", request["id"])
    (documents / "thesis.tex").write_text("new")
    assert "thesis.tex" in machine.hold("rm -r ~/Documents")[1]["facts"]


def test_a_command_does_not_run_if_its_promised_snapshot_fails(machine):
    documents = machine.folder("Documents")
    process, request = machine.hold("rm -r ~/Documents")
    (machine.state / "undo").write_text("in the way")
    machine.ctl("approve", request["id"])
    assert_refused(finish(process), "could not be saved")
    assert documents.exists()


def test_a_loss_beyond_the_bounds_is_not_promised_and_still_runs(machine):
    machine.config.write_text("undo: {max_size_mb: 1}")
    (machine.folder("Documents") / "film").write_bytes(bytes(2 * 10**6))
    process, request = machine.hold("rm -r ~/Documents")
    assert request["facts"].endswith("cannot be undone (too large to save)")
    machine.ctl("approve", request["id"])
    assert finish(process).returncode == 0
    assert snapshots(machine) == []


def test_only_a_person_can_undo(machine, repository):
    (machine.project / "notes.md").write_text("mine")
    machine.shell("rm notes.md")
    assert_refused(machine.shell("approvalctl undo"))
    (machine.project / "ctl").symlink_to(BIN / "approvalctl")
    assert "only a person" in machine.shell("./ctl undo").stderr
    assert not (machine.project / "notes.md").exists()


def test_a_bare_undo_names_what_it_replaced_and_walks_back(machine, repository):
    (repository / ".env").write_text("KEY=1")
    machine.shell("rm .env")
    machine.shell("echo x > README.md")
    shown = machine.ctl("undo").stdout
    assert f"1 file: {repository}/README.md" in shown
    machine.ctl("undo")
    assert (repository / ".env").read_text() == "KEY=1"


def test_the_exec_guard_sees_what_a_fetched_commit_would_overwrite(machine, repository):
    remote = "git clone -q . ../remote; git remote add origin ../remote; git fetch -q; echo mine > .env; cd ../remote"
    machine.run("bash", "-ec", f"{remote}; echo theirs > .env; git add -f .; git commit -qm theirs")
    under(machine, [], "git fetch -q && git reset --hard origin/main", "--yolo")
    assert (repository / ".env").read_text() == "theirs\n"
    machine.ctl("undo")
    assert (repository / ".env").read_text() == "mine\n"


def test_the_rules_that_only_the_disk_raises_are_listed(machine):
    assert {rule.id for rule in ALARMS} <= {rule["id"] for rule in machine.ctl_json("rules")}


def test_an_unknown_snapshot_is_a_clear_error(machine):
    assert "nothing to undo" in machine.ctl("undo", status=2).stderr
    assert "no snapshot 7" in machine.ctl("undo", "7", status=2).stderr
