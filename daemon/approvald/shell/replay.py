"""Agents load the same hundreds of settings before each command. What a run of them did is kept, and done again."""

from typing import TYPE_CHECKING, Any, NamedTuple

from approvald.shell.command import Command
from approvald.shell.settings import PROGRAMS
from approvald.shell.state import CWD, Changes, Trace
from approvald.shell.syntax import Parameter, Settings, Substitution

if TYPE_CHECKING:
    from approvald.shell.walker import Walker


class _Outcome(NamedTuple):
    inputs: dict[Any, Any]  # it holds while the variables that were read have these values
    changes: Changes
    exported: set[str]
    commands: list[tuple[list[str], str, int]]  # arguments, text, and how many places back its parent is, if among them
    expansions: list[tuple[Parameter | Substitution, str]]
    status: bool | None
    steps: int
    branches: int


def follow(walker: "Walker", node: Settings) -> bool | None:
    if not _depends_only_on_variables(walker):
        return walker.block(node)
    outcome, peek = node.last_outcome, walker.state.peek
    if (
        isinstance(outcome, _Outcome)
        and outcome.steps <= walker.steps_left
        and outcome.branches <= walker.branches_left
        and [*map(peek, outcome.inputs)] == [*outcome.inputs.values()]
    ):
        return _replay(walker, outcome)
    return _record(walker, node)


def _depends_only_on_variables(walker: "Walker") -> bool:
    return (
        not (walker.capturing or walker.in_loop or walker.choices or walker.line.secrets.known)
        and not (walker.functions.is_in_call or walker.state.trace)
        and type(walker.state.values[CWD]) is str
        and walker.functions.names.isdisjoint(PROGRAMS)
    )


def _record(walker: "Walker", node: Settings) -> bool | None:
    state, line = walker.state, walker.line
    mark, first_command, first_expansion = len(state.trail), len(line.commands), len(line.expansions)
    steps, branches, untouched = walker.steps_left, walker.branches_left, (len(line.raised), state.unset)
    state.trace = trace = Trace()
    try:
        status = walker.block(node)
    finally:
        state.trace = None
    expansions = line.expansions[first_expansion:]
    # A value can hide a command in a subscript, and a name that is unknown may be any variable's.
    if untouched != (len(line.raised), state.unset) or any(type(part) is Substitution for part, _ in expansions):
        return status
    changes = state.undo(mark)
    inputs = {key: state.peek(key) for key in trace.read}
    state.set_all(changes)
    places = {command: place for place, command in enumerate(line.commands[first_command:])}
    commands = [
        ([command.program, *command.args], command.part, place - places.get(command.parent or command, place))
        for command, place in places.items()
    ]
    spent = steps - walker.steps_left, branches - walker.branches_left
    node.last_outcome = _Outcome(inputs, changes, trace.exported, commands, expansions, status, *spent)
    return status


def _replay(walker: "Walker", outcome: _Outcome) -> bool | None:
    commands = walker.line.commands
    for argv, part, distance in outcome.commands:
        command = Command(walker, argv, walker.stdin, part)
        if distance:
            command.parent = commands[-distance]
        commands.append(command)
    walker.state.set_all(outcome.changes)
    walker.state.exported |= outcome.exported
    walker.line.expansions += outcome.expansions
    walker.steps_left -= outcome.steps
    walker.branches_left -= outcome.branches
    return outcome.status
