"""Whether everything at a path came into being after some moment.

Birth times survive a rename, so older work that was moved into a new directory still counts as old.
"""

import contextlib
import ctypes
import os
import stat
import struct
import time
from collections.abc import Callable

from approvald.facts.deadline import Deadline, OutOfTimeError
from approvald.facts.patterns import PER_PROCESS, Pattern

NEVER = 1 << 63  # only what does not exist was born after this

_PATIENCE_SECONDS = 5
_CLOCK_REALTIME_COARSE = 5
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_STATX_TYPE, _STATX_BTIME = 0x1, 0x800
_STATX = struct.Struct("=I24xH50xqI164x")  # mask, mode, and the birth time's seconds and nanoseconds

_libc = ctypes.CDLL(None, use_errno=True)


def now() -> int:
    """Nanoseconds on the clock that stamps files, which lags the precise one."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)


def holds_nothing_older(target: str, moment: int, but_for: Callable[[str, int], bool] | None = None) -> bool:
    """True if the path, or every match of the pattern, is missing or wholly born since. Any doubt is False.

    `but_for` is given the path and mode of what is older, and says whether that may go all the same.
    """
    if target.startswith(PER_PROCESS):
        return False
    deadline = Deadline(_PATIENCE_SECONDS)
    try:
        waiting = list(Pattern(target, dot_files=True).paths(deadline))
        waiting += [os.path.realpath(path) for path in waiting if os.path.islink(path)]
        while waiting:
            deadline.remaining()
            path = waiting.pop()
            with contextlib.suppress(FileNotFoundError):
                mode, born = _birth(path)
                if born < moment and not (but_for and but_for(path, mode)):
                    return False
                if stat.S_ISDIR(mode):
                    waiting += (entry.path for entry in os.scandir(path))
    except (OSError, OutOfTimeError):
        return False
    return True


def _birth(path: str) -> tuple[int, int]:
    """The file's mode, and its birth time, which is 0 on a filesystem that keeps none."""
    record = ctypes.create_string_buffer(_STATX.size)
    if _libc.statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_TYPE | _STATX_BTIME, record):
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    mask, mode, seconds, nanoseconds = _STATX.unpack(record.raw)
    return mode, seconds * 10**9 + nanoseconds if mask & _STATX_BTIME else 0
