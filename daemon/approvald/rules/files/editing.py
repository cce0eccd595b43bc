"""Tools that write into the files that they name: tee, sed and editors."""

import re

from approvald.model.values import UNKNOWN
from approvald.rules.file_effects import WriteMode, writes
from approvald.rules.options import Options
from approvald.rules.registry import handles
from approvald.rules.secrets.sources import shows
from approvald.shell.command import Command

# One command of a script, after its addresses. Patterns, replacements and added text are only data.
_SED_COMMAND = re.compile(
    r"(?>(?:[\s;{}\d$,~+!]|/(?>(?:\\.|[^/\\])*)/[IM]*)*)"
    r"(?:[sy](?P<mark>[^\n\\])(?:(?>(?:\\[\s\S]|(?!(?P=mark)).)*)(?P=mark)){2}[gpiImM\d]*"
    r"|(?P<verb>[ewW]) *(?P<rest>.*)|[aic](?>(?:\\[\s\S]|.)*)|[^;\n]*)"
)
_SED_MAY_ACT = re.compile(r"(?<![a-fh-z])(?:[wW] +\S|e(?: |[gp;}]*$))", re.MULTILINE)


@handles("tee sponge")
def tee(command: Command) -> str:
    options, text = Options(command.args), UNKNOWN if command.stdin is None else command.stdin
    appends = options.has("-a --append")
    for operand in options.operands:
        writes(command, operand, WriteMode.APPEND if appends else WriteMode.REPLACE)
        command.wrote(operand, (command.read(operand) or "") + text if appends else text)
    return text


@handles("sed gsed")
def sed(command: Command) -> None:
    args = ["-i" if arg.startswith("-i") else arg for arg in command.args if arg]  # -iSUFFIX, and BSD's -i ''
    options = Options(args, "-e --expression -f --file -l --line-length")
    scripts, files = options.values("-e --expression"), options.operands
    if not scripts and not options.has("-f --file"):
        scripts, files = files[:1], files[1:]
    in_place = options.has("-i") or options.has_prefix_of("--in-place")
    for file in files:
        if in_place:
            writes(command, file, WriteMode.EDIT)
        else:
            shows(command, [file])
    script = "\n".join(scripts)
    for action in _SED_COMMAND.finditer(script) if _SED_MAY_ACT.search(script) else ():
        if action["verb"] == "e":
            # As a flag of `s`, or alone, it runs the line that is being edited.
            command.run_shell(action["rest"] if action["rest"].strip("gp;} ") else UNKNOWN)
        elif action["verb"]:
            writes(command, action["rest"])


@handles("vi vim nvim ex ed nano emacs sudoedit patch dos2unix")
def editor(command: Command) -> None:
    options = Options(command.args, "-c --cmd -u -i -p -d -S")
    for operand in options.operands:
        writes(command, operand, WriteMode.EDIT)
    for order in (*options.values("-c --cmd"), *(arg[1:] for arg in options.operands if arg.startswith("+"))):
        if order.lstrip(":").startswith("!"):
            command.run_shell(order.lstrip(":")[1:])


@handles("touch")
def touch(command: Command) -> None:
    for operand in Options(command.args, "-d --date -r --reference -t").operands:
        if not operand.endswith(("/known_hosts", "rc", "profile")):
            writes(command, operand, WriteMode.APPEND)


@handles("sd rename")
def substitute(command: Command) -> None:
    options = Options(command.args, "-f --flags" * (command.name == "sd"))
    # Perl's rename takes one expression, and util-linux's two words, as sd does.
    is_expression = command.name == "rename" and re.match(r"(s|y|tr)\W", "".join(options.operands[:1]))
    if not options.has("-n --no-act --nono -p --preview"):
        for file in options.operands[1 if is_expression else 2 :]:
            writes(command, file, WriteMode.EDIT)
