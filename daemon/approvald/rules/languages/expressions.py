"""Works out the text of simple expressions from their tokens: literals, variables, joins and well-known paths."""

import posixpath
import re
from collections.abc import Iterator

from approvald.model.values import DECODED, DOWNLOADED, NAME, UNKNOWN, derived_from
from approvald.rules.languages.dialects import JAVASCRIPT, Dialect
from approvald.rules.languages.program import InlineProgram
from approvald.rules.languages.scanner import Token, TokenKind, scan

Tokens = list[Token]

_ENDS = (";", "\n", ")", "]", "}")
_MODIFIERS = ("if", "unless", "or", "and", "for", "foreach", "while", "do", "end")
_DECODES = r"(?i).*(atob|decode64|decode_base64|base64_?decode|b64decode|hex2bin|gzinflate|str_rot13)|pack"
_DOWNLOADS = r"fetch|get|URI\.open|Net::HTTP\.get|(.*\.)?urlopen|LWP::Simple::get"
_KEEPS_TEXT = r"(.*\.)?(glob(Sync)?|normalize|realpath(Sync)?)|require|import|Dir|String|Pathname(\.new)?"
_MAX_TEXT = 100_000


def is_symbol(token: Token, *texts: str) -> bool:
    return token.kind is TokenKind.SYMBOL and token.text in texts


def until_end(tokens: Tokens, start: int, *, enclosed: bool = False) -> Tokens:
    """The tokens from `start` to the end of the statement, or to the bracket that closes around them."""
    depth = 0
    for index in range(start, len(tokens)):
        kind, text = tokens[index]
        if kind is TokenKind.SYMBOL:
            if not depth and text in _ENDS and (not enclosed or text in ")]}"):
                return tokens[start:index]
            depth += (text in "([{") - (text in ")]}")
        elif kind is TokenKind.NAME and not depth and not enclosed and text in _MODIFIERS:
            return tokens[start:index]
    return tokens[start:]


def split_at(tokens: Tokens, *separators: str) -> list[Tokens]:
    parts: list[Tokens] = [[]]
    depth = 0
    for token in tokens:
        if not depth and is_symbol(token, *separators):
            parts.append([])
        elif not is_symbol(token, "\n"):
            depth += is_symbol(token, "(", "[", "{") - is_symbol(token, ")", "]", "}")
            parts[-1].append(token)
    return [part for part in parts if part]


