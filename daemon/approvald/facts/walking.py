"""The one walk over a tree."""

import os
from collections import deque
from collections.abc import Callable, Iterator

from approvald.facts.deadline import Deadline

_ENTRIES_BETWEEN_CLOCK_CHECKS = 2048


def walk(
    root: str,
    deadline: Deadline,
    enters: Callable[[str], bool] = lambda directory: True,
    barred: Callable[[str], None] = lambda directory: None,
) -> Iterator[tuple[str, os.stat_result]]:
    """All that is no directory, nearest first. `barred` is told of each directory that may not be read."""
    waiting = deque([root])
    while waiting:
        directory = waiting.popleft()
        try:
            # Through a descriptor, the kernel need not look up the whole path again for each file.
            descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except FileNotFoundError:
            continue
        except PermissionError:
            barred(directory)
            continue
        try:
            with os.scandir(descriptor) as entries:
                for index, entry in enumerate(entries):
                    if not index % _ENTRIES_BETWEEN_CLOCK_CHECKS:
                        deadline.remaining()
                    path = f"{directory}/{entry.name}"
                    if entry.is_dir(follow_symlinks=False):
                        waiting += [path] * enters(path)
                        continue
                    try:
                        status = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    yield path, status
        finally:
            os.close(descriptor)
