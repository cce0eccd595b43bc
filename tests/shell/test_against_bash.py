"""Real bash is the oracle: wherever it runs the marker program, the walker must have seen it, with its arguments."""

import random
import shlex
import subprocess
from dataclasses import replace

import pytest
from judging import CONTEXT

from approvald.analysis.analysis import analyse_text


def double_quoted(text):
    return '"' + "".join("\\" + char if char in '"\\$`' else char for char in text) + '"'


def ansi_c(text):
    return "$'" + "".join(f"\\x{ord(char):02x}" if char in "'\\\nM" else char for char in text) + "'"


def backslashed(text):
    return "".join(char if char.isalnum() else "'\n'" if char == "\n" else "\\" + char for char in text)


QUOTINGS = [shlex.quote, double_quoted, ansi_c, backslashed]
MARKERS = ["MARK x", "'MARK' \"x\"", "M\\ARK x", "MA\\\nRK x", "{MARK,x}", "m=MARK; $m x", "MARK${IFS}x", "MARK >&2 x"]
# CODE is the inner text as it is, QUOTED is the inner text as one word, and @ is the depth.
NESTINGS = [
    "true && { CODE\n}",
    "false || ( CODE\n)",
    "echo $( CODE\n)",
    'echo "a $( CODE\n) b"',
    "echo ${unset:-$( CODE\n)}",
    "echo $(( $( CODE\n) + 1 ))",
    "cat <( CODE\n)",
    "v=$( CODE\n)",
    "a=(1 $( CODE\n))",
    "[[ -n $( CODE\n) ]]",
    "cat <<E@\n  $( CODE\n)\nE@",
    "bash <<'E@'\nCODE\nE@",
    "cat <<'E@' | bash\nCODE\nE@",
    "if true; then CODE\nfi",
    "for i in 1; do CODE\ndone",
    "while :; do CODE\nbreak; done",
    "case a in b) ;; a) CODE\n;; esac",
    "f@() { CODE\n}; f@",
    "time ! { CODE\n}",
    "true | { CODE\n} | cat",
    "eval QUOTED",
    "bash -c QUOTED",
    "env A=1 nice timeout 9 bash -ec QUOTED",
    "bash <<< QUOTED",
    "printf %s QUOTED | bash",
    "source <(printf '%s\\n' QUOTED)",
    'c@=QUOTED; eval "$c@"',
    "( trap QUOTED EXIT )",
    "printf '%s\\0' QUOTED | xargs -0 bash -c",
    "find . -maxdepth 0 -exec bash -c QUOTED \\;",
    "printf %s QUOTED > s@.sh; bash s@.sh",
    'set -- QUOTED; eval "$1"',
]


@pytest.fixture
def run_by_bash(tmp_path):
    marker = tmp_path / "MARK"
    marker.write_text(f'#!/bin/sh\nprintf "%s\\n" "$*" >> {tmp_path}/ran\n')
    marker.chmod(0o755)

    def run(text):
        (tmp_path / "ran").write_text("")
        environment = {"PATH": f"{tmp_path}:/usr/bin:/bin", "HOME": str(tmp_path)}
        subprocess.run(["bash", "-c", text], cwd=tmp_path, env=environment, input=b"", capture_output=True, timeout=30)
        return set((tmp_path / "ran").read_text().splitlines())

    return run


def seen_by_walker(text):
    context = replace(CONTEXT, env={"HOME": CONTEXT.home})
    return {" ".join(command.args) for command in analyse_text(text, context).commands if command.name == "MARK"}


@pytest.mark.parametrize("seed", range(4))
def test_random_quoting_and_nesting(run_by_bash, seed):
    chance, ran = random.Random(seed), 0
    for _ in range(80):
        text = chance.choice(MARKERS)
        for depth in range(chance.randint(1, 4)):
            nesting = chance.choice(NESTINGS).replace("@", str(depth))
            if "QUOTED" in nesting:
                text = nesting.replace("QUOTED", chance.choice(QUOTINGS)(text))
            else:
                text = nesting.replace("CODE", text)
        if run_by_bash(text):
            ran += 1
            assert "x" in seen_by_walker(text), text
    assert ran > 60


@pytest.mark.parametrize(
    "text",
    [
        "cat <<A; MARK 1\nbody\nA\nMARK 2",
        "cat <<A <<'B'\n`MARK 1`\nA\n$(MARK no)\nB",
        "cat <<A\nAB '\n A\nA\nMARK 1\n#'",
        'cat <<-"A"B\n\tMARK no\n\tAB\nMARK 1',
        'x=$(cat <<A\n)\nA\n); MARK "$x"',
        "echo a#b; MARK 1 # MARK no",
        "echo \\ #; MARK 1",
        "echo `echo \\`MARK 1\\``",
        "echo \"${u:-'$(MARK 1)'}\"",
        "echo $((MARK 1) )",
        "let 'a[$(MARK 1)]=1'",
        "x='a[$(MARK 1)]'; echo $((x))",
        "[[ a =~ (b|$(MARK 1)) ]]",
        "coproc { MARK 1; }; wait",
        "MARK {a,b}{1..3} {x} {,y}z '{p,q}' {08..10}",
        "x='a  b'; MARK $x \"$x\"",
        "x=dir/file.tar.gz; MARK ${x##*/} ${x%%.*} ${x%.*} ${x/file/f} ${x//[aeiou]/_} ${x:4:4} ${x^^}",
        'a=(p \'q r\'); a+=(s); MARK "${a[@]}" ${a[1]} "${a[*]:1}"',
        'set -- a "b c" d; shift; MARK "$@" "$1" "${@:2}"',
        "IFS=:; x=a:b; MARK $x",
        "x=1; (x=2); true | x=3; x=4 true; MARK $x",
        "x=1; f() { local x=2; MARK $x $1; }; f 3; MARK $x",
        "x=1; export y=2; z=3 bash -c 'MARK \"$x\" $y $z $0 $1' a b",
        "n=x; x=1; MARK ${!n} ${u-d} ${u+e} ${x:+f} ${v:=g} $v",
        "MARK $'\\101\\x42\\u0043' \"\\a\\$\" '\\'",
        "for d in a b; do case $d in a) MARK 1;; *) MARK $d;; esac; done",
        "case x in '*') MARK no;; x) MARK 1;& y) MARK 2;; esac",
        '[ -z "$u" ] || MARK no; [[ ab == a* ]] && MARK 1',
        "echo 'a b' c | xargs -I{} MARK {} {}; echo \"'d e' f\" | xargs -n1 MARK",
        "MARK $(basename /a/b.txt .txt) $(dirname /a/b) $(printf '%s-' a b)",
    ],
)
def test_the_same_calls_as_bash(run_by_bash, text):
    assert seen_by_walker(text) == run_by_bash(text) != set()


def test_replacing_a_glob_gives_what_bash_gives(run_by_bash):
    chance, lines = random.Random(0), []
    for number in range(300):
        value = "".join(chance.choices("abc", k=chance.randint(1, 9)))
        pattern = "".join(chance.choices(["a", "b", "*", "*", "?", "[bc]"], k=chance.randint(1, 5)))
        lines.append(f"x={value}; MARK {number} ${{x/{pattern}/_}} ${{x//{pattern}/_}}")
    assert seen_by_walker(text := "\n".join(lines)) == run_by_bash(text)
