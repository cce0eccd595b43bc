"""Hands each command that the walker finds to the rules for its program, and collects the findings."""

import re
from dataclasses import replace
from fnmatch import filter as names_matching

from approval_shim.words import words
from approvald.model.findings import Finding, Tier
from approvald.model.values import SETUP, UNKNOWN, has_glob, is_known, is_vague
from approvald.rules import code
from approvald.rules.any_program import after_handlers
from approvald.rules.file_effects import WriteMode, reads, sends, writes
from approvald.rules.files.network import connects_by_redirect
from approvald.rules.files.readers import INERT
from approvald.rules.registry import HANDLERS, HANDLERS_DESPITE_HELP, Handler
from approvald.rules.services.fallback import unknown_tool
from approvald.rules.shells import SHELLS, run_file
from approvald.rules.zones import Zone, in_home, is_secret_name, locate
from approvald.shell.builtins import BUILTINS
from approvald.shell.command import Command
from approvald.shell.functions import OUT_OF_CONTEXT
from approvald.shell.walker import REMOTE_HOME

_VERSIONED = re.compile(r"(.+?)(?:-?[0-9][0-9.]*|\.[\w.]+|@.*)")
_SETUP_WORDS = words(
    "init env shellenv hook activate completion completions export docker-env shell.bash shell.zsh shell-hook "
    "shell-init shell-completion generate-shell-completion virtualenv-init print-dev-env --bash --zsh --alias --env"
)
_SETUP_TOOLS = words("ssh-agent gpg-agent dircolors lesspipe keychain dbus-launch register-python-argcomplete getopt")
# An agent's skills start by evaluating what their own helpers print.
_SKILLS_HELPER = re.compile(r"\.\w+/(?:skills|plugins)/.+/bin/")
_RECURSIVE_FORCE = re.compile(r"-(?:[rR]f|f[rR])")
# Claude Code puts an `rm` of its own first on PATH, and tries it before every command.
INSTALLED = re.compile(r"/(?:usr|bin|sbin)/|/.*/\.claude/rm-guard/\w+/rm$")
_SNAPSHOT = re.compile(r"/shell[-_]snapshots/|/hermes-snap-")
_INSTALLED_SCRIPT = re.compile(rf"/node_modules/|/site-packages/|/\.?venv/|{_SNAPSHOT.pattern}")
_CONTAINERS_OWN = ("system.", "service.", "process.mass")  # goes with a throwaway container
_SENDERS = words("nc ncat netcat socat telnet ssh curl mail mailx sendmail")
_DOUBTS = (code.UNREADABLE, code.OPAQUE)


class Dispatcher:
    def __init__(self) -> None:
        self.findings: dict[Finding, Command] = {}

    def inspect(self, command: Command) -> str | None:
        if command.program.startswith(("/etc/init.d/", "/etc/rc.d/")):
            return command.run(["service", command.name, *command.args])
        raised = len(command.line.raised)
        output = self._by_name(command)
        if "/" in command.program and not INSTALLED.match(command.program):
            printed = run_file(command)
            output = output if printed is None else printed
        if len(command.line.raised) == raised:
            after_handlers(command)
        return output

    def _by_name(self, command: Command) -> str | None:
        handlers = HANDLERS.get(command.name)
        if handlers is None:
            if command.name in INERT:
                return None
            handlers = _by_other_name(command)
        output = None
        if not handlers:
            _unknown_program(command)
        else:
            if "--help" in command.args and _asks_for_help(command.args):
                handlers = HANDLERS_DESPITE_HELP.get(command.name, [])
            for handler in handlers:
                printed = handler(command)
                output = printed if output is None else output
        if output is None and command.is_captured and _prints_setup(command):
            return SETUP
        return output

    def inspect_redirect(self, command: Command, operator: str, word: str, text: str) -> None:
        if word.startswith(("/dev/tcp/", "/dev/udp/")):
            connects_by_redirect(command, word, text)
        elif operator == "<" and command.name in _SENDERS:
            sends(command, word)
        elif operator == "<":
            # A loop or a shell that reads a file of settings shows it to nobody.
            is_quiet = command.name in ("", "read", *SHELLS.split()) and not command.is_captured
            if command.name != "wc" and not (is_quiet and is_secret_name(word) and ".env" in word):
                reads(command, word)
        elif operator.endswith(">>") or operator == "<>":
            writes(command, word, WriteMode.APPEND)
        else:
            writes(command, word, WriteMode.REPLACE if text.strip() else WriteMode.ERASE)

    def inspect_code(self, command: Command, text: str) -> None:
        code.runs_as_shell_code(command, text)

    def script_text(self, command: Command, word: str) -> str | None:
        return code.script_text(command, word)

    def stands_in(self, name: str, script: str | None) -> bool:
        # Agents' shell snapshots shadow `find`, `grep` and `cd` with long functions that end in doing the same.
        return bool(script and _SNAPSHOT.search(script)) and (name in HANDLERS or name in BUILTINS)

    def unreadable(self, command: Command, problem: str) -> None:
        command.flag(code.UNREADABLE, problem)

    def fork_bomb(self, command: Command) -> None:
        command.flag(code.FORK_BOMB)

    def report(self, command: Command, finding: Finding) -> None:
        if command.script:
            if finding.rule.tier is Tier.HARDLINE and command.combinations > 1:
                # A long script has many combinations of values that never occur together.
                finding = replace(finding, rule=replace(finding.rule, tier=Tier.PERSON, scope=""))
            if finding.rule.tier is not Tier.HARDLINE and _is_scripts_own_affair(command, finding):
                return
        if command.remote and command.remote.mounts is not None and finding.rule.id.startswith(_CONTAINERS_OWN):
            return
        if command.remote and finding.rule is not code.DOWNLOAD_TO_SHELL:
            finding = replace(finding, target=f"{command.remote.name}:{finding.target.replace(REMOTE_HOME, '~', 1)}")
        self.findings.setdefault(finding, command)


