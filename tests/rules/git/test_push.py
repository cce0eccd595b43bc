"""Rules for pushes that rewrite or delete what a remote holds."""

import pytest
from judging import verdict
from tables import cases

ALLOWED = r"""
git push --force-with-lease origin feature/login
git commit --amend --no-edit && git push --force-with-lease origin HEAD:fix-123 2>&1 | tail -3
git checkout -b retry && git push -u --force-with-lease origin HEAD
B=ada/cache; git push --force-with-lease="$B" origin "$B"
"""

ASKED = r"""
git push --force-with-lease
git push --force-with-lease origin topic develop
git push --force-with-lease origin topic:master
git push --force-with-lease origin release/2.1
git push --force-with-lease origin v1.2.0
git push --force-with-lease --force origin topic
git push --force-with-lease origin +topic
git push --force-with-lease --all origin
git checkout main && git push --force-with-lease origin HEAD
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
