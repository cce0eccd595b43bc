"""Logical volumes, pools, RAID arrays, snapshots, mounts and swap."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
qemu-img convert -O raw a.qcow2 /dev/sda
"""

ASKED = r"""
sudo --chroot /x swapoff -a
sudo --command-timeout 4 swapoff -a
btrfs sub del /mnt/a
btrfs check --repair /dev/sda1
dmsetup remove_all
drbdadm create-md r0
losetup -d /dev/loop0
lvm lvremove vg/data
lvreduce -L 1G vg/data
mdadm --zero-superblock /dev/sdb1
mdadm /dev/md0 --fail /dev/sdb1
mdadm --zero-super /dev/sdc2
mdadm --sto /dev/md1
mount --bind /tmp/x /etc
nbd-client store.test 10809 /dev/nbd1
qemu-img snapshot -a monday disk.qcow2
qemu-nbd -c /dev/nbd2 guest.img
tmutil deletelocalsnapshots /
umount -lf /home
vgremove vg
zfs rollback -r tank@a
zpool destroy tank
"""

ALLOWED = r"""
btrfs filesystem df /
losetup -a
mdadm --examine --scan
mount | grep sda
nbd-client -c /dev/nbd1
qemu-img snapshot -l disk.qcow2
qemu-nbd --list -k /tmp/nbd.sock
vgremove -h data
zfs list -t snapshot
zfs snapshot tank@a
zpool status -v
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
