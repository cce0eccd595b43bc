"""Which findings a backend contains: those whose whole effect stays inside it.

The workspace, any other shared folder and the network are outside.
"""

import re

from approval_shim.backends.enclosure import Enclosure
from approval_shim.paths import is_within
from approvald.analysis.in_sandbox import SandboxDisk
from approvald.model.findings import Finding, Tier
from approvald.model.values import has_glob, is_known
from approvald.rules.file_effects import READ_CREDENTIALS

# Other service managers listen on loopback, which the sandbox may share.
_LOCAL_SERVICE_MANAGER = re.compile(r"(?!.* (?:-\w*H|--host))(?:systemctl|service|rc-service|invoke-rc\.d) .*")


def contains(enclosure: Enclosure | None, finding: Finding) -> bool:
    rule, target = finding.rule, finding.target
    if not (enclosure and enclosure.isolated) or finding.elsewhere or finding.rule.tier is Tier.HARDLINE:
        return False
    if rule.reach == "path":
        return _stays_apart(enclosure, target, enclosure.shared)
    if rule is READ_CREDENTIALS:
        return _stays_apart(enclosure, target, enclosure.shared + enclosure.lent)
    if enclosure.volumes:
        return False
    if rule.reach == "network":
        return not enclosure.network
    if rule.id == "service.control":
        return bool(_LOCAL_SERVICE_MANAGER.fullmatch(target))
    return rule.reach in ("machine", "devices")


def _stays_apart(enclosure: Enclosure, target: str, places: list[str]) -> bool:
    """A wildcard may match links, and most programs follow those that they are given."""
    if not _is_apart(target, places):
        return False
    disk = SandboxDisk(enclosure)
    links = disk.links_matching(target) if enclosure.is_local and has_glob(target) else []
    return all(_is_apart(disk.resolve(link), places) for link in links)


def _is_apart(path: str, places: list[str]) -> bool:
    """Whether the path neither lies in one of the places nor holds one."""
    folder, _, name = path.rpartition("/")
    if not is_known(name):
        return False
    if has_glob(name):
        path = folder or "/"
    # A wildcard on the way could match a link, and /proc and /dev are full of links that differ for each process.
    is_plain = path.startswith("/") and is_known(path) and not has_glob(path) and "/../" not in path + "/"
    if not is_plain or (path.startswith(("/proc", "/dev")) and not path.startswith("/proc/sys/")):
        return False
    return not any(is_within(path, place) or is_within(place, path) for place in places)
