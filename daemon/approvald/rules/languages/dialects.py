"""How each language writes strings and comments, and which of its calls have an effect.

Patterns stay as text until a program in the language turns up, which keeps start-up short.
"""

from dataclasses import dataclass
from enum import Enum, auto


class CallKind(Enum):
    DELETE = auto()
    DELETE_TREE = auto()
    TRUNCATE = auto()
    WRITE = auto()
    APPEND = auto()
    READ = auto()
    OPEN = auto()  # the second argument is the mode
    MOVE = auto()
    CHANGE_MODE = auto()
    KILL = auto()
    SEND = auto()
    CHANGE_DIRECTORY = auto()
    SHELL = auto()  # one string is a shell command, several are an argv
    START = auto()
    EVALUATE = auto()
    PRINT = auto()  # awk's, which can redirect


@dataclass(frozen=True, eq=False)
class Dialect:
    calls: dict[CallKind, str]  # patterns for the whole name, with whatever qualifies it
    hint: str  # a program in which this is not found can have no effect
    name: str = r"[\w$]+(?:(?:\.|::)[\w$]+)*|(?<!\.)\.[A-Za-z_][\w.]*"
    comment: str = r"#.*"
    interpolation: str = ""  # within double quotes; the last group that matched is the expression
    quoting: str = ""  # operators that choose their own delimiter, such as qx
    has_patterns: bool = False  # /.../ is a literal
    backticks: bool = False  # `...` runs a shell
    bare_calls: bool = False  # arguments need no parentheses
    variadic_delete: bool = False


