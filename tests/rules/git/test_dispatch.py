"""The handler for git, and what its queries print."""

import subprocess

import pytest
from judging import findings, verdict
from tables import cases

from approvald.analysis.analysis import analyse_text
from approvald.model.context import Context
from approvald.model.disk import Disk
from approvald.rules.git.invocation import Git
from approvald.rules.git.losses import LossKind
from approvald.rules.git.subcommands import losses

BLOCKED = r"""
git -c core.pager='rm -rf ~' log
git -c alias.x='!rm -rf /' x
GIT_SSH_COMMAND='reboot' git fetch
git config core.fsmonitor 'rm -rf ~'
git clone --upload-pack='rm -rf ~' a b
git filter-branch --tree-filter 'rm -rf /' HEAD
"""

ASKED = r"""
GIT_CONFIG_PARAMETERS="'alias.tidy'='!sh -c '\''rm -r docs'\'''" git tidy
GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=alias.n GIT_CONFIG_VALUE_0='push -f' git n
/usr/lib/git-core/git-reset --hard
cd /tmp/clone && git push -f origin main
A='stash clear' git --config-env=alias.n=A n
echo 'delete refs/heads/a' | git update-ref --stdin
git diff | git apply -R
git fetch origin +main:main
git fetch -f origin main:main
git config --global credential.helper store
git repack -ad --unpack-unreachable=now
git annex drop --force .
git subtree push --prefix dist origin +gh-pages
git add -f .env
git show HEAD:.env
git reset --har
git reset HEAD~2 --hard
git reset --merge
git --no-pager -c color.ui=false -C ../lib reset -q --hard
git -C /tmp reset --hard
git -C /tmp/x --work-tree=/home/user/project checkout -f
GIT_DIR=~/project/.git git -C /tmp/x branch -D topic
git checkout .
git checkout src/
git checkout package.json
git checkout '*.py'
git checkout HEAD~1 -- a b
git checkout -qf main
git checkout --forc main
git checkout --pathspec-from-file=list
git checkout --theirs .
git checkout -p
git switch --discard-changes main
git switch --disc main
git restore -SW a.py
git restore --source=HEAD~3 a.py
git restore -s HEAD a.py
git restore --staged --no-staged a.py
git clean -d --forc
git clean -f -e -n
git clean -f -- -n
git clean -n --no-dry-run -f
git -c clean.requireForce=false clean -d
git rm -f a.py
git stash drop -q stash@{2}
git branch --delete --force topic
git branch -df topic
git branch -M old main
git tag -d v1
git update-ref -d HEAD
git update-ref refs/heads/main 0000000000000000000000000000000000000000
git reflog delete HEAD@{1}
git -c gc.reflogExpire=now gc
git prune --expire now
git -c gc.reflogExpire=now reflog expire --all
git gc --aggressive --prune=all
git read-tree --reset -u HEAD
git checkout-index -af
git submodule deinit --all --force
git worktree remove -ff wt
git lfs migrate import --everything
git push -uf origin topic
git push origin main --force-w
git push --force-with-lease=main:abc origin main
git push origin +HEAD:main
git push origin -d v1
git push origin :refs/tags/v1
git push -o ci.skip -f
git push -f -n --no-dry-run
git -c remote.origin.mirror=true push origin
git -c remote.origin.push=+main push
git -c alias.undo='reset --hard' undo
git -c alias.a=b -c alias.b='clean -fd' a
git -c alias.x='!git' x reset --hard
git config alias.n 'reset --hard' && git n
git rebase -x 'git clean -fdx' main
git submodule foreach --recursive git reset --hard
git submodule foreach 'git clean -fd'
git bisect run rm -rf ~/notes
git config --global url.https://example.com/.insteadOf https://github.com/
git config set --global core.sshCommand 'ssh -v'
git config --system user.name a
git update-ref refs/heads/main HEAD~5
git diff --output=/etc/hosts
git-filter-repo --force
git.exe reset --hard
printf 'host=example.com\n' | git credential fill
git delete-tag v1
git -C app clear
"""

