"""`cmake -E`, CMake's portable stand-ins for rm, mv, cp and a few wrappers."""

from approvald.rules.registry import handles
from approvald.shell.command import Command

_STANDS_FOR = {
    "rm": ["rm"],
    "remove": ["rm"],
    "remove_directory": ["rm", "-r", "--"],
    "rename": ["mv", "-T", "--"],
    "copy": ["cp"],
    "copy_if_different": ["cp"],
    "tar": ["tar"],
    "cat": ["cat"],
    "env": ["env"],
    "time": [],
}


@handles("cmake")
def cmake(command: Command) -> str | None:
    match command.args:
        case ["-E", "chdir", directory, *argv]:
            return command.run(argv, cwd=directory)
        case ["-E", "copy_directory" | "copy_directory_if_different", *sources, destination]:
            return command.run(["cp", "-r", "--", *(f"{source}/." for source in sources), destination])
        case ["-E", tool, *args] if tool in _STANDS_FOR:
            return command.run([*_STANDS_FOR[tool], *args])
    return None
