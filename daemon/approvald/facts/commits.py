"""Which commits and stashes a git command would leave with no ref."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from approvald.analysis.analysis import Analysis
from approvald.facts.damage import Damage, GitPlan
from approvald.facts.earlier import Earlier
from approvald.facts.git_calls import changes_stash, moves_head
from approvald.facts.repository import Repository
from approvald.facts.squashes import is_merged_by_content
from approvald.model.values import is_known
from approvald.rules.git.losses import Head, Loss, LossKind

_TRUNK = re.compile(r"refs/(?:heads|remotes/[^/]+)/(?:main|master|develop|trunk|HEAD)")


@dataclass
class Commits:
    _analysis: Analysis
    _loss: Loss
    _earlier: Earlier
    _repository: Repository
    _plan: GitPlan
    _damage: Damage

    def would_be_orphaned(self) -> bool:
        """By a ref that is put elsewhere. One that the line itself makes first counts too."""
        self.drop_refs()
        calls = {call.subcommand for call in self._earlier.git_calls()}
        commits_first = (
            "commit" in calls and "push" not in calls and self._loss.revision not in ("HEAD", self._loss.renamed)
        )
        return bool(self._damage.commits) or (commits_first and self._here.branch() in self._plan.refs)

    def drop_stashes(self) -> None:
        self._plan.stashes = True
        everything = [commit for commit, _ in self._repository.stashes()]
        numbers = [re.fullmatch(r"(?:refs/)?stash@\{(\d+)\}|(\d+)", name) for name in self._loss.names]
        is_renumbered = any(call.subcommand == "stash" and changes_stash(call) for call in self._earlier.git_calls())
        if numbers and all(numbers) and not is_renumbered:
            chosen = [int(number[1] or number[2]) for number in numbers if number]
            everything = [commit for index, commit in enumerate(everything) if index in chosen]
        self._damage.stashes.update(everything)

    def drop_refs(self) -> None:
        refs, loss = self._repository.refs(), self._loss
        names = tuple(filter(None, map(self._ref, loss.names)))
        if not all(is_known(name) and name.startswith("refs/") and "*" not in name for name in names):
            self._damage.doubt = "its targets are known only when it runs"
            self._damage.is_upper_bound = True
            names = tuple(name for name in refs if name.startswith(("refs/heads/", "refs/tags/")))
        elif any(name not in refs and ("@" in name or name.endswith("/-")) for name in names):
            self._damage.give_up("its targets are known only when it runs")
        self._plan.refs.update(names)
        self._plan.head = loss.head is not Head.STAYS
        if loss.renamed and (source := self._ref(loss.renamed, "refs/heads/")) in refs:
            self._plan.refs.add(source)
            self._plan.head = source == self._repository.branch()
        if tips := [refs[name] for name in names if name in refs]:
            self.lose(tips, names, self._new_tips())
        if self._damage.commits and loss.command == "branch" and not loss.revision:
            trunks = {commit for name, commit in refs.items() if _TRUNK.fullmatch(name) and name not in names}
            if all(any(is_merged_by_content(self._repository, tip, trunk) for trunk in trunks) for tip in tips):
                self._damage.commits.clear()

    def _ref(self, name: str, prefix: str = "") -> str:
        return self._here.branch() if name == "HEAD" and self._loss.directory else prefix + name

    @property
    def _here(self) -> Repository:
        """Each linked work tree has a HEAD of its own."""
        return Repository(self._loss.directory, self._repository.home, self._repository.deadline, self._repository.env)

    def _new_tips(self) -> list[str]:
        """Where the ref is put, if that can be told before the line runs."""
        revision = self._loss.revision
        is_relative = re.search("(?<!FETCH_)HEAD|@", revision)
        if not revision or not is_known(revision) or (is_relative and any(map(moves_head, self._earlier.git_calls()))):
            return []
        return list(filter(None, [self._here.resolve(revision + "^{commit}")]))

    def lose(self, tips: list[str], doomed: Iterable[str], kept: list[str]) -> None:
        others = (effect for _, effect, _ in self._analysis.effects if isinstance(effect, Loss))
        doomed = {
            *doomed,
            "refs/stash",
            *(name for other in others if other.kind is LossKind.REFS for name in other.names),
        }
        if any(isinstance(effect, Loss) and effect.head is Head.RESETS for _, effect, _ in self._analysis.effects):
            doomed.add(self._repository.branch())
        keepers = [*kept, *(commit for name, commit in self._repository.refs().items() if name not in doomed)]
        request = "".join(f"{line}\n" for line in (*tips, *(f"^{commit}" for commit in keepers)))
        self._damage.commits.update(self._repository.run("rev-list", "--stdin", stdin=request.encode()).split())

    def weigh(self) -> None:
        if self._damage.git and (self._damage.commits or self._damage.stashes):
            request = "".join(f"{line}\n" for line in revisions_to_keep(self._repository, self._plan))
            usage = self._repository.run("rev-list", "--objects", "--disk-usage", "--stdin", stdin=request.encode())
            self._damage.bytes_to_save += int(usage)


def revisions_to_keep(repository: Repository, plan: GitPlan) -> list[str]:
    """For rev-list and pack-objects: what nothing would keep from `git gc` once the planned refs are gone."""
    refs = repository.refs()
    tips = [refs[name] for name in plan.refs if name in refs]
    tips += [commit for commit, _ in repository.stashes()] if plan.stashes else []
    tips += filter(None, [repository.resolve("HEAD")] if plan.head else [])
    others = {commit for name, commit in refs.items() if name not in plan.refs and name != "refs/stash"}
    return [*tips, *(f"^{commit}" for commit in others | plan.kept)] if tips else []
