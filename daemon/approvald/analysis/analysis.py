"""From a command to its findings. `approvalctl check`, the wrapper shell and the exec guard all come through here."""

import shlex
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from approval_shim.invocation import parse_invocation
from approval_shim.words import words
from approvald import rules
from approvald.analysis import agent_wrappers
from approvald.analysis.globs import Globs
from approvald.analysis.spellings import spellings
from approvald.model.context import Context
from approvald.model.disk import Disk
from approvald.model.findings import Finding
from approvald.model.values import UNKNOWN
from approvald.rules.dispatch import Dispatcher
from approvald.rules.registry import HANDLERS
from approvald.rules.shells import SHELLS
from approvald.shell.command import Command
from approvald.shell.syntax import UnreadableError
from approvald.shell.walker import Walker

rules.load()
_ONLY_PRINT = words("echo printf mktemp seq nproc uuidgen whoami logname which dirname basename realpath readlink")


class Analysis:
    def __init__(
        self, text: str, context: Context, walk: Callable[[Walker], object], is_shells_text: bool = False
    ) -> None:
        """`is_shells_text`: the first command is only the shell that the agent gave the text to."""
        self._is_shells_text = is_shells_text
        self._text = text
        self._dispatcher = dispatcher = Dispatcher()
        self._walker = walker = Walker(context, dispatcher)
        self._shown: str | None = None
        try:
            walk(walker)
            if walker.functions.traps or walker.functions.names:
                walker.functions.run_traps()
                walker.functions.run_uncalled()
        except UnreadableError as error:
            self._give_up(str(error))
        except RecursionError:
            self._give_up("it is nested too deeply")
        except Exception as error:  # noqa: BLE001 (a fault of ours must end in a question)
            self._give_up(f"approvald failed on it: {type(error).__name__}")
        self.findings: list[Finding] = list(dispatcher.findings)

    def _give_up(self, problem: str) -> None:
        self._walker.script = self._walker.remote = None
        self._dispatcher.unreadable(self._walker.blank(self._text), problem)

    def change_disk(self, disk: Disk) -> None:
        """For those who go on to look at what the commands would change."""
        self._walker.context = replace(self._walker.context, disk=disk)

    @property
    def commands(self) -> list[Command]:
        """Every simple command that would run, at each layer of unwrapping."""
        return self._walker.line.commands

    @property
    def effects(self) -> list[tuple[Command, object, Finding | None]]:
        """Each change to files, in order, with the command that makes it and the finding that it raised, if any."""
        return self._walker.line.effects

    @property
    def shown(self) -> str:
        """The model's command, without its agent's wrapper."""
        if self._shown is None:
            inner = self._model_command
            self._shown = inner if inner and self._is_all_there_is(inner) else self._text
        return self._shown

    @cached_property
    def _model_command(self) -> str | None:
        return agent_wrappers.model_command(self._walker.line.texts)

    def _is_all_there_is(self, inner: str) -> bool:
        others = (c for c in self.commands if not (c.script or agent_wrappers.is_housekeeping(c)))
        return all(agent_wrappers.is_from(c, inner) for c in (*self._dispatcher.findings.values(), *others))

    def matching(self, globs: Globs) -> list[str]:
        """Those of the user's globs that match the command or any part of it."""
        return globs.matches(self._spellings(globs.programs))

    def _spellings(self, programs: Container[str]) -> Iterator[str]:
        inner = self._model_command

        def counts(command: Command) -> bool:
            return (
                inner is None or not agent_wrappers.is_housekeeping(command) or agent_wrappers.is_from(command, inner)
            )

        yield self._text if inner is None else inner
        for command in filter(counts, self.commands[self._is_shells_text :]):
            yield from spellings(command, programs)
        for stages in self._walker.line.pipelines:
            if any(map(counts, stages)):
                yield " | ".join(" ".join((stage.name, *stage.args)) for stage in stages)


def analyse_text(text: str, context: Context) -> Analysis:
    return Analysis(text, context, lambda walker: walker.run_text(text))


def analyse_argv(argv: Sequence[str], context: Context, stdin: str | None = None) -> Analysis:
    """A program with its true arguments. `stdin` is the script on a shell's standard input, if it was captured."""
    text = part = shlex.join(argv)
    if argv[0].rpartition("/")[2].lstrip("-") in words(SHELLS):
        argv = [argv[0].lstrip("-"), *argv[1:]]
        letters, operands = parse_invocation(list(argv[1:]))
        if "c" in letters:
            text = operands[0] if len(operands) == 1 else text
        elif not operands or "s" in letters:
            text, stdin = stdin or text, UNKNOWN if stdin is None else stdin
    return Analysis(text, context, lambda walker: walker.start(argv, stdin, part), is_shells_text=text != part)


def judged_programs() -> frozenset[str]:
    """The programs that can raise a finding."""
    return frozenset(HANDLERS) - _ONLY_PRINT
