"""The parts of a running daemon, which every op is given."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import approvald
from approvald.assessor.smart import SmartMode
from approvald.base.paths import Paths
from approvald.config.schema import Config
from approvald.notify.observer import Desktop
from approvald.state.config_reloader import ConfigKeeper
from approvald.state.database import Store
from approvald.state.grant_usage import GrantLedger
from approvald.state.log import History
from approvald.state.queue import Queue
from approvald.state.sessions import Sessions
from approvald.undo.snapshots import Store as Snapshots
from approvald.writes.feature import Writes

# Threads start as they are needed. It takes this many slow analyses at once to delay a quick one.
_WORKERS = 64
_UPGRADED = "the daemon is older than the installed approvald; run `approvalctl daemon stop`, then `daemon start`"


class Daemon:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.guard_paths = paths.guarded()
        self._installation = _installation()
        self.stopping = asyncio.Event()
        self.workers = ThreadPoolExecutor(_WORKERS, "analysis")
        self.store = Store(paths.database)
        self.history = History(self.store)
        self.queue = Queue()
        self.desktop = Desktop(self.queue)
        self.smart: SmartMode = SmartMode(paths.key_file, lambda: self.keeper.config)
        self.queue.observers += [self.history, self.desktop, self.smart]
        self.sessions = Sessions(self.store, self.queue, paths.home)
        self.keeper = ConfigKeeper(paths, self.store, self.queue)
        self.writes = Writes(self)
        # An edit counts against the agents that were live when it was made.
        self.sessions.before_change += [self.keeper.refresh, self.writes.listen]
        self.sessions.on_open.append(lambda agent, _: self.keeper.witness.follow(agent))
        self.sessions.on_open.append(lambda _, environment: self.writes.learn(environment))
        self._mode = self.keeper.config.approvals.mode
        self.keeper.on_change.append(self._config_changed)
        self.keeper.refresh()
        self.grants = GrantLedger(self.store, self.keeper.config)
        self.keeper.on_change.append(self.grants.config_changed)

    @property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.paths.snapshots, self.keeper.config.undo)

    def warnings(self) -> list[str]:
        """What `status`, `run`, `pending` and `watch` should tell the person."""
        upgraded = _UPGRADED if _installation() != self._installation else None
        return [*self.keeper.warnings(), *self.writes.warnings(), *filter(None, (self.store.warning(), upgraded))]

    def _config_changed(self, config: Config) -> None:
        self.guard_paths = self.paths.guarded()
        self.writes.follow_config()
        previous, self._mode = self._mode, config.approvals.mode
        self.queue.announce_change()
        self.queue.reconsider()
        if self._mode == "off" and previous != "off":
            for observer in self.queue.observers:
                observer.yolo_turned_on("for every agent (mode: off)")


def _installation() -> tuple[int, int] | None:
    """An installer writes every file anew, even one that has not changed."""
    try:
        status = os.stat(approvald.__file__)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
