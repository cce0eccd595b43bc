"""What must stay readable, whatever it is called and however it looks: what would run, and what would be deleted."""

import binascii
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from approval_shim.words import words
from approvald.base.masking.names import is_identifying, is_secret_name
from approvald.base.masking.scanning import PipelineStage, Word

_SHELL = r"(?:ba|z|da|k|fi|a)?sh"
_SHELLS = words("sh bash zsh dash ksh fish ash $SHELL")
# After one of these the quotes come off, and what they held is parsed as a command.
_READ_AGAIN = _SHELLS | words("eval ssh watch su runuser script tmux screen parallel trap alias flock")
_RUN_THEIR_INPUT = _SHELLS | words("xargs parallel at batch crontab source su python python3 node perl ruby")
_REMOVERS = words("rm rmdir unlink shred trash trash-put truncate mv")
_DELETING = r"(?i)(?:-X)?(?:delete|destroy|remove|purge|drop|terminate|rm|rmi|rb|del|kill)(?:$|[-:_]|db)"
_DECODER = r"base64 (?:-\w*[dD]|--decode)|b64decode|atob\(|xxd -\w*r|fromhex|unhexlify|FromBase64|'base64'"
_LONGEST_PIPELINE = 8


def run_words(stage: PipelineStage) -> set[int]:
    """The ids of the words and inputs that a shell would read as commands."""
    names = [_program(word) for word in stage.words]
    first = next((index for index, name in enumerate(names) if name in _READ_AGAIN), None)
    run = [] if first is None else stage.words[first + 1 :] + stage.inputs
    return set(map(id, stage.words + stage.inputs if runs_input(stage.reader) else run))


def runs_input(stage: PipelineStage | None) -> bool:
    """Whether this stage, or a later one, takes what comes down the pipe for code or for names to act on."""
    for _ in range(_LONGEST_PIPELINE):
        if stage is None:
            return False
        names = [_program(word) for word in stage.words[:50]]
        starts_shell = names[-2:-1] in (["ssh"], ["at"]) or (names[-1:] in (["-i"], ["-s"]) and "sudo" in names)
        if starts_shell or "xargs" in names:
            return True
        if next((name for name in reversed(names) if not name.startswith("-")), "") in _RUN_THEIR_INPUT:
            return True
        stage = stage.reader
    return stage is not None


def removed_files(stage: PipelineStage) -> Iterator[Word]:
    """In `vercel rm site --token X`, the options are not those of `rm`."""
    is_removing = is_past_options = False
    for word in stage.words:
        if not is_removing:
            is_removing = _program(word) in _REMOVERS
        elif is_past_options or not word.text.startswith("-"):
            if "://" not in word.text:
                yield word
        elif word.text == "--":
            is_past_options = True
        elif not re.fullmatch(r"-[dfiIrRuvz]+", word.text) and (len(word.text) == 2 or is_secret_name(word.text)):
            return


def deleted_names(stage: PipelineStage) -> Iterator[tuple[Word, int]]:
    """What a call to a service deletes, and how much of each word says so. Its looks are no reason to hide it."""
    texts = [word.text for word in stage.words]
    if not any(re.match(_DELETING, text) for text in texts[:50]):
        return
    for previous, word in zip(["", *texts], stage.words, strict=False):
        option, equals, _ = word.text.partition("=") if word.text.startswith("-") else (previous, "", "")
        if "://" in word.text:
            yield word, len(word.text.partition("?")[0]) * ("@" not in word.text)
        elif not option.startswith("-"):
            yield word, len(word.text) * ("=" not in word.text and " " not in word.text)
        elif is_identifying(option) or option in ("--key", "--secret") or (option == "-f" and not equals):
            yield word, len(word.text)


def is_deleting_verb(value: str) -> bool:
    """Whether an option before it takes no value after all, as in `mysqladmin --password drop shop`."""
    return value in _REMOVERS or value in ("delete", "destroy", "drop")


def _program(word: Word) -> str:
    return word.text[-20:].rpartition("/")[2]


class Line:
    """What a whole text does with its variables and strings."""

    def __init__(self, text: str) -> None:
        self._text = text

    def runs(self, name: str, value: str) -> bool:
        """Whether it goes on to run a value, which is assigned to `name` unless that is empty."""
        if name and name in self._names_that_run:
            return True
        if name and re.search(r"[\s;&|<>]", value) and self._runs_text and self._mentions[name] > 1:
            return True
        return self._runs_text and self._decodes and _is_encoded_text(value)

    @cached_property
    def _names_that_run(self) -> set[str]:
        """Variables that stand where a program's name does, or are printed to a shell."""
        lead = rf"(?:^|[;&|(`\n]|\b(?:eval|exec|sudo|env|then|do|xargs|nohup|time|source|{_SHELL}(?: -\w{{1,5}})?) )"
        as_program = rf"""{lead}(?<!\\\n)[ \t]{{0,40}}+['"]?\$\{{?(\w++)"""
        piped = rf"""(?:echo|printf) ['"]?\$\{{?(\w++)\}}?['"]? ?\| ?(?:sudo )?{_SHELL}\b"""
        return {*re.findall(as_program, self._text), *re.findall(piped, self._text)}

    @cached_property
    def _runs_text(self) -> bool:
        runners = rf"\b(?:eval|exec\w{{0,4}}|system|subprocess|popen|{_SHELL}|python3?|perl|node)\b(?<!\.sh)"
        return re.search(runners, self._text) is not None

    @cached_property
    def _decodes(self) -> bool:
        return re.search(_DECODER, self._text) is not None

    @cached_property
    def _mentions(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", self._text))


def _is_encoded_text(value: str) -> bool:
    for decode in (binascii.a2b_hex, binascii.a2b_base64):
        with suppress(ValueError):
            if decode(value[:400]).decode().strip():
                return True
    return value.startswith("H4sI")  # gzip
