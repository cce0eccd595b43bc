"""Logical volumes, pools, RAID arrays, snapshots, mounts and swap."""

from approvald.model.findings import Tier
from approvald.rules.options import Options
from approvald.rules.registry import handles, rule
from approvald.rules.services.targets import spelled
from approvald.rules.tool import flag_forms
from approvald.rules.zones import Zone, locate
from approvald.shell.command import Command

DESTROY = rule(
    "volume.destroy",
    "destroys or shrinks a volume, pool, array or snapshot",
    safer="take a snapshot first, or use the tool's test mode",
    scope="run `{}`",
    matches=["lvremove -f vg/data", "zfs destroy -r tank/home", "btrfs subvolume delete /mnt/a", "mdadm -S /dev/md0"],
    passes=["lvs", "zfs destroy -nv tank/home", "btrfs subvolume list /", "mdadm --detail /dev/md0"],
)
CHANGE = rule(
    "volume.change",
    "changes a volume, a mount or swap",
    tier=Tier.ASK,
    scope="run `{}`",
    reach="devices",
    matches=["umount /mnt/data", "mount -o remount,ro /", "swapoff -a", "fsck -y /dev/sda1"],
    passes=["mount", "mount -t ext4", "swapon --show", "fsck -n /dev/sda1", "e2fsck -f disk.img"],
)

_LVM_DESTROYS = "lvremove vgremove pvremove lvreduce vgreduce lvresize vgcfgrestore"
_LVM_CHANGES = "lvcreate lvextend lvchange lvconvert lvrename vgcreate vgextend vgchange vgrename pvmove pvresize"
_LVM_ONLY_SHOWS = "-[th]|--test|--longhelp"
flag_forms(DESTROY, _LVM_DESTROYS, unless=_LVM_ONLY_SHOWS)
flag_forms(CHANGE, _LVM_CHANGES, unless=_LVM_ONLY_SHOWS)
flag_forms(DESTROY, "lvm", _LVM_DESTROYS.replace(" ", "|"), unless=_LVM_ONLY_SHOWS)
flag_forms(CHANGE, "lvm", _LVM_CHANGES.replace(" ", "|"), unless=_LVM_ONLY_SHOWS)
flag_forms(DESTROY, "zfs", "destroy|rollback, -F", unless="-n")
flag_forms(CHANGE, "zfs", "set|inherit|rename|umount|unmount|promote|unload-key|change-key|release", unless="-n")
flag_forms(DESTROY, "zpool", "destroy|labelclear|remove|detach|create|split|replace", unless="-n")
flag_forms(CHANGE, "zpool", "export|offline|add|attach|set, upgrade *, -a", unless="-n, status|list|get|iostat")
# btrfs and mdadm take abbreviations.
flag_forms(DESTROY, "btrfs", "su* d*, d* del*|rem*, f* resize, replace start, rescue, --repair|--init-*")
flag_forms(CHANGE, "btrfs", "b* start, d* add, property set, su* set-default")
flag_forms(DESTROY, "mdadm", "-[SCBGfr]|--sto*|--ze*|--cr*|--bu*|--gr*|--fa*|--set-f*|--rem*|--repl*")
flag_forms(DESTROY, "dmsetup", "remove|remove_all|wipe_table|clear|load|reload")
flag_forms(CHANGE, "dmsetup", "suspend|create|rename")
flag_forms(DESTROY, "snapper", "delete|remove|rm|rollback|undochange|delete-config|cleanup", valued="-c --config")
flag_forms(DESTROY, "timeshift", "--delete|--delete-all|--restore")
flag_forms(DESTROY, "tmutil", "delete*|thinlocalsnapshots|disable*|removedestination|setdestination|restore")
flag_forms(DESTROY, "drbdadm", "create-md|wipe-md|invalidate*")
flag_forms(DESTROY, "fastboot", "erase|format*|flash*, -w, oem lock|unlock")
flag_forms(DESTROY, "qemu-img", "snapshot -[ad], resize --shrink")
flag_forms(DESTROY, "asr", "restore")
flag_forms(DESTROY, "gpt gpart", "destroy|delete|remove|create")
flag_forms(CHANGE, "losetup", "-[dD]|--detach*")
flag_forms(CHANGE, "qemu-nbd", "-[cd]|--connect|--disconnect")
flag_forms(CHANGE, "nbd-client", "... /dev/*", unless="-c|-check|--check", clusters=False)
flag_forms(CHANGE, "swapoff")
flag_forms(CHANGE, "swapon", "/*, -a|--all")
flag_forms(CHANGE, "fsfreeze", "-f|--freeze")
flag_forms(CHANGE, "blockdev", "--set*|--rereadpt")
flag_forms(CHANGE, "udisksctl", "unmount|power-off|lock|loop-delete")
flag_forms(CHANGE, "growpart xfs_growfs", unless="-[nN]|--dry-run")
flag_forms(CHANGE, "fsck e2fsck xfs_repair ntfsfix dosfsck", "... /dev/*, -A", unless="-[nN]|--no-action")
flag_forms(CHANGE, "tune2fs e2label", "... /dev/*", unless="-l")
flag_forms(DESTROY, "resize2fs ntfsresize", "... /dev/*", unless="-[Pni]|--info")
flag_forms(DESTROY, "debugfs", "-w")


@handles("mount umount")
def mount(command: Command) -> None:
    options = Options(command.args, "-t --types -o --options -O -L -U")
    if options.has("--fake") or (options.operands and locate(command, options.operands[-1]).zone is Zone.TEMP):
        return
    if options.operands or options.has("-a --all"):
        # Mount options may hold a password.
        command.flag(CHANGE, " ".join([command.name, *options.operands]) if options.operands else spelled(command))
