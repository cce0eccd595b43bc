"""Rules for pushes that rewrite or delete what a remote holds."""

import pytest
from judging import verdict
from tables import cases

ALLOWED = r"""
git push --force-with-lease origin feature/login
git commit --amend --no-edit && git push --force-with-lease origin HEAD:fix-123 2>&1 | tail -3
git checkout -b retry && git push -u --force-with-lease origin HEAD
B=ada/cache; git push --force-with-lease="$B" origin "$B"
cd ../shop-wt && git rebase main && git push --force-with-lease --force-if-includes origin fix/cart
git -C api push --force-with-lease fork feat/release-notes
git switch fix/cart && git push --force-with-lease origin HEAD
for b in part-1 part-2; do git push --force-with-lease origin "$b"; done
ssh dev 'cd shop && git push --force-with-lease origin fix/cart'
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
for b in part-1 main; do git push --force-with-lease origin "$b"; done
git push --force-with-lease origin "$(./pick)"
git push --force-with-lease origin :fix/cart
git push --force-with-lease origin fix/cart:refs/heads/main
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
