"""Kills, damage, upgrades and clock jumps: nothing runs unapproved, nothing is lost, and the fix is named."""

import contextlib
import random
import resource
import shutil
import socket
import sqlite3
import sys
import time
from pathlib import Path

import psutil
import pytest
from machine import PATIENCE, assert_refused, finish, until

import approval_shim
import approvald
from approval_shim import connection, wire
from approvald.state.log import NEWEST_KEPT


def database(machine):
    return contextlib.closing(sqlite3.connect(machine.state / "state.db"))


def add_entries(db, times):
    with db:
        db.executemany(
            "INSERT INTO log VALUES (NULL, ?, 'allow', 'rules', '', '', '', '', '', '', '[]', NULL, NULL, 0, 0, NULL)",
            zip(times),
        )


def verdicts(machine):
    return [(entry["verdict"], entry["by"]) for entry in machine.ctl_json("log")]


def run_daemon(machine, *arguments, **options):
    daemon = machine.start(sys.executable, *arguments, **options)
    assert "listening" in daemon.stderr.readline()
    return daemon


def test_an_approved_command_is_in_the_log_before_it_runs(machine):
    machine.folder("Documents")
    command, request = machine.hold("rm -rf ~/Documents")
    machine.call("approve", id=request["id"], scope="once")
    finish(command)
    machine.kill_daemon()
    assert verdicts(machine) == [("allow", "person")]


def test_a_blocked_command_is_in_the_log_before_it_is_told(machine):
    assert_refused(machine.shell("find ~ -delete"))
    machine.kill_daemon()
    assert verdicts(machine) == [("block", "hardline")]


def test_a_request_that_waits_when_the_daemon_is_killed_is_logged_once(machine):
    machine.folder("Documents")
    _, request = machine.hold("rm -rf ~/Documents")
    machine.kill_daemon()
    machine.restart()
    machine.restart()
    assert verdicts(machine) == [("block", "withdrawn")]
    assert "withdrawn" in machine.ctl("approve", request["id"], status=2).stderr


def test_killing_the_wrapper_shell_at_any_moment_runs_and_leaks_nothing(machine):
    documents = machine.folder("Documents")
    started = time.monotonic()
    machine.hold("rm -rf ~/Documents")[0].kill()
    span = min(time.monotonic() - started, 0.1)
    daemon = psutil.Process(machine.call("status")["pid"])
    descriptors = daemon.num_fds()
    chance = random.Random(1)
    for _ in range(30):
        shell = machine.start(machine.shim, "-c", "rm -rf ~/Documents")
        time.sleep(chance.uniform(0, span))
        shell.kill()
        finish(shell)
    until(lambda: all(request["abandoned"] for request in machine.pending()) and daemon.num_fds() <= descriptors + 2)
    assert documents.exists() and len(machine.pending()) == 1 and machine.shell("true").returncode == 0


def test_status_shows_the_yolo_that_a_stopped_daemon_will_start_with(machine):
    machine.ctl("yolo", "on")
    machine.ctl("daemon", "stop")
    shown = machine.ctl("status").stdout
    assert "YOLO is on for every agent" in shown and "approvalctl daemon start" in shown
    assert machine.ctl("status", "--short").stdout == "YOLO\n"


@pytest.mark.parametrize(
    ("damage", "word"),
    [
        ("UPDATE settings SET value = '{x'", "damaged"),
        ("UPDATE settings SET value = CAST(x'ff' AS TEXT)", "damaged"),
        ("""UPDATE settings SET value = '{"apprxved": ""}' WHERE key = 'config'""", "damaged"),
        ("PRAGMA user_version = 99", "newer"),
        (None, "damaged"),
    ],
)
def test_an_unusable_database_is_named_by_every_command(machine, damage, word):
    machine.restart()
    machine.ctl("daemon", "stop")
    if damage:
        with database(machine) as db, db:
            db.execute(damage)
    else:
        (machine.state / "state.db").write_text("junk" * 1000)
    assert_refused(machine.shell("true"), word)
    assert word in machine.ctl("status").stdout
    assert word in machine.ctl("check", "ls").stderr


def test_a_database_deleted_under_the_daemon_is_reported(machine):
    machine.ctl("daemon", "start")
    (machine.state / "state.db").unlink()
    assert "state.db is gone" in machine.ctl("status").stdout and "is gone" in machine.ctl("log", status=2).stderr
    machine.restart()
    assert machine.shell("true").returncode == 0 and verdicts(machine) == [("allow", "rules")]


