"""Whether the exec guard can work here."""

import errno
import os
import re
import signal
import sys

from approval_shim import kernel
from approval_shim.guard import tracing
from approval_shim.guard.seccomp import MACHINES, install_filter
from approval_shim.guard.supervisor import PRESENCE_ERROR, PRESENCE_PATH

_OLDEST_KERNEL = (5, 8)  # the first whose listener reports that its last process has gone
_GVISOR_VERSION = "#1 SMP Sun Jan 10 15:06:54 PST 2016"  # whichever release it claims to be


def is_guarded() -> bool:
    """Whether this process is below an exec guard already."""
    try:
        os.execv(PRESENCE_PATH, [PRESENCE_PATH])
    except OSError as error:
        return error.errno == PRESENCE_ERROR


def obstacle() -> str | None:
    """What keeps the exec guard from working, found by trying its calls on a child. None if it works."""
    system = os.uname()
    if system.machine not in MACHINES or sys.maxsize < 2**32:
        return f"it needs a 64-bit Python on x86-64 or aarch64, and this machine is {system.machine}"
    if system.version == _GVISOR_VERSION or "gvisor" in system.release:
        return "this sandbox runs on gVisor, which has no seccomp listeners; it needs a real Linux kernel"
    if tuple(map(int, re.findall(r"\d+", system.release)[:2])) < _OLDEST_KERNEL:
        return f"it needs Linux 5.8 or newer, and this is {system.release}"
    if os.readlink("/proc/self") != str(os.getpid()):
        return "/proc belongs to another pid namespace"
    if is_guarded():
        return None
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writer, bytes([_try_filter()]))
            signal.pause()
        finally:
            os._exit(0)
    os.close(writer)
    try:
        return _filter_obstacle(os.read(reader, 1)) or _trace_obstacle(child)
    finally:
        os.close(reader)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _try_filter() -> int:
    try:
        install_filter()
    except OSError as error:
        return error.errno or errno.EINVAL
    return 0


def _filter_obstacle(outcome: bytes) -> str | None:
    if not outcome:
        return "a seccomp filter kills processes that add their own"
    if outcome[0] == errno.EBUSY:
        return "another program already listens to this process tree's system calls (as WSL2's mirrored network does)"
    return f"the kernel refuses a seccomp listener ({os.strerror(outcome[0])})" if outcome[0] else None


def _trace_obstacle(child: int) -> str | None:
    try:
        tracing.seize(child, tracing.TO_HOLD)
        os.close(os.open(f"/proc/{child}/mem", os.O_RDONLY))
    except OSError as error:
        if kernel.process_status(child)[b"TracerPid"] not in (b"0", b"%d" % os.getpid()):
            return None  # under a debugger, where calls are held instead
        return f"ptrace is not allowed ({error.strerror}); see kernel.yama.ptrace_scope or the container's profile"
    return None
