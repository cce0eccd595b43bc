"""Finds the files that are replaced when one tree is copied over another, or an archive is unpacked over one."""

import os
import stat
import subprocess
import zipfile
from collections.abc import Iterator
from itertools import islice

from approvald.facts.deadline import Deadline
from approvald.facts.git_setup import ENVIRONMENT
from approvald.facts.patterns import Pattern, status_of
from approvald.model.values import has_glob, is_known
from approvald.rules.file_effects import Unpacked
from approvald.shell.command import Command

# Nobody is asked about a copy, so looking must cost little beside it.
_MOST_ENTRIES = 10_000
_LISTING_SECONDS = 0.3


def overlaid(command: Command, landing: str, deadline: Deadline) -> Iterator[str]:
    """The files below the directory `landing` that differ from their namesakes in a tree that is copied there."""
    if command.name not in ("cp", "gcp", "rsync"):
        return
    for word in (arg for arg in command.args if is_known(arg) and not arg.startswith("-")):
        for source in Pattern(command.path(word)).paths(deadline):
            is_meant = not has_glob(word) or os.path.basename(source) == os.path.basename(landing)
            if is_meant and os.path.isdir(source) and not os.path.samefile(source, landing):
                pairs = islice(_pairs(source, landing, deadline), _MOST_ENTRIES)
                yield from (path for path, new, old in pairs if old and _replaces(new, old))


def unpacked(effect: Unpacked, deadline: Deadline) -> list[str] | None:
    """Where the archive's members land, if something is there to replace. None if they cannot be listed in time."""
    directory = effect.location.path
    if not os.path.isdir(directory):
        return []
    present = {*os.listdir(directory)} - {os.path.basename(effect.archive)}
    members = _members(effect.archive, deadline) if present else []
    if members is None:
        return None
    names = (member.lstrip("/").split("/")[effect.stripped :] for member in members)
    paths = (os.path.normpath("/".join(each)) for each in names if ".." not in each)
    return [os.path.realpath(f"{directory}/{path}") for path in paths if path.partition("/")[0] in present]


def _members(archive: str, deadline: Deadline) -> list[str] | None:
    if not is_known(archive) or not os.path.isfile(archive):
        return None
    try:
        if zipfile.is_zipfile(archive) and ".tar" not in os.path.basename(archive):
            with zipfile.ZipFile(archive) as file:
                return file.namelist()
        # As a process, it can be stopped in the middle of a large member.
        argv = ["tar", "--list", "--force-local", "--quoting-style=literal", "--file", archive]
        timeout = min(_LISTING_SECONDS, deadline.remaining())
        listing = subprocess.check_output(argv, stderr=subprocess.DEVNULL, env=ENVIRONMENT, timeout=timeout)
    except (OSError, NotImplementedError, zipfile.BadZipFile, subprocess.SubprocessError):
        return None
    return os.fsdecode(listing).split("\n")


def _pairs(
    source: str, landing: str, deadline: Deadline
) -> Iterator[tuple[str, os.stat_result, os.stat_result | None]]:
    waiting = [(source, landing)]
    while waiting:
        source, landing = waiting.pop()
        for name in os.listdir(source):
            deadline.remaining()
            origin, path = f"{source}/{name}", f"{landing}/{name}"
            new, old = os.lstat(origin), status_of(path)
            if old and stat.S_ISDIR(new.st_mode) and stat.S_ISDIR(old.st_mode):
                waiting.append((origin, path))
            yield path, new, old


def _replaces(new: os.stat_result, old: os.stat_result) -> bool:
    return stat.S_ISREG(old.st_mode) and (new.st_size, new.st_mtime_ns) != (old.st_size, old.st_mtime_ns)
