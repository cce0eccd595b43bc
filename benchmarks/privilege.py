"""What running a privileged program outside the exec guard adds. It needs root, to make an ordinary user."""

import importlib
import os
import sys
from pathlib import Path

from tests.support.machine import Machine

from benchmarks.agents import Pair, order
from benchmarks.timing import compare


def measure(machine: Machine) -> None:
    if os.geteuid() != 0:
        print("  skipped: only root can make the ordinary user")
        return
    sys.path.append(str(Path(__file__).parent.parent / "tests/support"))
    with importlib.import_module("ordinary_user").users_machine() as users:
        users.may_sudo(with_password=False)
        plain, guarded = Pair.start(users)
        for label, *argv in (
            ("sudo true", "/usr/bin/sudo", "true"),
            ("sudo with 100 MB of output", "/bin/sh", "-c", "sudo head -c 100000000 /dev/zero | cat >/dev/null"),
        ):
            compare(machine, f"added to {label}", order(guarded, *argv), baseline=order(plain, *argv), rounds=20)
