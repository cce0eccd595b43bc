"""The ways to write one command, so that a user's glob need name only the usual one."""

from collections.abc import Container, Iterator
from itertools import permutations

from approvald.shell.command import Command

_MAX_OPTIONS = 8
_SAME_OPTION = {
    "git": ({"-f", "--force"}, {"-d", "--delete"}),
    "rm": ({"-f", "--force"}, {"-r", "-R", "--recursive"}),
}


def spellings(command: Command, programs: Container[str]) -> Iterator[str]:
    """Only the given programs get their options rearranged, which makes many spellings."""
    name, args = command.name, command.args
    yield command.part
    for program in dict.fromkeys((command.program, name)):
        yield " ".join((program, *args))
    if name in ("sh", "bash", "zsh", "source", ".") and args and not args[0].startswith("-"):
        yield " ".join(args)
    if name == "docker-compose":
        name, args = "docker", ["compose", *args]
    if name.lower() in programs:
        yield from _rearranged(command, name, args)


def _rearranged(command: Command, name: str, args: list[str]) -> Iterator[str]:
    """`git -C x push origin -uf` is also `git push origin`, `git push --force origin` and `git push -u origin`."""
    forms = _option_forms(name, args)
    for operands in _operand_readings(args):
        if name == "git" and any(operand.startswith("+") for operand in operands):
            forms, operands = ["--force", "-f", *forms], [operand.lstrip("+") for operand in operands]
        for each in (operands, [command.path(operand) for operand in operands]) if name == "rm" else (operands,):
            yield " ".join((name, *each))
            for form in forms:
                for verbs in range(min(len(each), 3) + 1):
                    yield " ".join((name, *each[:verbs], form, *each[verbs:]))


def _option_forms(name: str, args: list[str]) -> list[str]:
    """Each option alone, under each of its names, and the short ones joined in any order."""
    options = [arg for arg in args if arg.startswith("-") and arg.strip("-")][:_MAX_OPTIONS]
    singles = [f"-{letter}" for option in options if option[1] != "-" and len(option) < 6 for letter in option[1:]]
    forms = {*options, *singles}
    for same in _SAME_OPTION.get(name, ()):
        forms |= same if forms & same else set()
    letters = sorted({form[1].lower() for form in forms if len(form) == 2})[:4]
    return [*forms, *("-" + "".join(order) for size in (2, 3) for order in permutations(letters, size))]


def _operand_readings(args: list[str]) -> list[list[str]]:
    """Which options take a value is not known, so: none, each one alone, and all up to each one."""
    words = [(index, arg) for index, arg in enumerate(args) if not arg.startswith("-")]
    doubtful = [i for i, arg in words if "=" in arg or (i and args[i - 1][0:1] == "-" and "=" not in args[i - 1])]
    doubtful = doubtful[:_MAX_OPTIONS]
    values = {(), *((index,) for index in doubtful), *(tuple(doubtful[: n + 1]) for n in range(len(doubtful)))}
    return [[arg for index, arg in words if index not in skipped] for skipped in values]
