"""Whatever goes wrong, the message is clear and no command runs unapproved."""

import contextlib
import random
import shutil
import sqlite3

import pytest
import zmq
from machine import BIN, assert_refused, finish, until

from approval_shim import wire


@pytest.mark.parametrize("how", ["killed", "stopped"])
def test_the_daemon_goes_while_a_command_waits(machine, how):
    documents = machine.folder("Documents")
    command, _ = machine.hold("rm -rf ~/Documents")
    if how == "killed":
        machine.kill_daemon()
    else:
        machine.ctl("daemon", "stop")
    assert_refused(finish(command), "stopped")
    assert documents.exists() and machine.shell("true").returncode == 0


def test_a_marked_shell_does_not_start_a_daemon(machine):
    outer = machine.start(machine.shim, "-c", f"echo; read -r; {machine.shim} -c 'echo ran'", stdin=-1)
    outer.stdout.readline()
    machine.kill_daemon()
    assert_refused(finish(outer, "\n"), "`approvalctl daemon start`")
    machine.ctl("daemon", "status", status=3)


def test_a_second_daemon_leaves_the_first_alone(machine):
    machine.ctl("daemon", "start")
    pid = machine.call("status")["pid"]
    assert f"another daemon is running (pid {pid})" in machine.run(BIN / "approvald").stderr
    assert machine.call("status")["pid"] == pid


@pytest.mark.parametrize("loss", ["directory", "socket", "link"])
def test_a_deleted_runtime_directory_or_socket_comes_back(machine, loss):
    machine.ctl("daemon", "start")
    pid = machine.call("status")["pid"]
    if loss == "directory":
        shutil.rmtree(machine.runtime / "approvald")
    else:
        ((machine.state if loss == "link" else machine.runtime / "approvald") / "socket").unlink()
    assert machine.shell("echo ran").stdout == "ran\n"
    assert machine.call("status")["pid"] == pid
    assert (machine.runtime / "approvald").stat().st_mode & 0o777 == machine.state.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("fault", ["damaged", "newer"])
def test_a_database_that_cannot_be_used_is_left_as_it_is(machine, fault):
    machine.state.mkdir(parents=True)
    database = machine.state / "state.db"
    if fault == "damaged":
        database.write_text("not a database" * 100)
    else:
        with contextlib.closing(sqlite3.connect(database)) as db:
            db.execute("PRAGMA user_version = 999")
    before = database.read_bytes()
    assert_refused(machine.shell("true"), fault)
    assert database.read_bytes() == before


def test_malformed_messages_get_errors_from_a_daemon_that_carries_on(machine):
    machine.ctl("daemon", "start")
    judge = {"op": b"judge", "argv": b"bash\0-c\0true\0", "cwd": b"/", "env": b""}
    messages = [
        {},
        {"op": b"\xff"},
        {"op": b"judge"},
        judge | {"argv": b""},
        judge | {"cwd": b"relative"},
        judge | {"pid": b"-1"},
        judge | {"pid": b"99999999"},
        {"op": b"approve", "json": b"["},
        {"op": b"approve", "json": b'{"id": 5, "scope": "once"}'},
    ]
    whole = wire.encode(judge)
    with zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
        dealer.setsockopt(zmq.RCVTIMEO, 60_000)
        dealer.connect(f"ipc://{machine.runtime}/approvald/socket")
        for data in (b"", b'{"op": "judge"}', whole[:-1], *map(wire.encode, messages)):
            dealer.send(data)
            reply = wire.decode(dealer.recv())
            assert reply["kind"] == b"error" and b"failed" not in reply["text"], data
        dealer.send(whole)
        assert wire.decode(dealer.recv())["kind"] == b"allow"


def test_one_connection_carries_many_requests_for_other_processes(machine):
    machine.folder("Documents")
    machine.ctl("daemon", "start")
    subject = machine.start("sleep", "600")
    common = {"op": b"judge", "cwd": bytes(machine.project), "env": b"", "pid": b"%d" % subject.pid}
    with contextlib.closing(machine.connect()) as connection:
        connection.send(common | {"tag": b"held", "argv": b"rm\0-rf\0../Documents\0"})
        for number in range(200):
            connection.send(common | {"tag": b"%d" % number, "argv": b"ls\0"})
        replies = (reply for reply in iter(connection.receive, None) if reply["kind"] != b"note")
        assert {next(replies)["tag"] for _ in range(200)} == {b"%d" % number for number in range(200)}
        machine.call("deny", id=until(machine.pending)[0]["id"])
        last = next(replies)
    assert (last["tag"], last["kind"]) == (b"held", b"block")


def test_decoding_gives_back_what_was_encoded_or_a_wire_error():
    chance = random.Random(1)
    for _ in range(2000):
        message = {name: chance.randbytes(chance.randrange(6)) for name in chance.sample(["op", "tag", "env"], 2)}
        data = bytearray(wire.encode(message))
        assert wire.decode(bytes(data)) == message
        data[chance.randrange(len(data))] ^= chance.randrange(1, 256)
        with contextlib.suppress(wire.WireError):
            assert wire.decode(bytes(data)) != message
