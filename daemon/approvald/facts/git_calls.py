"""What an earlier git command in a line could change about the loss of a later one."""

from approval_shim.words import words
from approvald.rules.git.invocation import Git
from approvald.rules.git.losses import Head, Loss, LossKind

READ_ONLY = words(
    "status log diff show rev-parse rev-list ls-files ls-tree ls-remote cat-file grep blame describe shortlog "
    "for-each-ref show-ref merge-base check-ignore help version fetch branch tag clean"
)
# After these, the work tree holds no uncommitted work that it did not hold before.
_LEAVE_FILES = READ_ONLY | words("checkout switch restore commit pull push merge rebase remote")
# And after these, no commit has lost a ref that kept it.
_LEAVE_REFS = READ_ONLY | words("checkout switch restore add")
CHECKS_OUT = words("checkout switch restore reset stash rm merge rebase revert cherry-pick read-tree")


def could_add_to(loss: Loss, call: Git, is_about_files: bool) -> bool:
    name = call.subcommand
    if name == "stash":
        if loss.kind is LossKind.STASH:
            return changes_stash(call) and call.args[:1] not in (["drop"], ["clear"])
        return loss.kind is not LossKind.REFS and takes_work_out(call)
    if name == "reset" and "--hard" in call.args:
        return loss.head is not Head.STAYS and len(call.args) > 1
    if loss.kind is LossKind.STASH:
        return False
    if loss.head is not Head.STAYS:
        return name not in READ_ONLY
    if is_about_files:
        return name not in _LEAVE_FILES or "--staged" in call.args or "-S" in call.args
    # Pulling adds commits to the current branch only from a remote that keeps them.
    is_pruning = name in ("fetch", "pull") and not {"-p", "--prune"}.isdisjoint(call.args)
    return is_pruning or (name not in _LEAVE_REFS and name not in ("pull", "merge"))


def only_unstages(call: Git) -> bool:
    line = " ".join([call.subcommand, *(arg for arg in call.args if arg not in ("-q", "--", ".", "HEAD"))])
    return line in ("reset", "restore --staged", "restore -S")


def takes_work_out(call: Git) -> bool:
    """Whether it could leave in the work tree the only copy of something that git keeps now."""
    if call.subcommand == "stash":
        return call.args[:1] in (["pop"], ["apply"], ["branch"])
    is_back = call.subcommand == "reset" and any(arg == "--soft" or "~" in arg or "^" in arg for arg in call.args)
    return is_back and "--hard" not in call.args


def moves_head(call: Git) -> bool:
    """To a commit that may not descend from the present one."""
    is_new_branch = len(call.args) == 2 and call.args[0] in ("-b", "-B", "-c", "-C")
    return call.subcommand in ("checkout", "switch", "reset") and not is_new_branch and "--" not in call.args


def changes_stash(call: Git) -> bool:
    return call.args[:1] not in (["list"], ["show"])
