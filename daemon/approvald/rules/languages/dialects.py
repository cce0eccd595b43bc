"""How each language writes strings and comments, and which of its calls have an effect.

Patterns stay as text until a program in the language turns up, which keeps start-up short.
"""

from dataclasses import dataclass
from enum import Enum, auto


class Call(Enum):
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
    calls: dict[Call, str]  # patterns for the whole name, with whatever qualifies it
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
        Call.DELETE: r"(.*\.)?(unlink|rm|rmdir)(Sync)?|Deno\.remove(Sync)?",
        Call.DELETE_TREE: r"(.*\.)?(rimraf(Sync|\.sync)?|removeSync|emptyDir(Sync)?)|fs(e|-extra)?\.remove",
        Call.TRUNCATE: r"(.*\.)?truncateSync|(fs|Deno)?(\.promises)?\.truncate",
        Call.WRITE: r"(.*\.)?(write(Text)?File(Sync)?|createWriteStream)|Bun\.write",
        Call.APPEND: r"(.*\.)?appendFile(Sync)?",
        Call.READ: r"(.*\.)?(read(Text)?File(Sync)?|createReadStream)|Bun\.file",
        Call.MOVE: r"(.*\.)?renameSync|fs\.rename",
        Call.CHANGE_MODE: r"(.*\.)?chmod(Sync)?",
        Call.KILL: r"process\.kill",
        Call.SEND: r"fetch|axios\.(post|put|delete)",
        Call.CHANGE_DIRECTORY: r"(process|Deno)\.chdir",
        Call.SHELL: r"(.*\.)?(exec(Sync|Async|aCommand(Sync)?)?)",
        Call.START: r"(.*\.)?((spawn|execFile|execa)(Sync)?)|Deno\.(Command|run)",
        Call.EVALUATE: r"eval|Function|(.*\.)?runIn\w+Context",
    },
    hint=r"unlink|\brm|rimraf|remove|emptyDir|truncate|File|Stream|rename|exec|spawn|Deno|Bun|eval|Function|runIn|\$`"
    r"|chmod|kill|stringify|DELETE|axios",
    comment=r"//.*|/\*[\s\S]*?\*/",
    has_patterns=True,
)
PERL = Dialect(
    {
        Call.DELETE: r"(CORE::)?unlink",
        Call.DELETE_TREE: r"(File::Path::)?(rmtree|remove_tree)",
        Call.TRUNCATE: "truncate",
        Call.CHANGE_MODE: "chmod",
        Call.KILL: "kill",
        Call.OPEN: "open",
        Call.MOVE: "rename",
        Call.CHANGE_DIRECTORY: "chdir",
        Call.SHELL: r"(CORE::)?(system|exec|readpipe)",
        Call.EVALUATE: "eval",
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
        Call.DELETE: r"File\.(delete|unlink)|(FileUtils\.)?(rm|rm_f|remove_file)|FileUtils\.(remove|safe_unlink)",
        Call.DELETE_TREE: r"(.*\.)?(rm_rf?|rmtree|remove_(dir|entry|entry_secure))",
        Call.TRUNCATE: r"File\.truncate",
        Call.CHANGE_MODE: r"File(Utils)?\.chmod(_R)?",
        Call.KILL: r"Process\.kill",
        Call.WRITE: r"(File|IO)\.(bin)?write",
        Call.READ: r"(File|IO)\.(read|binread|readlines)",
        Call.OPEN: r"File\.(open|new)",
        Call.MOVE: r"File\.rename|FileUtils\.(mv|move)",
        Call.CHANGE_DIRECTORY: r"Dir\.chdir|FileUtils\.cd",
        Call.SHELL: r"(Kernel(\.|::)|Process\.)?(system|exec|spawn)|IO\.popen|Open3\.\w+",
        Call.EVALUATE: r"(Kernel\.|instance_)?eval",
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
        Call.DELETE: "unlink",
        Call.CHANGE_MODE: "chmod",
        Call.WRITE: "file_put_contents",
        Call.READ: "file_get_contents|readfile",
        Call.OPEN: "fopen",
        Call.MOVE: "rename",
        Call.CHANGE_DIRECTORY: "chdir",
        Call.SHELL: "system|exec|shell_exec|passthru|popen|proc_open",
        Call.EVALUATE: "eval",
    },
    hint=r"unlink|file|open|rename|system|exec|passthru|eval|chmod|`",
    name=r"(?:->|::)?\$?\w+",
    comment=r"(?:#|//).*|/\*[\s\S]*?\*/",
    interpolation=r"\{(\$[^}]*)\}|(\$\w+)",
    backticks=True,
)
LUA = Dialect(
    {
        Call.DELETE: r"os\.remove",
        Call.OPEN: r"io\.open",
        Call.MOVE: r"os\.rename",
        Call.SHELL: r"os\.execute|io\.popen",
        Call.EVALUATE: "load|loadstring",
    },
    hint=r"os\.|io\.|load",
    comment="--.*",
    bare_calls=True,
)
R = Dialect(
    {Call.DELETE: r"unlink|file\.remove", Call.SHELL: "system", Call.START: "system2"}, hint="unlink|remove|system"
)
JULIA = Dialect({Call.DELETE: "rm", Call.CHANGE_DIRECTORY: "cd"}, hint="rm|`", backticks=True)
ELIXIR = Dialect(
    {
        Call.DELETE: r"File\.rm!?",
        Call.DELETE_TREE: r"File\.rm_rf!?",
        Call.SHELL: r"System\.shell",
        Call.START: r"System\.cmd",
    },
    hint=r"File\.|System\.",
    name=r"\w+(?:\.\w+)*!?",
    interpolation=r"#\{([^}]*)\}",
)
AWK = Dialect(
    {Call.SHELL: "system", Call.PRINT: "printf?"},
    hint=r'system|getline|[>|]&?\s*["(A-Za-z]',
    name=r"\$?\w+",
    has_patterns=True,
)
# For a program that the real parser cannot read.
PYTHON = Dialect(
    {
        Call.DELETE: r"os\.(remove|unlink)|(.*\.)?unlink",
        Call.DELETE_TREE: r"(.*\.)?rmtree",
        Call.OPEN: "open",
        Call.SHELL: r"(os)?\.(system|popen)|system|subprocess\.(run|call|check_\w+|Popen|get\w*output)",
        Call.EVALUATE: "exec|eval",
    },
    hint="",
)
