"""Reading a command line that starts a known agent."""

import os
from collections.abc import Iterable, Mapping
from itertools import pairwise, takewhile
from typing import NamedTuple

from approval_shim.agents import split_program
from approvald.agents.profiles import PROFILES, HandOff, Profile

# These take the program to run, or its package, among their arguments.
PACKAGE_RUNNERS = frozenset("npx npm pnpm pnpx yarn bun bunx uv uvx pipx mise".split())
PREFIX_PROGRAMS = frozenset("env nice nohup setsid stdbuf timeout".split())
_VALUED_OPTIONS = "-p -u -C --package --from --spec --with --python --prefix --cache --registry --dir --cwd".split()
_RUNNING_VERBS = ("exec", "x", "dlx", "run", "tool")
_BY_PACKAGE = {package: name for name, profile in PROFILES.items() for package in (name, *profile.packages)}
_OFF = ("", "0", "false", "none")


class Launch(NamedTuple):
    agent: str
    arguments: list[str]
    environment: Mapping[str, str]

    @property
    def profile(self) -> Profile:
        return PROFILES[self.agent]

    def match(self, patterns: Iterable[str]) -> str | None:
        """The first of the patterns that fits."""
        words = list(takewhile("--".__ne__, self.arguments))
        return next((pattern for pattern in patterns if self._fits(pattern, words)), None)

    def hand_offs(self) -> list[HandOff]:
        if self.match(("--help", "-h", "--version")):
            return []
        fitting = (each for each in self.profile.hand_offs if self.match(each.patterns) is not None)
        return [each for each in fitting if not self.match(each.unless)]

    def _fits(self, pattern: str, words: list[str]) -> bool:
        name, has_value, value = pattern.partition("=")
        if name.startswith("$"):
            return name[1:] in self.environment and (bool(has_value) or self.environment[name[1:]].lower() not in _OFF)
        if has_value:
            return pattern in words or (name, value) in pairwise(words)
        if name.startswith("-"):
            return any(word == name or (word.startswith(f"{name}=") and word != f"{name}=false") for word in words)
        return _has_subcommand(words, name.split())


def _has_subcommand(words: list[str], subcommand: list[str]) -> bool:
    """Which options take a value is not known, so the word after any of them may be one."""
    for index, word in enumerate(words):
        if words[index : index + len(subcommand)] == subcommand:
            return True
        if not word.startswith("-") and not (index and words[index - 1].startswith("-")):
            return False
    return not subcommand


def find_launch(argv: list[str], environment: Mapping[str, str]) -> Launch | None:
    """The known agent that a command line starts, also behind `env`, `npx` and the like."""
    name, start = split_program(argv)
    if name in PROFILES:
        return Launch(name, argv[start:], environment)
    if name not in PREFIX_PROGRAMS and name not in PACKAGE_RUNNERS:
        return None
    for index, word in enumerate(argv[start:], start):
        is_runners_own = word.startswith("-") or "=" in word or word[:1].isdigit() or word in _RUNNING_VERBS
        if is_runners_own or argv[index - 1] in _VALUED_OPTIONS:
            continue
        package = word[:1] + word[1:].partition("@")[0]
        if name in PACKAGE_RUNNERS and package in _BY_PACKAGE:
            arguments = argv[index + 1 :]
            return Launch(_BY_PACKAGE[package], arguments[arguments[:1] == ["--"] :], environment)
        return find_launch(argv[index:], environment)
    return None


def without_servers(environment: Mapping[str, str], launch: Launch | None) -> dict[str, str]:
    """Every agent's variable is set, since a script or another agent may start it."""
    changed = dict(environment)
    for name, value in filter(None, (profile.no_server for profile in PROFILES.values())):
        if changed.get(name, "").lower() in ("", "0", "false"):
            changed[name] = value
    if launch and launch.profile.no_server and launch.match(launch.profile.needs_server):
        del changed[launch.profile.no_server[0]]
    return changed


def no_server_arguments(launch: Launch) -> list[str]:
    """Codex's documented switch, beside the variable. A version that has never had a server would reject it."""
    folder = launch.environment.get("CODEX_HOME") or os.path.expanduser("~/.codex")
    is_wanted = launch.agent == "codex" and not launch.match(("--no-daemon", "--remote", "queue", "remote-control"))
    return ["--no-daemon"] if is_wanted and os.path.isdir(f"{folder}/app-server-daemon") else []
