"""Brace expansion: `a{b,c}` and `{1..5}`."""

import re
from itertools import islice

from approvald.model.values import NAME
from approvald.shell.syntax import Part, Text, TooLargeError, check_size

MAX_WORDS = 10_000
MAX_RANGE = 10_000_000
_LISTED_RANGE = 128  # a longer one is judged as "some number"

_TOKEN = re.compile(r"[{},]|[^{},]+")
_RANGE = re.compile(r"(?:(-?[0-9]{1,18})\.\.(-?[0-9]{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?([0-9]{1,18}))?")

_Token = Part | str  # a string is unquoted text


def expand_braces(word: list[Part]) -> list[list[Part]]:
    if not any(type(part) is Text and not part.quoted and "{" in part.text for part in word):
        return [word]
    tokens: list[_Token] = []
    for part in word:
        tokens += _TOKEN.findall(part.text) if type(part) is Text and not part.quoted else [part]
    return [_joined(each) for each in _expand(tokens, _groups(tokens), 0, len(tokens))]


def _expand(tokens: list[_Token], groups: dict[int, list[int]], at: int, stop: int) -> list[list[_Token]]:
    words: list[list[_Token]] = [[]]
    size = 0
    while at < stop:
        choices: list[list[_Token]] = [[tokens[at]]]
        cuts = groups.get(at, [])
        if len(cuts) > 1:
            spans = zip([at, *cuts], cuts, strict=False)
            every = (word for start, end in spans for word in _expand(tokens, groups, start + 1, end))
            choices, at = list(islice(every, MAX_WORDS + 1)), cuts[-1]
        elif cuts == [at + 2] and (sequence := _sequence(tokens[at + 1])):
            choices, at = [[item] for item in sequence], cuts[-1]
        if len(words) * len(choices) > MAX_WORDS:
            raise TooLargeError(f"braces expand to more than {MAX_WORDS:,} words")
        added = sum(8 + len(token) if isinstance(token, str) else 8 for choice in choices for token in choice)
        check_size(size := size * len(choices) + added * len(words))
        if len(choices) == 1:
            for word in words:
                word += choices[0]
        else:
            words = [word + choice for word in words for choice in choices]
        at += 1
    return words


def _groups(tokens: list[_Token]) -> dict[int, list[int]]:
    """For each opening brace that is closed, where its commas and its closing brace are."""
    groups: dict[int, list[int]] = {}
    opened: list[list[int]] = []
    for at, token in enumerate(tokens):
        if token == "{":
            opened.append([at])
        elif token == "," and opened:
            opened[-1].append(at)
        elif token == "}" and opened:
            start, *commas = opened.pop()
            groups[start] = [*commas, at]
    return groups


def _sequence(token: _Token) -> list[str]:
    match = _RANGE.fullmatch(token) if isinstance(token, str) else None
    if not match:
        return []
    first, last = (int(match[1]), int(match[2])) if match[1] else (ord(match[3]), ord(match[4]))
    direction = 1 if last >= first else -1
    numbers = range(first, last + direction, (int(match[5] or 1) or 1) * direction)
    if len(numbers) > MAX_RANGE:
        raise TooLargeError(f"a range in braces has more than {MAX_RANGE:,} steps")
    if not match[1]:
        return [chr(number) for number in numbers]
    if len(numbers) > _LISTED_RANGE:
        return [NAME]
    width = max((len(end) for end in match.group(1, 2) if re.match(r"-?0[0-9]", end)), default=0)
    return [str(number).zfill(width) for number in numbers]


def _joined(tokens: list[_Token]) -> list[Part]:
    parts: list[Part] = []
    for token in tokens:
        if not isinstance(token, str):
            parts.append(token)
        elif parts and type(last := parts[-1]) is Text and not last.quoted:
            parts[-1] = Text(last.text + token, False)
        else:
            parts.append(Text(token, False))
    return parts
