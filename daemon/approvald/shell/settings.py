"""Finding the runs of commands that can only test and set variables."""

from itertools import groupby

from approval_shim.words import words
from approvald.shell.syntax import AndOr, Block, If, Node, Settings, Simple

_PREFIXES = words("builtin command")
PROGRAMS = words("export declare typeset unset [ test : true shopt unalias") | _PREFIXES
# Longer runs would be walked anew too often: an agent may give some variable a new value with each command.
_SHORTEST_RUN, _LONGEST_RUN = 4, 10


def with_settings_grouped(script: Node) -> Node:
    if type(script) is not Block:
        return script
    items: list[Node] = []
    for is_setting, group in groupby(script.items, _is_setting):
        run = list(group)
        if is_setting and len(run) >= _SHORTEST_RUN:
            run = [Settings(run[start : start + _LONGEST_RUN]) for start in range(0, len(run), _LONGEST_RUN)]
        items += run
    return Block(items)


def _is_setting(node: Node | None) -> bool:
    """What its words hide is found out when they are expanded."""
    if type(node) is Simple:
        program = next((word for word in node.words if not (isinstance(word, str) and word in _PREFIXES)), ":")
        is_silenced = all(each.operator == ">" and each.target == "/dev/null" for each in node.redirects)
        is_prefixed = bool(node.assignments and node.words) and node.words[0] not in ("export", "declare", "typeset")
        return isinstance(program, str) and program in PROGRAMS and is_silenced and not is_prefixed
    if type(node) is AndOr:
        return _is_setting(node.first) and all(_is_setting(step) for _, step in node.rest)
    if type(node) is If:
        return all(_is_setting(each) for branch in node.branches for each in branch) and _is_setting(node.otherwise)
    return node is None or (type(node) is Block and all(map(_is_setting, node.items)))
