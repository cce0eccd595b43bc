"""Telling a build's or an agent's own tidying from a loss. Nothing here touches a hardline finding."""

import os
import re
import shlex
import stat

from approval_shim.path_names import TEMP
from approval_shim.paths import is_within
from approval_shim.words import words
from approvald.analysis.analysis import Analysis
from approvald.execs import births
from approvald.facts.patterns import may_overlap
from approvald.model.findings import Finding, Tier
from approvald.model.values import as_pattern, is_known, is_vague
from approvald.rules.code import OPAQUE, UNREADABLE
from approvald.rules.file_effects import READ_CREDENTIALS, WriteMode, Written
from approvald.rules.options import Options
from approvald.rules.shells import SHELLS
from approvald.shell.command import Command

# What a command has kept for longer than this is somebody's work, or was put there by someone else.
_LONGEST_SCRATCH_NS = 3600 * 10**9
_LOSSES = words(
    "files.delete files.delete-tree files.delete-unknown files.overwrite files.shred "
    "git.discard git.clean git.clean-ignored git.drop-ref git.drop-stash git.expire git.rewrite"
)
# The glob that stands for such a selection of find's may match less than find does.
_INEXACT_SELECTION = re.compile(r"\s-(?:iname|i?path|wholename|follow|L)\s")
_KEY_LOOKUPS = words("keystore.read services.reveal-secret git.credential")
_REDIRECT_TO_UNKNOWN = re.compile(r"[<>]\|?\s*[^\s;&|]*[$`]")
_USUAL_FOLDERS = r"(?:\.|\.config/|\.cache/|\.local/(?:share|state|bin)/)"


def foreseen_deletes(analysis: Analysis, scripts_only: bool) -> set[Finding]:
    """Deletes that a later program would make, of something unknown or not there yet.

    That program is judged as it starts, when its true arguments and what is then on the disk can be seen.
    """
    flagged = ((command, finding) for command, _, finding in analysis.effects if finding)
    return {
        finding
        for command, finding in flagged
        if finding.rule.id in _LOSSES
        and finding.rule.id.startswith("files.delete")
        and (command.script or not scripts_only)
        and _starts_later(command)
        and (is_vague(finding.target) or births.holds_nothing_older(as_pattern(finding.target), births.NEVER))
    }


def _starts_later(command: Command) -> bool:
    """Inline code that deletes, as in `python -c`, starts no program to do it."""
    return command.name == "rm" and command.parent is not None and not command.remote and not command.privileged


def open_doubts(analysis: Analysis, targets_too: bool) -> set[Finding]:
    """Command lines, and optionally targets, that the text does not tell but the programs that it starts will."""
    return {
        finding
        for finding in analysis.findings
        if finding.rule.tier is not Tier.HARDLINE
        and (finding.rule is OPAQUE or (targets_too and is_vague(finding.target) and not _is_shells_act(finding)))
        and not finding.elsewhere
    }


def _is_shells_act(finding: Finding) -> bool:
    """A shell redirects without starting a program, so there is no later chance to judge it."""
    return not finding.rule.id.startswith("files.delete") and _REDIRECT_TO_UNKNOWN.search(finding.part) is not None


def unreadable_inner_text(analysis: Analysis, argv: list[str]) -> set[Finding]:
    """Text that a program might hand to a shell, such as a git alias. If it does, that shell is judged on it."""
    whole = shlex.join(argv)
    return {f for f in analysis.findings if f.rule is UNREADABLE and f.part != whole and not f.elsewhere}


def steps_of_git(analysis: Analysis, parent: list[str]) -> set[Finding]:
    """git resets and cleans by starting git, once it has put the work in a stash or made a new work tree."""
    if not parent or parent[0].rpartition("/")[2] != "git":
        return set()
    subcommand = "".join(Options(parent[1:], "-C -c --git-dir --work-tree", in_order=True).operands[:1])
    if subcommand not in words("stash rebase merge pull worktree"):
        return set()
    return {f for f in analysis.findings if f.rule.id in words("git.discard git.clean git.clean-ignored")}


def files_edited(analysis: Analysis) -> list[str]:
    writes = (
        effect for _, effect, _ in analysis.effects if isinstance(effect, Written) and effect.how is WriteMode.EDIT
    )
    return [write.location.path for write in writes if is_known(write.location.path)]


def is_scratch(finding: Finding, began: int, edited: set[str], built_in: str | None) -> bool:
    """Whether all that would be lost was made by the command itself, or is a compiler's output below `built_in`."""

    def is_built(path: str, mode: int) -> bool:
        return built_in is not None and is_within(os.path.dirname(path), built_in) and _is_compiled(path, mode)

    target = finding.target
    if "find" in finding.part and _INEXACT_SELECTION.search(finding.part):
        target = target.partition("/**/")[0] if "/**/" in target else os.path.dirname(target)
    return (
        (finding.rule.id in _LOSSES or _reads_a_fixture(finding))
        and target.startswith("/")
        and is_known(target)
        and not any(may_overlap(path, target) for path in tuple(edited))
        and births.holds_nothing_older(target, max(began, births.now() - _LONGEST_SCRATCH_NS), is_built)
    )


def _reads_a_fixture(finding: Finding) -> bool:
    """Tests lay out projects in temporary folders, `.env` and all."""
    folder, name = os.path.split(finding.target)
    return finding.rule is READ_CREDENTIALS and folder.startswith(TEMP) and name.startswith(".env")


def _is_compiled(path: str, mode: int) -> bool:
    if not stat.S_ISREG(mode):
        return stat.S_ISDIR(mode) or stat.S_ISLNK(mode)
    with open(path, "rb", buffering=0) as file:
        start = file.read(256)
    return start.startswith((b"\x7fELF", b"!<arch>\n")) or (path.endswith(".d") and b".o:" in start)


def carries_models_text(analysis: Analysis, agent: str) -> bool:
    """Whether something that a known agent starts could be its model's command, which comes as code to interpret."""
    # These two give their model's commands to bash, and use sh only for themselves.
    shells = words(SHELLS) - ({"sh", "dash"} if agent in ("claude", "gemini") else set())
    return any(
        (command.name in shells and any(re.fullmatch(r"-\w*[ci]\w*", arg) for arg in command.args))
        or command.name.startswith("python")
        for command in analysis.commands
        if not command.script and not (command.parent and command.parent.name == "git")  # git -c core.fsmonitor=...
    )


def is_in_agents_files(finding: Finding, agent: str, home: str) -> bool:
    """Whether the target is the agent's settings, credentials or installation: a folder that bears its name."""
    name = re.escape(agent)
    own = rf"(?:{re.escape(home)}/{_USUAL_FOLDERS}|/.*/node_modules/(?:@[^/]+/)?\.?){name}(?:[-./]|$)"
    return finding.rule.tier is not Tier.HARDLINE and re.match(own, finding.target) is not None


def is_key_lookup(finding: Finding) -> bool:
    return finding.rule.id in _KEY_LOOKUPS
