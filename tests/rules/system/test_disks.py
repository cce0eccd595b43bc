"""Formatting, partitioning and erasing disks. An image file is no disk."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
/sbin/mkfs.vfat -n BOOT /dev/sdc1
badblocks -wsv /dev/sdb
blkdiscard /dev/nvme0n1
bmaptool copy image.wic /dev/sdb
cd /dev && mkfs.ext4 sda1
cryptsetup -q luksFormat /dev/sda2
diskutil secureErase 0 disk2
diskutil apfs deleteContainer disk3
fio --filename=/dev/sda --rw=randwrite --name=t
hdparm --user-master u --security-erase p /dev/sda
mkfs -t xfs -f /dev/nvme0n1p2
mkfs.btrfs -L data /dev/sdb /dev/sdc
mkswap /dev/mapper/vg-swap
nvme format /dev/nvme0n1
partclone.ext4 -r -s a.img -o /dev/sda1
parted -s /dev/sda rm 1
printf 'o\nw\n' | fdisk /dev/sda
sfdisk /dev/sda < layout
sgdisk --zap-all /dev/sda
wipefs --all --force /dev/sd?
"""

ASKED = r"""
diskutil unmountDisk disk2
"""

ALLOWED = r"""
badblocks -sv /dev/sdb
cryptsetup luksDump /dev/sda2
diskutil info disk0
diskutil apfs list
hdparm -I /dev/sda
mkfs.ext4 -F /tmp/disk.img
mkfs.ext4 -n /dev/sda1
mkfs.ext4 -V
mkswap swapfile
nvme list
parted -l
parted -s disk.img mklabel gpt
sfdisk -d /dev/sda
sgdisk -p /dev/sda
wipefs -n -a /dev/sda
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
