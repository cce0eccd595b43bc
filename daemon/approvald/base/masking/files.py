"""Hiding secrets in the lines of a file. Nothing there is about to run, so a value goes whole."""

import re
from collections.abc import Iterator, Sequence

from approvald.base.masking import MASK, fields, hide, shapes
from approvald.base.masking.names import is_secret_name
from approvald.base.masking.scanning import Span
from approvald.base.masking.search import merged, secret_spans

_SETTING = r"""[\s#-]*+(?:export\ )?['"]?(?P<name>[\w.-]++)['"]?\ *+(?:=|:\s|:$)\s*+(?P<value>.*)"""
_SETTINGS_FILE = r"(?:^|[/.])env(?:$|\.)|\.(?:ya?ml|ini|cfg|conf|cnf|properties)$|rc$|credentials$"
_KEY_MATERIAL = r"""[\s'"]*+(?P<value>[A-Za-z0-9+/=]++)(?:\\n)?[\s'",+\\]*+"""


def mask_file_lines(lines: Sequence[str], path: str = "") -> list[str]:
    """One line for each, with its ending. Give it a whole file: a line alone may not show that it is part of a key."""
    is_settings = re.search(_SETTINGS_FILE, path) is not None
    masked, previous = [], ""
    in_key, block_indent, is_kubernetes_secret = False, None, False
    for line in lines:
        text = line.rstrip("\r\n")
        indent = len(text) - len(text.lstrip())
        setting = re.match(_SETTING, text, re.VERBOSE)
        if block_indent is not None and text.strip() and indent <= block_indent:
            block_indent = None
        spans = list(_in_line(text, is_settings))
        if in_key and (material := re.fullmatch(_KEY_MATERIAL, text)):
            spans.append(material.span("value"))
        elif block_indent is not None:
            spans.append(setting.span("value") if setting and is_kubernetes_secret else (indent, len(text)))
        elif setting:
            name, value = setting["name"], setting["value"]
            is_secret = is_secret_name(name) or (name == "value" and is_secret_name(previous))
            is_data = is_kubernetes_secret and name in ("data", "stringData")
            if (is_secret and re.fullmatch(r"[|>][+-]?", value)) or (is_data and not value):
                block_indent = indent
            elif is_secret and is_settings and _is_literal(value):
                quoted = re.match(r"""(['"])(.*)\1""", value)
                start = setting.start("value")
                spans.append((start + 1, start + quoted.end(2)) if quoted else (start, len(text)))
            previous = value.strip("'\"") if name == "name" else ""
            is_kubernetes_secret = value == "Secret" if name == "kind" else is_kubernetes_secret
        if "PRIVATE KEY" in text:
            in_key = text.rfind("-----BEGIN") > text.rfind("-----END")
        masked.append(hide(line, merged(text, [(start, end) for start, end in spans if start < end])))
    return masked


def _is_literal(value: str) -> bool:
    return not (re.match(r"""(?i)['"]?(?:\$[({]|\{\{|[|>#]|(?:true|false|null)$)""", value) or shapes.is_path(value))


def _in_line(text: str, is_settings: bool) -> Iterator[Span]:
    """In source code, what follows a secret's name without quotes is a variable or a call."""
    is_code = not is_settings and re.match(r"\s*+[\w.]++ ?(?::?=|:) [A-Za-z_][A-Za-z_.]*+[,;]?$", text)
    yield from shapes.random_words(text) if is_code else secret_spans(text)
    for value in fields.values(text):
        content = text[value.start : value.end]
        if value.is_quoted and content != MASK and _is_literal(content) and not content.startswith("$"):
            yield value.start, value.end
