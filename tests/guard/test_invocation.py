"""Both guards find a shell's script wherever its arguments say that it is."""

import pytest

from approval_shim.invocation import script_descriptor


@pytest.mark.parametrize(
    ("line", "descriptor"),
    [
        ("bash", 0),
        ("bash -norc", 0),
        ("bash -rcfile file", 0),
        ("bash -login -c true", None),
        ("bash -posix script", None),
        ("bash -o errexit", 0),
        ("bash --version", None),
        ("sh -sc true", 0),
        ("sh //dev/./stdin", 0),
        ("sh /dev/../dev/fd/63 word", 63),
        ("sh dev/stdin", None),
    ],
)
def test_where_the_script_is(line, descriptor):
    assert script_descriptor(line.encode().split())[0] == descriptor
