"""Recognising coding agents by their command lines."""

KNOWN_AGENTS = frozenset(
    "aider claude codex copilot cursor-agent gemini hermes mini mini-swe-agent opencode qwen".split()
)
# These start their shell by an absolute path, so only the exec guard sees their commands.
SHIM_BYPASSERS = frozenset("aider codex mini mini-swe-agent".split())
_INTERPRETERS = ("node", "bun", "python")
# How a program's path ends, or its module is named, where the last part is not the agent's name.
_ENTRY_POINTS = {
    "/claude-code/cli.js": "claude",
    "/claude-agent-sdk/cli.js": "claude",
    "/codex-aarch64-unknown-linux-musl": "codex",
    "/codex-x86_64-unknown-linux-musl": "codex",
    "/gemini-cli/dist/index.js": "gemini",
    "/hermes_cli.main": "hermes",
    "/qwen-code/cli.js": "qwen",
}
_ENTRY_POINT_ENDS = tuple(_ENTRY_POINTS)


def program_name(argv: list[str]) -> str:
    """What a person would call the process: `node --max-old-space-size=9 /bin/gemini.js` is "gemini"."""
    return split_program(argv)[0]


def split_program(argv: list[str]) -> tuple[str, int]:
    """The program's name, and the index of its first argument."""
    operands = [index for index, word in enumerate(argv) if word and not word.startswith("-")]
    if not operands:
        return "unknown", len(argv)
    first = argv[operands[0]].rpartition("/")[2]
    is_interpreted = len(operands) > 1 and first.startswith(_INTERPRETERS) and first != "bunx"
    index = operands[1 if is_interpreted else 0]
    return _name_of("/" + argv[index]), index + 1


def _name_of(path: str) -> str:
    if path.endswith(_ENTRY_POINT_ENDS):
        return next(name for end, name in _ENTRY_POINTS.items() if path.endswith(end))
    folder, _, name = path.rpartition("/")
    # Its installer names the file after the version, and its background workers give themselves titles.
    if folder.endswith("/claude/versions") or name.startswith("claude bg-"):
        return "claude"
    return name.removesuffix(".exe").removesuffix(".js").lstrip(".").partition("\n")[0][:40]
