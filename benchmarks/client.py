"""How long a person waits for approvalctl."""

from tests.support.machine import BIN, Machine

from benchmarks.timing import compare, program


def measure(machine: Machine) -> None:
    tool = BIN / "approvalctl"
    for _ in range(50):
        machine.shell("true")
    machine.folder("Documents")
    machine.hold("rm -rf ~/Documents")
    for command in ("pending", "status", "log"):
        compare(machine, command, program(machine, tool, command), limit=10, rounds=30)

    def hold_another() -> None:
        # A folder of its own, since the command approved last may not have run yet.
        waiting.append(machine.hold(f"rm -rf {machine.folder(f'scratch{len(waiting)}')}"))

    def approve() -> None:
        program(machine, tool, "approve", waiting[-1][1]["id"])()

    waiting = []
    compare(machine, "approve", approve, prepare=hold_another, limit=10, rounds=15)
    compare(machine, "check", program(machine, tool, "check", "ls"), rounds=10)
    compare(machine, "allowlist suggest", program(machine, tool, "allowlist", "suggest"), limit=10, rounds=10)
    add = program(machine, tool, "allowlist", "add", "git.clean .")
    compare(machine, "allowlist add", add, limit=10, rounds=10)

    (policy := machine.project / ".approvald.yaml").write_text("rules: {git.force-push: deny, git.clean: allow}")
    compare(machine, "trust", program(machine, tool, "trust"), limit=10, rounds=10)
    policy.unlink()
    machine.ctl("trust")
