"""Signals must not fail a reported call, and must still interrupt what they interrupt without the guard."""

import os
import signal

import psutil
import pytest
from guarding import assert_refused, hold, run, script, start
from machine import finish, until

traced = pytest.mark.skipif(os.uname().machine != "x86_64", reason="calls are restarted by a tracer only there")

# Counts the reported calls that fail with EINTR under a stream of one signal, whose handler lacks SA_RESTART.
STORM = r"""
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static int number, failed; static volatile int taken, done; static pthread_t worker;
static void take(int _) { taken++; }
static void *pelt(void *_) { while (!done) pthread_kill(worker, number), usleep(300); return 0; }
static void *work(void *_) {
    pthread_t pelter; int ends[2]; char *argv[] = {"missing", 0};
    worker = pthread_self(); pthread_create(&pelter, 0, pelt, 0);
    while (taken < 300) {
        execv("/missing", argv); failed += errno == EINTR;
        unlink("missing"); failed += errno == EINTR;
        open("missing/file", O_WRONLY); failed += errno == EINTR;
    }
    pipe(ends);
    int by_read = read(ends[0], argv, 1) < 0 && errno == EINTR, by_fifo = open("fifo", O_WRONLY) < 0 && errno == EINTR;
    done = 1; pthread_join(pelter, 0);
    printf("%d %d %d\n", failed, by_read, by_fifo); exit(0);
}
int main(int count, char **words) {
    pthread_t thread; struct sigaction action = {.sa_handler = take};
    sigaction(number = atoi(words[1]), &action, 0);
    if (!strcmp(words[2], "timer")) timer_create(1, &(struct sigevent){.sigev_signo = number}, &(timer_t){0});
    if (!strcmp(words[2], "thread")) pthread_create(&thread, 0, work, 0), pthread_join(thread, 0);
    if (!strcmp(words[2], "child") && fork()) return wait(0) < 0;
    work(0);
}
"""
HANDLER = "import os, signal, subprocess, sys\nsignal.signal(signal.SIGALRM, lambda *_: None)\n"
TRACER = "print(open('/proc/self/status').read().split('TracerPid:')[1].split()[0] != '0', flush=True)\n"


def build(machine, source, *options):
    (machine.project / "sample.c").write_text(source)
    assert machine.run("cc", "-w", "-o", "sample", "sample.c", *options).returncode == 0


@pytest.mark.parametrize("shell", ["dash", pytest.param("busybox sh", marks=pytest.mark.needs("busybox"))])
def test_a_shell_runs_the_first_program_on_its_path(machine, shell):
    for name, program in (("first", "/bin/true"), ("second", "/bin/false")):
        (machine.project / name).mkdir()
        (machine.project / name / "tool").write_bytes(open(program, "rb").read())  # noqa: SIM115
        (machine.project / name / "tool").chmod(0o755)
    (machine.project / "once").write_text("echo >/dev/null &\nexec tool\n")
    loop = f"for i in $(seq 50); do {shell} once || echo script; (echo >/dev/null & exec tool) || echo subshell; done"
    result = run(machine, *shell.split(), "-c", f"PATH=first:second:$PATH; {loop}")
    assert (result.returncode, result.stdout) == (0, "")


@traced
def test_a_handler_interrupts_a_wait_but_no_reported_call(machine):
    build(machine, STORM, "-pthread")
    os.mkfifo(machine.project / "fifo")
    cases = {"main": signal.SIGALRM, "thread": signal.SIGUSR1, "child": signal.SIGCHLD, "timer": signal.SIGRTMIN + 3}
    for where, number in cases.items():
        assert run(machine, "./sample", str(number), where).stdout == "0 1 1\n", where


@traced
def test_a_process_is_traced_only_while_it_has_such_a_handler(machine):
    code = f"{HANDLER}{TRACER}signal.siginterrupt(signal.SIGALRM, False)\n{TRACER}{HANDLER}"
    code += f"os.execv(sys.executable, ['python', '-c', {TRACER!r}])"
    assert run(machine, script(machine, code)).stdout.split() in (["True", "False", "False"], ["False"] * 3)
    command = "trap true EXIT; grep TracerPid /proc/$$/status"
    assert run(machine, "bash", "-c", command).stdout.split() == ["TracerPid:", "0"]


