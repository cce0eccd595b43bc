"""Telling whether two processes run the same approvald on the same files."""

import os

import approvald
from approvald.base.paths import Paths


def installation() -> tuple[int, int] | None:
    """An installer writes every file anew, even one that has not changed."""
    try:
        status = os.stat(approvald.__file__)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def surroundings(paths: Paths, installed: tuple[int, int] | None) -> str:
    """Equal in two processes only if they would give a command the same verdict."""
    root = os.stat("/")
    return repr((installed, paths.home, paths.config, os.readlink("/proc/self/ns/mnt"), root.st_dev, root.st_ino))
