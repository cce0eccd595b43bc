"""Reading and replacing files that another program may be changing at the same moment.

Nothing here follows a symbolic link, in any part of a path.
"""

import ctypes
import errno
import fcntl
import os
import signal
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from approvald.writes.model import Content

MAX_FILE_BYTES = 16 << 20
ABSENT = (FileNotFoundError, NotADirectoryError)
NO_REPLACE, EXCHANGE = 1, 2

_libc = ctypes.CDLL(None, use_errno=True)


class BusyError(Exception):
    """A writer has not finished with the file."""


class LockedError(BusyError):
    """Hermes holds the file's lock."""


@contextmanager
def opened(name: str, flags: int, folder: int | None = None) -> Iterator[int]:
    descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def open_folder(path: str, create: bool = False) -> Iterator[int]:
    """A descriptor that is good for `dir_fd` only, so the folders on the way need not be readable."""
    with ExitStack() as stack:
        folder = stack.enter_context(opened("/", os.O_PATH))
        for name in filter(None, path.split("/")):
            if create and not os.access(name, os.F_OK, dir_fd=folder, follow_symlinks=False):
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
                flush(folder)
            folder = stack.enter_context(opened(name, os.O_PATH | os.O_DIRECTORY, folder))
        yield folder


def flush(folder: int) -> None:
    with opened(".", os.O_RDONLY, folder) as readable:
        os.fsync(readable)


def list_names(folder: int) -> list[str]:
    with opened(".", os.O_RDONLY, folder) as readable:
        return os.listdir(readable)


def read_in(folder: int, name: str) -> Content | None:
    """None if there is no file or link by that name. Raises BusyError, or OSError for one that cannot be kept."""
    try:
        mode = os.lstat(name, dir_fd=folder).st_mode
        if stat.S_ISDIR(mode):
            return None
        if stat.S_ISLNK(mode):
            return Content(os.readlink(os.fsencode(name), dir_fd=folder), mode)
        if not stat.S_ISREG(mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        with opened(name, os.O_RDONLY, folder) as file:
            _keep_writers_out(file)
            status = os.fstat(file)
            if status.st_size > MAX_FILE_BYTES:
                raise OSError(errno.EFBIG, f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
            with open(file, "rb", buffering=0, closefd=False) as stream:
                return Content(stream.readall(), status.st_mode)
    except FileNotFoundError:
        return None
    except BlockingIOError:
        raise BusyError("a program has it open for writing") from None


def _keep_writers_out(file: int) -> None:
    """The kernel grants a read lease only while nobody has the file open for writing, and delays new writers."""
    # A delayed writer signals the holder, and the default signal would kill us.
    fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
    # Only a file's owner gets a lease. Nothing says when another user's file is complete but the pause after a write.
    with suppress(PermissionError):
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)


def read(path: str) -> Content | None:
    with suppress(*ABSENT), open_folder(os.path.dirname(path)) as folder:
        return read_in(folder, os.path.basename(path))
    return None


def create(folder: int, name: str, content: Content) -> None:
    if stat.S_ISLNK(content.mode):
        os.symlink(content.data, name, dir_fd=folder)
        return
    with opened(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, folder) as file:
        with open(file, "wb", closefd=False) as stream:
            stream.write(content.data)
        os.fchmod(file, stat.S_IMODE(content.mode))
        os.fsync(file)


def rename(folder: int, old: str, new: str, how: int) -> None:
    """Unlike os.rename, this never destroys what `new` named."""
    if _libc.renameat2(folder, os.fsencode(old), folder, os.fsencode(new), how):
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))


def remove(path: str) -> None:
    with suppress(*ABSENT), open_folder(os.path.dirname(path)) as folder:
        os.unlink(os.path.basename(path), dir_fd=folder)


def remove_empty_folders(parent: int, name: str) -> None:
    """Raises OSError if there is anything but folders in there."""
    with opened(name, os.O_PATH | os.O_DIRECTORY, parent) as folder:
        for child in list_names(folder):
            remove_empty_folders(folder, child)
    os.rmdir(name, dir_fd=parent)
