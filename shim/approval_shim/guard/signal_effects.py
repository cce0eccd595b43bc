"""What a signal will do to a thread, by the masks in its /proc status."""

import signal

from approval_shim import kernel


def _mask(*numbers: int) -> int:
    return sum(1 << (number - 1) for number in numbers)


IGNORED_BY_DEFAULT = _mask(signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH)
_STOPPING = _mask(signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_REQUESTS_TO_END = _mask(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


def is_ignored(tid: int, number: int) -> bool:
    return bool(_ignored_and_caught(tid)[0] & _mask(number))


def is_told_to_end(tid: int) -> bool:
    """Whether a pending signal would kill the thread, or asks its handler to."""
    try:
        pending, (ignored, caught) = kernel.pending_signals(tid), _ignored_and_caught(tid)
    except OSError:
        return False
    return bool(pending & ~ignored & ~_STOPPING & (~caught | _REQUESTS_TO_END))


def _ignored_and_caught(tid: int) -> tuple[int, int]:
    status = kernel.process_status(tid)
    caught = int(status[b"SigCgt"], 16)
    return int(status[b"SigIgn"], 16) | IGNORED_BY_DEFAULT & ~caught, caught
