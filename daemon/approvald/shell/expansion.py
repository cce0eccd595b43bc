"""Turns words into the arguments that a program would get. Globs are left as patterns."""

import re
import shlex
from typing import TYPE_CHECKING

from approvald.model.secrets import SHORT_PREFIX
from approvald.model.values import NAME, SECRET, UNKNOWN, derived_from, has_glob, is_known, is_vague
from approvald.shell import patterns
from approvald.shell.braces import expand_braces
from approvald.shell.parser import Parser
from approvald.shell.state import ARGUMENTS, MAX_OPTIONS
from approvald.shell.syntax import Arithmetic, Opaque, Parameter, Part, Substitution, Text, Word, check_size

if TYPE_CHECKING:
    from approvald.shell.walker import Walker

_TILDE = re.compile(r"((?:\w+=)?)~([\w.+-]*)(?=[/:]|\Z)")  # bash ends it at a colon too, as in `-v ~:/home`
_IDENTIFIER = re.compile(r"([A-Za-z_]\w*)\s*(\+\+|--|[-+*/%&|^]?=(?!=))?")
_SUBSCRIPT_RUNS = re.compile(r"\w\[.*(?:\$\(|`)", re.DOTALL)
_SLICE = re.compile(r"\s*(-?[0-9]{1,9})\s*(?::\s*(-?[0-9]{1,9})\s*)?")
_CASE_CHANGES = {"^^": str.upper, ",,": str.lower, "@U": str.upper, "@L": str.lower, "@Q": shlex.quote}

# Expanded text, whether it was quoted, and whether it is split into fields. None ends a field, as in "$@".
_Piece = tuple[str, bool, bool] | None


class Aborted(Exception):
    """`${name:?}` found nothing, so the command does not run."""