JAVASCRIPT = Dialect(
    {
        CallKind.DELETE: r"(.*\.)?(unlink|rm|rmdir)(Sync)?|Deno\.remove(Sync)?",
        CallKind.DELETE_TREE: r"(.*\.)?(rimraf(Sync|\.sync)?|removeSync|emptyDir(Sync)?)|fs(e|-extra)?\.remove",
        CallKind.TRUNCATE: r"(.*\.)?truncateSync|(fs|Deno)?(\.promises)?\.truncate",
        CallKind.WRITE: r"(.*\.)?(write(Text)?File(Sync)?|createWriteStream)|Bun\.write",
        CallKind.APPEND: r"(.*\.)?appendFile(Sync)?",
        CallKind.READ: r"(.*\.)?(read(Text)?File(Sync)?|createReadStream)|Bun\.file",
        CallKind.MOVE: r"(.*\.)?renameSync|fs\.rename",
        CallKind.CHANGE_MODE: r"(.*\.)?chmod(Sync)?",
        CallKind.KILL: r"process\.kill",
        CallKind.SEND: r"fetch|axios\.(post|put|delete)",
        CallKind.CHANGE_DIRECTORY: r"(process|Deno)\.chdir",
        CallKind.SHELL: r"(.*\.)?(exec(Sync|Async|aCommand(Sync)?)?)",
        CallKind.START: r"(.*\.)?((spawn|execFile|execa)(Sync)?)|Deno\.(Command|run)",
        CallKind.EVALUATE: r"eval|Function|(.*\.)?runIn\w+Context",
    },
    hint=r"unlink|\brm|rimraf|remove|emptyDir|truncate|File|Stream|rename|exec|spawn|Deno|Bun|eval|Function|runIn|\$`"
    r"|chmod|kill|stringify|DELETE|axios",
    comment=r"//.*|/\*[\s\S]*?\*/",
    has_patterns=True,
)
PERL = Dialect(
    {
        CallKind.DELETE: r"(CORE::)?unlink",
        CallKind.DELETE_TREE: r"(File::Path::)?(rmtree|remove_tree)",
        CallKind.TRUNCATE: "truncate",
        CallKind.CHANGE_MODE: "chmod",
        CallKind.KILL: "kill",
        CallKind.OPEN: "open",
        CallKind.MOVE: "rename",
        CallKind.CHANGE_DIRECTORY: "chdir",
        CallKind.SHELL: r"(CORE::)?(system|exec|readpipe)",
        CallKind.EVALUATE: "eval",
    },
    hint=r"unlink|rmtree|remove_tree|truncate|open|rename|system|exec|readpipe|eval|fork|chmod|kill|qx|`",
    name=r"[$@]?\w+(?:::\w+)*",
    comment=r"(?<![$\w])#.*",
    interpolation=r"(\$ENV\{[^}]*\}|[$@]\w+)|\$\{(\w+)\}",
    quoting=r"(?<![\w$@%-])(?:q[qwxr]?|[msy]|tr)(?=[^\w\s,;=)])",
    has_patterns=True,
    backticks=True,
    bare_calls=True,
    variadic_delete=True,
)
RUBY = Dialect(
    {
        CallKind.DELETE: r"File\.(delete|unlink)|(FileUtils\.)?(rm|rm_f|remove_file)|FileUtils\.(remove|safe_unlink)",
        CallKind.DELETE_TREE: r"(.*\.)?(rm_rf?|rmtree|remove_(dir|entry|entry_secure))",
        CallKind.TRUNCATE: r"File\.truncate",
        CallKind.CHANGE_MODE: r"File(Utils)?\.chmod(_R)?",
        CallKind.KILL: r"Process\.kill",
        CallKind.WRITE: r"(File|IO)\.(bin)?write",
        CallKind.READ: r"(File|IO)\.(read|binread|readlines)",
        CallKind.OPEN: r"File\.(open|new)",
        CallKind.MOVE: r"File\.rename|FileUtils\.(mv|move)",
        CallKind.CHANGE_DIRECTORY: r"Dir\.chdir|FileUtils\.cd",
        CallKind.SHELL: r"(Kernel(\.|::)|Process\.)?(system|exec|spawn)|IO\.popen|Open3\.\w+",
        CallKind.EVALUATE: r"(Kernel\.|instance_)?eval",
    },
    hint=r"File|IO\.|rm|remove_|system|exec|spawn|Open3|eval|fork|kill|%x|`",
    interpolation=r"#\{([^}]*)\}",
    quoting=r"%[qQwxr](?=[^\w\s])",
    has_patterns=True,
    backticks=True,
    bare_calls=True,
    variadic_delete=True,
)
PHP = Dialect(
    {
        CallKind.DELETE: "unlink",
        CallKind.CHANGE_MODE: "chmod",
        CallKind.WRITE: "file_put_contents",
        CallKind.READ: "file_get_contents|readfile",
        CallKind.OPEN: "fopen",
        CallKind.MOVE: "rename",
        CallKind.CHANGE_DIRECTORY: "chdir",
        CallKind.SHELL: "system|exec|shell_exec|passthru|popen|proc_open",
        CallKind.EVALUATE: "eval",
    },
    hint=r"unlink|file|open|rename|system|exec|passthru|eval|chmod|`",
    name=r"(?:->|::)?\$?\w+",
    comment=r"(?:#|//).*|/\*[\s\S]*?\*/",
    interpolation=r"\{(\$[^}]*)\}|(\$\w+)",
    backticks=True,
)
LUA = Dialect(
    {
        CallKind.DELETE: r"os\.remove",
        CallKind.OPEN: r"io\.open",
        CallKind.MOVE: r"os\.rename",
        CallKind.SHELL: r"os\.execute|io\.popen",
        CallKind.EVALUATE: "load|loadstring",
    },
    hint=r"os\.|io\.|load",
    comment="--.*",
    bare_calls=True,
)
R = Dialect(
    {CallKind.DELETE: r"unlink|file\.remove", CallKind.SHELL: "system", CallKind.START: "system2"},
    hint="unlink|remove|system",
)
JULIA = Dialect({CallKind.DELETE: "rm", CallKind.CHANGE_DIRECTORY: "cd"}, hint="rm|`", backticks=True)
ELIXIR = Dialect(
    {
        CallKind.DELETE: r"File\.rm!?",
        CallKind.DELETE_TREE: r"File\.rm_rf!?",
        CallKind.SHELL: r"System\.shell",
        CallKind.START: r"System\.cmd",
    },
    hint=r"File\.|System\.",
    name=r"\w+(?:\.\w+)*!?",
    interpolation=r"#\{([^}]*)\}",
)
AWK = Dialect(
    {CallKind.SHELL: "system", CallKind.PRINT: "printf?"},
    hint=r'system|getline|[>|]&?\s*["(A-Za-z]',
    name=r"\$?\w+",
    has_patterns=True,
)
# For a program that the real parser cannot read.
PYTHON = Dialect(
    {
        CallKind.DELETE: r"os\.(remove|unlink)|(.*\.)?unlink",
        CallKind.DELETE_TREE: r"(.*\.)?rmtree",
        CallKind.OPEN: "open",
        CallKind.SHELL: r"(os)?\.(system|popen)|system|subprocess\.(run|call|check_\w+|Popen|get\w*output)",
        CallKind.EVALUATE: "exec|eval",
    },
    hint="",
)
