"""What the steps before a loss could change about it. The disk shows only how things stand before the line runs."""

from functools import cached_property
from itertools import takewhile

from approval_shim.words import words
from approvald.analysis.analysis import Analysis
from approvald.facts.patterns import may_overlap
from approvald.facts.steps import ProbeStep
from approvald.rules.file_effects import Deleted, Written
from approvald.rules.files.readers import INERT
from approvald.rules.git.invocation import Git
from approvald.rules.shells import SHELLS
from approvald.rules.zones import Location
from approvald.shell.builtins import BUILTINS
from approvald.shell.command import Command

# They read, copy or build; `mv` is here because its every move is followed.
_LEAVE_WORK_IN_PLACE = INERT | words(
    f"{SHELLS} cat head tail grep rg sed awk cut sort uniq tr diff jq find xargs which env base64 date tee dirname "
    "basename realpath readlink mktemp timeout time nice touch chmod cp mv ln rm unlink tar zip unzip curl wget git "
    "make cmake ctest ninja meson gcc g++ cc c++ clang clang++ rustc cargo go javac mvn gradle gradlew dotnet tsc "
    "npm npx pnpm yarn bun vite webpack jest vitest pip pip3 uv poetry pytest tox ruff mypy sphinx-build "
    "rimraf del-cli del premove shx rollup esbuild tsup babel next turbo ng nx lerna eslint prettier deno "
    "deactivate conda pyenv nvm pdm hatch pipenv coverage black flake8 mkdocs hugo jekyll pdflatex latexmk doxygen "
    "flutter dart swift xcodebuild mix rebar3 cabal stack dune zig bazel sbt lein ant mvnw bundle composer conan scons "
    "autoreconf pkill pgrep killall sudo doas"
)
_PYTHON_BUILDS = words("setup.py build venv pip pytest unittest compileall")


class Earlier:
    def __init__(self, analysis: Analysis, step: ProbeStep) -> None:
        command, is_moot = step.command, step.is_judged_again
        # A redirection's command is not in the list, so all others count as earlier.
        self._commands = [] if is_moot else list(takewhile(lambda each: each is not command, analysis.commands))
        self._moves = command.line.moves
        self._analysis = analysis
        self._effect_index = 0 if is_moot else step.index

    @cached_property
    def _effects(self) -> list[object]:
        return [effect for each, effect, _ in self._analysis.effects[: self._effect_index] if not each.remote]

    def git_calls(self) -> list[Git]:
        return [Git.of(command) for command in self._commands if command.name == "git" and not command.remote]

    def unknown_program(self) -> str:
        """The name of one that could move anything anywhere."""
        return next((command.name for command in self._commands if not _leaves_work_in_place(command)), "")

    def written(self) -> list[Location]:
        return [effect.location for effect in self._effects if isinstance(effect, Written)]

    def changes_file_named(self, *names: str) -> bool:
        paths = (effect.location.path for effect in self._effects if isinstance(effect, Deleted | Written))
        return any(path.endswith(names) for path in paths)

    def moved_into(self, pattern: str) -> list[str]:
        """Where things that land at, in or around the path come from."""
        landings = [location.path for location in self.written() if location.path in self._moves] if self._moves else []
        return [self._moves[landing] for landing in landings if may_overlap(landing, pattern)]


def _leaves_work_in_place(command: Command) -> bool:
    if command.name.startswith("python"):
        return not _PYTHON_BUILDS.isdisjoint(command.args[:2])
    return command.program in BUILTINS or command.name in _LEAVE_WORK_IN_PLACE
