"""What to save, where there is no file guard, for a step whose text does not name the files that it changes."""

import os

from approval_shim import path_names
from approvald.facts.repository import literally
from approvald.facts.tracking import Tracker
from approvald.model.disk import Disk


def unrestorable(folder: str | None, tracker: Tracker) -> list[str]:
    """All in the folder that git could not restore, ignored or not, but for tools' folders. Raises GitError."""
    if not (folder and os.path.isdir(folder)):
        return []
    folder = os.path.realpath(folder)
    if not (top := Disk().repository_of(folder)):
        return [folder]
    repository, pathspecs = tracker.repository(top), literally([folder[len(top) + 1 :]])
    others = repository.records("ls-files", "-z", "--others", "--directory", "--", *pathspecs)
    names = (name.rstrip("/") for name in (*repository.changes(pathspecs), *others))
    return [os.path.normpath(f"{top}/{name}") for name in names if not is_tools_folder(f"{top}/{name}")]


def is_tools_folder(path: str) -> bool:
    name = os.path.basename(path)
    return path_names.is_generated(name) or name == "site-packages"
