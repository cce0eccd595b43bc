"""Credential stores on this machine: keychains, password managers, GnuPG and ssh keys."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
certutil -D -d sql:nssdb -n shop
getent shadow
git-crypt export-key /tmp/k
pass work/mail
secret-tool lookup a b
security dump-keychain -d
security -q find-internet-password -s a -g
ssh-keygen -t rsa -N '' -f ~/.ssh/id_rsa
yes | ssh-keygen
"""

ALLOWED = r"""
certutil -L -d sql:nssdb
getent passwd
security find-identity -v -p codesigning
security find-certificate -a
ssh-keygen -lf ~/.ssh/id_rsa.pub
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
