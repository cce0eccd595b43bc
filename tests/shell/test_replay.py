"""A run of settings that is replayed must leave what walking it would have left."""

from dataclasses import replace

import pytest
from judging import CONTEXT, HOME, verdict

from approvald.analysis.analysis import analyse_text
from approvald.shell import parser

PADDING = "".join(f"padding_{number}=0; " for number in range(40)) + "\nls\n"
ENVIRONMENTS = [{}, {"D": "build"}, {"D": HOME}, {"D": "build", "E": "x"}, {"D": "a[$(reboot)]"}]


def outline(text, variables):
    analysis = analyse_text(text, replace(CONTEXT, env=CONTEXT.env | variables))
    commands = [(c.program, c.args, c.part, c.directory, c.parent and c.parent.part) for c in analysis.commands]
    return commands, analysis.findings, [value for _, value in analysis.line.expansions]


@pytest.mark.parametrize(
    ("before", "settings"),
    [
        ("", 'T="${D:-none}"'),
        ("", 'if [ -n "${E+x}" ]; then T=$D; else builtin unset T 2>/dev/null || command unset T; fi'),
        ("", 'if [ -e file ]; then T=$D; else T=other; fi; export U="$T"'),
        ('[ -n "$E" ] && export T\nls', "export T=$D"),
        ("export T=$D\nls", "T=$(sh -c 'rm -rf \"$T\"')"),
        ("", 'unset "$D"'),
        ("", "T=1 builtin export T; T=$D"),
        ('cd "$D"', "T=$PWD"),
        ('[ -n "$E" ] && shopt() { rm -rf ~; }\nls', "shopt -s dotglob"),
    ],
)
def test_same_as_walking(before, settings, monkeypatch):
    text = f'{PADDING}{before}\na=1; b=2; c=3; {settings}\nrm -rf "$T"; sh -c \'rm -rf "$T" "$U"\''
    environments = [each for variables in ENVIRONMENTS for each in (variables, variables)]
    replayed = [outline(text, variables) for variables in environments]
    monkeypatch.setattr(parser, "_parse_and_keep", lambda text: parser.Parser(text).script())
    assert replayed == [outline(text, variables) for variables in environments]


def test_a_changed_variable_is_seen():
    text = f'{PADDING}a=1; b=2; c=3; T=$D\nrm -rf "$T"'
    contexts = (replace(CONTEXT, env={"D": folder}) for folder in ("build", "build", HOME))
    assert [verdict(text, context) for context in contexts] == ["allow", "allow", "block"]
