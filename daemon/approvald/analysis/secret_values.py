"""The values of one command's secret variables. Expanded into a target or an argument, they look like any text."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice

from approvald.analysis.analysis import Analysis
from approvald.base.masking import MASK, mask
from approvald.base.masking.names import is_secret_name
from approvald.base.masking.shapes import is_path
from approvald.model.values import displayed, is_known
from approvald.shell.syntax import Parameter, Simple, Substitution

# Each is searched for in every text that is shown.
_MOST_VALUES = 200
_LONGEST_VALUE = 4000
_ASSIGNMENT = re.compile(r"""(?<!\w)(\w++)=['"]?+([^\s'"`$;&|<>()]++)""")
_WORD = re.compile(r"[^\s`;&|<>()]+")
_ORDINARY_WORD = re.compile(r"[A-Z]?[a-z]{1,9}|\d{1,9}")
_NAME_OF_A_THING = re.compile(r"(?i)(?:S3|OBJECT|CACHE|SORT|PARTITION|PRIMARY|PROJECT|ISSUE)_KEY$")
_LAST_NAME = re.compile(r"""([\w-]+)(?:\.txt)?['"]?$""")


class SecretValues:
    """Costs nothing until it is used, which is best done in a worker."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def mask(self, text: str) -> str:
        """As `masking.mask`, and each of these values gives way to its variable's name."""
        text = mask(text)
        if not (labels := self._labels):
            return text
        return self._values.sub(lambda match: labels[match[0]], text)

    @cached_property
    def _labels(self) -> dict[str, str]:
        """What to show for each value."""
        found = {value: f"${name}" for name, value in self._variables() if _is_secret(name) and _is_distinctive(value)}
        # With no finding, nothing is shown that the analyser expanded.
        if self._analysis.findings:
            found = {value: label for value, label in self._expansions() if self._is_revealed(value, label)} | found
        return {value: label for value, label in islice(found.items(), _MOST_VALUES) if self._can_hide(value)}

    @cached_property
    def _values(self) -> re.Pattern[str]:
        return re.compile("|".join(map(self._pattern, sorted(self._labels, key=len, reverse=True))))

    def _pattern(self, value: str) -> str:
        """A value that could be part of another word is left there, unless that is where it was put."""
        is_alone = not _is_distinctive(value) and re.search(_as_word(value), self._expanded_text)
        return _as_word(value) if is_alone else re.escape(value)

    def _variables(self) -> Iterator[tuple[str, str]]:
        for command in self._analysis.commands[:1]:
            yield from command.line.context.env.items()
            for text in command.line.texts if self._analysis.findings else ():
                yield from _ASSIGNMENT.findall(text)

    def _expansions(self) -> Iterator[tuple[str, str]]:
        """The secrets that the line put into its words, with their labels."""
        found = {
            displayed(value.strip()): label
            for command in self._analysis.commands[:1]
            for part, value in command.line.expansions
            if (label := _label(part)) and 0 < len(value) <= _LONGEST_VALUE and any(map(is_known, value.strip()))
        }
        return islice(found.items(), _MOST_VALUES)

    def _is_revealed(self, value: str, label: str) -> bool:
        """Whether only its expansion would show it. POSTGRES_PASSWORD=postgres must not hide every "postgres"."""
        if _is_distinctive(value) and label.isupper():  # `for secret in db-login` lists names
            return True
        # Calling a variable secret must not hide which folder is deleted, nor an option or a wildcard.
        if not _is_distinctive(value) and (value in self._target_paths or not value[0].isalnum()):
            return False
        return value in self._expanded_text and not re.search(_as_word(value), self._open_text)

    def _can_hide(self, value: str) -> bool:
        """What runs stays in sight."""
        if _is_distinctive(value) and any(value in program for program in self._programs):
            return False
        return not is_path(value) and self._programs.isdisjoint(_WORD.findall(value))

    @cached_property
    def _open_text(self) -> str:
        return f"{mask(self._analysis.shown)}\n{self._analysis.commands[0].line.context.cwd}"

    @cached_property
    def _expanded_text(self) -> str:
        return "\n".join({text for each in self._analysis.findings for text in (each.shown_target, each.part)})

    @cached_property
    def _target_paths(self) -> str:
        return "\n".join(each.target for each in self._analysis.findings if each.target.startswith("/"))

    @cached_property
    def _programs(self) -> set[str]:
        return {name for each in self._analysis.commands for name in (each.program, each.script or "")}


def _label(part: Parameter | Substitution) -> str | None:
    """None unless it gives a secret, as `$API_KEY`, `$(cat api_token)` and `$(printenv API_KEY)` do."""
    if isinstance(part, Parameter):
        return f"${part.name}" if _is_secret(part.name) else None
    last = _LAST_NAME.search(part.body.source[-60:]) if isinstance(part.body, Simple) else None
    return MASK if last and _is_secret(last[1]) else None


@lru_cache(maxsize=2048)
def _is_secret(name: str) -> bool:
    """S3_KEY=logs/today.txt must not hide what is deleted."""
    return is_secret_name(name) and not _NAME_OF_A_THING.search(name[-40:])


def _is_distinctive(value: str) -> bool:
    """Whether it is unlikely to turn up by chance."""
    return 6 <= len(value) <= _LONGEST_VALUE and bool(_WORD.fullmatch(value)) and not _ORDINARY_WORD.fullmatch(value)


def _as_word(value: str) -> str:
    return rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"
