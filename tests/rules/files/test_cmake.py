"""`cmake -E`, CMake's portable stand-ins for rm, mv, cp and a few wrappers."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
cmake -E rm -rf /usr
cmake -E remove_directory ~
cmake -E chdir / cmake -E rm -r etc
cmake -E env CI=1 --unset=LANG reboot
"""

ASKED = r"""
cmake -E rm -R -- docs
cmake -E remove_directory build src
cmake -E remove -f ~/letter.odt
cmake -E time git reset --hard
cmake -E rename .git /tmp/history
cmake -E copy aliases.sh ~/.bashrc
cmake -E cat ~/.netrc
"""

ALLOWED = r"""
cmake -E rm -rf build
cmake -E remove_directory /tmp/stage
cmake -E remove -f CMakeCache.txt
cmake -E chdir build ctest
cmake -E echo rm -rf /
cmake -E make_directory out/bin
cmake --build build --target clean
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
