"""Traces a file back through a session's edits, moves and copies, to whatever the session did not make."""

import os
import stat
from collections.abc import Iterator
from functools import cache

from approval_shim.files.journal import Version
from approvald.facts.deadline import Deadline
from approvald.facts.repository import blob_id
from approvald.undo.contents import Contents, Located, chunks, on_disk
from approvald.undo.session_records import Chain, SessionRecords
from approvald.undo.spans import folders_above

_LARGEST_COMPARED = 100 << 20


class Lineage:
    """It remembers what it has seen, so make one for each verdict."""

    def __init__(self, records: SessionRecords, contents: Contents, deadline: Deadline) -> None:
        self.chains = cache(records.chains)
        self.blob_id = cache(self._blob_id)
        self._records = records
        self._contents = contents
        self._deadline = deadline
        self._destroyed = cache(self._destroyed_of_size)
        self._deleted = cache(self._deleted_of_name)
        self._made_whole = cache(self._is_made_whole)

    def present(self, path: str) -> Chain | None:
        """The chain that leads to what is on the disk now, if one does."""
        chains = self.chains(path)
        end = chains[-1].end if chains else None
        return chains[-1] if end and end.version.is_same(on_disk(path).version) else None

    def in_tools_folder(self, path: str) -> Chain | None:
        """For a file with no records in a folder that the session made, of which only the whole is recorded."""
        if self.chains(path) or not any(map(self._made_whole, folders_above(path))):
            return None
        return Chain(path, [], on_disk(path))

    def inherited(self, chain: Chain) -> list[tuple[str, Located]]:
        """All that the chain draws on and the session did not make, each with the path where it was found."""
        found, waiting, seen = [], [chain], {id(chain)}
        while waiting:
            self._deadline.remaining()
            each = waiting.pop()
            if each.records and _is_file(each.start.version):
                found.append((each.path, each.start))
            for source in (*self._moved_from(each), *self._copied_from(each)):
                if id(source) not in seen:
                    seen.add(id(source))
                    waiting.append(source)
        return found

    def _is_made_whole(self, folder: str) -> bool:
        chain = self.present(folder)
        if not chain or chain.start.version.mode or not any(change.is_whole_folder for _, change in chain.records):
            return False
        return not any(self._moved_from(chain))

    def _moved_from(self, chain: Chain) -> Iterator[Chain]:
        """Or linked from. A freed inode's number is soon reused, so the times must fit as well."""
        times = [change.time for _, change in chain.records] + [float("inf")]
        for position, (_, version) in enumerate(zip(chain.records, chain.versions[1:], strict=False)):
            place = version.version.device, version.version.inode
            for path in {*self._records.by_kept_inode.get(version.version.inode, ())} - {chain.path}:
                for source in self.chains(path):
                    left = (each for _, each in source.records if (each.before.device, each.before.inode) == place)
                    if any(times[position] <= each.time <= times[position + 1] for each in left):
                        yield source

    def _copied_from(self, chain: Chain) -> Iterator[Chain]:
        """A copy is the only one once the session has destroyed the original."""
        for version in chain.versions:
            if stat.S_ISREG(version.version.mode) and (by_id := self._destroyed(version.version.size)):
                blob = self.blob_id(version, "sha1")
                for key in {blob, None} if blob else by_id:
                    yield from (each for each in by_id.get(key, ()) if each.path != chain.path)
        # One that has been edited or compressed since is known by its name: notes.md, notes.md.gz.
        name = os.path.basename(chain.path)
        for original in {name, os.path.splitext(name)[0]}:
            yield from (each for each in self._deleted(original) if each.path != chain.path)

    def _destroyed_of_size(self, size: int) -> dict[str | None, list[Chain]]:
        by_id: dict[str | None, list[Chain]] = {}
        for chain in filter(self._may_inherit, self._all_chains(self._records.saved_by_size.get(size))):
            for version in (each for each in chain.versions[: len(chain.records)] if each.version.size == size):
                by_id.setdefault(self.blob_id(version, "sha1"), []).append(chain)
        return by_id

    def _deleted_of_name(self, name: str) -> list[Chain]:
        chains = self._all_chains(self._records.saved_by_name.get(name))
        return [each for each in chains if not os.path.lexists(each.path) and self._may_inherit(each)]

    def _all_chains(self, paths: set[str] | None) -> list[Chain]:
        return [chain for path in list(paths or ()) if "/.git/" not in path for chain in self.chains(path)]

    def _may_inherit(self, chain: Chain) -> bool:
        self._deadline.remaining()
        return _is_file(chain.start.version) or any(self._moved_from(chain))

    def _blob_id(self, file: Located, algorithm: str) -> str | None:
        """As git would name it. None if its content is lost."""
        self._deadline.remaining()
        version = file.version
        if stat.S_ISLNK(version.mode):
            pieces: Iterator[bytes] = iter([os.fsencode(version.content)])
        elif stat.S_ISREG(version.mode) and version.size <= _LARGEST_COMPARED and (source := self._contents.find(file)):
            pieces = chunks(source, version.size)
        else:
            return None
        return blob_id(algorithm, version.size, pieces)


def _is_file(version: Version) -> bool:
    return bool(version.mode) and not stat.S_ISDIR(version.mode)
