"""Hiding secrets in the lines of a file. Nothing there is about to run, so a value goes whole."""

import re
from collections.abc import Iterator, Sequence

from approvald.base.masking import fields, hide, shapes
from approvald.base.masking.names import is_secret_name
from approvald.base.masking.scanning import Span
from approvald.base.masking.search import merged, secret_spans

_SETTING = r"""[\s#-]*+(?:export )?['"]?(?P<name>[\w.-]++)['"]? *+(?:=|:\s|:$)\s*+(?P<value>.*)"""
_SETTINGS_FILE = r"\.(?:ya?ml|ini|cfg|conf|cnf|properties)$|(?:^|/)\.\w+rc$|credentials$"
_ENV_FILE = r"(?:^|[/.])env(?:$|\.)"
_SECRET_FILE = r"\.(?:key|token|secret|pass|password)$|/\.?secrets/[^./]+(?:\.txt)?$"
_OPAQUE = r"""['"]?(?=\w*\d)(?=\w*[A-Za-z])[A-Za-z0-9]{12,}={0,2}['"]?\s*"""
_SOURCE_FILE = r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|swift|php|cs|c|cc|cpp|h|lua|tf)$"
_KEY_MATERIAL = r"""[\s'"]*+([A-Za-z0-9+/=]++)(?:\\n)?[\s'",+\\]*+"""


def mask_file_lines(lines: Sequence[str], path: str = "") -> list[str]:
    """One line for each, with its ending. Give it a whole file: a line alone may not show that it is part of a key."""
    texts = [line.rstrip("\r\n") for line in lines]
    is_source = re.search(_SOURCE_FILE, path) is not None
    spans = [list(_in_line(text, is_source)) for text in texts]
    found = [*_in_private_keys(texts), *_in_files_of_secrets(texts, path)]
    if (is_env := bool(re.search(_ENV_FILE, path))) or re.search(_SETTINGS_FILE, path):
        found += _in_settings(texts, is_env)
    for number, span in found:
        spans[number].append(span)
    return [
        hide(line, merged(line, (span for span in each if span[0] < span[1])))
        for line, each in zip(lines, spans, strict=True)
    ]


def _in_line(text: str, is_source: bool) -> Iterator[Span]:
    for start, end in secret_spans(text):
        # In source code, what follows a secret's name outside any string is a variable.
        is_variable = is_source and re.fullmatch(r"[A-Za-z_][\w.]*[,;]?", text[start:end])
        if not is_variable or re.search("['\"`#]|//", text[max(0, start - 200) : start]):
            yield start, end
    for value in fields.values(text):
        if value.is_quoted and _is_literal(text[value.start : value.end]):
            yield value.start, value.end


def _in_private_keys(texts: list[str]) -> Iterator[tuple[int, Span]]:
    in_key = False
    for number, text in enumerate(texts):
        if "PRIVATE KEY" in text:
            in_key = text.rfind("-----BEGIN") > text.rfind("-----END")
        elif in_key and (material := re.fullmatch(_KEY_MATERIAL, text)):
            yield number, material.span(1)


def _in_files_of_secrets(texts: list[str], path: str) -> Iterator[tuple[int, Span]]:
    """A `.netrc`, or a file such as `db_password`, `master.key` or `secrets/db` that holds one word."""
    name = path.rpartition("/")[2].removesuffix(".txt")
    is_named_so = re.search(_SECRET_FILE, path) or ("." not in name[1:] and is_secret_name(name))
    is_one_secret = is_named_so and sum(map(bool, texts)) == 1
    if is_one_secret or name.endswith("netrc"):
        for number, text in enumerate(texts):
            if match := re.search(r"^(.+)" if is_one_secret else r"\bpassword\s++(\S+)", text):
                yield number, match.span(1)


def _in_settings(texts: list[str], is_env: bool) -> Iterator[tuple[int, Span]]:
    """In a `.env`, a long run of letters and digits is a secret whatever it is called."""
    block_indent, is_data, previous, open_quote = None, False, "", ""
    for (number, text), is_kubernetes_secret in zip(enumerate(texts), _in_kubernetes_secret(texts), strict=True):
        if open_quote:
            rest, is_closed, _ = text.partition(open_quote)
            yield number, (0, len(rest))
            open_quote = "" if is_closed else open_quote
            continue
        indent, setting = len(text) - len(text.lstrip()), re.match(_SETTING, text)
        if block_indent is not None and (indent > block_indent or not text.strip()):
            yield number, setting.span("value") if setting and is_data else (indent, len(text))
            continue
        block_indent = None
        if not setting:
            continue
        name, value, start = setting["name"], setting["value"], setting.start("value")
        is_secret = is_secret_name(previous if name == "value" else name)
        is_secret = is_secret or (is_env and bool(re.fullmatch(_OPAQUE, value)))
        is_data = is_kubernetes_secret and name in ("data", "stringData") and not value
        if is_data or (is_secret and re.fullmatch(r"[|>][+-]?", value)):
            block_indent = indent
        elif is_secret and _is_literal(value):
            quoted = re.match(r"""(['"])(.*)\1""", value)
            open_quote = value[0] if not quoted and value.startswith(("'", '"')) else ""
            yield number, (start + 1, start + quoted.end(2)) if quoted else (start, len(text))
        previous = value.strip("'\"") if name == "name" else ""


def _in_kubernetes_secret(texts: list[str]) -> Iterator[bool]:
    """For each line. `kind` may come last in its document."""
    for document in re.split(r"\n(?=---)", "\n".join(text.replace("\n", " ") for text in texts)) if texts else ():
        yield from [re.search(r"(?m)^kind: Secret\b", document) is not None] * (document.count("\n") + 1)


def _is_literal(value: str) -> bool:
    refers = re.match(r"""['"]?(?:\$[({]|\$[A-Z_]+\b|\{\{|(?i:true|false|null)$)""", value)
    return not (refers or shapes.is_path(value))
