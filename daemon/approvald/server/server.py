"""Serving requests: decode, check who is calling, run the op, reply."""

import asyncio
import logging
import signal
from collections.abc import Callable

from approval_shim import wire
from approvald.app import Daemon
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.base.inotify import NAMES, FolderWatcher
from approvald.base.paths import Paths
from approvald.base.systemd import log_location
from approvald.ops import load_ops
from approvald.ops.registry import Call
from approvald.server.transport import Peer, Router
from approvald.state.queue import Answer


class Server:
    def __init__(self, paths: Paths) -> None:
        self._daemon = Daemon(paths)
        self._ops = load_ops()
        self._tasks: set[asyncio.Task[None]] = set()
        self._watcher = FolderWatcher(NAMES, self._look_at_files)
        if self._watcher.descriptor is not None:
            asyncio.get_running_loop().add_reader(self._watcher.descriptor, self._watcher.read)
        self._router = Router(paths, self._receive)

    async def run(self, on_ready: Callable[[], None]) -> None:
        daemon = self._daemon
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, daemon.stopping.set)
        self._look_at_files()
        notifications = asyncio.create_task(daemon.desktop.notifier.run())
        await daemon.writes.start()
        expiry = asyncio.create_task(self._expire_snapshots())
        masking = asyncio.create_task(daemon.log.mask_old_secrets(daemon.paths))
        on_ready()
        await daemon.stopping.wait()

        # Other kinds of request are stored by their owners, and are asked again after a restart.
        for request in [each for each in daemon.queue.requests.values() if each.kind in ("command", "password")]:
            daemon.queue.close(request, Answer(False, "withdrawn", "the approvald daemon was stopped"))
        await asyncio.sleep(0.02)  # for those commands to be told
        await daemon.writes.stop()
        expiry.cancel()
        masking.cancel()
        notifications.cancel()
        await asyncio.gather(
            asyncio.wait([notifications], timeout=1), daemon.phone.stop(), daemon.notify_command.stop()
        )
        self._router.close()
        daemon.reloader.refresh()
        await daemon.log.flush()
        daemon.database.close()

    async def _expire_snapshots(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self._daemon.snapshots.prune)
            except OSError as error:
                logging.warning("old snapshots could not be removed: %s", error)
            await asyncio.sleep(3600)

    def _look_at_files(self) -> None:
        paths = self._daemon.paths
        if self._daemon.stopping.is_set():
            return
        if not self._router.repair():
            logging.error("stopping: %s is gone or belongs to another daemon", paths.bound_socket)
            self._daemon.stopping.set()
            return
        for folder in (paths.state_dir, paths.runtime_dir):
            self._watcher.watch(folder)

    def _receive(self, peer: Peer, data: bytes) -> None:
        task = asyncio.create_task(self._serve(peer, data))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, peer: Peer, data: bytes) -> None:
        tag = b""

        def send(reply: wire.Message) -> None:
            self._router.send(peer, wire.encode(reply | {"tag": tag}))

        try:
            message = wire.decode(data)
            tag = message.get("tag", b"")
            await self._dispatch(Call(peer.pid, message, send))
        except (UserError, wire.WireError) as error:
            send({"kind": b"error", "text": escape(str(error)).encode()})
        except Exception as error:
            # The one boundary: a crash refuses that request, and the daemon serves the rest.
            logging.exception("a request failed")
            text = f"the daemon failed with {type(error).__name__}; see {log_location(self._daemon.paths.daemon_log)}"
            send({"kind": b"error", "text": escape(text).encode()})

    async def _dispatch(self, call: Call) -> None:
        if not call.pid:
            raise UserError("the daemon serves only its own user's processes, in a process namespace that it can see")
        if self._daemon.stopping.is_set():
            raise UserError("the approvald daemon is stopping")
        name = call.field("op").decode(errors="replace")
        if name not in self._ops:
            raise UserError(f"the daemon does not know the request {name[:40]!r} (after an upgrade, restart it)")
        op = self._ops[name]
        if op.person_only:
            call.require_person()
        self._daemon.reloader.refresh()
        await op.handle(self._daemon, call)
