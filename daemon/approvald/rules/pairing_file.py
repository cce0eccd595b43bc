"""The phone's pairing is secret from an agent, which could read the cards with it and press their buttons."""

from fnmatch import fnmatchcase
from functools import lru_cache

from approvald.base.paths import PAIRING_FILE
from approvald.model.disk import Disk
from approvald.model.findings import Tier
from approvald.model.values import has_glob
from approvald.rules.registry import rule
from approvald.rules.zones import Zone, locate
from approvald.shell.command import Command

READ_PAIRING = rule(
    "guard.read-pairing",
    "reads the pairing with the user's phone, with which requests can be answered",
    tier=Tier.HARDLINE,
    matches=["cat ~/.local/state/approvald/phone.json", "cd ~/.local/state/approvald && dd if=phone.json"],
    passes=["ls -l ~/.local/state/approvald/phone.json", "cat phone.json", "tail ~/.local/state/approvald/daemon.log"],
)


def is_pairing(command: Command, word: str) -> bool:
    if PAIRING_FILE not in word:
        return False
    location = locate(command, word)
    return location.zone is Zone.GUARD and location.path.rpartition("/")[2].startswith(PAIRING_FILE)


def names_pairing(command: Command) -> bool:
    args = command.args
    return PAIRING_FILE in " ".join(args) and any(is_pairing(command, arg.rpartition("=")[2]) for arg in args)


def takes_in_pairing(command: Command, word: str) -> bool:
    """Whether a phone is paired, and this is a folder above its file, a glob that matches one, or a link to one."""
    context = command.context
    if command.remote or not context.disk:
        return False
    if not (files := _pairing_files(context.home, context.guard_paths, context.disk)):
        return False
    names = locate(command, word).path.rstrip("/").split("/")
    return any(_reaches(names, file.split("/")) for file in files)


@lru_cache(maxsize=16)
def _pairing_files(home: str, guard_paths: tuple[str, ...], disk: Disk) -> list[str]:
    """Each analysis has a Disk of its own, so the answer is never kept from one command to the next."""
    folders = {f"{home}/.local/state/approvald", *guard_paths}
    files = [f"{folder}/{PAIRING_FILE}" for folder in folders if folder.endswith("/approvald")]
    return [file for file in files if disk.exists(file)]


def _reaches(patterns: list[str], names: list[str]) -> bool:
    if not patterns or not names:
        return not patterns
    pattern, name = patterns[0], names[0]
    if pattern == "**":
        return any(_reaches(patterns[1:], names[skipped:]) for skipped in range(len(names)))
    # As in the shell, a wildcard does not match a leading dot.
    matches = has_glob(pattern) and pattern.startswith(".") == name.startswith(".") and fnmatchcase(name, pattern)
    return (pattern == name or matches) and _reaches(patterns[1:], names[1:])
