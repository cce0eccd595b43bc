"""The prompt in the agent's terminal, seen through a real terminal: a tmux server of the test's own."""

import os
import shlex
import signal
import subprocess
import termios

import psutil
import pytest
from guarding import RUN, script
from machine import has_exited, until

pytestmark = pytest.mark.needs("tmux")

MENU = "(Enter denies):"
ASKED = "acmectl clusters delete prod 2>/dev/null; echo ran"
MODES = (
    "#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{wrap_flag} #{scroll_region_upper}-#{scroll_region_lower} "
    "#{cursor_x},#{cursor_y} #{history_size}"
)
# Draws its argument once and never repaints. It notes its input in a file, and runs each line of a FIFO.
AGENT = """
import os, select, subprocess, sys, tty
tty.setraw(0)
os.write(1, sys.argv[1].encode().decode("unicode_escape").encode("latin-1"))
orders, keys = os.open("orders", os.O_RDWR), open("keys", "wb", buffering=0)
open("pid", "w").write(str(os.getpid()))
while True:
    if 0 in select.select([0, orders], [], [])[0]:
        keys.write(os.read(0, 4096) or sys.exit())
    else:
        for line in os.read(orders, 4096).decode().splitlines():
            subprocess.Popen([os.environ.get("SHELL", "bash"), "-c", line], stderr=subprocess.DEVNULL)
"""
INLINE = r"\x1b[?1000h" + r"history\r\n" * 30 + r"\x1b[2;20r\x1b[10;5H\x1b[31mready\x1b[?25l\x1b[?7l"
FULL_SCREEN = r"\x1b[?1049h\x1b[H\x1b[2;3;38;2;1;2;3mtitle\x1b[m\x1b[c\x1b[3;20r\x1b[10;5H\xe6\x97\xa5 \x1b[31mready"


class Pane:
    """The person's interactive shell."""

    def __init__(self, machine):
        self.machine = machine
        self.started = []
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", "env", "-u", "TMUX", "bash", "--norc")
        self.shell = psutil.Process(int(self.show("#{pane_pid}")))

    def tmux(self, *arguments):
        argv = ["tmux", "-S", self.machine.root / "tmux", *arguments]
        options = {"env": self.machine.env | {"SHELL": "/bin/bash"}, "cwd": self.machine.project}
        return subprocess.run(argv, capture_output=True, text=True, check=True, **options).stdout

    def show(self, text):
        return self.tmux("display", "-p", text).strip()

    def text(self):
        return self.tmux("capture-pane", "-p", "-J")

    def look(self):
        return self.tmux("capture-pane", "-p", "-e", "-S", "-"), self.show(MODES)

    def expect(self, text):
        try:
            until(lambda: text in self.text())
        except AssertionError:
            pytest.fail(f"{text!r} never appeared in:\n{self.text()}")

    def type(self, keys):
        self.tmux("send-keys", "-H", *keys.encode().hex(" ").split())

    def guard(self, *argv, options=(), before="", after=""):
        self.type(before + shlex.join(map(str, (*RUN[:-1], *options, "--", *argv))) + after + "\r")

    def start_agent(self, drawing, options=()):
        os.mkfifo(self.machine.project / "orders")
        (self.machine.project / "drawing").write_text(drawing)
        self.guard(script(self.machine, AGENT), options=options, after=' "$(<drawing)"')
        pid = self.machine.project / "pid"
        return psutil.Process(int(until(lambda: pid.exists() and pid.read_text())))

    def order(self, command):
        path = self.machine.project / "orders"
        with open(os.open(path, os.O_RDWR), "w") as orders:  # With O_WRONLY, it would wait for a dead agent for ever.
            print(command, file=orders, flush=True)

    def agent_keys(self):
        return (self.machine.project / "keys").read_bytes()

    def modes(self):
        descriptor = os.open(self.show("#{pane_tty}"), os.O_RDONLY | os.O_NOCTTY)
        try:
            return termios.tcgetattr(descriptor)
        finally:
            os.close(descriptor)


@pytest.fixture
def pane(machine):
    machine.ctl("daemon", "start")
    pane = Pane(machine)
    yield pane
    started = pane.started + pane.shell.children(recursive=True)
    pane.tmux("kill-server")  # a hang-up, which nothing may outlive
    until(lambda: all(map(has_exited, started)))


@pytest.mark.parametrize(
    ("drawing", "options"), [(INLINE, ()), (FULL_SCREEN, ("--shell-only",))], ids=["inline", "full"]
)
def test_the_screen_comes_back_and_a_half_typed_message_is_kept(machine, pane, drawing, options):
    pane.start_agent(drawing, options)
    pane.expect("ready")
    pane.type("half")
    until(lambda: pane.agent_keys().endswith(b"half"))
    before, keys = pane.look(), pane.agent_keys()
    pane.order(f"({ASKED}) >outcome")
    pane.expect(MENU)
    assert "ready" not in pane.text() and "acmectl clusters delete prod" in pane.text()
    assert pane.show("#{window_bell_flag}") == "1"
    pane.type("\x1b")
    until(lambda: pane.look() == before)
    pane.type("\x1d")
    pane.expect(MENU)
    pane.type("o\r")
    until(lambda: pane.look() == before and (machine.project / "outcome").exists())
    assert pane.agent_keys() == keys


