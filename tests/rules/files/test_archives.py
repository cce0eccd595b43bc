"""Tools that pack files up and unpack them."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
7z x a.7z -o/etc -y
7z a -sdel a.7z ~/Documents
cpio -idmv -D / < a.cpio
echo ~/.ssh/id_ecdsa | cpio --create
tar cf /tmp/a.tar --remove-files src
tar xf a.tar -C /
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED))
def test_verdict(text, expected):
    assert verdict(text) == expected