def test_a_timer_too_fast_for_the_tracer_does_not_stall_its_program(machine):
    main = "sigaction(SIGALRM, &(struct sigaction){.sa_handler = take}, 0); ualarm(20, 20);"
    main += "for (volatile int i = 0; i < 1e7; i++);"
    build(machine, f"#include <signal.h>\nvoid take(int _) {{}}\nint main() {{ {main} }}")
    assert run(machine, "./sample").returncode == 0


def test_a_traced_process_is_still_guarded(machine):
    documents = machine.folder("Documents")
    program = script(machine, f"{HANDLER}os.execvp(sys.argv[1][::-1], ['x', '-rf', os.environ[sys.argv[2]]])")
    assert_refused(run(machine, program, "mr", "HOME"), "whole home")
    assert documents.exists()


@pytest.mark.parametrize("wrapper", ["env", "bwrap --unshare-pid --dev-bind / / --proc /proc"])
def test_a_debugger_can_have_a_traced_process(machine, wrapper):
    code = f"""{HANDLER}
import ctypes
ptrace = ctypes.CDLL(None).ptrace
if (child := os.fork()) == 0:
    os._exit(ptrace(0, 0, 0, 0))
print(os.waitpid(child, 0)[1])
if (child := os.fork()) == 0:
    signal.pause()
print(ptrace(0x4206, child, 0, 0))
os.kill(child, 9)"""
    assert run(machine, *wrapper.split(), script(machine, code)).stdout == "0\n0\n"


def test_the_leak_sanitizer_can_stop_a_traced_process(machine):
    main = "struct sigaction action = {.sa_handler = take}; sigaction(SIGALRM, &action, 0); malloc(7); return 0;"
    build(
        machine,
        f"#include <signal.h>\n#include <stdlib.h>\nvoid take(int _) {{}}\nint main() {{ {main} }}",
        "-fsanitize=address",
    )
    assert "7 byte(s) leaked" in run(machine, "./sample").stderr


def test_a_traced_process_stops_and_continues_as_a_job(machine):
    code = f"""{HANDLER}
if (child := os.fork()) == 0:
    os.kill(os.getpid(), signal.SIGSTOP)
    sys.stdin.readline()
    os._exit(3)
print(os.WSTOPSIG(os.waitpid(child, os.WUNTRACED)[1]))
os.kill(child, signal.SIGCONT)
print(os.WIFCONTINUED(os.waitpid(child, os.WCONTINUED)[1]), flush=True)
os.kill(os.getpid(), signal.SIGSTOP)
print(os.WEXITSTATUS(os.wait()[1]))"""
    process = start(machine, script(machine, code), stdin=-1)
    until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
    process.send_signal(signal.SIGCONT)
    assert finish(process, "\n").stdout.split() == [str(signal.SIGSTOP.value), "True", "3"]


def test_an_ignored_signal_does_not_end_a_wait_but_a_caught_one_does(machine):
    code = f"""{HANDLER}
import ctypes, select, time
def wait_through(*numbers):
    events, (reader, writer) = select.epoll(), os.pipe()
    events.register(reader)
    if os.fork() == 0:
        for number in (*numbers, 0):
            while open(f"/proc/{{os.getppid()}}/stat").read().split()[2] != "S":
                time.sleep(0.01)
            os.kill(os.getppid(), number)
            time.sleep(0.05)
        os._exit(os.write(writer, b"x"))
    print(ctypes.CDLL(None).epoll_wait(events.fileno(), ctypes.create_string_buffer(64), 1, -1))
    os.wait()
wait_through(signal.SIGCHLD, signal.SIGPIPE)
wait_through(signal.SIGALRM)"""
    assert run(machine, script(machine, code)).stdout.split() == ["1", "-1"]


@pytest.mark.parametrize(
    ("set_up", "number"), [("", signal.SIGINT), (HANDLER, signal.SIGTERM)], ids=["caught", "traced"]
)
def test_a_signal_ends_a_program_whose_file_call_waits_for_a_person(machine, set_up, number):
    (thesis := machine.folder("Documents") / "thesis").write_text("only copy")
    code = "import os, signal, sys\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code += f"{set_up}getattr(os, sys.argv[1])(sys.argv[2][::-1])"
    process, _ = hold(machine, script(machine, code), "unlink", str(thesis)[::-1])
    process.send_signal(number)
    assert process.wait(10) == -number and thesis.exists()
