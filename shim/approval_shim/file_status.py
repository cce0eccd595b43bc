"""What is at a path, if anything."""

import os


def status_of(path: str) -> os.stat_result | None:
    """None only if the path is certainly missing."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
