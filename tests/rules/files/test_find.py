"""find and fd. What they select is written as a glob, such as `src/**/*.pyc`, and judged like any other path."""

import pytest
from judging import verdict
from tables import cases

from approvald.analysis.analysis import analyse_text
from approvald.model.context import Context

BLOCKED = r"""
find / -exec shred -u {} \;
find / -type f -delete
find ~ -mindepth 1 -maxdepth 1 -exec rm -rf {} +
find ~ -delete -name '*.tmp'
"""

ASKED = r"""
fd -e md -x rm
find ~ -name '*.log' -delete
find . -mtime +30 -delete
find . -name '*.pyc' -o -name '*.py' -delete
find . -path ./keep -prune -o -type f -exec rm {} +
find docs -exec chmod 0 {} \;
find /var -empty -delete
find / -type f -exec chmod 644 {} +
find /tmp -mtime -3 -delete
find /tmp ! -mtime +3 -delete
find /tmp -mtime +3 -o -delete
find -L /tmp -mtime +3 -delete
find ~/Downloads -mtime +30 -delete
"""

ALLOWED = r"""
find . -name __pycache__ -type d -prune -exec rm -rf {} +
find . \( -name '*.o' -o -name '*.pyc' \) -delete
find . -type d -empty -delete
find . -name '*.orig' | xargs rm -f
find build -mtime +1 -delete
find . -name '*.tmp' | while read -r f; do rm "$f"; done
find . | grep -E "(__pycache__|\.pyc$)" | xargs rm -rf
find . -name node_modules -prune -exec rm -rf '{}' +
find . -type f -name '*.py[co]' -delete -o -type d -name __pycache__ -delete
find -L . -name '*.pyc' -delete
find . -name '*.go' | xargs gofmt -w
find . -name '*.py' | grep -v test | xargs wc -l
find src -name '*.js' -exec rename 's/\.js$/.ts/' {} +
find src | cpio -o > src.cpio
find docs -type f -exec chmod 644 {} +
find docs -empty -delete
find /tmp -type f -atime +10 -delete
find /var/tmp/ -mtime +2 -exec rm -r {} +
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected


def test_stale_files_are_not_swept_from_the_temp_directory_that_holds_the_project():
    context = Context(cwd="/tmp/shop", env={}, home="/home/user")
    assert analyse_text("find /tmp -mtime +5 -delete", context).findings
    assert not analyse_text("find /var/tmp -mtime +5 -delete", context).findings
