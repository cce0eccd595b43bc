"""Whether the lines that a command would print from a file of settings hold a secret."""

import glob
import os
import re
import subprocess

from approval_shim.words import words
from approvald.base.masking import mask
from approvald.base.masking.names import is_secret_name as is_secret_variable
from approvald.base.masking.shapes import is_path
from approvald.facts.git_setup import ENVIRONMENT
from approvald.model.disk import Disk
from approvald.model.secrets import Layout, Search, Secret
from approvald.model.values import has_glob, is_known
from approvald.rules.file_effects import Written
from approvald.rules.secrets.filters import FILTERS
from approvald.rules.secrets.names import may_hold_secret, seeks_secrets
from approvald.rules.zones import is_secret_name
from approvald.shell.line import LineState

_LONGEST = 256 * 1024
_SEARCH_SECONDS = 0.5
_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist")
_WRITE_NOTHING = FILTERS - {"tee"} | words("cd ls pwd echo printf test [ true find stat sh bash zsh export set sleep")
_SETTING = re.compile(r"""[\s#]*(?:export\s+)?([\w.-]+)\s*[=:]\s*["']?(.*?)["']?\s*""")
_PLACEHOLDER = re.compile(
    r"(?i)|true|false|null|none|<.*>|\$\{?\w+\}?|.*(?:your[-_ ]|change[-_]?(?:me|this)|placeholder|\.\.\.).*"
)
_RANDOM = re.compile(r"(?=[\w+-]*\d)(?=[\w+-]*[A-Za-z])[A-Za-z0-9+]{20,}")


def would_show_secret(secret: Secret, line: LineState) -> bool:
    """The file decides where it can be read, and otherwise the names that are searched for."""
    if secret.layout is not Layout.SETTINGS or not secret.path or not is_known(secret.path):
        return may_hold_secret(secret)
    disk, path = line.context.disk, secret.path
    if disk is None:
        return may_hold_secret(secret) and not (_is_copied_example(path, line) and not _is_conditional(line))
    paths = list(filter(is_secret_name, glob.glob(path))) if has_glob(path) else [path]
    texts = [disk.read(each, _LONGEST) for each in paths if disk.exists(each)]
    if any(text is None or len(text) >= _LONGEST for text in texts):
        return True
    if (path in line.files or not texts) and not _is_copied_example(path, line):
        may_appear = path in line.files or _may_write_first(secret, line)
        if may_appear and may_hold_secret(secret):
            return True
    lines = "\n".join(filter(None, texts)).splitlines()
    public = _example_lines(disk, os.path.dirname(path))
    secret_lines = {each for each in lines if each not in public and _is_secret(each)}
    for search in secret.searches if secret_lines else ():
        lines = _picked(search, lines)
    return not secret_lines.isdisjoint(lines)


def holds_secret(path: str) -> bool:
    """True too if the file cannot be read."""
    text, public = Disk().read(path, _LONGEST), _example_lines(Disk(), os.path.dirname(path))
    return text is None or any(each not in public and _is_secret(each) for each in text.splitlines())


def _is_copied_example(path: str, line: LineState) -> bool:
    """Whether all that the line does to the file is to copy it from an example."""
    writers = [by for by, effect, _ in line.effects if isinstance(effect, Written) and effect.location.path == path]
    return bool(writers) and all(by.name == "cp" and os.path.basename(by.args[0]) in _EXAMPLES for by in writers)


def _is_conditional(line: LineState) -> bool:
    return any(re.search(r"\|\||\bif\b|\[ |\btest\b", text) for text in line.texts)


def _may_write_first(secret: Secret, line: LineState) -> bool:
    for command in line.commands:
        if secret.finding and command.part == secret.finding.part and command.name in FILTERS:
            break
        if command.name not in _WRITE_NOTHING and not command.script:
            return True
    return False


def _example_lines(disk: Disk, folder: str) -> set[str]:
    return {each for name in _EXAMPLES for each in (disk.read(f"{folder}/{name}", _LONGEST) or "").splitlines()}


def _is_secret(line: str) -> bool:
    setting = _SETTING.fullmatch(line)
    if setting and _PLACEHOLDER.fullmatch(setting[2]):
        return False
    if setting and re.match(r"(?:NEXT|EXPO)_PUBLIC_|VITE_", setting[1]) and "SECRET" not in setting[1]:
        return False  # it is sent to every browser
    name, value = setting.groups() if setting else ("", "")
    is_named_so = name == "KEY" or is_secret_variable(name) or (seeks_secrets(name) and not value.isdigit())
    return (is_named_so and not is_path(value)) or mask(line) != line or _RANDOM.search(line) is not None


def _picked(search: Search, lines: list[str]) -> list[str]:
    """grep reads its own patterns best, and can be stopped. If it cannot tell, any line may be picked."""
    if not all(map(is_known, search.patterns)):
        return lines
    argv = ["grep", "-a", *search.options, *(f"--regexp={pattern}" for pattern in search.patterns)]
    try:
        text = os.fsencode("\n".join(lines))
        done = subprocess.run(argv, input=text, capture_output=True, timeout=_SEARCH_SECONDS, env=ENVIRONMENT)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return lines
    return os.fsdecode(done.stdout).splitlines() if done.returncode < 2 else lines
