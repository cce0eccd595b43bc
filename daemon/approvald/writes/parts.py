"""The parts of the daemon that write approval uses."""

from typing import NamedTuple

from approvald.base.paths import Paths
from approvald.state.config_reloader import ConfigReloader
from approvald.state.database import Database
from approvald.state.log import Log
from approvald.state.queue import Queue
from approvald.state.sessions import Sessions


class Parts(NamedTuple):
    paths: Paths
    database: Database
    log: Log
    queue: Queue
    sessions: Sessions
    reloader: ConfigReloader
