"""How a program came to run, in words for the person who is asked about it."""

import os
from itertools import islice

from approval_shim.agents import KNOWN_AGENTS, program_name
from approval_shim.kernel import read_whole
from approval_shim.mark import mark_of
from approval_shim.words import words
from approvald.base.processes import ancestry
from approvald.rules.shells import SHELLS

_MOST_STEPS = 12
_LONGEST_STEP = 40


def trail(pid: int, agent_pid: int) -> str:
    """Such as `make clean > sh > rm`."""
    steps: list[str] = []
    for process in islice(ancestry(pid), _MOST_STEPS):
        try:
            argv = _argv(process.pid)
            if mark_of(process.pid) is None or program_name(argv) in KNOWN_AGENTS:
                break
        except OSError:
            break
        steps.append(_step(argv) if steps else os.path.basename(argv[0]))
        if process.pid == agent_pid:
            break
    return " > ".join(reversed(steps))


def parent_argv(pid: int) -> list[str]:
    try:
        return next((_argv(parent.pid) for parent in islice(ancestry(pid), 1, 2)), [])
    except OSError:
        return []


def _argv(pid: int) -> list[str]:
    return os.fsdecode(read_whole(f"/proc/{pid}/cmdline")).removesuffix("\0").split("\0")


def _step(argv: list[str]) -> str:
    """The program, with its subcommand or script. Options and later words may hold secrets."""
    name, operand = os.path.basename(argv[0]), "".join(argv[1:2])
    is_plain = operand and not operand.startswith("-") and not any(char in operand for char in " =@\n")
    shown = f"{name} {os.path.basename(operand) if name in words(SHELLS) else operand}" if is_plain else name
    return shown[:_LONGEST_STEP]
