"""The probe for overwrites, in-place edits and unpacking that raise no question. It only finds what to save."""

import os
import stat
from itertools import islice

from approvald.facts.damage import Damage
from approvald.facts.deadline import Deadline
from approvald.facts.earlier import Earlier
from approvald.facts.git_setup import users_environment
from approvald.facts.overlay import overlaid, unpacked
from approvald.facts.patterns import Pattern, status_of, with_real_parents
from approvald.facts.repository import Repository, literally
from approvald.facts.steps import ProbeStep
from approvald.model.values import as_pattern, is_known, is_vague
from approvald.rules.file_effects import Unpacked, WriteMode, Written
from approvald.rules.zones import Zone, project_of

# An edit of everything that `find` lists reaches dependencies and data too. Beyond these, git tells what matters.
_MOST_EDITED = 5000
_MOST_EDITED_BYTES = 50 * 10**6


def probe_edit(step: ProbeStep, effect: Written, earlier: Earlier, damage: Damage, deadline: Deadline) -> None:
    """Copying a file costs less than asking git whether it needs copying, so git is asked only if none is named."""
    context, path = step.command.context, effect.location.path
    if is_vague(path) and effect.how is not WriteMode.EDIT:
        damage.spare.update(possible_files(path, deadline))
        return
    if isinstance(effect, Unpacked):
        is_made_first = any(each.path == effect.archive for each in earlier.written())
        paths = None if is_made_first else unpacked(effect, deadline)
        around = path if effect.location.zone is Zone.PROJECT and is_known(path) else None
    else:
        paths = None if is_vague(path) else _written(step, effect, deadline)
        around = project_of(context)
    sizes = {each: size for each in paths or () if (size := _size(each))}
    is_wide = around and effect.how is WriteMode.EDIT and sizes.keys() != {path}
    if paths is not None and not (is_wide and sum(sizes.values()) > _MOST_EDITED_BYTES):
        damage.roots += sizes
        damage.files |= sizes
        damage.bytes_to_save += sum(sizes.values())
    elif around and os.path.isdir(around):
        damage.spare.update(_uncommitted(step, os.path.realpath(around), deadline))


def possible_files(path: str, deadline: Deadline) -> list[str]:
    """Those that a partly unknown name could be."""
    return with_real_parents(
        [each for each in Pattern(as_pattern(path), dot_files=True).paths(deadline) if _size(each)]
    )


def _written(step: ProbeStep, effect: Written, deadline: Deadline) -> list[str] | None:
    matching = Pattern(as_pattern(effect.location.path)).paths(deadline)
    if effect.how is WriteMode.EDIT:
        paths = list(islice(matching, _MOST_EDITED + 1))
        return None if paths[_MOST_EDITED:] else paths
    paths = list(matching)
    return paths + [file for each in paths if os.path.isdir(each) for file in overlaid(step.command, each, deadline)]


def _size(path: str) -> int:
    status = status_of(path)
    return status.st_size if status and stat.S_ISREG(status.st_mode) else 0


def _uncommitted(step: ProbeStep, directory: str, deadline: Deadline) -> list[str]:
    context = step.command.context
    top = context.disk and context.disk.repository_of(directory)
    if not top:
        return [directory]
    repository, pathspecs = (
        Repository(top, context.home, deadline, users_environment(context)),
        literally([directory[len(top) + 1 :]]),
    )
    names = [*repository.changes(pathspecs), *repository.untracked(pathspecs, "--directory")]
    settings = Pattern(directory + "/.env*").paths(deadline)
    return [*(f"{top}/{name.rstrip('/')}" for name in names), *settings]
