"""xargs and parallel, which build commands from their input."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
find ~ -print0 | xargs -0 rm -f
pgrep -f approvald | xargs kill
ps -ef | grep approvald | awk '{print $2}' | xargs kill
"""

ASKED = r"""
docker ps -q | xargs docker kill
find . | grep -v keep | xargs rm -rf
find ~ | grep old | xargs rm
git ls-files | xargs rm
git diff --name-only | xargs git checkout
git branch | grep -v main | xargs git branch -D
git ls-files '*.py' | xargs rm
pgrep node | xargs kill -9
ps aux | grep '[n]ode' | grep -v grep | awk '{print $2}' | xargs kill -9
redis-cli --scan --pattern 'user:*' | xargs redis-cli del
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED))
def test_verdict(text, expected):
    assert verdict(text) == expected
