"""Shutting down, rebooting and suspending."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
/sbin/poweroff -f
halt -p
init 6
loginctl reboot
shutdown -r +5
shutdown /s /t 0
"""

ASKED = r"""
launchctl unload -w ~/Library/LaunchAgents/a.plist
"""

ALLOWED = r"""
./scripts/shutdown
shutdown --help
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