class Evaluator:
    def __init__(self, program: InlineProgram, dialect: Dialect, variables: dict[str, str]) -> None:
        self.program = program
        self.dialect = dialect
        self.variables = variables
        self.lists = {"@ARGV": list(program.argv), "ARGV": list(program.argv)}

    def words(self, tokens: Tokens) -> list[str]:
        """The elements of a list, or the one value of anything else."""
        if tokens and tokens[0].kind is TokenKind.WORDS:
            return tokens[0].text.split()
        if len(tokens) == 1 and tokens[0].kind is TokenKind.NAME and tokens[0].text in self.lists:
            return list(self.lists[tokens[0].text])
        if tokens and (is_symbol(tokens[0], "[") or (is_symbol(tokens[0], "(") and is_symbol(tokens[-1], ")"))):
            return [self.text(part) for part in split_at(until_end(tokens, 1, enclosed=True), ",")]
        return [self.text(tokens)]

    def text(self, tokens: Tokens) -> str:
        """Terms are joined whether `+`, `.` or nothing stands between them. Any other operator gives unknown text."""
        self.program.command.spend(len(tokens) // 8)  # each level of nesting reads its tokens again
        terms = list(self._terms(tokens))
        text = "".join(term or "" for term in terms)
        return derived_from(text) if None in terms or len(text) > _MAX_TEXT else text

    def _terms(self, tokens: Tokens) -> Iterator[str | None]:
        index = 0
        previous: str | None = ""
        while index < len(tokens):
            token = tokens[index]
            index += 1
            inner: Tokens | None = None
            term: str | None
            if is_symbol(token, "("):
                token, index = Token(TokenKind.NAME, "String"), index - 1
            if token.kind is TokenKind.NAME and index < len(tokens) and is_symbol(tokens[index], "(", "[", "{"):
                inner = until_end(tokens, index + 1, enclosed=True)
                index += len(inner) + 2
            if token.kind is TokenKind.NAME and token.text in ("require", "import") and _is_member(tokens, index):
                continue
            if token.kind is TokenKind.NAME:
                term = self._named(token.text, [self.text(part) for part in split_at(inner or [], ",")], inner)
            elif token.kind in (TokenKind.TEXT, TokenKind.TEMPLATE):
                term = self.literal(token)
            else:
                term = "" if is_symbol(token, "+", ".", "..", "\n") else None
            # A method that we do not know may make anything of what it is called on.
            yield None if token.text.startswith(".") and token.kind is TokenKind.NAME and previous and term else term
            previous = term

    def literal(self, token: Token) -> str:
        expression = r"\$\{([^}]*)\}" if self.dialect is JAVASCRIPT else self.dialect.interpolation

        def expand(found: re.Match[str]) -> str:
            if found[0].startswith("\\"):
                return {"n": "\n", "t": "\t"}.get(found[0][1], found[0][1])
            return self.text(scan(found[found.lastindex or 0], self.dialect))

        expands = token.kind is not TokenKind.TEXT and expression
        return re.sub(rf"\\.|{expression}" if expands else r"\\.", expand, token.text)

    def _named(self, name: str, args: list[str], inner: Tokens | None) -> str:
        program, first = self.program, args[0] if args else ""
        if inner is None and (known := self.variables.get(name, self.variables.get("$" + name))) is not None:
            return known
        if found := re.fullmatch(r"(?:process|Bun)\.env\.(\w+)", name):
            return program.variable(found[1], UNKNOWN)
        if inner and re.fullmatch(r"\$?_?ENV(IRON|\.fetch)?|\$_SERVER|(.*\.)?(getenv|env|env\.get|environ)", name):
            return program.variable(inner[0].text, UNKNOWN)
        if re.fullmatch(r"(.*\.)?homedir|Dir\.home|System\.user_home!?", name):
            return program.variable("HOME")
        if re.fullmatch(r"(.*\.)?tmpdir|sys_get_temp_dir", name):
            return program.temp
        if re.fullmatch(r"(.*\.)?mkdtemp(Sync)?|Dir\.mktmpdir|tempnam|tempdir", name):
            return (first or program.temp + "/") + NAME
        if re.fullmatch(r"(process|Deno)\.cwd|Dir\.pwd|getcwd", name):
            return program.path(".")
        if re.fullmatch(r"(path|File)?\.(join|resolve)|join|resolve", name) and args:
            return posixpath.join(*args) if name.endswith("resolve") else "/".join(args)
        if re.fullmatch(r"(.*\.)?(expand_path|expanduser)|glob", name) and args:
            return program.expand_user(first)
        if re.fullmatch(r"\$?ARGV|process\.argv", name) and first.isdecimal():
            return [*program.argv[int(first) - name.startswith("process") :], UNKNOWN][0]
        if re.fullmatch(_DECODES, name) or (name == "Buffer.from" and args[1:] in (["base64"], ["hex"])):
            return DECODED
        if re.fullmatch(_DOWNLOADS, name) or first.startswith(("http://", "https://")):
            return DOWNLOADED
        if name in ("Date.now", "process.pid"):
            return NAME
        if name in ("await", "new", ".toString", ".to_s", ".trim", ".chomp"):
            return ""
        if re.fullmatch(_KEEPS_TEXT, name) and args:
            return first
        return name if name.isdecimal() else derived_from(*args)


def _is_member(tokens: Tokens, index: int) -> bool:
    return index < len(tokens) and tokens[index].kind is TokenKind.NAME and tokens[index].text.startswith(".")
