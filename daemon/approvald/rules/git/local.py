"""Rules for what git destroys on this machine."""

from approvald.model.findings import Tier
from approvald.rules.file_effects import WriteMode, Written
from approvald.rules.git.invocation import Flags, Git, is_scratch
from approvald.rules.git.losses import LossKind
from approvald.rules.git.subcommands import losses
from approvald.rules.registry import rule
from approvald.rules.zones import Location, locate

DISCARD = rule(
    "git.discard",
    "discards uncommitted changes",
    safer="`git stash` sets them aside and keeps them",
    scope="discard uncommitted changes in {}",
    matches=["git reset --hard", "git checkout -- app.py", "git restore .", "git switch -f main", "git rm -rf ."],
    passes=["git reset --soft HEAD~1", "git checkout main", "git restore --staged .", "git -C /tmp/x reset --hard"],
)
CLEAN = rule(
    "git.clean",
    "deletes untracked files",
    safer="`git clean -n` lists them, and `git stash -u` keeps them",
    scope="delete untracked files in {}",
    matches=["git clean -fd"],
    passes=["git clean -nd"],
)
CLEAN_IGNORED = rule(
    "git.clean-ignored",
    "deletes ignored files, which may include local settings and data",
    safer="`git clean -nX` lists them",
    scope="delete ignored files in {}",
    matches=["git clean -fdX", "git clean -fdx"],
    passes=["git clean -nx"],
)
REMOVE_WORK_TREE = rule(
    "git.remove-worktree",
    "drops a work tree or submodule along with its uncommitted work",
    safer="without --force, git refuses if work would be lost",
    scope="drop the work trees of {}",
    matches=["git worktree remove --force ../other", "git submodule deinit -f vendor/lib"],
    passes=["git worktree remove ../other", "git worktree remove -f /tmp/review", "git submodule update --init"],
)
DROP_STASH = rule(
    "git.drop-stash",
    "deletes stashed work",
    safer="`git stash pop` drops an entry only once it is applied",
    scope="delete stashes in {}",
    matches=["git stash drop", "git stash clear"],
    passes=["git stash pop", "git stash push -m drop"],
)
DROP_REF = rule(
    "git.drop-ref",
    "deletes or replaces a branch or tag that may be all that keeps its commits",
    tier=Tier.ASK,
    safer="`git branch -d` deletes only what is merged",
    scope="delete or replace local branches and tags in {}",
    matches=["git branch -D topic", "git branch -f main HEAD~3", "git update-ref -d refs/heads/topic"],
    passes=["git branch -d topic", "git branch -M main"],
)
EXPIRE = rule(
    "git.expire",
    "erases the records from which lost commits are recovered",
    scope="expire reflogs and unreachable objects in {}",
    matches=["git reflog expire --expire=now --all", "git gc --prune=now", "git prune"],
    passes=["git reflog", "git gc", "git prune -n"],
)
REWRITE = rule(
    "git.rewrite",
    "rewrites the repository's whole history",
    safer="run it in a fresh clone",
    scope="rewrite the history of {}",
    matches=["git filter-branch --index-filter true HEAD", "git filter-repo --path a --invert-paths"],
    passes=["git filter-repo --analyze", "git rebase main"],
)

RULE_FOR = {
    LossKind.CHANGES: DISCARD,
    LossKind.UNTRACKED: CLEAN,
    LossKind.IGNORED: CLEAN_IGNORED,
    LossKind.WORK_TREE: REMOVE_WORK_TREE,
    LossKind.STASH: DROP_STASH,
    LossKind.REFS: DROP_REF,
    LossKind.RECOVERY: EXPIRE,
    LossKind.HISTORY: REWRITE,
}


def judge_losses(git: Git) -> None:
    for loss in losses(git):
        if not is_scratch(git.command, loss.repository):
            finding = None if loss.is_quiet else git.command.flag(RULE_FOR[loss.kind], loss.repository)
            git.command.has_effect(loss, finding)
    if git.subcommand == "mv":
        _follow_move(git)


def _follow_move(git: Git) -> None:
    """Work can be moved into a directory that the line goes on to delete."""
    command, words = git.command, Flags(git.args, "").operands
    *origins, landing = [locate(command, git.path(word), follow=False) for word in words or ["."]]
    for origin in origins:
        is_inside = origins[1:] or words[-1].endswith("/") or (git.disk and git.disk.is_directory(landing.path))
        path = f"{landing.path}/{origin.path.rpartition('/')[2]}" if is_inside else landing.path
        command.has_effect(Written(Location(path, landing.zone), WriteMode.COPY), None)
        command.line.moves[path] = origin.path
