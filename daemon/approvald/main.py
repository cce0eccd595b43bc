"""`approvald`: run the daemon in the foreground."""

import contextlib
import fcntl
import gc
import os
import resource
import sys
import time
from pathlib import Path

from approval_shim.mark import is_marked
from approvald.base import systemd
from approvald.base.errors import UserError
from approvald.base.paths import Paths

_USAGE = (
    "usage: approvald [--version]\n\nRuns the approval daemon in the foreground. `approvalctl --help` lists the rest."
)
_MAX_LOG_BYTES = 1 << 20


def main() -> None:
    """`--detached` is how approval_shim.launch runs it: it hands over to systemd, or logs to a file once ready."""
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(f"approvald, version {version('approvald')}")
        return
    if arguments not in ([], ["--detached"]):
        is_help = arguments in (["-h"], ["--help"])
        print(_USAGE, file=sys.stdout if is_help else sys.stderr)
        sys.exit(0 if is_help else 2)
    paths = Paths()
    try:
        _run(paths, detached=bool(arguments))
    except UserError as error:
        sys.exit(f"approvald: {error}")
    except OSError as error:
        sys.exit(f"approvald: {error}; check the free space and permissions of {error.filename or paths.state_dir}")
    # A normal exit would wait for any worker that is still analysing.
    os._exit(0)


def _run(paths: Paths, detached: bool) -> None:
    if is_marked():
        raise UserError("an agent's command cannot start the daemon (`ulimit -Hx` must be unlimited)")
    if detached and systemd.start(Path(paths.unit)):
        return
    os.umask(0o077)
    os.makedirs(paths.state_dir, exist_ok=True)
    os.chmod(paths.state_dir, 0o700)
    _lock(paths)
    with contextlib.suppress(OSError):
        os.makedirs(paths.config_dir, exist_ok=True)  # so that it can be watched
    # Each waiting command holds a connection and a pidfd.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # Beside a long analysis, a quick command waits this long each time it needs the interpreter.
    sys.setswitchinterval(0.0005)

    # Start-up makes little garbage, and a command may be waiting for it.
    gc.disable()
    import asyncio
    import logging

    from approvald.base.masking.log_records import MaskingFormatter
    from approvald.server.gc_tuning import Collector
    from approvald.server.server import Server

    def ready() -> None:
        gc.freeze()
        gc.enable()
        Collector().start()
        systemd.report_ready()
        if detached:
            _log_to_file(paths.daemon_log)
        else:
            logging.info("listening on %s", paths.bound_socket)

    async def serve() -> None:
        await Server(paths).run(ready)

    handler = logging.StreamHandler()
    handler.setFormatter(MaskingFormatter("%(asctime)s approvald: %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    asyncio.run(serve())


def _lock(paths: Paths) -> None:
    """Held until exit. Without it a second daemon would silently take over the socket."""
    lock = os.open(paths.lock, os.O_RDWR | os.O_CREAT)
    deadline = time.monotonic() + 1  # One that is stopping needs a moment.
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:
                holder = os.pread(lock, 32, 0).decode(errors="replace").strip()
                raise UserError(f"another daemon is running (pid {holder})") from None
            time.sleep(0.02)
    os.pwrite(lock, f"{os.getpid():<10}\n".encode(), 0)


def _log_to_file(path: str) -> None:
    is_large = os.path.exists(path) and os.path.getsize(path) > _MAX_LOG_BYTES
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | (os.O_TRUNC if is_large else 0))
    os.dup2(log, 2)
    os.close(log)