ALLOWED = r"""
GIT_SEQUENCE_EDITOR="sed -i 's/pick/fixup/'" git rebase -i HEAD~3
cd "$(git rev-parse --show-toplevel)" && rm -rf build
git commit -m "Let `parse()` return `Option<T>`"
git
git reset
git reset --keep HEAD~1
git reset -- --hard
git reset -h
git reset --hard --help
git checkout release/1.2
git checkout v1.2.x
git checkout origin/main
git checkout main --
git checkout -B topic origin/main
git checkout -b fix/a.py main
git checkout -t origin/topic
git checkout "$(git rev-parse HEAD)"
git checkout "$(pick)"
git checkout --theirs package-lock.json
git checkout -bf
git switch -C topic
git switch --force-create topic
git switch -c force
git restore --staged a.py
git clean --dry -fdx
git rm a.py
git rm -rf --cached .
git stash && git pull --rebase && git stash pop
git stash list
git stash show -p stash@{0}
git branch -vv --sort=-committerdate
git branch -Dr origin/topic
git branch --format='%(refname)' --merged main
git tag -m -d v1
git reflog show --date=iso
git reflog expire --dry-run --all
git gc --auto
git prune --expire 2.weeks.ago --no-progress
git reflog expire --all
git read-tree HEAD
git checkout-index -af --prefix=/tmp/export/
git worktree prune
git worktree add -f ../wt topic
git push --follow-tags
git push --force-if-includes
git push --force --no-force
git push origin topic-f
git push -o force origin topic
git commit --amend --no-edit
git commit -m 'git push --force'
git log --grep 'reset --hard' -S'rm -rf /'
git rebase --abort
GIT_EDITOR=true git rebase --continue
git rebase -x 'make test' main
git -c core.pager=cat -c core.editor=true diff
git -c core.fsmonitor=false -c core.hooksPath=/dev/null status
git -c alias.status='reset --hard' status
git -c alias.a=a a
git submodule foreach git pull
git config --global alias.co checkout
git config --global core.editor vim
git config --global --add safe.directory /srv/app
git config --global --get core.hooksPath
git config --global core.hooksPath
git ls-files '*.pyc' | xargs rm
git branch -M master main
git fetch origin +refs/pull/1/head:pr1
git fetch --force origin 'refs/tags/*:refs/tags/*'
git fetch git@github.com:a/b.git main
git show HEAD~1:src/key.ts
git show :2:a.py
git stash show -p | git apply -R --check
git diff main...HEAD | git apply -R --cached
git diff a~1 a | patch -R -p1
git subtree push --prefix dist origin gh-pages
rm -f "$(git rev-parse --git-dir)/index.lock"
git prune-packed && git sparse-checkout disable
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected


def test_a_grant_names_the_repository_wherever_in_it_git_runs():
    assert [each.grant for each in findings("cd src && git restore a.py")] == ["git.discard /home/user/project"]


def test_a_push_grant_names_branch_and_remote_but_no_token():
    [finding] = findings("git push -f https://me:token@example.com/r.git HEAD:refs/heads/topic")
    assert finding.grant == "git.force-push topic of https://example.com/r.git from /home/user/project"


def test_a_push_of_the_current_branch_is_approved_only_once():
    assert [each.grant for each in findings("git push -f origin")] == [None]


@pytest.fixture
def repository(tmp_path):
    top = tmp_path / "project"
    for name in ("docs", "notes"):
        (top / name).mkdir(parents=True)
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for args in (["init"], [*identity, "commit", "--allow-empty", "-m", "a"], ["branch", "docs"]):
        subprocess.run(["git", *args], cwd=top, check=True, capture_output=True, env={"HOME": str(tmp_path)})
    return Context(str(top), {"HOME": str(tmp_path)}, str(tmp_path), disk=Disk())


def test_the_disk_tells_a_path_from_a_branch(repository):
    assert verdict("git checkout notes", repository) == "ask"
    assert verdict("git checkout docs", repository) == "allow"
    assert verdict("git checkout upgrade-next.js", repository) == "allow"


def test_aliases_are_read_from_the_users_config(repository, tmp_path):
    (tmp_path / ".gitconfig").write_text('[alias]\n\tst = status\n\twipe = "!git clean -fd"\n[user]\n\tname = a\n')
    assert verdict("git wipe", repository) == "ask"
    assert verdict("git st", repository) == "allow"


@pytest.mark.parametrize(
    ("text", "kinds", "names"),
    [
        ("git checkout main -- a b", [LossKind.CHANGES], ("a", "b")),
        ("git clean -fx docs", [LossKind.UNTRACKED, LossKind.IGNORED], ("docs",)),
        ("git stash drop", [LossKind.STASH], ("stash@{0}",)),
        ("git branch -D a b", [LossKind.REFS], ("refs/heads/a", "refs/heads/b")),
    ],
)
def test_losses_say_what_would_go(repository, text, kinds, names):
    [command] = analyse_text(text, repository).commands
    found = [(loss.kind, loss.repository, loss.names) for loss in losses(Git.of(command))]
    assert found == [(kind, repository.cwd, names) for kind in kinds]
