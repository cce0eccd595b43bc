"""A simple command with its words expanded: what a rule looks at, and how it answers."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from approvald.model.findings import Finding, Rule
from approvald.model.values import is_vague

if TYPE_CHECKING:
    from approvald.shell.walker import Walker

STANDARD_INPUT = ("/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")


@dataclass(frozen=True)
class Place:
    """Another machine or a container, whose disk and environment cannot be seen."""

    name: str
    cwd: str = ""  # its home if empty; any other directory counts as a project
    mounts: Mapping[str, str] | None = None  # only for a throwaway container: inner path -> path on this machine


class Command:
    __slots__ = ("args", "name", "parent", "part", "place", "privileged", "program", "script", "stdin", "walker")

    def __init__(self, walker: "Walker", argv: Sequence[str], stdin: str | None, part: str) -> None:
        self.walker = walker
        self.program = program = argv[0]
        self.name = program.rpartition("/")[2]
        self.args = list(argv[1:])
        self.stdin = stdin  # None unless the line pipes or redirects something in
        self.part = part
        self.parent: Command | None = walker.caller
        self.place: Place | None = walker.place
        self.script: str | None = walker.script  # the file that holds it, if it was not typed
        self.privileged: bool = walker.privileged

    def flag(self, rule: Rule, target: str = "") -> Finding:
        """Report a finding. The target is what a grant would be limited to."""
        finding = Finding(rule, self.part, target, self.privileged, self.place is not None)
        self.walker.inspector.report(self, finding)
        return finding

    def has_effect(self, effect: object, finding: Finding | None) -> None:
        """Note a change to files, flagged or not, for those who look at the disk afterwards."""
        self.walker.effects.append((self, effect, finding))

    def variable(self, name: str) -> str:
        """Empty unless it is known to have been set."""
        state = self.walker.state
        return (state.text(name) or "") if name in state.values or name in state.environment else ""

    def path(self, word: str) -> str:
        """The absolute path that a word names. It stays relative only if it starts with unknown text."""
        if not word.startswith("/") and not is_vague(word[:1]):
            word = f"{self.walker.state.cwd}/{word}"
        if ".." in word and is_vague(word.rpartition("..")[0]):
            return word
        path = posixpath.normpath(word)
        return path[1:] if path.startswith("//") else path

    def read(self, word: str) -> str | None:
        """A file's text, as this line wrote it or as it is on disk. `-` is standard input."""
        path = self.path(word)
        return self.stdin if word == "-" or path in STANDARD_INPUT else self.walker.read(path)

    def script_named(self, word: str) -> str:
        """A shell looks on PATH for a script that is not in the working directory."""
        disk = self.walker.context.disk
        if not disk or "/" in word or self.path(word) in self.walker.files or disk.exists(self.path(word)):
            return word
        places = (f"{directory}/{word}" for directory in self.variable("PATH").split(":"))
        return next((path for path in places if disk.exists(self.path(path))), word)

    def wrote(self, word: str, text: str) -> None:
        """Remember what this command puts in a file, in case the line goes on to run it."""
        self.walker.files[self.path(word)] = text

    def run(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str | None] | None = None,
        clear_env: bool = False,
        cwd: str | None = None,
        place: Place | None = None,
        privileged: bool = False,
    ) -> str:
        """Judge a program that this one starts with its own standard input. Returns its output."""
        if not argv:
            return ""
        with self.walker.below(self, env, clear_env, cwd and self.path(cwd), place, privileged):
            return self.walker.start(argv, self.stdin, self.part)

    def run_shell(self, text: str, args: Sequence[str] = ("sh",), *, script: str | None = None) -> str:
        """Judge text that this command hands to a new shell; `args` starts with `$0`. Returns its output."""
        with self.walker.below(self, {}):
            return self.walker.run_shell(self, text, args, script)
