"""A person's trust in a project's own policy."""

import asyncio
from typing import Any

from approvald.app import Daemon
from approvald.model.disk import Disk
from approvald.ops.registry import Call, op


@op("projects", person_only=True)
async def projects(daemon: Daemon, call: Call) -> list[dict[str, Any]]:
    """Those that govern a directory, with what trusting each would loosen."""
    daemon.projects.search_again()
    found = await asyncio.to_thread(daemon.projects.governing, [call.argument("directory", str)], Disk())
    return [
        {
            "root": each.root,
            "path": each.path,
            "digest": each.file.digest,
            "fault": each.fault,
            "trusted": each.is_trusted,
            "allowlist": each.allowlist,
            "quiet_rules": sorted(each.quiet_rules),
            "removed": list(map(str, each.removed)),
        }
        for each in found
        if each.file.digest or each.removed
    ]


@op("trust", person_only=True)
async def trust(daemon: Daemon, call: Call) -> None:
    await asyncio.to_thread(daemon.projects.trust, call.argument("root", str), call.argument("digest", str))
    daemon.queue.reconsider()


@op("distrust", person_only=True)
async def distrust(daemon: Daemon, call: Call) -> None:
    await asyncio.to_thread(daemon.projects.distrust, call.argument("root", str))
