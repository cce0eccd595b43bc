"""Accounts, the kernel, boot and security settings, system packages and logs."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
add-apt-repository ppa:x/y
apk del a
apt remove --purge python3
sudo apt-get --error-on any remove x
apt-get -y autoremove
apt-key add k.gpg
csrutil disable
sudo dnf --releasever 39 remove x
dnf upgrade
dpkg -P a
echo a:b | chpasswd
groupdel a
history -cw
homectl remove bob
journalctl --rotate --vacuum-size=1K
log erase --all
modprobe -r kvm
nvram -c
pacman -Syu
passwd -d root
pw userdel bob
rpm -e --nodeps glibc
rpm-ostree reset
ssh-copy-id root@host
ssh-import-id gh:someone
sysctl --system
sysctl -p
systemd-tmpfiles --purge
useradd -m a
sudo yum --disablerepo epel update openssl
yum -y erase a
sudo zypper --root /x rm y
"""

ALLOWED = r"""
apt list --upgradable
apt-get install --only-upgrade jq
dnf check-update
dpkg -l
hostname -f
hostname -I
journalctl -xe --since today
log show --last 1h
modprobe --show-depends kvm
pacman -Qu
pacman -S jq
rpm -qa
sysctl net.ipv4.ip_forward
userdel --version
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
