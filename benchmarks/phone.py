"""What a paired phone costs, with ntfy on loopback."""

import shutil
import sys
from contextlib import closing
from pathlib import Path

from tests.support.machine import BIN, Machine, finish

from benchmarks.timing import compare, program


def measure(machine: Machine) -> None:
    if not shutil.which("ntfy"):
        print("  skipped: ntfy is not installed")
        return
    sys.path.append(str(Path(__file__).parent.parent / "tests/support"))
    from ntfy_server import NtfyServer, press

    with closing(NtfyServer(machine.root)) as server:
        server.start()
        pair = ("phone", "pair", "--server", server.url)
        topic = machine.ctl_json(*pair)["topic"]
        compare(machine, "phone pair", program(machine, BIN / "approvalctl", *pair), rounds=10)

        def ask() -> None:
            command, request = machine.hold(f"rm -rf {machine.folder(f'scratch{len(waiting)}')}")
            waiting.append((command, server.card(topic, request)))

        def answer() -> None:
            command, card = waiting[-1]
            press(card, "Once")
            finish(command)

        waiting = []
        compare(machine, "from a press to the command's end", answer, prepare=ask, rounds=10)
        share, unpair = (program(machine, BIN / "approvalctl", "phone", verb) for verb in ("share", "unpair"))
        compare(machine, "phone share", share, rounds=5)
        compare(machine, "phone unpair", unpair, prepare=lambda: machine.ctl(*pair), rounds=5)
