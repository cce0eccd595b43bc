"""Which known program a file's name stands for. The supervisor and the rules must agree on it."""

from collections.abc import Container

_SCRIPT_ENDINGS = (".sh", ".bash", ".py", ".js", ".ts", ".rb")


def program_key(name: str, known: Container[str]) -> str | None:
    """Such as for `python3.12`, `terraform-1.5`, `kubectl_v1.28`, `mkfs.ext4`, `prisma@5` and `RM`."""
    if name in known:
        return name
    name = name.lower()
    if name.endswith(_SCRIPT_ENDINGS):  # `git.sh` is somebody's script, which is read
        return name if name in known else None
    stem = name.partition("@")[0].partition(".")[0]
    plain = stem.rstrip("0123456789")
    keys = [name, stem]
    if plain != stem:
        keys += [plain, *(plain.removesuffix(separator) for separator in ("-", "_", "-v", "_v"))]
    return next((key for key in keys if key in known), None)
