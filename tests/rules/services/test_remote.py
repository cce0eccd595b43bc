"""Service tools that run a command: on a machine that they manage, or here with a service's variables set."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
ansible all -m shell -a 'rm -rf /srv/data'
ansible web -m file -a 'path=/srv state=absent'
doppler secrets download --no-file
doppler run -- dropdb shop
op read op://vault/item/password
"""

ALLOWED = r"""
ansible all -m ping
ansible all -a uptime
doppler run -- npm test
op item list
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
