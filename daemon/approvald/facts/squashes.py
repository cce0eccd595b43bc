"""Whether a branch's work is in another branch under other commits, as after a squash or a rebase merge."""

from approvald.facts.repository import Repository, literally

_MOST_COMMITS = 300


def is_merged_by_content(repository: Repository, tip: str, target: str) -> bool:
    base = repository.run("merge-base", tip, target, may_fail=True).strip()
    paths = repository.records("diff-tree", "-r", "-z", "--name-only", base, tip) if base else []
    if not paths:
        return False
    pathspecs = literally(paths)

    def patch_ids(commits: str) -> set[str]:
        # diff-tree runs no program that the repository names, as `git diff` would.
        patches = repository.run(
            "diff-tree", "--stdin", "-p", "-U1", "--binary", "--", *pathspecs, stdin=commits.encode()
        )
        listing = repository.run("patch-id", "--stable", stdin=patches.encode(errors="surrogateescape"))
        return {line.partition(" ")[0] for line in listing.splitlines()}

    merged = patch_ids(repository.run("rev-list", f"-{_MOST_COMMITS}", f"{base}..{target}", "--", *pathspecs))
    whole = patch_ids(f"{tip} {base}\n")
    if whole and whole <= merged:
        return True
    own = f"{base}..{tip}"
    each = set() if repository.run("rev-list", "--merges", own) else patch_ids(repository.run("rev-list", own))
    return bool(each) and each <= merged
