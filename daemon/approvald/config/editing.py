"""Changing one setting in the text of a valid config, leaving every other byte as the user wrote it."""

import math

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from approvald.base.errors import UserError
from approvald.config.parsing import ConfigError, compose, is_empty, pairs, parse_config
from approvald.config.schema import Mode

_ALLOWLIST = "command_allowlist"


def with_mode(text: str, mode: Mode) -> str:
    return with_setting(text, "approvals.mode", mode)


def with_grants(text: str, entries: list[str]) -> str:
    return with_setting(text, _ALLOWLIST, entries)


def with_setting(text: str, key: str, value: object) -> str:
    """Set the value of a dotted key. A list's entries are added to those that it has."""
    settings = parse_config(text).settings()
    if key not in settings:
        raise UserError(f"there is no setting {key!r}")
    old, new = settings[key], _as_read(key, value)
    added = []
    if isinstance(old, tuple) and isinstance(new, tuple):
        added = [entry for entry in dict.fromkeys(new) if entry not in old]
        new = (*old, *added)
        inline, block = _spell_list(list(new))
    else:
        inline, block = _spell_scalar(value), []
    if new == old:
        return text
    return _checked(_put(text, key, inline, block, added), settings | {key: new})


def _as_read(key: str, value: object) -> object:
    """What the parser makes of a value, or its complaint."""
    section, _, name = key.rpartition(".")
    alone = yaml.safe_dump({section: {name: value}} if section else {name: value}, default_style='"', width=math.inf)
    try:
        return parse_config(alone).settings()[key]
    except ConfigError as error:
        raise UserError(str(error).partition(": ")[2]) from error


def _put(text: str, key: str, inline: str, block: list[str], added: list[str]) -> str:
    section_name, _, name = key.rpartition(".")
    parent = root = compose(text)
    if section_name:
        section = _find(root, section_name)
        nested = f"{{{name}: {inline}}}", _key_lines(name, inline, block)
        if section is None:
            return _add_key(text, root, section_name, *nested)
        if is_empty(section[1]):
            return _fill(text, root, section, *nested)
        parent = section[1]

    found = _find(parent, name)
    if found is None:
        return _add_key(text, parent, name, inline, block)
    node = found[1]
    if not block:
        return _replace(text, node, inline)
    if not isinstance(node, SequenceNode) or not node.value:
        return _fill(text, parent, found, inline, block)
    if node.flow_style:
        end = _end(node.value[-1])
        return text[:end] + "".join(f", {_quote(entry)}" for entry in added) + text[end:]
    indent = " " * node.start_mark.column
    return _insert_lines(text, _end(node), [indent + line for line in _spell_list(added)[1]])


def without_grant(text: str, entry: str) -> str:
    config = parse_config(text)
    left = [each for each in config.command_allowlist if each != entry]
    root = compose(text)
    found = _find(root, _ALLOWLIST)
    if found is None or entry not in config.command_allowlist:
        return text
    node, edited = found[1], text
    if not isinstance(node, SequenceNode):
        edited = _replace(text, node, _spell_list(left)[0])
    else:
        for item in reversed([item for item in node.value if item.value == entry]):
            start, end = item.start_mark.index, _end(item)
            if not node.flow_style:
                start = edited.rindex("-", 0, start)
            elif edited[end:].lstrip().startswith(","):
                end = edited.index(",", end) + 1
            edited = _cut(edited, start, end)
    return _checked(edited, config.settings() | {_ALLOWLIST: tuple(left)})


def _checked(edited: str, expected: dict[str, object]) -> str:
    """YAML has more layouts than this module knows, so never trust an edit without reading it back."""
    try:
        if parse_config(edited).settings() == expected:
            return edited
    except ConfigError:
        pass
    raise UserError("the config file's layout cannot be edited safely; use `approvalctl config edit`")


def _find(mapping: Node | None, name: str) -> tuple[Node, Node] | None:
    return next(((key, value) for key, value in pairs(mapping) if key.value == name), None)


def _quote(entry: str) -> str:
    return yaml.safe_dump(entry, default_style='"', allow_unicode=True, width=math.inf).strip()


def _spell_scalar(value: object) -> str:
    # Spelled as an item of a flow list, it is quoted enough for any place.
    return '"off"' if value == "off" else yaml.safe_dump([value], default_flow_style=True, width=math.inf)[1:-2]


def _spell_list(entries: list[str]) -> tuple[str, list[str]]:
    """In flow style, and as the lines of a block."""
    quoted = [_quote(entry) for entry in entries]
    return f"[{', '.join(quoted)}]", [f"- {entry}" for entry in quoted]


def _end(node: Node) -> int:
    """Where a node's own text ends. PyYAML's mark for a block lies past the comments that follow it."""
    if isinstance(node, ScalarNode):
        return int(node.end_mark.index) - (node.style in ("|", ">"))
    if isinstance(node, (MappingNode, SequenceNode)) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])
    return int(node.end_mark.index)


def _replace(text: str, node: Node, value: str) -> str:
    start, end = node.start_mark.index, _end(node)
    return text[:start] + (" " if start == end else "") + value + text[end:]


def _fill(text: str, parent: Node | None, pair: tuple[Node, Node], inline: str, block: list[str]) -> str:
    """Give an existing key a new value."""
    key, value = pair
    if isinstance(parent, MappingNode) and parent.flow_style:
        return _replace(text, value, inline)
    head = text[: value.start_mark.index].rstrip(" ")
    indent = " " * (key.start_mark.column + 2)
    return _insert_lines(head + text[_end(value) :], len(head), [indent + line for line in block])


def _key_lines(name: str, inline: str, block: list[str]) -> list[str]:
    return [f"{name}:", *(f"  {line}" for line in block)] if block else [f"{name}: {inline}"]


def _add_key(text: str, mapping: Node | None, name: str, inline: str, block: list[str]) -> str:
    lines = _key_lines(name, inline, block)
    if not isinstance(mapping, MappingNode):
        return _insert_lines(text, len(text.rstrip()), lines)
    if mapping.flow_style:
        start = mapping.start_mark.index + 1
        return f"{text[:start]}{name}: {inline}{', ' if mapping.value else ''}{text[start:]}"
    indent = " " * mapping.value[0][0].start_mark.column
    return _insert_lines(text, _end(mapping), [indent + line for line in lines])


def _insert_lines(text: str, position: int, lines: list[str]) -> str:
    """Add lines below the one that holds `position`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    end = text.find("\n", position) + 1 or len(text)
    head = text[:end] if not text or text[:end].endswith("\n") else text[:end] + newline
    return head + "".join(line + newline for line in lines) + text[end:]


def _cut(text: str, start: int, end: int) -> str:
    """Remove a span, and its line too if nothing else is on it."""
    line_start, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
    if (text[line_start:start] + text[end:line_end]).strip():
        return text[:start] + text[end:].lstrip(" ")
    return text[:line_start] + text[line_end:]
