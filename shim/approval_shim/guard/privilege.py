"""Which programs gain privilege from their file. A seccomp filter needs no_new_privs, under which none does."""

import contextlib
import grp
import os
import re
import resource
import stat
import struct

from approval_shim import kernel

_CAPABILITIES = struct.Struct("<5I")  # struct vfs_cap_data: version, then permitted and inheritable, low and high
_FIRST_USER = 1000  # above it lie people's ids, and the subordinate ones that a user can give to a file
# ssh-agent is given one of these only so that no debugger can attach. They own nothing.
_EMPTY_GROUPS = ("ssh", "_ssh", "nobody", "nogroup")
_NAMESPACES = ("user", "mnt", "pid", "net", "ipc", "uts")
# no_new_privs is set already, so a process that asks for it is noted in its hard RLIMIT_RSS, which Linux does not
# enforce. The note is in the low bits, which `ulimit -m` leaves clear.
_KILOBYTE, _RENOUNCED = 1024, 38
# People give these a capability, to bind port 80. Agents and builds run on them, and must not leave the guard for it.
_INTERPRETER = rb"(node|nodejs|bun|deno|python|pypy|perl|ruby|php|java|dotnet|lua|luajit)[\d.]*"
_IMPORTS_A_START = rb"(exec[lv]p?e?|execveat|posix_spawnp?|popen|\0system|\0dlopen)\0"


def may_gain(path: bytes, status: os.stat_result) -> bool:
    return bool(status.st_mode & (stat.S_ISUID | stat.S_ISGID) or _capabilities(path))


def gains_privilege(path: bytes) -> bool:
    """Whether this binary, with its links followed, would gain something if the user started it."""
    try:
        status = os.stat(path)
    except OSError:
        return False
    if not may_gain(path, status) or not _is_installed(path, status):
        return False
    if re.fullmatch(_INTERPRETER, os.path.basename(path)):
        return False
    return (
        (bool(status.st_mode & stat.S_ISUID) and os.geteuid() != 0)
        or _gains_group(status)
        or bool(_capabilities(path) & ~int(kernel.process_status(os.getpid())[b"CapPrm"], 16))
    )


def becomes_root(path: bytes) -> bool:
    status = os.stat(path)
    return bool(status.st_mode & stat.S_ISUID) and status.st_uid == 0


def may_start_programs(path: bytes) -> bool:
    """False only for a binary that uses the C library, and imports none of its calls that start one."""
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError:
        return True
    return b"\0libc." not in content or re.search(_IMPORTS_A_START, content) is not None


def classic_snap_command(argv: list[bytes]) -> list[bytes]:
    """What `snap-confine --classic [--base BASE] TAG COMMAND...` would start. It confines no such snap."""
    if argv[:2] != [b"snap-confine", b"--classic"]:
        return []
    return argv[5 if argv[2:3] == [b"--base"] else 3 :]


def _is_installed(path: bytes, status: os.stat_result) -> bool:
    """The user, and so an agent, could neither have made it nor have put it there."""
    if os.statvfs(path).f_flag & os.ST_NOSUID:
        return False
    folder = os.path.dirname(path)
    owners = (status.st_uid, os.stat(folder).st_uid)
    is_systems = all(owner < _FIRST_USER and owner != os.geteuid() for owner in owners)
    return is_systems and not os.access(path, os.W_OK) and not os.access(folder, os.W_OK)


def _gains_group(status: os.stat_result) -> bool:
    if ~status.st_mode & (stat.S_ISGID | stat.S_IXGRP) or status.st_gid in (os.getegid(), *os.getgroups()):
        return False
    try:
        return os.geteuid() != 0 and grp.getgrgid(status.st_gid).gr_name not in _EMPTY_GROUPS
    except KeyError:
        return False


def _capabilities(path: bytes) -> int:
    """The permitted set. A longer record names the root of some user namespace, and counts only there."""
    try:
        _, low, _, high, _ = _CAPABILITIES.unpack(os.getxattr(path, "security.capability"))
    except (OSError, struct.error):
        return 0
    return int(high << 32 | low)


def obstacle() -> str | None:
    """Why no program that an agent starts could gain privilege."""
    status = kernel.process_status(os.getpid())
    if status.get(b"NoNewPrivs") == b"1":
        return "approvalctl was started with no_new_privs, as a container or a service manager may set it"
    return None if b"Seccomp_filters" in status else "below the exec guard that needs Linux 5.9 or newer"


def note_renunciation(tid: int) -> None:
    """Remember, in a way that its descendants inherit, that a process has asked for no_new_privs."""
    with contextlib.suppress(OSError, ValueError):  # it has gone, or is in a user namespace, which shows by itself
        limit = resource.prlimit(tid, resource.RLIMIT_RSS)[1]
        noted = ((1 << 62 if limit == resource.RLIM_INFINITY else limit) // _KILOBYTE - 1) * _KILOBYTE + _RENOUNCED
        resource.prlimit(tid, resource.RLIMIT_RSS, (noted, noted))


def is_confined(pid: int) -> bool:
    """Whether a process is in a sandbox of its own, which it must not leave by way of the supervisor."""
    if os.readlink(f"/proc/{pid}/root") != "/" or any(
        os.readlink(f"/proc/{pid}/ns/{kind}") != os.readlink(f"/proc/self/ns/{kind}") for kind in _NAMESPACES
    ):
        return True
    theirs, ours = kernel.process_status(pid), kernel.process_status(os.getpid())
    return (
        int(theirs[b"Seccomp_filters"]) > int(ours[b"Seccomp_filters"]) + 1
        or resource.prlimit(pid, resource.RLIMIT_RSS)[1] % _KILOBYTE == _RENOUNCED
    )


def goes_without(pid: int, path: bytes) -> bool:
    """False in a container with a file of its own at that path, and for the root of a user namespace."""
    return os.path.samefile(f"/proc/{pid}/exe", path) and not int(kernel.process_status(pid)[b"CapEff"], 16)
