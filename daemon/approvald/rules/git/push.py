"""Rules for pushes that rewrite or delete what a remote holds."""

import re

from approvald.model.findings import Rule
from approvald.model.values import UNKNOWN
from approvald.rules.git.invocation import Flags, Git, is_scratch
from approvald.rules.registry import rule
from approvald.rules.services import production

FORCE = rule(
    "git.force-push",
    "overwrites history on a remote",
    safer="push to a new branch, or merge and push without force",
    scope="force push to {}",
    matches=["git push -f", "git push --force-with-lease origin main", "git push origin +main"],
    passes=["git push -u origin topic", "git push --force --dry-run", "git push -f /tmp/remote.git main"],
)
DELETE = rule(
    "git.delete-remote",
    "deletes a branch or tag on a remote",
    safer="leave it for the user to delete once it is merged",
    scope="delete {}",
    matches=["git push origin --delete topic", "git push origin :topic"],
    passes=["git push origin HEAD:topic", "git push origin :"],
)
MIRROR = rule(
    "git.mirror-push",
    "deletes every branch on a remote that does not exist locally",
    safer="push the branches that you mean by name",
    scope="overwrite or delete {}",
    matches=["git push --mirror backup", "git push --prune origin 'refs/heads/*'"],
    passes=["git push --all origin", "git fetch --prune"],
)

_OPTIONS = (
    "-f/--force --force-with-lease --force-if-includes -d/--delete -n/--dry-run --mirror --prune --repo= "
    "-o/--push-option= --receive-pack= --exec= --recurse-submodules="
)


def judge_push(git: Git) -> None:
    flags = Flags(git.args, _OPTIONS)
    remote, *refspecs = flags.operands or [flags.given.get("--repo") or UNKNOWN]
    if flags.has("--dry-run") or "-h" in git.args:
        return
    mirror = flags.has("--mirror", "--prune")
    for key, value in git.settings():
        if key.startswith("remote."):
            mirror |= key.endswith(".mirror") and value.lower() not in ("false", "no", "off", "0", "")
            if key.endswith(".push") and not flags.operands[1:]:
                refspecs.append(value)
    if mirror:
        _flag(git, MIRROR, "any branch", remote)
    if remote.startswith("+"):
        remote, refspecs = UNKNOWN, flags.operands
    for refspec in refspecs or ["HEAD"]:
        source, colon, destination = refspec.removeprefix("+").partition(":")
        branch = (destination or source).removeprefix("refs/heads/")
        # The line may switch branches before it pushes, so no grant can be tied to the current one.
        branch = UNKNOWN if branch in ("", "HEAD", "@") else branch
        if flags.has("--delete") or (colon and destination and not source):
            _flag(git, DELETE, branch, remote)
        elif flags.has("--force", "--force-with-lease") or refspec.startswith("+"):
            _flag(git, FORCE, branch, remote)
        elif branch in ("prod", "production") or remote in ("prod", "production"):
            _flag(git, production.CHANGE, branch, remote)


def _flag(git: Git, harm: Rule, branch: str, remote: str) -> None:
    path = remote.removeprefix("file://")
    if not (path.startswith(("/", ".")) and is_scratch(git.command, git.path(path))):
        git.command.flag(harm, f"{branch} of {re.sub('//[^/]*@', '//', remote)} from {git.repository}")
