"""The probe for what a git command would discard."""

import os
import re
from collections.abc import Iterable

from approval_shim.file_status import status_of
from approval_shim.paths import is_within
from approvald.analysis.analysis import Analysis
from approvald.facts.census import Census
from approvald.facts.commits import Commits
from approvald.facts.damage import Damage, GitPlan
from approvald.facts.earlier import Earlier
from approvald.facts.git_calls import CHECKS_OUT, READ_ONLY, could_add_to, only_unstages
from approvald.facts.patterns import may_overlap, outermost
from approvald.facts.steps import ProbeStep
from approvald.facts.tracking import Tracker
from approvald.facts.unnamed import unrestorable
from approvald.model.values import is_known
from approvald.rules.git.local import DROP_REF
from approvald.rules.git.losses import Head, Loss, LossKind
from approvald.rules.zones import Zone

_MERGE_STATE = "MERGE_HEAD MERGE_MSG MERGE_MODE SQUASH_MSG CHERRY_PICK_HEAD REVERT_HEAD".split()
# Git reads these patterns as the shell does, or more widely.
_PLAIN_PATHSPEC = re.compile(r"[^*?[(]*(?:\*(?:\.\w+)?)?|:.*")


class GitProbe:
    def __init__(self, analysis: Analysis, step: ProbeStep, loss: Loss, damage: Damage, tracker: Tracker) -> None:
        context = step.command.context
        self._analysis = analysis
        self._is_judged_later = step.is_judged_again and len(analysis.commands) > 1
        self._loss = loss
        self._damage = damage
        self._context = context
        self._tracker = tracker
        self._earlier = Earlier(analysis, step)
        self._census = Census(damage, context, tracker)
        self._repository = tracker.repository(os.path.realpath(loss.repository))
        self._plan = GitPlan(self._repository.top, context.home, env=self._repository.env)
        self._commits = Commits(analysis, loss, self._earlier, self._repository, self._plan, damage)

    def run(self) -> None:
        loss, damage = self._loss, self._damage
        if loss.is_quiet and not self._is_a_real_loss():
            return
        if self._is_judged_later and loss.directory and not self._is_in_repository():
            return
        if loss.kind in (LossKind.RECOVERY, LossKind.HISTORY) or (
            loss.kind is LossKind.WORK_TREE and loss.command == "submodule"
        ):
            damage.give_up("it rewrites the repository itself")
            return
        if not loss.directory or not is_known(loss.directory + loss.repository):
            damage.give_up("what it acts on is known only when it runs")
            return
        if not os.path.lexists(self._repository.top + "/.git") or not self._repository.git_directory:
            damage.give_up("no repository is there yet")
            return
        damage.git = self._plan
        {
            LossKind.CHANGES: self._changes,
            LossKind.STASH: self._commits.drop_stashes,
            LossKind.REFS: self._commits.drop_refs,
            LossKind.WORK_TREE: self._tree,
        }.get(loss.kind, self._clean)()
        self._allow_for_earlier_steps()
        self._commits.weigh()
        damage.finished = True
        if damage.loses_something:
            self._census.count_regenerable()

    def _is_in_repository(self) -> bool:
        """An earlier step may have yet to make the folder, or the repository."""
        return os.path.isdir(self._loss.directory) and os.path.lexists(self._repository.top + "/.git")

    def _is_a_real_loss(self) -> bool:
        """Of a command that raised no finding. A checkout or a merge does not name the files that it drops."""
        loss, damage = self._loss, self._damage
        is_known_now = loss.directory and is_known("".join((loss.directory, loss.repository, *loss.names)))
        if not (is_known_now and self._is_in_repository()):
            return False
        makers = (call for call in self._earlier.git_calls() if call.subcommand in ("init", "clone"))
        if loss.directory != loss.repository and any(makers):
            return False  # it will run in a new repository, not in the one around that
        if loss.kind is not LossKind.REFS:
            damage.spare.update(unrestorable(self._repository.top, self._tracker))
        elif self._commits.would_be_orphaned():
            damage.alarm = DROP_REF
        if loss.kind is LossKind.WORK_TREE and not self._repository.branch():  # its HEAD may be a commit's last ref
            self._commits.lose([self._repository.resolve("HEAD")], [], [])
            damage.alarm = DROP_REF if damage.commits else None
        return damage.alarm is not None

    @property
    def _pathspecs(self) -> list[str]:
        names = self._loss.names
        if not all(map(is_known, names)):
            self._damage.doubt = "its targets are known only when it runs"
        elif all(map(_PLAIN_PATHSPEC.fullmatch, names)):
            return list(names)
        self._damage.is_upper_bound = True
        return [":/"]

    def _changes(self) -> None:
        loss, repository, pathspecs = self._loss, self._repository, self._pathspecs
        if repository.config.get("submodule.recurse", "false") != "false" and repository.tracked([":/.gitmodules"]):
            self._damage.give_up("it reaches into submodules")
        tracked = repository.tracked(pathspecs, loss.directory)
        changes = repository.changes(pathspecs, loss.directory) | dict.fromkeys(repository.hidden_edits(tracked), " M")
        incoming = self._incoming(pathspecs) if loss.revision else []
        in_the_way = [path for path in incoming if path not in tracked]
        removed = list(tracked) if loss.command == "rm" else []
        if submodules := [path for path in removed if os.path.isdir(f"{repository.top}/{path}")]:
            in_the_way += submodules
            removed.append(".gitmodules")
        self._touch([*changes, *incoming, *removed])

        for path, (staged, edited) in ((path, tuple(letters)) for path, letters in changes.items()):
            if (staged not in " D" and not loss.keeps_staged) or edited not in " D":
                self._lose(path)
            elif "D" in (staged, edited):
                in_the_way.append(path)
        self._census.take(outermost(root for root in map(self._root, in_the_way) if status_of(root)))
        if not loss.names:
            self._damage.roots += [f"{repository.git_directory}/{name}" for name in _MERGE_STATE]
        if loss.head is not Head.STAYS:
            self._move_head()
        if loss.revision and self._is_fetched_first():
            self._allow_for_fetch()

    def _is_fetched_first(self) -> bool:
        is_fetching = any(call.subcommand in ("fetch", "pull", "remote") for call in self._earlier.git_calls())
        names = ("/", "@{u", "FETCH_HEAD")
        return is_fetching and any(name in self._loss.revision for name in names)

    def _allow_for_fetch(self) -> None:
        """What is fetched may have a file of its own where an untracked one lies."""
        damage, top = self._damage, self._repository.top
        if self._context.watched:
            return  # the exec guard sees this step again, after the fetch
        if self._save_only(self._repository.cleaned(top, ["-d"], self._pathspecs)):
            damage.doubt = "what is fetched first could overwrite untracked files"
        damage.spare.update(unrestorable(top, self._tracker))

    def _incoming(self, pathspecs: list[str]) -> list[str]:
        """The paths that differ in the commit that files will be taken from."""
        commit = self._commit()
        if not commit:
            self._damage.doubt = "its revision is known only when it runs"
            if self._loss.head is not Head.RESETS:
                self._damage.obstacle = self._damage.doubt
            self._save_all_work()
            return []
        difference = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", "HEAD", commit)
        return self._repository.records("-C", self._loss.directory, *difference, "--", *pathspecs or [":/"])

    def _commit(self) -> str:
        revision = self._loss.revision
        return self._repository.resolve(revision + "^{commit}") if is_known(revision) else ""

    def _move_head(self) -> None:
        branch, head, commit = self._repository.branch(), self._repository.resolve("HEAD"), self._commit()
        self._plan.head = True
        if switched_to := self._branch_switched_to():
            if head and not branch:
                self._commits.lose([head], [], [])
            branch, head = switched_to, self._repository.resolve(switched_to)
        if branch and self._loss.head is Head.RESETS:
            self._plan.refs.add(branch)
        if commit:
            self._plan.kept.add(commit)
        if head and commit and (self._loss.head is Head.RESETS or not branch):
            self._commits.lose([head], [branch], [commit])

    def _branch_switched_to(self) -> str:
        """For `git checkout main && git reset --hard origin/main`, where it is plain which branch is reset."""
        calls = [call for call in self._earlier.git_calls() if call.subcommand not in READ_ONLY]
        if len(calls) != 1 or calls[0].subcommand not in ("checkout", "switch") or self._loss.head is not Head.RESETS:
            return ""
        if calls[0].work_tree != self._loss.repository or re.search("HEAD|@", self._loss.revision):
            return ""
        if re.search("[;|\n]", self._analysis.shown):
            return ""  # the reset may run even if the switch fails
        ref = "refs/heads/" + " ".join(arg for arg in calls[0].args if arg not in ("-q", "--quiet"))
        return ref if ref in self._repository.refs() else ""

    def _clean(self) -> None:
        loss = self._loss
        self._census.take(self._add_roots(self._repository.cleaned(loss.directory, loss.options, self._pathspecs)))
        if self._ignore_rules_may_change() and self._save_only(
            self._repository.cleaned(loss.directory, ["-dx"], self._pathspecs)
        ):
            self._damage.doubt = "an earlier step changes what is ignored"

    def _ignore_rules_may_change(self) -> bool:
        repository, pathspec = self._repository, ":(top,glob)**/.gitignore"
        if self._earlier.changes_file_named("/.gitignore", "/info/exclude"):
            return True
        calls = [call for call in self._earlier.git_calls() if call.subcommand in CHECKS_OUT]
        if not calls:
            return False
        if repository.changes([pathspec]) or any(path.endswith(".gitignore") for path in self._removed_first()):
            return True
        named = {"@{-1}" if arg == "-" else arg for call in calls for arg in call.args if arg == "-" or arg[:1] != "-"}
        if not all(map(is_known, named)):
            return True
        commits = filter(None, (repository.resolve(name + "^{commit}") for name in named))
        return any(repository.run("diff-tree", "-r", "HEAD", commit, "--", pathspec) for commit in commits)

    def _removed_first(self) -> list[str]:
        """What an earlier `git rm` takes out of the index."""
        calls = (call for call in self._earlier.git_calls() if call.subcommand == "rm")
        named = [call.path(arg) for call in calls for arg in call.args if not arg.startswith("-")]
        inside = [path for path in named if is_known(path) and is_within(path, self._loss.repository)]
        return list(self._repository.tracked(inside if inside == named else [])) if named else []

    def _tree(self) -> None:
        """A linked work tree goes with its own directory inside the repository."""
        repository, top = self._repository, self._repository.top
        if os.path.isdir(top + "/.git"):
            self._damage.give_up("it is not a linked work tree")
            return
        self._census.take(f"{top}/{name}" for name in os.listdir(top) if name != ".git")
        self._damage.roots += [top, repository.git_directory]
        self._damage.git = None
        if not repository.branch():
            self._commits.lose([repository.resolve("HEAD")], [], [])

    def _allow_for_earlier_steps(self) -> None:
        loss, damage, earlier = self._loss, self._damage, self._earlier
        is_about_files = loss.kind not in (LossKind.REFS, LossKind.STASH)
        is_about_commits = loss.kind is LossKind.REFS or loss.head is not Head.STAYS
        shifting = [call for call in earlier.git_calls() if could_add_to(loss, call, is_about_files)]
        if shifting and all(map(only_unstages, shifting)) and not self._repository.changes([]):
            shifting = []
        is_followed = bool(self._branch_switched_to())
        moved = earlier.moved_into(loss.repository) if is_about_files else []
        if shifting and not is_followed:
            damage.doubt = f"git {shifting[0].subcommand} runs first, and could add to it"
        elif moved or (is_about_files and self._is_written_first()):
            damage.doubt = "an earlier step changes files there"
        elif not self._context.watched and (program := earlier.unknown_program()):
            damage.doubt = f"{program} runs first, and could add to it"
        if shifting or moved:
            self._save_all_work()
            self._save_only(origin for origin in moved if is_known(origin))
        if not all(map(is_known, moved)):
            damage.obstacle = damage.doubt
        if shifting and (is_about_commits or any(call.subcommand == "reset" for call in shifting)):
            named = {f"refs/heads/{arg}" for call in shifting for arg in call.args}
            self._plan.refs.update(named & self._repository.refs().keys(), filter(None, [self._repository.branch()]))
            self._plan.head = True
            if any(arg == "-" or "@{-" in arg or not is_known(arg) for call in shifting for arg in call.args):
                damage.obstacle = damage.doubt

    def _is_written_first(self) -> bool:
        loss = self._loss
        areas = [os.path.normpath(f"{loss.directory}/{name}") for name in loss.names if not name.startswith(":")]
        if len(areas) < len(loss.names) or not areas:
            areas = [loss.repository]
        return any(
            location.zone is not Zone.OUTPUT
            and is_within(location.path, loss.repository)
            and any(may_overlap(location.path, area) for area in areas)
            for location in self._earlier.written()
        )

    def _save_all_work(self) -> None:
        """When the steps cannot be followed, undo goes back to how the repository was before all of them."""
        repository = self._repository
        arguments = {arg for call in self._earlier.git_calls() for arg in call.args}
        options = "-d" if arguments.isdisjoint(("-f", "--force", "-a", "--all")) else "-dx"
        self._touch([*repository.changes([]), *repository.hidden_edits(repository.tracked([])), *self._removed_first()])
        self._save_only(self._repository.cleaned(repository.top, [options], []))
        self._plan.stashes = True
        if any(call.args[:1] in (["pop"], ["apply"]) for call in self._earlier.git_calls()):
            for commit, _ in repository.stashes():
                stashed = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", commit + "^", commit)
                self._touch(repository.records(*stashed))

    def _save_only(self, paths: Iterable[str]) -> bool:
        """These may or may not be lost, so they count only toward the snapshot. Says if any is an only copy."""
        extra = Damage("")
        Census(extra, self._context, self._tracker).take(self._add_roots(paths))
        self._damage.bytes_to_save += extra.bytes_to_save
        self._damage.regenerable |= extra.regenerable
        self._damage.rescued |= extra.rescued
        self._damage.spare |= extra.spare
        return extra.loses_something

    def _add_roots(self, paths: Iterable[str]) -> list[str]:
        roots = outermost(paths)
        self._damage.roots += roots
        return roots

    def _touch(self, paths: list[str]) -> None:
        """Note tracked paths that the command would change."""
        self._plan.indexed.update(paths)
        for root in self._add_roots(map(self._root, paths)):
            status = status_of(root)
            self._damage.bytes_to_save += status.st_size if status else 0

    def _root(self, path: str) -> str:
        """The path itself, or whatever is missing or in the way where one of its directories should be."""
        names = path.split("/")
        for depth in range(1, len(names)):
            start = "/".join((self._repository.top, *names[:depth]))
            if os.path.islink(start) or not os.path.isdir(start):
                return start
        return f"{self._repository.top}/{path}"

    def _lose(self, path: str) -> None:
        path = f"{self._repository.top}/{path}"
        status = status_of(path)
        self._damage.files[path] = status.st_size if status else 0
        self._damage.only_copies.append(path)
