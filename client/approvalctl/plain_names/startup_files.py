"""The one line that `install` adds to each shell's start-up file, and taking it out again byte for byte."""

import contextlib
import operator
import os
import re
import shlex
import shutil
import stat
import subprocess
from itertools import takewhile
from typing import NamedTuple

from approvalctl.plain_names.launchers import launcher_folder
from approvald.base.atomic_files import read_if_present
from approvald.base.errors import UserError
from approvald.base.paths import Paths

# The line ends in a comment, so it still works once an editor has given it a CR. The comment says what else to undo.
_TAG = "  # added by approvalctl install"
_NEW_FILE, _LINE_BREAK = ", with this file", ", with the line break before it"
_OUR_LINE = re.compile(rf"(?m)^(.*){_TAG}({_NEW_FILE}|{_LINE_BREAK})?[ \t]*\r?(?:\n|\Z)".encode())
_GONE = "echo 'approvald has been removed, so agents start unguarded.' >&2"
_BASH_LOGIN_FILES = (".bash_profile", ".bash_login", ".profile")
_ZSH_FILES = (".zshrc", ".zprofile")  # editors and launchers use `zsh -lc`, which reads only the second
_ZSH_SECONDS = 10


class StartupFile(NamedTuple):
    path: str
    line: str

    def is_current(self) -> bool:
        # Anything but a file, such as a link to /dev/null, must not be read or written.
        found = _OUR_LINE.search(read_if_present(self.path)) if os.path.isfile(self.path) else None
        return found is not None and found[1].strip() == os.fsencode(self.line)

    def shown(self) -> str:
        return self.line + _TAG


def startup_files(paths: Paths) -> list[StartupFile]:
    """Of the shells that are installed. A login bash reads only the first of its files, and not .bashrc."""
    home, files = paths.home, dict[str, StartupFile]()
    login = next((name for name in _BASH_LOGIN_FILES if os.path.exists(f"{home}/{name}")), ".profile")
    script = _shell_word(f"{launcher_folder(paths)}/init.sh", home)
    line = f'if [ -r {script} ]; then . {script}; elif [ -n "${{PS1-}}" ]; then {_GONE}; fi'
    wanted, zsh_folder = [f"{home}/.bashrc", f"{home}/{login}"], _zsh_folder(home)
    if shutil.which("zsh") or os.path.exists(f"{zsh_folder}/.zshrc"):
        wanted += (f"{zsh_folder}/{name}" for name in _ZSH_FILES)
    for path in wanted:
        files.setdefault(os.path.realpath(path), StartupFile(path, line))
    if os.path.exists(path := f"{paths.config_home}/fish/config.fish") or shutil.which("fish"):
        script = _shell_word(f"{launcher_folder(paths)}/init.fish", home)
        line = f"if test -r {script}; source {script}; else if status is-interactive; {_GONE}; end"
        files[path] = StartupFile(path, line)
    return list(files.values())


def files_with_line(paths: Paths) -> list[str]:
    """Also those that were changed under another ZDOTDIR or XDG_CONFIG_HOME."""
    recorded = os.fsdecode(read_if_present(_record(paths))).split("\0")
    usual = (f"{paths.home}/{name}" for name in (*_BASH_LOGIN_FILES, *_ZSH_FILES, ".config/fish/config.fish"))
    candidates = (*recorded, *usual, *(file.path for file in startup_files(paths)))
    existing = {os.path.realpath(path): path for path in candidates if os.path.isfile(path)}
    return [path for path in existing.values() if _OUR_LINE.search(read_if_present(path))]


def add_line(file: StartupFile, paths: Paths) -> None:
    is_new = not os.path.exists(file.path)
    if not is_new:
        _require_writable(file.path)
    content, line = read_if_present(file.path), os.fsencode(file.line)
    if found := _OUR_LINE.search(content):
        content = content[: found.start(1)] + line + content[found.end(1) :]
    elif content.endswith(b"\n") or not content:
        content += line + f"{_TAG}{_NEW_FILE * is_new}\n".encode()
    else:
        content += b"\n" + line + f"{_TAG}{_LINE_BREAK}\n".encode()
    with open(_record(paths), "ab") as record:
        record.write(os.fsencode(file.path) + b"\0")
    os.makedirs(os.path.dirname(file.path), exist_ok=True)
    _rewrite(file.path, content)


def remove_line(path: str) -> None:
    _require_writable(path)
    content, note = read_if_present(path), ""
    while found := _OUR_LINE.search(content):
        before, after, note = content[: found.start()], content[found.end() :], (found[2] or b"").decode()
        content = before.removesuffix(b"\n") if note == _LINE_BREAK and not after else before + after
    if note == _NEW_FILE and not content:
        os.unlink(os.path.realpath(path))
    else:
        _rewrite(path, content)


def _rewrite(path: str, content: bytes) -> None:
    """In place and from the first difference on, which keeps links, the owner and a container's bind mount."""
    old = read_if_present(path)
    start = sum(takewhile(bool, map(operator.eq, old, content)))
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o644), "wb", buffering=0) as file:
        # Room is taken first, so that a full disk leaves no half of a line.
        if len(content) > len(old):
            os.posix_fallocate(file.fileno(), len(old), len(content) - len(old))
        file.seek(start)
        file.write(content[start:])
        file.truncate()


def _require_writable(path: str) -> None:
    """Root could write to a read-only file, but whoever made it so did not want that."""
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):
        raise UserError("it is not a regular file")
    if not (mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise UserError("it is read-only")


def _record(paths: Paths) -> str:
    return f"{launcher_folder(paths)}/startup-files"


def _zsh_folder(home: str) -> str:
    """ZDOTDIR is usually set in .zshenv, and need not be exported, so zsh is asked."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        argv = ["zsh", "-c", 'print -rn -- "\n${ZDOTDIR:-$HOME}"']
        output = subprocess.check_output(
            argv, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_ZSH_SECONDS
        )
        if os.path.isabs(folder := os.fsdecode(output.rpartition(b"\n")[2])):
            return folder
    return os.environ.get("ZDOTDIR") or home


def _shell_word(path: str, home: str) -> str:
    """From $HOME if it can be, since people share these files between machines."""
    rest = path.removeprefix(home)
    return f'"$HOME{rest}"' if rest != path and re.fullmatch(r"/[\w./-]+", rest) else shlex.quote(path)
