"""The calls in Python's library that delete, overwrite or start something."""

import re
import shlex

from approval_shim import path_names
from approvald.model.values import DOWNLOADED, SECRET, UNKNOWN
from approvald.rules.languages.program import InlineProgram
from approvald.rules.languages.python_values import PathText, Value, items, text
from approvald.rules.system.guard import CONTROL
from approvald.rules.system.network import REMOTE_SHELL

_SHELLS_OUT = r"os\.(system|popen)|(subprocess|commands)\.get\w*output|asyncio\.create_subprocess_shell|pexpect\.\w+"
_STARTS = r"subprocess\.(run|call|check_call|check_output|Popen)|pty\.spawn"
SOCKET = UNKNOWN + "socket"
_FIRST_KEYWORDS = ("path", "file", "args", "command", "cmd", "src")


def library_effect(program: InlineProgram, name: str, args: list[Value], keywords: dict[str, Value]) -> str | None:
    """Judge a call. Returns its value, or None if it is not one of those that have an effect."""
    args = args or [keywords[key] for key in _FIRST_KEYWORDS if key in keywords]
    first, second, *_ = *map(text, args), UNKNOWN, UNKNOWN
    match name:
        case "shutil.rmtree" | "distutils.dir_util.remove_tree":
            program.deletes(first, recursive=True)
        case "os.remove" | "os.unlink":
            program.deletes(first, recursive=False)
        case "os.truncate":
            program.truncates(first)
        case "open" | "io.open" | "codecs.open":
            program.opens(first, second if args[1:] else text(keywords.get("mode", "r")))
            return SECRET if first == path_names.ACCOUNT_LIST else UNKNOWN
        case "shutil.unpack_archive":
            program.acts_like(["tar", "-xC", second if args[1:] else text(keywords.get("extract_dir", "."))])
        case "os.chdir":
            program.directory = program.path(first)
        case "os.rename" | "os.replace" | "shutil.move":
            program.acts_like(["mv", "--", first, second])
        case "shutil.copy" | "shutil.copy2" | "shutil.copyfile":
            program.acts_like(["cp", "--", first, second])
        case "os.chmod" if second.isdecimal():
            program.acts_like(["chmod", f"{int(second):o}", "--", first])
        case "os.chown" | "shutil.chown":
            program.acts_like(["chown", "--", second, first])
        case "requests.delete" | "httpx.delete":
            program.requests_delete(first)
        case "urllib.request.Request" if keywords.get("method") == "DELETE":
            program.requests_delete(first)
        case "requests.request" | "httpx.request" if first.upper() == "DELETE":
            program.requests_delete(second)
        case "keyring.get_password" | "keyring.delete_password":
            program.acts_like(["keyring", name.removeprefix("keyring.")[:3], first])
        case "requests.post" | "requests.put" | "httpx.post" | "httpx.put" | "urllib.request.urlopen":
            if SECRET in text([*args, *keywords.values()]):
                program.starts(["curl", "-d", SECRET])
            return None
        case "print" | "sys.stdout.write" if DOWNLOADED in first:
            program.printed = DOWNLOADED
        case "os.kill":
            program.acts_like(["kill", "-s", second if second.isdecimal() else "TERM", "--", first])
        case "os.dup2" if first == SOCKET:
            program.command.flag(REMOTE_SHELL)
        case "socket.socket" | "socket.create_connection":
            return SOCKET
        case "asyncio.create_subprocess_exec":
            program.starts([text(arg) for arg in args])
        case _ if re.fullmatch(_SHELLS_OUT, name):
            program.starts_shell(first)
        case _ if re.fullmatch(_STARTS, name) and args:
            _starts(program, args[0], keywords)
        case _ if found := re.fullmatch(r"os\.(exec|spawn|posix_spawn)([lv]?)p?e?", name):
            path, *rest = args[found[1] == "spawn" :] or [UNKNOWN]
            argv = rest if found[2] == "l" or not rest else items(rest[0])
            program.starts([text(arg) for arg in (path, *argv[1:])])
        case _ if name.startswith("approvalctl."):
            program.command.flag(CONTROL)
        case _:
            return None
    return UNKNOWN


def _starts(program: InlineProgram, command: Value, keywords: dict[str, Value]) -> None:
    argv = [text(arg) for arg in command] if isinstance(command, list) else [text(command)]
    directory = text(keywords.get("cwd", "."))
    if argv and keywords.get("shell", "False") != "False":
        program.starts_shell(argv[0], directory)
    elif "input" in keywords:
        program.starts_shell(f"printf %s {shlex.quote(text(keywords['input']))} | {shlex.join(argv)}", directory)
    else:
        program.starts(argv, directory)


def method_effect(
    program: InlineProgram, owner: str, method: str, args: list[Value], keywords: dict[str, Value]
) -> None:
    """Judge a method that only a path has, or any method of what is known to be one."""
    if method in ("unlink", "rmtree"):
        program.deletes(owner, recursive=method == "rmtree")
    elif method == "extractall":
        program.acts_like(["tar", "-xC", text(args[0] if args else keywords.get("path", "."))])
    elif isinstance(owner, PathText):
        if method in ("write_text", "write_bytes") and args == [""]:
            program.truncates(owner)
        elif method in ("write_text", "write_bytes", "read_text", "read_bytes"):
            program.opens(owner, method[0])
        elif method in ("open", "chmod", "rename", "replace"):
            library_effect(program, method if method == "open" else f"os.{method}", [owner, *args], keywords)
