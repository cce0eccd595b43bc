"""What `install` adds to a shell's start, to each prompt, and to the start of an agent."""

from tests.support.machine import BIN, Machine

from benchmarks.timing import compare, program


def measure(machine: Machine) -> None:
    folder = machine.folder("bin")
    (folder / "claude").symlink_to("/bin/true")
    machine.env["PATH"] = f"{folder}:{machine.env['PATH']}"
    tool, launchers = BIN / "approvalctl", machine.state / "agents"
    machine.ctl("install", "--yes")
    compare(machine, "install, again", program(machine, tool, "install", "--yes"), rounds=5)
    load = f". {launchers}/init.sh"
    compare(machine, "a bare bash", program(machine, "/bin/bash", "-c", ":"), rounds=20)
    compare(machine, "bash with the line", program(machine, "/bin/bash", "-c", load), rounds=20)
    prompts = f"{load}; for _ in {{1..100}}; do _approvald_refresh; done"
    compare(machine, "the same, and 100 prompts", program(machine, "/bin/bash", "-c", prompts), rounds=10)
    compare(machine, "run", lambda: machine.ctl("run", "--", "claude"), rounds=10)
    compare(machine, "a plain name", lambda: machine.run(launchers / "bin/claude"), rounds=10)
