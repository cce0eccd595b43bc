"""The agent's terminal, signals and exit status are as they would be without the guard."""

import os
import signal

import psutil
import pytest
from guarding import Terminal, run, script, start
from machine import finish, has_exited, until

REPORTER = """
import os, signal, sys
numbers = {signal.SIGINT, signal.SIGWINCH, signal.SIGCONT, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print("ready", os.tcgetpgrp(0) == os.getpgrp(), os.getpid(), flush=True)
for count in range(1, 99):
    number = signal.sigwait(numbers)
    print(f"got {count} {number.name} {os.get_terminal_size().columns}", flush=True)
    if number == signal.SIGUSR1:
        os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.fixture
def terminal(machine):
    terminal = Terminal(machine)
    yield terminal
    started = psutil.Process(terminal.shell.pid).children(recursive=True)
    daemon = machine.call("status")["pid"]
    os.close(terminal.master)
    until(lambda: all(has_exited(each) for each in started if each.pid != daemon))


def test_keys_resizing_and_job_control(machine, terminal):
    terminal.guard(script(machine, REPORTER))
    agent = int(terminal.expect("ready True"))
    terminal.type("\x03")
    terminal.expect("got 1 SIGINT")
    terminal.resize(123)
    terminal.expect("got 2 SIGWINCH 123")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("fg\n")
    terminal.expect("got 3 SIGCONT")
    os.kill(agent, signal.SIGUSR1)  # a full-screen agent reads Ctrl-Z as a key, and stops only itself
    terminal.expect("got 4 SIGUSR1")
    terminal.expect("Stopped")
    terminal.type("fg\n")
    terminal.expect("got 5 SIGCONT")


def test_a_held_program_stays_held_through_ctrl_z_and_fg(machine, terminal):
    documents = machine.folder("Documents")
    _, request = machine.held(lambda: terminal.guard("rm", "-rf", documents))
    for _ in range(2):
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.type("fg\n")
        terminal.expect("approvalctl run")
        (front,) = psutil.Process(terminal.shell.pid).children()
        until(lambda front=front: front.status() == psutil.STATUS_SLEEPING)
    assert documents.exists() and not machine.pending()[0]["abandoned"]
    machine.ctl("approve", request["id"])
    terminal.type("echo status $?.\n")
    terminal.expect("status 0")
    assert not documents.exists()


def test_a_shell_at_a_terminal_has_each_program_judged(machine, terminal):
    terminal.guard("bash", "--norc", "--noediting")
    terminal.expect("guarding")
    terminal.type("find ~ -delete; echo status $?.\n")
    terminal.expect("BLOCKED:")
    terminal.expect("status 126")


@pytest.mark.parametrize(("command", "status"), [("exit 42", 42), ("kill -TERM $$", -15), ("kill -SEGV $$", -11)])
def test_run_exits_as_the_agent_does(machine, command, status):
    assert run(machine, "sh", "-c", command).returncode == status


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_for_run_reaches_the_agent(machine, number):
    process = start(machine, "sh", "-c", "echo $$; exec sleep 600")
    agent = psutil.Process(int(process.stdout.readline()))
    process.send_signal(number)
    assert finish(process).returncode == -number
    until(lambda: has_exited(agent))


def test_the_agent_inherits_nothing_from_the_guard(machine):
    """But for the agents' own settings, which any program gets, since it may go on to start an agent."""
    variables = "env | grep -Ev 'TIMEOUT|^CLAUDE_CODE_DISABLE_AGENT_VIEW=1$|^CODEX_EXEC_SERVER_URL=$' | sort"
    probe = ("bash", "-c", f"grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; {variables}")
    environment = {name: value for name, value in machine.env.items() if name != "LANG"}
    assert run(machine, *probe, env=environment).stdout == machine.run(*probe, env=environment).stdout