@contextlib.contextmanager
def full_disk(machine):
    """No file of the daemon's can take another byte."""
    daemon = psutil.Process(machine.call("status")["pid"])
    before = daemon.rlimit(resource.RLIMIT_FSIZE)
    daemon.rlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    daemon.rlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_changes_no_verdict_and_loses_no_entry(machine):
    documents = machine.folder("Documents")
    machine.config.write_text("# mine\n")
    machine.ctl("daemon", "start")
    with full_disk(machine):
        assert machine.shell("true").returncode == 0
        command, request = machine.hold("rm -rf ~/Documents")
        assert "cannot be written" in machine.ctl("approve", request["id"], "--always", status=2).stderr
        machine.ctl("approve", request["id"])
        assert_refused(finish(command), "could not be saved")
        assert "free space" in machine.ctl("status").stdout
    assert verdicts(machine) == [("allow", "rules"), ("allow", "person"), ("block", "undo")]
    assert documents.exists() and machine.config.read_text() == "# mine\n" and not machine.call("status")["warnings"]


def test_yolo_turned_off_on_a_full_disk_stays_off(machine):
    machine.ctl("yolo", "on")
    with full_disk(machine):
        machine.ctl("yolo", "off")
    machine.kill_daemon()
    machine.restart()
    assert not machine.call("status")["yolo"]
    machine.ctl("yolo", "on")
    machine.restart()
    assert machine.call("status")["yolo"]


@pytest.fixture
def older_copy(machine):
    """Where another installation is, and the environment that runs it."""
    for package in (approvald, approval_shim):
        shutil.copytree(Path(package.__file__).parent, machine.root / "installed" / package.__name__)
    return machine.root / "installed", machine.env | {"PYTHONPATH": str(machine.root / "installed")}


def test_an_upgrade_is_noticed_and_the_old_daemon_goes_on_guarding(machine, older_copy):
    installed, env = older_copy
    run_daemon(machine, "-m", "approvald", env=env)
    assert not machine.call("status")["warnings"]
    shutil.move(installed, machine.root / "removed")
    shutil.copytree(machine.root / "removed", installed)
    assert "approvalctl daemon stop" in machine.ctl("status").stdout
    report = machine.ctl("doctor", status=1).stdout
    assert "approvalctl daemon stop" in report and "config edit" not in report
    assert_refused(machine.shell("find ~ -delete"), "never allowed")


def test_a_daemon_with_an_older_protocol_allows_nothing_and_can_be_stopped(machine, older_copy):
    installed, env = older_copy
    with (installed / "approval_shim/wire.py").open("a") as source:
        source.write('PROTOCOL = b"approvald0"\n')
    daemon = run_daemon(machine, "-m", "approvald", env=env)
    assert_refused(machine.shell("true"), "`approvalctl daemon stop`")
    machine.ctl("daemon", "stop")
    assert finish(daemon).returncode == 0 and machine.shell("true").returncode == 0


WITH_A_SHIFTED_CLOCK = """
import pathlib, time
true_time = time.time
time.time = lambda: true_time() + float(pathlib.Path("shift").read_text())
from approvald.main import main
main()
"""


def shift_clock(machine, days):
    (machine.project / "next").write_text(str(days * 86400))
    (machine.project / "next").rename(machine.project / "shift")


@pytest.mark.parametrize("days", [400, -400])
def test_a_clock_jump_ends_no_wait_and_no_yolo_and_prunes_nothing(machine, days):
    shift_clock(machine, 0)
    run_daemon(machine, "-c", WITH_A_SHIFTED_CLOCK)
    with database(machine) as db:
        add_entries(db, [0, *[time.time()] * (NEWEST_KEPT + 500)])
        machine.folder("Documents")
        machine.hold("rm -rf ~/Documents")
        agent = machine.start("approvalctl", "run", "--shell-only", "sleep", "600")
        until(lambda: len(machine.call("status")["sessions"]) == 2)
        machine.ctl("yolo", "on", "--session", str(agent.pid), "--for", "30m")
        shift_clock(machine, days)
        machine.shell("true")
        until(lambda: db.execute("SELECT min(id) FROM log").fetchone()[0] > 1)  # Only the first is truly old.
        assert db.execute("SELECT min(id) FROM log").fetchone()[0] == 2
    assert 100 < machine.pending()[0]["seconds_left"] <= 300 and "min more" in machine.ctl("status").stdout


