"""Telling a checkout or a pull from an agent's write. Taking a checkout back would leave every branch dirty."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from approvald.facts.deadline import Deadline, OutOfTimeError
from approvald.facts.repository import GitError, Repository, blob_id
from approvald.writes.model import Content, Kind
from approvald.writes.places import GuardedPath, ProjectFolder, place_in

_SECONDS = 2
_READ_IN_SUBFOLDERS = [f":(glob)*/**/{name}.md" for name in ("CLAUDE", "AGENTS", "GEMINI")]


def memory_in_subfolders(places: Iterable[GuardedPath]) -> Iterator[GuardedPath]:
    """In the projects whose memory is among the places. Only git's files: watching every folder costs too much."""
    for project in sorted({place.project for place in places if place.project and place.kind is Kind.MEMORY}):
        with suppress(GitError, OutOfTimeError):
            repository = Repository(project.path, os.path.expanduser("~"), Deadline(_SECONDS))
            for name in repository.records("ls-files", "-z", "--", *_READ_IN_SUBFOLDERS):
                yield place_in(Kind.MEMORY, project, name)


class CommittedVersions:
    """The versions of a project's memory and skills that someone else committed, or that are older than its agents."""

    def __init__(self, project: ProjectFolder, paths: list[str]) -> None:
        self._since = project.since
        self._paths = [f":(literal){path}" for path in paths]
        self._repository = Repository(project.path, os.path.expanduser("~"), Deadline(_SECONDS))

    def explains(self, path: str, before: Content | None, after: Content | None) -> bool:
        if after:
            return self._has(path, after)
        return before is not None and self._has(path, before) and path in self._absent_at_head

    def _has(self, path: str, content: Content) -> bool:
        ids = (blob_id(algorithm, len(content.data), [content.data]) for algorithm in ("sha1", "sha256"))
        return not self._versions[path].isdisjoint(ids)

    @cached_property
    def _versions(self) -> dict[str, set[str]]:
        versions = defaultdict(set)
        try:
            for path, blob in self._committed():
                versions[path].add(blob)
        except (GitError, OutOfTimeError):
            versions.clear()
        return versions

    def _committed(self) -> Iterator[tuple[str, str]]:
        options = "-z --all --raw --no-abbrev --no-renames --relative --format=%x01%at%x20%ae".split()
        output = self._repository.run("log", *options, "--", *self._paths)
        for commit in output.split("\1")[1:]:
            author, *fields = commit.split("\0")
            if self._is_not_agents(author):
                for status, path in zip(fields[::2], fields[1::2], strict=False):
                    yield os.path.join(self._repository.top, path), status.split()[3]

    @cached_property
    def _absent_at_head(self) -> set[str]:
        try:
            if self._is_not_agents(self._repository.run("log", "-1", "--format=%at %ae", "HEAD", "--").strip()):
                present = self._repository.records("ls-tree", "-rz", "--name-only", "HEAD", "--", *self._paths)
                return set(self._versions) - {os.path.join(self._repository.top, path) for path in present}
        except (GitError, OutOfTimeError):
            pass
        return set()

    def _is_not_agents(self, author: str) -> bool:
        """An agent commits under the user's address. A rebase keeps the author's time."""
        moment, _, address = author.partition(" ")
        is_older = moment.isdigit() and int(moment) < int(self._since)
        return is_older or self._repository.config.get("user.email", address) != address
