"""Whether all that a finding would lose was made by the command that is running."""

import os
import re
import stat

from approval_shim.path_names import TEMP
from approval_shim.paths import is_within
from approval_shim.words import words
from approvald.analysis.analysis import Analysis
from approvald.facts import births
from approvald.facts.patterns import may_overlap
from approvald.model.findings import Finding
from approvald.model.values import is_known
from approvald.rules.file_effects import READ_CREDENTIALS, WriteMode, Written

# What a command has kept for longer than this is somebody's work, or was put there by someone else.
_LONGEST_SCRATCH_NS = 3600 * 10**9
_LOSSES = words(
    "files.delete files.delete-tree files.delete-unknown files.overwrite files.shred "
    "git.discard git.clean git.clean-ignored git.drop-ref git.drop-stash git.expire git.rewrite"
)
# The glob that stands for such a selection of find's may match less than find does.
_INEXACT_SELECTION = re.compile(r"\s-(?:iname|i?path|wholename|follow|L)\s")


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
