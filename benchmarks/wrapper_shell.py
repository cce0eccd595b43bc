"""What the wrapper shell adds to a command."""

from tests.support.machine import Machine

from benchmarks.timing import compare, program


def measure(machine: Machine) -> None:
    def added(label: str, *arguments: str, stdin: bytes = b"", **options: float) -> None:
        wrapped, real = (program(machine, shell, *arguments, stdin=stdin) for shell in (machine.shim, "/bin/bash"))
        compare(machine, f"added to {label}", wrapped, baseline=real, **options)

    heredoc = "cat >/dev/null <<'EOF'\n" + "a line of some file that an agent writes\n" * 2500 + "EOF\n"
    added("a short command", "-c", "echo hi && cd /", limit=1.15, rounds=200)
    added("a 100 KB heredoc", "-c", heredoc, rounds=30)
    added("a 1 MB script on stdin", stdin=heredoc.encode() * 10, rounds=10)
    first = program(machine, machine.shim, "-c", "true")
    compare(machine, "first command, starting the daemon", first, prepare=machine.kill_daemon, limit=40, rounds=10)

    deny = [f"tool{number} --wipe*" for number in range(1000)]
    grants = [f"files.delete-tree /srv/{number}" for number in range(1000)]
    machine.call("config.replace", text=f"approvals:\n  deny: {deny}\ncommand_allowlist: {grants}\n", base="")
    added("a command, with 1,000 deny globs and grants", "-c", "echo hi && cd /", limit=1.15)
