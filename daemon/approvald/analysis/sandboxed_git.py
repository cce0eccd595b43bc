"""Git commands that would go wrong in a local sandbox, which sees no work tree outside the workspace."""

import glob
import os

from approval_shim import path_names
from approval_shim.backends.enclosure import Enclosure
from approval_shim.paths import is_within
from approvald.analysis.analysis import Analysis
from approvald.model.disk import Disk
from approvald.model.values import is_known
from approvald.rules.git.hooks import without_alias
from approvald.rules.git.invocation import Flags, Git

_LONGEST_PATH = 4096


def worktree_obstacle(enclosure: Enclosure, analysis: Analysis) -> str | None:
    """Why the command is refused, if it is. It may block on the disk."""
    if not enclosure.is_local:
        return None
    calls = (without_alias(Git.of(each)) for each in analysis.commands if each.name == "git" and not each.remote)
    obstacles = (_obstacle(enclosure, git) for git in calls if git.subcommand == "worktree")
    return next(filter(None, obstacles), None)


def _obstacle(enclosure: Enclosure, git: Git) -> str | None:
    def is_shared(path: str) -> bool:
        return any(is_within(git.disk.resolve(path) if git.disk else path, place) for place in enclosure.shared)

    if not (is_known(git.work_tree) and is_shared(git.work_tree)):
        return None
    flags = Flags(git.args, "-b= -B= --reason= --expire= -n/--dry-run")
    match flags.operands:
        case ["add", word, *_] | ["move", _, word] if is_known(path := git.path(word)):
            # One in temp is for the shell alone, as when two versions are compared.
            is_temporary = path.startswith(path_names.TEMP) and not is_within(path, git.command.context.home)
            if not (is_shared(path) or is_temporary):
                return (
                    f"{path} is outside the {enclosure.backend} sandbox's workspace, so neither your file tools nor "
                    f"the user would find a work tree there. Use {enclosure.workspace}/.worktrees/NAME"
                )
        case ["prune"] if not flags.has("--dry-run"):
            for record in glob.glob(f"{glob.escape(git.repository)}/.git/worktrees/*/gitdir"):
                link = os.path.join(os.path.dirname(record), (Disk().read(record, _LONGEST_PATH) or "").rstrip("\n"))
                if os.path.exists(link) and not is_shared(link):
                    return f"git would prune {os.path.dirname(link)}, which exists but cannot be seen from the sandbox"
    return None
