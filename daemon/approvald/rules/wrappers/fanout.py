"""xargs and parallel, which build commands from their input."""

import itertools
import re
import shlex

from approvald.model.values import UNKNOWN, is_known
from approvald.rules.options import Options
from approvald.rules.registry import handles
from approvald.shell.command import Command
from approvald.shell.syntax import UnreadableError

_XARGS_VALUED = (
    "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars -R -S --process-slot-var"
)
_PARALLEL_VALUED = (
    "-j --jobs -P -n -N -L -I -a --arg-file -S --sshlogin -d --delimiter -C --colsep --joblog --results --timeout "
    "--delay --retries --halt --workdir --wd --tmpdir --env --load --memfree --tagstring --max-args --block"
)
_ITEM = re.compile(r"""(?:[^\s\0'"\\]|\\.|'[^']*'|"[^"]*")+""")
_PLACEHOLDER = re.compile(r"\{([0-9]*)([./#%]*|=.*?=)\}")
_MAX_JOBS = 10_000


def _input(command: Command, options: Options) -> str:
    file = options.value("-a --arg-file")
    text, command.stdin = command.stdin if file is None else command.read(file), None
    return UNKNOWN if text is None else text


def _lines(text: str, delimiter: str | None = None) -> list[str]:
    """What `find -print0` lists is modelled with newlines, so those separate text that holds no other separator."""
    separator = next((char for char in (delimiter, "\0") if char and char in text), "\n")
    return list(dict.fromkeys(line.strip() for line in text.split(separator) if line.strip()))


@handles("xargs gxargs", despite_help=True)
def xargs(command: Command) -> None:
    args = ["-I" + (arg[2:] or "{}") if arg.startswith("-i") else arg for arg in command.args]
    options = Options(args, _XARGS_VALUED, in_order=True)
    argv = command.args[len(command.args) - len(options.operands) :]
    text, delimiter = _input(command, options), options.value("-d --delimiter")
    placeholder = options.value("-I -J --replace") or ("{}" if options.has("--replace") else None)
    if not argv:
        return
    if placeholder:
        for line in _lines(text, delimiter):
            command.run([word.replace(placeholder, line) for word in argv])
    elif delimiter or options.has("-0 --null"):
        command.run(argv + _lines(text, delimiter))
    else:
        items = [re.sub(r"""\\(.)|['"]""", r"\1", item) for item in _ITEM.findall(text)]
        for batch in [[item] for item in items] if options.value("-n --max-args") == "1" else [items]:
            command.run(argv + batch)


@handles("parallel", despite_help=True)
def parallel(command: Command) -> None:
    options = Options(command.args, _PARALLEL_VALUED, in_order=True)
    if options.has("--dry-run --dryrun"):
        return
    template: list[str] = []
    sources: list[list[str]] = []
    from_files = False
    for word in options.operands:
        if word.startswith(":::"):
            sources.append([])
            from_files = word.startswith("::::")
        else:
            (sources[-1] if sources else template).extend(
                _lines(command.read(word) or UNKNOWN) if from_files else [word]
            )
    jobs = list(itertools.islice(itertools.product(*sources or [_lines(_input(command, options))]), _MAX_JOBS + 1))
    if len(jobs) > _MAX_JOBS:
        raise UnreadableError(f"it starts more than {_MAX_JOBS:,} jobs")
    if placeholder := options.value("-I"):
        template = [word.replace(placeholder, "{}") for word in template]
    if template and not any(_PLACEHOLDER.search(word) for word in template):
        template.append("{}")
    for job in jobs:
        # Without -q the words are joined into a line for a shell, but people write as if they were not.
        command.run_shell(" ".join(_filled(word, job, quote=True) for word in template) or " ".join(job))
        if any(" " in word for word in template[1:]):
            command.run([_filled(word, job, quote=False) for word in template])


def _filled(word: str, job: tuple[str, ...], quote: bool) -> str:
    def value(match: re.Match[str]) -> str:
        items = [UNKNOWN] if match[2] else job[int(match[1][:9]) - 1 :][:1] if match[1] else job
        return " ".join(shlex.quote(item) if quote and is_known(item) else item for item in items)

    return _PLACEHOLDER.sub(value, word)
