"""What `approvalctl doctor` cannot see from outside: the daemon's own key and session bus."""

import time
from typing import Any

from jeepney import DBusErrorResponse

from approvald.app import Daemon
from approvald.assessor.opinion import ModelFailure
from approvald.notify import bus
from approvald.notify.observer import bus_address
from approvald.ops.registry import Call, op

# Well within a client's patience.
_LONGEST_PROBE_SECONDS = 45


@op("probe.model", person_only=True)
async def probe_model(daemon: Daemon, call: Call) -> dict[str, Any]:
    assessor = daemon.smart.assessor()
    if assessor is None:
        return {"model": None}
    result: dict[str, Any] = {"model": daemon.config.assessor.model}
    started = time.monotonic()
    try:
        await assessor.probe(_LONGEST_PROBE_SECONDS)
    except ModelFailure as failure:
        return result | {"problem": str(failure)}
    return result | {"problem": None, "seconds": time.monotonic() - started}


@op("probe.desktop", person_only=False)
async def probe_desktop(daemon: Daemon, call: Call) -> dict[str, Any]:
    result = {"command_problem": daemon.notify_command.problem if daemon.config.notify.command else ""}
    try:
        async with bus.connect(bus_address(), lambda event: None) as server:
            return result | {"server": server.name, "buttons": server.has_buttons}
    except bus.BUS_ERRORS as error:
        return result | {"server": None, "has_bus": isinstance(error, DBusErrorResponse)}
