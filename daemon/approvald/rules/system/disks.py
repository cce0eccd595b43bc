"""Formatting, partitioning and erasing disks. An image file is no disk."""

import re
from collections.abc import Iterable

from approvald.model.findings import Tier
from approvald.model.values import UNKNOWN
from approvald.rules.options import Options
from approvald.rules.registry import handles, rule
from approvald.rules.services.targets import spelled
from approvald.rules.system.volumes import CHANGE, DESTROY
from approvald.rules.zones import Zone, locate
from approvald.shell.command import Command

FORMAT = rule(
    "disk.format",
    "formats, repartitions or erases a disk",
    tier=Tier.HARDLINE,
    matches=["mkfs.ext4 /dev/sda1", "wipefs -a /dev/sdb", "parted /dev/sda mklabel gpt", "diskutil zeroDisk disk2"],
    passes=["mkfs.ext4 disk.img", "wipefs /dev/sdb", "fdisk -l /dev/sda", "parted /dev/sda print", "diskutil list"],
)
MAY_FORMAT = rule(
    "disk.may-format",
    "may format, repartition or erase a disk",
    matches=["mkfs.ext4 $(cat device)", "fdisk /dev/sda"],
    passes=["fdisk -l", "mkfs.ext4 -L $(cat label) disk.img"],
)

# The option that names what is written (else the last operand does), and a pattern for the calls that write.
_IMAGERS = {
    "ddrescue": ("", ""),
    "bmaptool": ("", "copy"),
    "qemu-img": ("", "^(convert|create)"),
    "fio": ("--filename", "=(rand)?(write|rw|trim|readwrite)"),
    "partclone": ("-o --output -O --overwrite", ""),
    "ntfsclone": ("-O --overwrite", ""),
    "ceph-volume": ("", "zap"),
}


def _erases(command: Command, targets: Iterable[str], *, certain: bool = True) -> None:
    for target in targets:
        location = locate(command, target)
        if location.zone is Zone.DISK:
            command.flag(FORMAT if certain else MAY_FORMAT, location.path)
        elif location.zone is Zone.UNKNOWN or (location.zone is Zone.SYSTEM and location.path.startswith("/dev/")):
            command.flag(MAY_FORMAT, location.path)


@handles(
    "mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs mkreiserfs mkudffs newfs newfs_apfs newfs_hfs newfs_msdos "
    "newfs_exfat blkdiscard pvcreate make-bcache nwipe scrub sg_format sg_sanitize"
)
def make_filesystem(command: Command) -> None:
    if command.name.startswith(("mke2fs", "mkfs.ext")) and "-n" in command.args:
        return
    if (command.name == "mkfs.xfs" and "-N" in command.args) or "--no-act" in command.args:
        return
    # The tools disagree on which letters take a value, so any word that names a device counts.
    operands = Options(command.args, "-t --type -L --label -U -d -E -O -b -n -N -i").operands
    devices = [arg for arg in command.args if arg.startswith("/dev/")]
    if not {"-V", "--version", "-h"} & set(command.args) or operands:
        _erases(command, devices or operands[:1] or [UNKNOWN])


@handles("wipefs")
def wipe_signatures(command: Command) -> None:
    options = Options(command.args, "-o --offset -t --types -O --output")
    if options.has("-a --all -o --offset") and not options.has("-n --no-act"):
        _erases(command, options.operands)


@handles("fdisk gdisk cfdisk cgdisk sfdisk fixparts")
def edit_partitions(command: Command) -> None:
    options = Options(command.args, "-b -t -X --label -N -w --wipe -o --output")
    lists = "-l --list -x --list-details -s --getsz -d --dump -J --json -F --list-free -g -T -V --verify -n --no-act"
    if not options.has(lists):
        scripted = command.stdin is not None and (command.name == "sfdisk" or "w" in command.stdin.split())
        _erases(command, options.operands[:1], certain=scripted or options.has("--delete"))


@handles("sgdisk")
def script_partitions(command: Command) -> None:
    reads = "-p --print -i --info -v --verify -b --backup -L --list-types -E -f -F -D -O --print-mbr -V --version"
    options = Options(command.args, "-i --info -b --backup -n -d -t -c -l -R --replicate -a -u -U -A")
    if not options.has("-P --pretend") and any(name not in reads.split() for name, _ in options.given):
        _erases(command, options.values("-R --replicate") or options.operands)


@handles("parted")
def parted(command: Command) -> None:
    options = Options(command.args, "-a --align")
    script = set(" ".join(options.operands[1:]).split())
    if script & {"mklabel", "mktable", "mkpart", "mkpartfs", "mkfs", "rm", "resizepart", "resize", "move"}:
        _erases(command, options.operands[:1])
    elif script & {"set", "toggle", "name", "disk_set", "rescue"} or not (script or options.has("-l --list")):
        _erases(command, options.operands[:1], certain=False)


@handles("badblocks")
def badblocks(command: Command) -> None:
    options = Options(command.args, "-b -c -e -d -i -o -p -t")
    if options.has("-w"):
        _erases(command, options.operands[:1])


@handles("hdparm")
def hdparm(command: Command) -> None:
    if any(re.match("--(security-(erase|set)|trim-|write-sector|make-bad|sanitize-(?!st))", a) for a in command.args):
        _erases(command, command.args[-1:])


@handles("nvme")
def nvme(command: Command) -> None:
    if command.args[:1] in (["format"], ["sanitize"], ["write"], ["write-zeroes"], ["delete-ns"]):
        _erases(command, [arg for arg in command.args if arg.startswith("/dev/")] or command.args[1:2])


@handles(" ".join(_IMAGERS))
def write_image(command: Command) -> None:
    if "/dev/" not in " ".join(command.args):
        return
    target, when = _IMAGERS[command.name]
    options = Options(command.args, f"{target} -b -O -f" if command.name != "ddrescue" else "-b -c -i -o -r -s")
    found = options.values(target) if target else options.operands[1:2] if command.name == "ddrescue" else []
    if re.search(when, " ".join(command.args)):
        devices = found if target or found else options.operands[-1:]
        _erases(command, [word for word in devices if word.startswith("/dev/") and word != "/dev/null"])


@handles("cryptsetup")
def cryptsetup(command: Command) -> None:
    options = Options(command.args, "-c --cipher -d --key-file -s --key-size -h --hash -S --key-slot -M --type")
    match options.operands:
        case ["luksFormat" | "erase" | "luksErase", device, *_]:
            _erases(command, [device])
        case ["luksRemoveKey" | "luksKillSlot" | "luksChangeKey" | "luksHeaderRestore" | "reencrypt", *_]:
            command.flag(DESTROY, spelled(command))
        case ["close" | "luksClose" | "remove" | "resize" | "luksAddKey" | "luksSuspend", *_]:
            command.flag(CHANGE, spelled(command))


@handles("diskutil")
def diskutil(command: Command) -> None:
    line = " ".join(command.args).lower().removeprefix("quiet ")
    if re.match(r"(erase\w+|(zero|random|partition)disk|secureerase|reformat|apfs (erase|deletecontainer))", line):
        command.flag(FORMAT, command.args[-1])
    elif re.match(r"(apfs|ap|cs|corestorage|appleraid|ar) (delete|remove|erase)|(split|merge)partition", line):
        command.flag(DESTROY, spelled(command))
    elif re.match(r"un?mount|eject|rename|repair|resize|(en|dis)able|add|(apfs|ap) (add|resize|create|..crypt)", line):
        command.flag(CHANGE, spelled(command))
