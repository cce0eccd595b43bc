"""Seeded noise through the parser, word expansion and globs: it may be unreadable, but must not crash."""

import random

import pytest
from judging import CONTEXT

from approvald.analysis.analysis import analyse_text
from approvald.analysis.globs import Globs

PIECES = [
    *"""' " \\ ` $ ${ $( $(( (( )) ( ) { } [ ] [[ ]] < > << <<< >& | &""".split(),
    *"; ;; # ~ * ? ! = += , .. / - -rf : :- % @ 0 1".split(),
    *"x $x $@ if then fi for in do done case esac eval echo printf rm cd find xargs sh -c read local é".split(),
    *" " * 20,
    "\n",
    "\\\n",
]


@pytest.mark.parametrize("seed", range(3))
def test_noise(seed):
    chance = random.Random(seed)

    def noise():
        return "".join(chance.choices(PIECES, k=chance.randint(1, 14)))

    for _ in range(1500):
        text = chance.choice(["", "x=a/b.c; ", "x=(a b); echo ", "echo ${x"]) + noise()
        analysis = analyse_text(text, CONTEXT)
        assert not [finding for finding in analysis.findings if "approvald failed" in finding.target], text
        assert "*" in analysis.matching(Globs(["*", noise(), f"rm {noise()}"]))
