"""Picks what to save, in case, from files that are probably no loss."""

import os
import stat
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from approval_shim import path_names
from approvald.facts import output
from approvald.facts.deadline import Deadline, OutOfTimeError
from approvald.facts.patterns import outermost, status_of
from approvald.facts.walking import walk
from approvald.undo import archive
from approvald.undo.archive import DoesNotFitError, Found

_FILES_SEEN_FOR_EACH_SAVED = 20
_SECONDS = 5


class Bounds(NamedTuple):
    size: int
    entries: int

    def within(self, room: int) -> "Bounds":
        return Bounds(min(self.size, room), self.entries)


def all_of(roots: Iterable[str], bounds: Bounds, saved: Container[str]) -> list[Found]:
    """Or nothing, if that is beyond the bounds."""
    try:
        return archive.find(outermost(roots), bounds.size, saved, bounds.entries)
    except (DoesNotFitError, PermissionError):
        return []


def likeliest_work(roots: Iterable[str], bounds: Bounds, saved: Container[str]) -> list[Found]:
    """A tool makes many files of a kind, so the rarer a file's ending, the likelier that a person put it there."""
    files: list[tuple[str, os.stat_result]] = []
    with suppress(OutOfTimeError, PermissionError):
        files += islice(_files(outermost(roots)), bounds.entries * _FILES_SEEN_FOR_EACH_SAVED)
    counts = Counter(output.ending_of(path) for path, _ in files)

    def rank(file: tuple[str, os.stat_result]) -> tuple[bool, int, int, int]:
        path, status = file
        return not output.is_named_like_work(path), counts[output.ending_of(path)], path.count("/"), status.st_size

    chosen: list[Found] = []
    room = bounds.size
    for path, status in sorted(files, key=rank):
        if len(chosen) < bounds.entries and archive.weight(status) <= room and _may_be_work(path, status, saved):
            chosen.append((path, status))
            room -= archive.weight(status)
    return chosen


def _files(roots: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Those in a tool's usual subfolders come last, and only if they are documents."""
    deadline, postponed = Deadline(_SECONDS), []

    def enters(directory: str) -> bool:
        name = os.path.basename(directory)
        postponed.extend([directory] * output.may_hide_documents(name))
        return not output.is_tools_subfolder(name)

    found = [(root, status) for root in roots if (status := status_of(root))]
    yield from (each for each in found if not stat.S_ISDIR(each[1].st_mode))
    for root, status in found:
        name = os.path.basename(root)
        if stat.S_ISDIR(status.st_mode) and (
            (path_names.is_output(name) and not path_names.is_generated(name)) or enters(root)
        ):
            yield from walk(root, deadline, enters)
    for root in postponed:
        yield from (each for each in walk(root, deadline) if output.is_document(each[0]))


def _may_be_work(path: str, status: os.stat_result, saved: Container[str]) -> bool:
    if path in saved or not stat.S_ISREG(status.st_mode) or not status.st_size or path.endswith(output.LEFTOVERS):
        return False
    return os.access(path, os.R_OK) and not (status.st_mode & stat.S_IXUSR and output.is_binary(path))
