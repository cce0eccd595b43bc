"""Running things below the exec guard in a throwaway home."""

import fcntl
import os
import select
import shlex
import struct
import sys
import termios

import psutil
from machine import BIN, finish, until

RUN = (BIN / "approvalctl", "run", "--")

# Stands for an agent that nobody has heard of: each line on its stdin is a command, and it prints how that went.
AGENT = """
import subprocess, sys
for line in sys.stdin:
    done = subprocess.run(["/bin/bash", "-c", line], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    print(done.returncode, repr(done.stdout + done.stderr), flush=True)
"""


def start(machine, *argv, **options):
    return machine.start(*RUN, *argv, **options)


def run(machine, *argv, **options):
    """Fails at once, and not after the timeout, if anything is asked about."""
    process = start(machine, *argv, **options)

    def has_ended():
        assert not (asked := machine.pending()), asked
        return process.poll() is not None

    until(has_ended)
    return finish(process)


def hold(machine, *argv, **options):
    return machine.held(lambda: start(machine, *argv, **options))


def assert_refused(result, reason):
    assert result.returncode == 126, result
    assert any(line.startswith("BLOCKED:") and reason in line for line in result.stderr.splitlines()), result


def script(machine, text, name="agent.py"):
    """A Python program in the project. What it runs comes from its arguments, so reading it tells nothing."""
    path = machine.project / name
    path.write_text(f"#!{sys.executable}\n{text}")
    path.chmod(0o755)
    return path


def supervisor_of(front):
    return until(psutil.Process(front.pid).children)[0]


def held_process(front, name):
    return next(each for each in psutil.Process(front.pid).children(recursive=True) if each.name() == name)


class Agent:
    def __init__(self, machine, name="agent.py"):
        self.process = start(machine, script(machine, AGENT, name), stdin=-1)

    def send(self, command):
        print(command, file=self.process.stdin, flush=True)
        return self.process

    def outcome(self):
        status, _, output = self.process.stdout.readline().partition(" ")
        return int(status), output

    def run(self, command):
        self.send(command)
        return self.outcome()


class Terminal:
    """The person's interactive shell."""

    def __init__(self, machine):
        self.master, slave = os.openpty()
        self.resize(80)
        self.shell = machine.start(
            "bash",
            "--norc",
            "--noediting",
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self._unread = ""

    def resize(self, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())
        return self.shell

    def guard(self, *argv):
        return self.type(shlex.join(map(str, (*RUN, *argv))) + "\n")

    def expect(self, text):
        """Returns the rest of the line."""

        def has_come():
            if select.select([self.master], [], [], 0)[0]:
                self._unread += os.read(self.master, 4096).decode()
            return "\n" in self._unread.partition(text)[2]

        until(has_come)
        rest, _, self._unread = self._unread.partition(text)[2].partition("\n")
        return rest.strip()