def test_a_clock_jump_expires_no_snapshot(machine):
    shift_clock(machine, 0)
    run_daemon(machine, "-c", WITH_A_SHIFTED_CLOCK)
    for name, days in (("first", 0), ("second", 400)):
        shift_clock(machine, days)
        command, request = machine.hold(f"rm -rf {machine.folder(name)}")
        machine.call("approve", id=request["id"], scope="once")
        finish(command)
    machine.ctl("undo", "1")
    assert (machine.home / "first/notes.txt").exists()


def test_old_log_entries_are_pruned_but_never_the_newest(machine):
    machine.ctl("daemon", "start")
    with database(machine) as db:
        add_entries(db, [time.time() - 400 * 86400] * (NEWEST_KEPT + 2500))
        machine.shell("true")
        until(lambda: db.execute("SELECT count(*) FROM log").fetchone()[0] == NEWEST_KEPT)


def test_an_entry_with_a_wrong_date_takes_no_other_with_it(machine):
    machine.ctl("daemon", "start")
    with database(machine) as db:
        add_entries(db, [0 if number == 100 else time.time() for number in range(NEWEST_KEPT + 500)])
        machine.shell("true")
        until(lambda: db.execute("SELECT min(time) FROM log").fetchone()[0])
        assert db.execute("SELECT min(id) FROM log").fetchone()[0] == 1


def test_a_log_past_its_size_loses_its_oldest_entries(machine):
    run_daemon(
        machine,
        "-c",
        "from approvald import main; from approvald.state import log; log.MAX_DATABASE_BYTES = 1 << 20; main.main()",
    )
    with database(machine) as db:
        add_entries(db, [time.time()] * 60_000)
        machine.shell("true")
        until(lambda: db.execute("SELECT count(*) FROM log").fetchone()[0] < 30_000)
    assert machine.ctl_json("log")[-1]["command"] == "true"


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data[at : at + chance.randrange(3)] = chance.randbytes(chance.randrange(3))
    return bytes(data)


def test_no_mutation_of_a_message_crashes_the_daemon(machine):
    machine.config.write_text("approvals: {timeout: 0.01}")
    machine.ctl("daemon", "start")
    judge = {"op": b"judge", "argv": b"bash\0-c\0ls -l\0", "cwd": bytes(machine.project), "env": b"A=b\0"}
    others = [
        {"op": b"log", "json": b'{"count": 5, "since": 1.5, "agent": "x"}'},
        {"op": b"approve", "json": b'{"id": "abc123", "scope": "once"}'},
        {"op": b"log", "json": b'{"count": 99999999999999999999}'},
        {"op": b"approve", "json": rb'{"id": "\udcff", "scope": "once"}'},
    ]
    chance = random.Random(1)
    with contextlib.closing(machine.connect()) as client:
        for _ in range(1500):
            message = dict(chance.choice([judge, judge, *others]))
            field = chance.choice([*message, None])
            if field:
                message[field] = mutated(message[field], chance)
            data = wire.encode(message) if field else mutated(wire.encode(message), chance)
            client._write(connection._frame(0, data))
            assert b"failed with" not in client.receive().get("text", b""), data


def test_no_mutation_of_the_frames_stops_the_daemon(machine):
    machine.ctl("daemon", "start")
    pid = machine.call("status")["pid"]
    message = wire.encode({"op": b"judge", "argv": b"find\0/\0-delete\0", "cwd": b"/", "env": b""})
    stream = connection._GREETING + connection._frame(4, connection._READY) + connection._frame(0, message)
    head = len(stream) - len(b"find\0/\0-delete\0") - 40
    chance = random.Random(1)
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            peer = stack.enter_context(socket.socket(socket.AF_UNIX))
            peer.connect(str(machine.runtime / "approvald/socket"))
            peer.settimeout(PATIENCE)  # only now: with a timeout, connect does not wait for room in the backlog
            peer.sendall(mutated(stream[:head], chance) + stream[head:])
        assert machine.shell("true").returncode == 0
    assert machine.call("status")["pid"] == pid
    assert [entry["command"] for entry in machine.ctl_json("log") if entry["verdict"] == "allow"] == ["true"]
