"""What smart mode adds to a command, apart from the model's own time: the server on loopback answers at once."""

import itertools

from tests.support.machine import Machine
from tests.support.model_server import ModelServer

from benchmarks.timing import compare, program


def measure(machine: Machine) -> None:
    numbers = itertools.count()

    def command(number: int, padding: str = "") -> None:
        program(machine, machine.shim, "-c", f"{padding}acmectl clusters delete c{number} 2>/dev/null; true")()

    with ModelServer() as server:
        server.says("allow")
        machine.config.write_text(f"assessor: {{base_url: '{server.url}'}}\n")
        machine.config.with_name("env").write_text("ANTHROPIC_API_KEY=any\n")
        command(0)
        compare(machine, "no finding", program(machine, machine.shim, "-c", "true"), rounds=30)
        compare(machine, "cleared from the cache", lambda: command(0), rounds=30)
        compare(machine, "cleared by the model", lambda: command(next(numbers)), rounds=30)
        padding = ": step # a comment\n" * 1000
        compare(machine, "cleared by the model, 1,000 lines", lambda: command(next(numbers), padding), rounds=10)
