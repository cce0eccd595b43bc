"""Where a command's input comes from and its output goes."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from approvald.model.values import UNKNOWN
from approvald.shell.command import Command
from approvald.shell.flow import Status, every_option
from approvald.shell.state import OUTPUT
from approvald.shell.syntax import Redirect

if TYPE_CHECKING:
    from approvald.shell.walker import Walker

_DISCARDS = frozenset(("/dev/null", "/dev/stderr", "/dev/tty"))
_DESCRIPTOR = re.compile(r"[0-9]*-?")


class _Opened(NamedTuple):
    operator: str
    path: str
    is_stdout: bool


def with_redirects(
    walker: "Walker", redirects: list[Redirect], argv: list[str], source: str, body: Callable[[], Status]
) -> Status:
    """The files are reported after the body, when it is known what goes into them."""
    state, outer = walker.state, (walker.stdin, walker.capturing)
    command = Command(walker, argv or ("",), walker.stdin, source)
    diverted, files = _open(walker, redirects, command)
    printed = state.values[OUTPUT]
    walker.stdin = command.stdin
    if diverted:
        walker.capturing = any(file.is_stdout for file in files)
        if walker.capturing:
            state.set(OUTPUT, "")
    try:
        status = body()
    finally:
        walker.stdin, walker.capturing = outer
    for file in files:
        text = every_option(state.values[OUTPUT]) if file.is_stdout else UNKNOWN
        walker.inspector.inspect_redirect(command, file.operator, file.path, text)
        if file.operator[0] != "<":
            _deliver(walker, file, text)
    if diverted and state.values[OUTPUT] is not printed:
        state.set(OUTPUT, printed)
    return status


def _open(walker: "Walker", redirects: list[Redirect], command: Command) -> tuple[bool, list[_Opened]]:
    """Sets the command's input. Returns whether its output is diverted, and the files that are opened."""
    diverted, files = False, []
    for redirect in redirects:
        operator, target = redirect.operator, redirect.target
        if operator.startswith("<<"):
            command.stdin = walker.expander.text(target) + "\n" * (operator == "<<<")
            continue
        word = target if isinstance(target, str) else " ".join(walker.expander.fields([target]))
        is_stdout = operator[0] != "<" and redirect.descriptor in ("", "1") and word != "/dev/stdout"
        diverted = diverted or is_stdout
        if operator == "<" and redirect.descriptor in ("", "0"):
            command.stdin = walker.read_data(command.path(word))
        if word and word not in _DISCARDS and not (operator[-1] == "&" and _DESCRIPTOR.fullmatch(word)):
            files.append(_Opened(operator, command.path(word), is_stdout))
    return diverted, files


def _deliver(walker: "Walker", file: _Opened, text: str) -> None:
    if file.path in walker.readers:
        outer, walker.stdin = walker.stdin, text
        walker.in_subshell(walker.readers[file.path], capture=False)
        walker.stdin = outer
    elif file.path.startswith("/dev/"):
        return
    elif file.operator.endswith(">>"):
        walker.line.files[file.path] = (walker.read(file.path) or "") + text
    else:
        # Written in a branch, the file may still hold what the line put there before.
        walker.line.files[file.path] = (walker.line.files.get(file.path, "") if walker.branch_depth else "") + text
