"""The exec guard beside a stalled mount, an unreadable binary, a container's profile and a pause."""

import os
import shutil
import socket
import sys
import time

import psutil
import pytest
from guarding import RUN, assert_refused, run, script
from machine import BIN, PATIENCE, finish

from approval_shim.guard import support

AS_A_USER = ("bwrap", "--unshare-user", "--uid", "1000", "--cap-drop", "ALL", "--dev-bind", "/", "/")

# Runs its arguments beside a FUSE mount whose server never answers.
STALLED = """
import ctypes, os, subprocess, sys
options = b"fd=%d,rootmode=40000,user_id=0,group_id=0" % os.open("/dev/fuse", os.O_RDWR)
assert ctypes.CDLL(None).mount(b"stalled", b"/mnt", b"fuse", 0, options) == 0
sys.exit(subprocess.call(sys.argv[1:]))
"""
# Runs its arguments where these calls are refused, as they are by Docker's default profile, now or in older versions.
CONTAINED = """
import errno, os, sys
from approval_shim.guard import calls, seccomp
seccomp.NEW_LISTENER = 0
seccomp.kernel.give_up_new_privileges()
refused = {"pidfd_getfd": (438,) * 5, "process_vm_readv": (310, 539, 347, 270, 376)}
seccomp._install([calls.Row(name, numbers, error=errno.EPERM) for name, numbers in refused.items()], 0)
os.execv(sys.argv[1], sys.argv[1:])
"""
# Runs approvalctl, or the wrapper shell's script, with a minute's patience cut to 1.2 seconds.
IMPATIENT = """
import runpy, sys
from approval_shim import connection
connection.PATIENCE_SECONDS = 1.2
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="needs /dev/fuse")
def test_execs_on_a_stalled_mount_hold_up_no_other(machine):
    machine.ctl("daemon", "start")
    code = """
import os, subprocess, time
for _ in range(3):
    if os.fork() == 0:
        try:
            os.execv("/mnt/tool", ["tool"])
        finally:
            os._exit(0)
time.sleep(0.1)
subprocess.run(["/bin/true"]), subprocess.run(["bash", "-c", "echo others run"])"""
    result = machine.run("unshare", "-Urm", sys.executable, "-c", STALLED, *RUN, script(machine, code))
    assert result.stdout == "others run\n"


def test_a_binary_that_cannot_be_read_runs_and_is_judged(machine):
    documents = machine.folder("Documents")
    for name, program in {"show": "echo", "launch": "env", "rm": "rm"}.items():
        os.chmod(shutil.copy(shutil.which(program), machine.project / name), 0o111)
    assert machine.run(*AS_A_USER, "cat", "show").returncode == 1
    assert machine.run(*AS_A_USER, *RUN, "./launch", "./show", "fine").stdout == "fine\n"
    assert_refused(machine.run(*AS_A_USER, *RUN, "./rm", "-rf", machine.home), "whole home")
    assert documents.exists()


@pytest.mark.parametrize(("text", "status"), [("exit 7", 7), ("echo x >~/.config/approvald/config.yaml", 126)])
def test_in_a_container_a_script_on_a_socket_is_read(machine, text, status):
    ours, theirs = socket.socketpair()
    with theirs:
        with ours:
            ours.sendall(text.encode())
        assert machine.run(sys.executable, "-c", CONTAINED, *RUN, "sh", stdin=theirs).returncode == status
    assert not machine.config.exists()


def test_in_a_container_the_waiting_notice_reaches_a_socket(machine):
    documents = machine.folder("Documents")
    ours, theirs = socket.socketpair()
    ours.settimeout(PATIENCE)
    with ours, theirs, ours.makefile() as stderr:
        argv = (sys.executable, "-c", CONTAINED, *RUN, "rm", "-rf", documents)
        process, request = machine.held(lambda: machine.start(*argv, stderr=theirs))
        assert any("waits for the user" in line for line in stderr)
        machine.ctl("approve", request["id"])
        assert finish(process).returncode == 0 and not documents.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can take another group")
def test_a_process_that_has_changed_group_is_judged(machine):
    without_prlimit = ("setpriv", "--bounding-set=-sys_resource")
    result = machine.run(*without_prlimit, *RUN, "setpriv", "--regid=65534", "--clear-groups", "sh", "-c", "id -g")
    assert result.stdout == "65534\n"


def test_a_program_that_wants_its_own_listener_is_told_why_not(machine):
    result = run(machine, script(machine, "from approval_shim.guard import seccomp\nseccomp.install_filter(())"))
    assert "can have only one" in result.stderr and "Errno 16" in result.stderr


def test_gvisor_is_named(monkeypatch):
    system = os.uname_result(("Linux", "box", "4.4.0", "#1 SMP Sun Jan 10 15:06:54 PST 2016", "x86_64"))
    monkeypatch.setattr(os, "uname", lambda: system)
    assert "gVisor" in support.obstacle()


@pytest.mark.parametrize("guard", ["run", "wrapper shell"])
def test_a_pause_of_everything_is_waited_out_but_a_stuck_daemon_is_not(machine, guard, request):
    machine.ctl("daemon", "start")  # which may take longer than the patience below
    documents = machine.folder("Documents")
    argv = (
        (BIN / "approvalctl", "run", "rm", "-r", documents)
        if guard == "run"
        else (machine.shim, "-c", "rm -r ~/Documents")
    )
    process, _ = machine.held(lambda: machine.start(sys.executable, "-c", IMPATIENT, *argv))
    front = psutil.Process(process.pid)
    waiter = front.children()[0] if guard == "run" else front
    daemon = psutil.Process(machine.call("status")["pid"])
    request.addfinalizer(daemon.resume)
    daemon.suspend()
    waiter.suspend()
    time.sleep(1.3)
    waiter.resume()
    time.sleep(0.2)
    assert process.poll() is None
    assert_refused(finish(process), "not responding")
