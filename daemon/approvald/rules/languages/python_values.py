"""The values that the Python reader can work out, and the library calls that make them."""

import ast
import posixpath
import re
import shlex
from dataclasses import dataclass

from approvald.model.values import DECODED, DOWNLOADED, NAME, SECRET, UNKNOWN, derived_from
from approvald.rules.languages.program import InlineProgram
from approvald.rules.languages.python_clients import PythonClient, client_for


class PathText(str):
    """A pathlib path, whose methods differ from a string's."""


@dataclass(frozen=True)
class Dotted:
    """A module, or something in one."""

    name: str


Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
# A list holds what iterating would give; one pattern may stand for many paths.
Value = str | list["Value"] | Dotted | Function | PythonClient

_SAME_TEXT = r"str|os\.(fspath|fsdecode|path\.(normpath|realpath|abspath))|shlex\.quote|list|sorted|tuple|set|reversed"
_SAME_TEXT += r"|(sqlalchemy(\.sql)?\.)?text"
_DECODES = r"base64\..*decode.*|binascii\.(a2b|unhex).*|bytes\.fromhex|codecs\.decode|\w+\.decompress|marshal\.loads"
_DOWNLOADS = r"urllib.*\.urlopen|(requests|httpx)\.(get|post)"


def text(value: Value) -> str:
    if isinstance(value, list):
        return derived_from(*map(text, value))
    return value if isinstance(value, str) else SECRET if value == Dotted("os.environ") else UNKNOWN


def items(value: Value) -> list[Value]:
    if isinstance(value, PythonClient) and value.has_parts:
        return [value]
    return value if isinstance(value, list) else [derived_from(text(value))]


def library_value(program: InlineProgram, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
    """What a call with no effect of its own returns."""
    texts = [text(arg) for arg in args]
    first = texts[0] if texts else ""
    match name.removeprefix("pathlib."):
        case "Path" | "PosixPath" | "PurePath":
            return PathText(posixpath.join(*texts or ["."]))
        case "Path.home":
            return PathText(program.variable("HOME"))
        case "Path.cwd" | "os.getcwd":
            return PathText(program.path("."))
        case "os.path.join":
            return posixpath.join(first, *texts[1:])
        case "os.path.dirname":
            return posixpath.dirname(first) or UNKNOWN
        case "os.path.expanduser":
            return program.expand_user(first)
        case "os.path.expandvars":
            return re.sub(r"\$\{?(\w+)\}?", lambda found: program.variable(found[1], found[0]), first)
        case "os.getenv" | "os.environ.get":
            return program.variable(first, texts[1] if texts[1:] else UNKNOWN)
        case "tempfile.gettempdir":
            return program.temp
        case "tempfile.mkdtemp" | "tempfile.mktemp" | "tempfile.TemporaryDirectory" | "tempfile.NamedTemporaryFile":
            return f"{program.temp}/tmp{NAME}"
        case "tempfile.mkstemp":
            return [NAME, f"{program.temp}/tmp{NAME}"]
        case "os.getpid" | "time.time" | "uuid.uuid4" | "int" | "len":
            return NAME
        case "enumerate" if args:
            return [[NAME, item] for item in items(args[0])]
        case "range":
            return [NAME]
        case "glob.glob" | "glob.iglob":
            return [first]
        case "os.listdir":
            return ["*"]
        case "os.walk":
            return [[f"{first}/**", ["*"], ["*"]]]
        case "shlex.split":
            return _split_words(first)
        case "compile":
            return first
        case "__import__" | "importlib.import_module":
            return Dotted(first)
        case "getattr" if args[1:] and isinstance(args[0], Dotted):
            return Dotted(f"{args[0].name}.{texts[1]}")
        case "sys.stdin.read" | "sys.stdin.readline" | "input":
            return derived_from(program.command.stdin)
    if client := client_for(name, first if args else ""):
        return client
    if args and re.fullmatch(_SAME_TEXT, name):
        return args[0]
    if re.fullmatch(_DECODES, name):
        return DECODED
    return DOWNLOADED if re.fullmatch(_DOWNLOADS, name) else derived_from(*texts, *map(text, keywords.values()))


def method_value(
    program: InlineProgram, owner: str, method: str, args: list[Value], keywords: dict[str, Value]
) -> Value:
    """What a method of a string or a path returns."""
    texts = [text(arg) for arg in args]
    match method, texts:
        case "resolve" | "absolute" | "as_posix" | "decode" | "encode", _:
            return owner
        case "strip" | "rstrip", []:
            return owner.strip()
        case "expanduser", []:
            return PathText(program.expand_user(owner))
        case "joinpath", _:
            return PathText(posixpath.join(owner, *texts))
        case "with_suffix", [suffix]:
            return PathText(posixpath.splitext(owner)[0] + suffix)
        case "glob" | "rglob", [pattern]:
            return [PathText(posixpath.join(owner, "**" if method == "rglob" else "", pattern))]
        case "iterdir", []:
            return [PathText(owner + "/*")]
        case "split", []:
            return [*owner.split()]
        case "join", [_]:
            return owner.join(map(text, items(args[0])))
        case "format", _:
            fields = {str(index): each for index, each in enumerate(args)} | keywords
            unnamed = iter(range(len(owner)))
            return re.sub(r"\{(\w*)[^{}]*\}", lambda f: text(fields.get(f[1] or str(next(unnamed)), UNKNOWN)), owner)
    return derived_from(owner, *texts)


def _split_words(line: str) -> list[Value]:
    try:
        return [*shlex.split(line)]
    except ValueError:
        return [UNKNOWN]
