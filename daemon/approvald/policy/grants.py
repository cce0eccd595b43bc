"""What a person has allowed: `command_allowlist` entries, session grants, and approvals of an outer command."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator

from approvald.model.findings import Finding, Rule, Tier
from approvald.model.values import as_pattern, is_known
from approvald.policy.hermes_categories import HERMES_CATEGORIES

_OWN_ENTRY = re.compile(r"(?:sudo:)?(?:[a-z]+\.[a-z-]+|custom\.\S+)(?: |$)")
# On another host, whose name and a colon come first, `~` is that host's home.
_SHORT_PATH = re.compile(r"(\S+ (?![^\s/]+:)(?:[^/~.].* in )?)(/.*|(?:~|\.\.?)(?:/.*)?)")
_OPERATORS = re.compile(r"[;&|<>`\n]|\$\(")
_DATABASE_COMPANIONS = ("-wal", "-shm", "-journal")  # SQLite's, which are part of the file
_WIDER = {"files.delete": "files.delete-tree"}


class Grants:
    """An entry is `RULE TARGET`, or one of Hermes's three forms: a command, a glob of commands, a category."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self._entries = frozenset(entries)
        self._by_rule = {rule: entry for entry in self._entries for rule in HERMES_CATEGORIES.get(entry, ())}
        self._globs = [e for e in self._entries if any(c in e for c in "*?[") and not _OWN_ENTRY.match(e)]

    def __bool__(self) -> bool:
        return bool(self._entries)

    def covering(self, finding: Finding, command: str) -> str | None:
        """The entry that covers a finding of the model's command."""
        if grant := finding.grant:
            exact = finding.entry_for(finding.target) or grant
            candidates = (entry for each in (grant, exact) for entry in covering_entries(finding.rule, each))
            if own := next((entry for entry in candidates if entry in self._entries), None):
                return own
            if finding.rule.id in self._by_rule and not finding.privileged:
                return self._by_rule[finding.rule.id]
        command = command.strip()
        if command in self._entries:
            return command
        if _OPERATORS.search(command):
            return None
        return next((glob for glob in self._globs if fnmatch.fnmatchcase(command, glob)), None)


def with_full_paths(entry: str, directory: str, home: str) -> str:
    """In `RULE TARGET`, a path may start with `~` or `.`. It is the whole target, or follows the last "in"."""
    if not (_OWN_ENTRY.match(entry) and (found := _SHORT_PATH.fullmatch(entry))):
        return entry
    start, path = found.groups()
    return start + os.path.normpath(home + path[1:] if path[0] == "~" else os.path.join(directory, path))


def covering_entries(rule: Rule, grant: str) -> Iterator[str]:
    """The grant itself, and each wider one."""
    for entry in (grant, grant.replace(rule.id, _WIDER.get(rule.id, rule.id), 1)):
        yield entry
        if rule.covers_below and entry.endswith(_DATABASE_COMPANIONS):
            yield entry.rpartition("-")[0]
        while rule.covers_below and entry.count("/") > 1:
            entry = entry.rpartition("/")[0]
            yield entry


def was_shown(finding: Finding, approved: Finding) -> bool:
    """Whether approving a finding of an outer command also approved this one, seen as that command runs."""
    if finding.rule.tier is Tier.HARDLINE or approved.rule.id not in (finding.rule.id, _WIDER.get(finding.rule.id)):
        return False
    if finding.privileged and not approved.privileged:
        return False
    if finding.target == approved.target:
        return True
    if not finding.rule.covers_below:
        return not is_known(approved.target) and fnmatch.fnmatchcase(finding.target, as_pattern(approved.target))
    return reaches(approved.target, finding.target)


def reaches(target: str, path: str) -> bool:
    """Whether the path is at or below a finding's target, which may be a glob."""
    if path == target or (target and path.startswith(target + "/")):
        return True
    pattern = as_pattern(target)
    if "/**/" in pattern:
        pattern = pattern.replace("/**/", "/*")
        return fnmatch.fnmatchcase(path, pattern) or fnmatch.fnmatchcase(path, pattern + "/*")
    names, patterns = path.split("/"), pattern.split("/")
    return len(names) >= len(patterns) and all(map(fnmatch.fnmatchcase, names, patterns))
