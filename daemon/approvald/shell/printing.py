"""What `echo` and `printf` print, since a shell or `xargs` may read it."""

import re
import shlex

from approvald.model.values import derived_from, is_known
from approvald.shell.escapes import unescape
from approvald.shell.syntax import check_size

_ECHO_OPTION = re.compile(r"-[neE]+")
_CONVERSION = re.compile(r"%([-+ #0-9.*]*)([a-zA-Z%])")


def echo(args: list[str]) -> str:
    count = next((index for index, arg in enumerate(args) if not _ECHO_OPTION.fullmatch(arg)), len(args))
    options, text = "".join(args[:count]), " ".join(args[count:])
    return (unescape(text, echo=True) if "e" in options else text) + ("" if "n" in options else "\n")


def printf(args: list[str]) -> str:
    if args[:1] == ["--"]:
        args = args[1:]
    if not args:
        return ""
    template, values = unescape(args[0]), args[:0:-1]

    def convert(match: re.Match[str]) -> str:
        if match[2] == "%":
            return "%"
        value = values.pop() if values else ""
        if "." in match[1] or "*" in match[1] or match[2] not in "sbqdi":
            return derived_from(value)
        if match[2] == "q":
            return shlex.quote(value) if is_known(value) else f"'{value}'"
        return unescape(value, echo=True) if match[2] == "b" else value

    rounds = []
    while True:
        left = len(values)
        rounds.append(_CONVERSION.sub(convert, template))
        check_size(len(rounds) * len(template))
        if len(values) in (0, left):
            return "".join(rounds)
