"""What running a privileged program outside the exec guard adds. It needs root, to make an ordinary user."""

import os

from tests.support.machine import Machine
from tests.support.ordinary_user import users_machine

from benchmarks.agents import Pair, order
from benchmarks.timing import compare


def measure(machine: Machine) -> None:
    if os.geteuid() != 0:
        print("  skipped: only root can make the ordinary user")
        return
    with users_machine() as users:
        users.may_sudo(with_password=False)
        plain, guarded = Pair.start(users)
        for label, *argv in (
            ("sudo true", "/usr/bin/sudo", "true"),
            ("sudo with 100 MB of output", "/bin/sh", "-c", "sudo head -c 100000000 /dev/zero | cat >/dev/null"),
        ):
            compare(machine, f"added to {label}", order(guarded, *argv), baseline=order(plain, *argv), rounds=20)
