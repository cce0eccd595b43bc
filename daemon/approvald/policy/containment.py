"""Which findings a backend contains: those whose whole effect stays inside it.

The workspace, any other shared folder and the network are outside. So is every rule that is not named here.
"""

import re

from approval_shim.backends.enclosure import Enclosure
from approval_shim.paths import is_within
from approvald.analysis.in_sandbox import SandboxDisk
from approvald.model.findings import Finding, Tier
from approvald.model.values import has_glob, is_known

# The target is the path that would change.
_CHANGE_A_PATH = frozenset(
    "files.delete files.delete-tree files.edit-startup files.edit-system files.move-away files.overwrite files.shred "
    "permission.change permission.widen".split()
)
# These need a capability, or reach only the sandbox's own processes and settings.
_ACT_ON_THE_MACHINE = frozenset(
    "git.global-config network.configure network.firewall power.suspend process.mass-kill service.cron "
    "system.account system.kernel system.packages system.protection system.setting volume.change".split()
)
# Other service managers listen on loopback, which the sandbox may share.
_LOCAL_SERVICE_MANAGER = re.compile(r"(?!.* (?:-\w*H|--host))(?:systemctl|service|rc-service|invoke-rc\.d) .*")
# Not databases, backups or infrastructure: those can be files in the workspace.
_NEED_THE_NETWORK = re.compile(
    r"(?:cloud|cluster|containers|forge|http|publish)\..*|services\.(?:deploy|disrupt|widen-access)"
    r"|git\.(?:force-push|mirror-push|delete-remote)|credentials\.send|network\.shell"
)


def contains(enclosure: Enclosure | None, finding: Finding) -> bool:
    rule, target = finding.rule.id, finding.target
    if not (enclosure and enclosure.isolated) or finding.elsewhere or finding.rule.tier is Tier.HARDLINE:
        return False
    if rule in _CHANGE_A_PATH:
        return _stays_apart(enclosure, target, enclosure.shared)
    if rule == "credentials.read":
        return _stays_apart(enclosure, target, enclosure.shared + enclosure.lent)
    if enclosure.volumes:
        return False
    if _NEED_THE_NETWORK.fullmatch(rule):
        return not enclosure.network
    return rule in _ACT_ON_THE_MACHINE or (rule == "service.control" and bool(_LOCAL_SERVICE_MANAGER.fullmatch(target)))


def _stays_apart(enclosure: Enclosure, target: str, places: list[str]) -> bool:
    """A wildcard may match links, and most programs follow those that they are given."""
    if not _is_apart(target, places):
        return False
    disk = SandboxDisk(enclosure.root)
    links = disk.links_matching(target) if enclosure.root and has_glob(target) else []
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