def test_the_agent_neither_answers_nor_draws_but_gets_its_replies(machine, pane):
    pane.start_agent(FULL_SCREEN + r"\x1b[m")
    pane.order(ASKED)
    pane.expect(MENU)
    keys = pane.agent_keys()
    inject = "import fcntl, termios\nfor key in b'o\\r': fcntl.ioctl(0, termios.TIOCSTI, bytes([key]))"
    pane.order(f"{script(machine, inject, 'inject.py')}; printf '\\e[5;1Hforged\\e[6n\\e[5n'")
    until(lambda: pane.agent_keys()[len(keys) :].endswith(b"\x1b[5;7R\x1b[0n"))
    pane.expect(MENU)
    assert "forged" not in pane.text()
    pane.tmux("resize-window", "-x", "50", "-y", "12")
    pane.expect("Up and Down scroll")
    machine.ctl("deny", machine.pending()[0]["id"])
    pane.expect("forged")
    pane.order("stty size")
    pane.expect("12 50")


def test_a_shell_is_asked_about_after_a_restart_of_the_daemon(machine, pane):
    documents = machine.folder("Documents")
    pane.guard("bash", "--norc", before="PS1=inner: ")
    pane.expect("\ninner:")
    machine.restart()
    pane.type("rm -r ~/Documents\r")
    pane.expect(MENU)
    pane.type("d keep those\r")
    pane.expect("BLOCKED")
    assert "keep those" in pane.text() and documents.exists()


@pytest.mark.parametrize("victim", ["agent", "relay"])
@pytest.mark.parametrize("drawing", [INLINE, FULL_SCREEN], ids=["inline", "full"])
def test_kill_9_under_the_prompt_leaves_the_terminal_usable(machine, pane, drawing, victim):
    agent = pane.start_agent(drawing)
    pane.order(ASKED)
    pane.expect("acmectl")
    pane.started += pane.shell.children(recursive=True)
    (agent if victim == "agent" else pane.shell.children()[0]).send_signal(signal.SIGKILL)
    until(lambda: has_exited(agent) and pane.show(MODES).startswith("0 1 0 1 0-23"))
    pane.type("stty -a | grep -c ' icanon.* echo ' | sed s/1/cooked/ | rev\r")
    pane.expect("dekooc")
    for request in machine.pending():
        machine.call("deny", id=request["id"])


def test_redirected_streams_stay_redirected(machine, pane):
    agent = f"cat; echo aside >&2; {ASKED}"
    pane.guard("bash", "-c", agent, before="echo piped | ", after=" 2>errors | rev")
    pane.expect(MENU)
    pane.type("o\r")
    pane.expect("\ndepip\nnar\n")
    assert "aside" in (machine.project / "errors").read_text()


def test_a_background_job_leaves_the_terminal_to_the_shell_until_fg(machine, pane):
    machine.folder("Documents")
    pane.guard("rm", "-r", machine.home / "Documents", after=" &")
    until(machine.pending)
    pane.type("echo $((6 * 7))\r")
    pane.expect("42\n")
    pane.type("fg\r")
    pane.expect(MENU)
    pane.type("\x1a")
    pane.expect("Stopped")
    pane.type("fg; echo status $?.\r")
    pane.expect(MENU)
    pane.type("\r")
    pane.expect("status 126")


def test_a_full_screen_agent_started_in_the_background_waits_for_fg(machine, pane):
    os.mkfifo(machine.project / "orders")
    pane.guard(script(machine, AGENT), r"\x1b[?1049hREADY", after=" &")
    until(lambda: [each for each in pane.shell.children() if each.status() == psutil.STATUS_STOPPED])
    assert pane.show("#{alternate_on}") == "0"
    pane.type("fg\r")
    until(lambda: pane.show("#{alternate_on}") == "1")


def test_ctrl_c_also_stops_the_script_that_runs_it(machine, pane):
    agent = shlex.join(map(str, (*RUN, "sh", "-c", "echo begun; exec sleep 600")))
    (machine.project / "loop.sh").write_text(f"{agent}\necho went on\n")
    pane.type("bash loop.sh\r")
    pane.expect("begun")
    pane.type("\x03")
    until(lambda: not pane.shell.children())
    assert "went on" not in pane.text()


def test_what_the_agent_leaves_running_can_still_write(machine, pane):
    pane.guard(
        "sh", "-c", "(until [ -e go ]; do sleep .1; done; echo $((6 * 7)) left behind) &", after="; echo status $?."
    )
    pane.expect("status 0")
    (machine.project / "go").touch()
    pane.expect("42 left behind")


@pytest.mark.parametrize("is_on", [True, False])
def test_a_config_key_turns_it_off(machine, pane, is_on):
    machine.config.write_text(f"approvals: {{terminal_prompt: {is_on}}}\n")
    machine.restart()
    pane.guard("sh", "-c", "echo $(tty) $GPG_TTY >names", before="GPG_TTY=$(tty) ", after="; echo status $?.")
    pane.expect("status 0")
    name, variable = (machine.project / "names").read_text().split()
    assert name == variable and (name != pane.show("#{pane_tty}")) == is_on


def test_a_pager_keeps_the_terminal(machine, pane):
    pager = "import os, tty\ntty.setcbreak(keys := os.open('/dev/tty', os.O_RDWR))\nprint(input(), os.read(keys, 1))"
    pane.guard("sh", "-c", "echo $((6 * 7)); echo begun >&2; sleep 600", after=f" | {script(machine, pager)}")
    pane.expect("\nbegun")
    pane.type("q")
    pane.expect("42 b'q'")
