"""A home with a git project in it, where commands are judged on the facts, saved, run and undone."""

import os
import stat
import subprocess
from pathlib import Path

from approvald.analysis.analysis import analyse_text
from approvald.config.schema import Undo
from approvald.facts.steps import steps_to_probe
from approvald.model.context import Context
from approvald.model.disk import Disk
from approvald.policy.policy import Policy
from approvald.undo.impact import Impact, facts_line
from approvald.undo.snapshots import Snapshots
from approvald.verdict.evaluate import evaluate
from approvald.verdict.situation import Situation

PROJECT = """
git config --global user.name user && git config --global user.email user@example.invalid
git init -q -b main
mkdir src docs
echo 'print(1)' > src/app.py
echo 'def help(): pass' > src/util.py
echo guide > docs/guide.md
echo '# project' > README.md
printf '%s\\n' build/ dist/ data/ node_modules/ __pycache__/ .env > .gitignore
git add . && git commit -qm start
"""
GIT_VIEWS = """
git status --porcelain=v2 --branch -uall; git ls-files -s -v; git for-each-ref; git stash list --format='%H %gs'
git diff; git diff --cached; git config --get-regexp '^branch'; git worktree list; git fsck --no-dangling 2>&1
"""
UNHURRIED = 60


class World:
    def __init__(self, directory):
        self.home = Path(directory) / "home"
        self.project = self.home / "project"
        self.project.mkdir(parents=True, exist_ok=True)

        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        self.store = Snapshots(f"{directory}/state/undo", Undo())
        self.shell(PROJECT)

    def shell(self, text, check=True):
        argv = ["bash", "-ec" if check else "-c", text]
        return subprocess.run(argv, cwd=self.project, env=self.env, check=check, stdout=subprocess.PIPE).stdout

    def impact(self, text, seconds=UNHURRIED):
        analysis = analyse_text(text, Context(str(self.project), self.env, str(self.home), disk=Disk()))
        steps = steps_to_probe(analysis, evaluate(analysis, Situation(), Policy()).standing)
        return analysis, Impact(analysis, steps, self.store, seconds) if steps else None

    def judge(self, text, seconds=UNHURRIED):
        """The verdict, and the line that goes with it."""
        analysis, impact = self.impact(text, seconds)
        decision = evaluate(analysis, Situation(probe=lambda *_: impact), Policy())
        return str(decision.verdict), facts_line(impact, decision.findings)

    def save(self, text):
        _, impact = self.impact(text)
        return impact and impact.save(text)

    def run(self, text):
        snapshot = self.save(text)
        self.shell(text, check=False)
        return snapshot

    def state(self):
        """The files without their times, which git does not keep, and all that git shows."""
        files = {path: facts[:1] + facts[2:] for path, facts in picture(self.home).items()}
        return files, self.shell(GIT_VIEWS, check=False).split(b"\n")


def picture(root):
    """Everything about a tree that undo promises to keep. Repositories are left to git to describe."""
    found, waiting, first_names = {}, [str(root)], {}
    while waiting:
        directory = waiting.pop()
        for name in sorted(set(os.listdir(directory)) - {".git"}):
            path = f"{directory}/{name}"
            status = os.lstat(path)
            content = None
            if stat.S_ISDIR(status.st_mode):
                waiting.append(path)
            elif stat.S_ISLNK(status.st_mode):
                content = os.readlink(path)
            elif stat.S_ISREG(status.st_mode):
                os.chmod(path, status.st_mode | stat.S_IRUSR)
                content = Path(path).read_bytes(), {key: os.getxattr(path, key) for key in os.listxattr(path)}
                os.chmod(path, status.st_mode)
            found[path] = (status.st_mode, status.st_mtime_ns, content, first_names.setdefault(status.st_ino, path))
    return found