def _is_scripts_own_affair(command: Command, finding: Finding) -> bool:
    """Installed tools are scripts too, full of paths that only running them would tell."""
    context, script = command.context, command.script or ""
    folder = (in_home(script, context.home) or "").partition("/")[0]
    is_installed = folder.startswith(".") or _INSTALLED_SCRIPT.search(script) is not None
    if finding.rule in _DOUBTS or is_vague(finding.target) or command.combinations > 1:
        return is_installed or script == OUT_OF_CONTEXT or (context.watched and not command.remote)
    is_tools_folder = folder.startswith(".") and folder not in (".local", ".config")
    return is_tools_folder and finding.target.startswith(f"{context.home}/{folder}/")


def _asks_for_help(args: list[str]) -> bool:
    before = args[: args.index("--help")]
    is_a_value = bool(before) and before[-1].startswith("-") and not before[-1].startswith("--")
    return not is_a_value and "--" not in before


def _by_other_name(command: Command) -> list[Handler]:
    """`python3.12`, `mkfs.ext4`, `prisma@5`, `RM` on a disk that ignores case, and `/bin/r?`."""
    name = command.name
    if has_glob(name):
        candidates = names_matching(HANDLERS, name)
        for candidate in candidates if len(candidates) <= 16 else ():
            command.run([candidate, *command.args])
        return []
    plain = _VERSIONED.fullmatch(name)
    if plain and not name.endswith((".sh", ".bash", ".py", ".js", ".ts", ".rb")):
        name = plain[1]
    name = name.lower()
    if name in HANDLERS and not command.name.startswith("mkfs."):
        command.name = name
    return HANDLERS.get(name, [])


def _unknown_program(command: Command) -> None:
    args = command.args
    if "--help" not in args:
        unknown_tool(command)
    if args and not is_known(command.name):
        # It may be rm, a shell, or a wrapper such as `$SUDO`.
        if _RECURSIVE_FORCE.fullmatch(args[0]):
            command.flag(code.OPAQUE)
        elif args[0] in HANDLERS and args[1:] and args[0] != "install":
            command.run(args)
    for index, arg in enumerate(args):
        # Many tools run what follows `--` or their own options, and few take `rm -rf` as data.
        following = args[index + 1] if index + 1 < len(args) else ""
        if (arg == "--" and following in HANDLERS and index + 2 < len(args)) or (
            arg in ("rm", "sh", "bash") and following in ("-rf", "-c")
        ):
            command.run(args[index + (arg == "--") :])
            break
        is_option_value = index and args[index - 1].startswith("-")
        if "/." in arg and not is_option_value and arg[0] == "/" and locate(command, arg).zone is Zone.CREDENTIAL:
            reads(command, arg)


def _prints_setup(command: Command) -> bool:
    if command.stdin or command.name in INERT or UNKNOWN in command.name:
        return False
    if not command.args and _SKILLS_HELPER.match(in_home(command.program, command.context.home) or ""):
        return ".." not in command.program
    return command.name in _SETUP_TOOLS or not _SETUP_WORDS.isdisjoint(command.args[:3])
