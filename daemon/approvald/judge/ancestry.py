"""How a program came to run, in words for the person who is asked about it."""

import os
from itertools import islice, pairwise

from approval_shim.agents import KNOWN_AGENTS, program_name
from approval_shim.kernel import read_whole
from approval_shim.mark import mark_of
from approval_shim.words import words
from approvald.base.processes import ancestry, since_boot
from approvald.rules.shells import SHELLS

_MOST_STEPS = 12
_LONGEST_STEP = 40
_BUILD_STEPS = words(f"{SHELLS} make gmake cmake ninja git xargs find timeout time flock")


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


def seconds_since_ordered(pid: int) -> float:
    """How long ago the nearest program that could be an agent started the step that this process is part of."""
    for child, parent in pairwise(ancestry(pid)):
        try:
            if os.path.basename(os.readlink(f"/proc/{parent.pid}/exe")) in _BUILD_STEPS:
                continue
        except OSError:
            pass
        return since_boot() - child.started / os.sysconf("SC_CLK_TCK")
    return 0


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
