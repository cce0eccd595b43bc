"""What it means to delete, write or read a path. Every tool that touches files reports through here."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
: > /dev/mapper/root
"""

ASKED = r"""
: > var/shop.sqlite3
"""

ALLOWED = r"""
sudo -n true
: > server.log
: > /tmp/scratch.db
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