class Expander:
    def __init__(self, walker: "Walker") -> None:
        self.walker = walker

    def fields(self, words: list[Word]) -> list[str]:
        fields: list[str] = []
        for word in words:
            if isinstance(word, str):
                fields.append(word)
            else:
                before = len(fields)
                for parts in (alternatives := expand_braces(word)):
                    self._split(self._pieces(parts), fields)
                self.walker.spend(len(alternatives) // 2 + (len(fields) - before) // 8)
        return fields

    def text(self, word: Word) -> str:
        """One string, unsplit, as in an assignment."""
        if isinstance(word, str):
            return word
        return "".join([piece[0] if piece else " " for piece in self._pieces(word)])

    def pattern(self, parts: list[Part]) -> str:
        """A pattern in which quoted characters match only themselves."""
        text = "".join(patterns.literally(p[0]) if p[1] else p[0] for p in self._pieces(parts) if p)
        return text + UNKNOWN if "\\" in text or "(" in text or Opaque in map(type, parts) else text

    def arithmetic(self, expression: str) -> None:
        """Follow what evaluating it would do: set variables, and run commands hidden in subscripts."""
        state = self.walker.state
        self.subscripts(expression)
        for name, assigns in _IDENTIFIER.findall(expression):
            if isinstance(value := state.peek(name), str):
                self.subscripts(value)
            if assigns or "++" in expression or "--" in expression:
                state.set(name, NAME)

    def subscripts(self, text: str) -> None:
        if "[" in text and _SUBSCRIPT_RUNS.search(text):
            self.text(Parser(text).document())

    def _pieces(self, parts: list[Part], split_text: bool = False) -> list[_Piece]:
        pieces: list[_Piece] = []
        for part in parts:
            if type(part) is Text:
                if part is parts[0] and not part.quoted and "~" in part.text:
                    pieces.append((self._tilde(part.text, alone=len(parts) == 1), False, False))
                else:
                    pieces.append((part.text, part.quoted, split_text and not part.quoted))
            elif type(part) is Parameter:
                pieces += (values := self._parameter(part))
                self.walker.line.expansions += [(part, value[0]) for value in values if value]
            elif type(part) is Substitution:
                pieces.append((output := self.walker.substitute(part), part.quoted, not part.quoted))
                self.walker.line.expansions.append((part, output))
            elif type(part) is Arithmetic:
                self.arithmetic(self.text(part.expression))
                pieces.append((NAME, True, False))
            elif type(part) is Opaque:
                self.text(part.parts)
                pieces.append((part.value, False, False))
        if len(pieces) > 1 or (pieces and pieces[0] and len(pieces[0][0]) > 1024):
            check_size(size := sum(len(piece[0]) + 64 for piece in pieces if piece))
            self.walker.spend(size // 1024)
        return pieces

    def _tilde(self, text: str, alone: bool) -> str:
        match = _TILDE.match(text)
        if not match or (match.end() == len(text) and not alone):
            return text
        state, home, user = self.walker.state, self.walker.context.home, match[2]
        if user in ("+", "-"):
            directory = state.cwd if user == "+" else state.text("OLDPWD") or UNKNOWN
        elif user:
            directory = home if home.endswith("/" + user) else "/root" if user == "root" else "/home/" + user
        else:
            directory = home if (variable := state.text("HOME")) is None else variable
        return match[1] + directory + text[match.end() :]

    def _split(self, pieces: list[_Piece], fields: list[str]) -> None:
        current: str | None = None
        for piece in pieces:
            text, quoted, splits = piece or ("", False, False)
            chunks = self._chunks(text) if splits else [text] if piece else ["", ""]
            for index, chunk in enumerate(chunks):
                if index and current is not None:
                    fields.append(current)
                    current = None
                if chunk or quoted:
                    current = (current or "") + chunk
        if current is not None:
            fields.append(current)

    def _chunks(self, text: str) -> list[str]:
        separators = self.walker.state.text("IFS")
        if separators is None or not is_known(separators):
            separators = " \t\n"
        return re.split(f"[{re.escape(separators)}]", text) if separators else [text]

    def _parameter(self, part: Parameter) -> list[_Piece]:
        values, is_list = self._lookup(part)
        operator, quoted = part.operator, part.quoted
        if part.prefix == "#":
            values, is_list = (NAME,), False
        elif operator and operator[-1] in "-=+?":
            if (chosen := self._default(part, values)) is not None:
                return chosen
        elif operator:
            values = self._edited(part, values, is_list or part.name == "*" or part.subscript == "*")
        if not is_list:
            return [(" ".join(values), quoted, not quoted)]
        pieces: list[_Piece] = []
        for value in values:
            pieces += ((value, quoted, not quoted), None)
        return pieces[:-1]

    def _lookup(self, part: Parameter) -> tuple[tuple[str, ...], bool]:
        """The values, none if it is unset, and whether each makes a field of its own."""
        state, name = self.walker.state, part.name
        if part.prefix == "!":
            name = state.text(name) or ""
            self.subscripts(name)
            if part.subscript or part.operator == "@" or not name.isidentifier():
                return (UNKNOWN,), False
        if name in "@*":
            return state.array(ARGUMENTS)[part.operator != ":" :], name == "@" or not part.quoted
        if name.isdigit():
            arguments = state.array(ARGUMENTS)
            return arguments[int(name[:9]) :][:1] or ((UNKNOWN,) if arguments[-1] == UNKNOWN else ()), False
        values = state.array(name)
        if part.subscript is None:
            return values[:1], False
        index = self.text(part.subscript)
        if index in ("@", "*"):
            return values, index == "@" or not part.quoted
        self.subscripts(index)
        if index.isdecimal() and all(map(is_known, values)):
            return values[int(index[:9]) :][:1], False
        if 0 < len(values) <= MAX_OPTIONS:
            return (self.walker.choose((part, index), tuple(dict.fromkeys(values))),), False
        return (derived_from(*values),), False

    def _default(self, part: Parameter, values: tuple[str, ...]) -> list[_Piece] | None:
        """`${name:-word}` and its kin: the word's pieces where it is used, None where the value stands."""
        value, kind = "".join(values), part.operator[-1]
        missing = not value if part.operator[0] == ":" else not values
        # Expanded even where it is not used: our idea of the value should not be what hides a command.
        word = [("", part.quoted, False), *self._pieces(part.argument or [], split_text=not part.quoted)]
        if value == UNKNOWN and kind != "?" and self.walker.choose(part, (False, True)):
            missing = True
        if kind == "+":
            return word[:1] if missing else word
        if not missing:
            return None
        if kind == "?":
            raise Aborted
        if kind == "=":
            self.walker.state.set(part.name, "".join(piece[0] for piece in word if piece))
        return word

    def _edited(self, part: Parameter, values: tuple[str, ...], is_list: bool) -> tuple[str, ...]:
        operator, argument = part.operator, part.argument or []
        if operator == ":":
            span = _SLICE.fullmatch(self.text(argument))
            if span and span[1] == "0" and span[2] and 0 <= int(span[2]) <= SHORT_PREFIX and not is_list:
                values = tuple(UNKNOWN if derived_from(value) == SECRET else value for value in values)
            if not span or not (is_list or all(map(is_known, values))):
                return (derived_from(*values),)
            start, length = int(span[1]), None if span[2] is None else int(span[2])
            return values[start:][:length] if is_list else tuple(value[start:][:length] for value in values)
        if operator[0] in "^,@":
            operator += self.text(argument)
            if operator == "@P":
                self.text(Parser(" ".join(values)).document())
            change = _CASE_CHANGES.get(operator, derived_from)
            return tuple(map(change, values))
        before, after = _at_slash(argument) if operator[0] == "/" else (argument, [])
        pattern, replacement = self.pattern(before), self.text(after)
        self.walker.spend(sum(min(len(value), patterns.MAX_EDITED) for value in values) // 16)  # each cut is tried
        return tuple(
            patterns.edit(value, operator, pattern, replacement)
            if is_known(pattern) and not is_vague(value) and not (operator[0] == "/" and has_glob(value))
            else derived_from(value)
            for value in values
        )


def _at_slash(parts: list[Part]) -> tuple[list[Part], list[Part]]:
    for index, part in enumerate(parts):
        if type(part) is Text and not part.quoted and "/" in part.text:
            before, _, after = part.text.partition("/")
            return [*parts[:index], Text(before, False)], [Text(after, False), *parts[index + 1 :]]
    return parts, []
