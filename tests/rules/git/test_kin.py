"""Other version control systems, and tools built on git, under git's rules where the harm is the same."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
bzr revert
dolt reset --hard
fossil clean --force
gt submit --force
hg update -C
hg purge
hg strip 5
jj op abandon ..@-
p4 revert //...
svn revert -R .
svn rm https://example.com/repo/trunk -m gone
"""

ALLOWED = r"""
hg status
hg purge --print
jj abandon
svn update
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
