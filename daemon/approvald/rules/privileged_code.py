"""Code that runs with privilege, where neither guard can follow it, and that no rule can read first."""

from approval_shim.words import words
from approvald.model.values import UNKNOWN, is_vague
from approvald.rules.options import Options
from approvald.rules.registry import rule
from approvald.rules.shells import is_shell_script
from approvald.rules.zones import Zone, locate
from approvald.shell.command import Command

UNSEEN_WITH_PRIVILEGE = rule(
    "code.unseen-as-root",
    "runs code with privilege that cannot be read first, and that the guard cannot watch",
    safer="do as much as possible without sudo, and give it only the step that needs it",
    scope="run {}",
    matches=["sudo make install", "sudo ./build/tool", "sudo python3 setup.py install", "sudo npm run setup"],
    passes=["sudo make -n install", "sudo /usr/sbin/nginx -t", "sudo python3 --version", "sudo npm ls -g"],
)

_RUN_RECIPES = words("make gmake ninja just task rake scons")
# What each runs of the project's own code.
_RUNNING_WORDS = {
    **dict.fromkeys(words("npm pnpm yarn bun"), words("run run-script start test")),
    "cargo": words("run test build bench"),
    "go": words("run test generate"),
    "cmake": words("--build --install -P"),
    "meson": words("install compile test"),
}
_ONLY_SHOW = "-n --dry-run --just-print --list --version --help -h"
_SYSTEM_FOLDERS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def judge_privileged_program(command: Command) -> None:
    if command.remote:
        return
    runs_project = command.name in _RUN_RECIPES or not _RUNNING_WORDS.get(command.name, frozenset()).isdisjoint(
        command.args[:1]
    )
    if runs_project and not Options(command.args, clusters=False).has(_ONLY_SHOW):
        command.flag(UNSEEN_WITH_PRIVILEGE, f"{' '.join([command.name, *command.args])} in {command.cwd}")
    elif (program := _file_of(command)) and not _is_shell_script(command, program):
        runs_unread_file(command, program)


def runs_unread_file(command: Command, word: str) -> None:
    """Changing one of the system's own files is asked about, so those are the person's."""
    if command.privileged and not command.remote and not is_vague(word):
        location = locate(command, word)
        if location.zone is not Zone.SYSTEM and not location.path.startswith("/snap/"):
            command.flag(UNSEEN_WITH_PRIVILEGE, location.path)


def runs_unread_module(command: Command, name: str) -> None:
    """Python looks in the working directory first."""
    top, disk = name.partition(".")[0], command.context.disk
    for word in (top, f"{top}.py") if command.privileged else ():
        if command.path(word) in command.line.files or (disk and disk.exists(command.path(word))):
            runs_unread_file(command, word)


def runs_unread_input(command: Command) -> None:
    if command.privileged and not command.remote:
        command.flag(UNSEEN_WITH_PRIVILEGE, UNKNOWN)


def _file_of(command: Command) -> str | None:
    if "/" in command.program:
        return command.program
    disk = command.context.disk
    if disk is None or any(disk.exists(f"{folder}/{command.name}") for folder in _SYSTEM_FOLDERS):
        return None
    found = (f"{folder or '.'}/{command.name}" for folder in command.variable("PATH").split(":"))
    return next((path for path in found if disk.exists(command.path(path))), None)


def _is_shell_script(command: Command, program: str) -> bool:
    """Then its text has been judged. Without a disk, only the name can tell."""
    path = command.path(program)
    if command.context.disk is None and path not in command.line.files:
        return path.endswith(".sh")
    return "/" in command.program and is_shell_script(command.read_start(path) or "\0")
