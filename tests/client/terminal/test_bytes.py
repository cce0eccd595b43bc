"""The relay on a bare pseudo-terminal, where every byte and mode can be checked."""

import fcntl
import os
import random
import select
import signal
import subprocess
import sys
import termios

import psutil
import pytest
from guarding import RUN, script
from machine import PATIENCE, finish, has_exited, until

ASKED = "acmectl clusters delete prod 2>/dev/null; echo ran"
FLOODER = """
import os, subprocess, time
command = subprocess.Popen(["bash"], stdin=open("orders"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
while not os.path.exists("go"):
    time.sleep(0.05)
print(*range(1, 100_000), sep="\\n", flush=True)
open("done", "w")
command.wait()
"""
BROKEN_PROMPT = """
import sys
sys.modules["approvalctl.terminal.prompt"] = None  # as after an upgrade under a running agent
from approvalctl.main import main
main()
"""


class Pty:
    def __init__(self, machine):
        self.machine = machine
        self.master, self.slave = os.openpty()
        os.set_blocking(self.master, False)
        self.first_modes = termios.tcgetattr(self.slave)

    def start(self, command, run=RUN, controlling=True, **redirected):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave) | redirected
        take = (lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if controlling else None
        return self.machine.start(*run, "bash", "-c", command, **streams, preexec_fn=take)

    def read_until(self, text, typing=b""):
        seen = b""
        while text not in seen:
            readable, writable, _ = select.select([self.master], [self.master] * bool(typing), [], PATIENCE)
            assert readable or writable, seen[-2000:]
            if readable:
                seen += os.read(self.master, 65536)
            if writable:
                typing = typing[os.write(self.master, typing) :]
        return seen


@pytest.fixture
def pty(machine):
    pty = Pty(machine)
    yield pty
    os.close(pty.slave)
    os.close(pty.master)


def test_a_large_paste_and_its_echo_pass_unchanged(pty):
    data = random.Random(0).randbytes(300_000) + b"the end"
    process = pty.start(f"stty raw -echo; printf begun; head -c {len(data)}; exit 7")
    pty.read_until(b"begun")
    assert pty.read_until(b"the end", typing=data) == data
    assert process.wait(PATIENCE) == 7 and termios.tcgetattr(pty.slave) == pty.first_modes


def test_in_a_pipeline_the_modes_are_left_alone_until_they_are_needed(machine, pty):
    agent = "echo begun >&2; read a; stty -echo; echo hidden >&2; read b; stty echo; echo $a $b; echo end >&2; cat"
    process = pty.start(agent, stdout=subprocess.PIPE)
    pty.read_until(b"begun")
    assert termios.tcgetattr(pty.slave) == pty.first_modes
    assert pty.read_until(b"hidden", typing=b"open\r").count(b"open") == 1
    assert b"secret" not in pty.read_until(b"end", typing=b"secret\r")
    until(lambda: termios.tcgetattr(pty.slave) == pty.first_modes)
    os.write(pty.master, b"\x04")
    assert finish(process).stdout == "open secret\n"


def test_lines_and_ctrl_d_typed_before_the_start_arrive(pty):
    os.write(pty.master, b"early\n\x04")
    pty.start("rev; echo ended")
    assert b"ylrae" in pty.read_until(b"ended")


def test_the_agent_is_not_held_up_by_the_prompt_and_no_output_is_lost(machine, pty):
    (machine.project / "orders").write_text(ASKED)
    pty.start(str(script(machine, FLOODER)), controlling=False)
    pty.read_until(b"(Enter denies): ")
    (machine.project / "go").touch()
    until((machine.project / "done").exists)
    assert b"".join(b"%d\r\n" % each for each in range(1, 100_000)) in pty.read_until(b"\n99999\r\n", typing=b"d\r")


def test_the_agent_outlives_a_failure_of_the_prompt(machine, pty):
    run = (sys.executable, "-c", BROKEN_PROMPT, "run", "--")
    process, request = machine.held(lambda: pty.start(f"bash -c '{ASKED}'; head -1 | rev", run))
    machine.ctl("approve", request["id"])
    assert b"evila" in pty.read_until(b"the prompt in this terminal failed", typing=b"alive\r")
    assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_though_nobody_reads_the_terminal(pty, number):
    process = pty.start("exec yes")
    pty.read_until(b"y\r\ny")
    started = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    assert process.wait(PATIENCE) == -number
    until(lambda: all(map(has_exited, started)))
