"""The mark that tells an agent's processes from the person's.

It is a finite hard RLIMIT_LOCKS. Linux does not enforce that limit, every descendant inherits it, and only
CAP_SYS_RESOURCE can raise it. Its value names the session.
"""

import resource

# The same on every Linux architecture; the resource module has no name for it.
_RLIMIT_LOCKS = 10


def is_marked() -> bool:
    return resource.getrlimit(_RLIMIT_LOCKS)[1] != resource.RLIM_INFINITY


def mark_self(mark: int) -> None:
    """Join the session `mark`, unless this process is in one already."""
    if not is_marked():
        resource.setrlimit(_RLIMIT_LOCKS, (mark, mark))


def mark_child(pid: int) -> None:
    """Mark a process that runs on no agent's behalf, so that it belongs to no session."""
    resource.prlimit(pid, _RLIMIT_LOCKS, (0, 0))


def _limits_of(pid: int) -> list[int]:
    """The soft half and the hard."""
    # Unlike prlimit(2), this also works on a process with another group id, such as a shell after `newgrp`.
    with open(f"/proc/{pid}/limits", "rb", buffering=0) as file:
        limits = file.read(4096).partition(b"Max file locks")[2].split(None, 2)
    if not limits:
        raise ProcessLookupError(pid)
    return [resource.RLIM_INFINITY if limit == b"unlimited" else int(limit) for limit in limits[:2]]


def mark_of(pid: int) -> int | None:
    """Another process's mark. Raises OSError if it is gone."""
    mark = _limits_of(pid)[1]
    return None if mark == resource.RLIM_INFINITY else mark


def tag_of(pid: int) -> int:
    """The limit's soft half, which says what command a process descends from. Unlike ancestry, it survives `&`."""
    try:
        return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except PermissionError:
        return _limits_of(pid)[0]


def set_tag(pid: int, tag: int, mark: int) -> None:
    resource.prlimit(pid, _RLIMIT_LOCKS, (tag, mark))
