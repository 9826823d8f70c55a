"""Naming Roost's branches, whatever branches the repository already has."""

import itertools
from collections.abc import Callable

from ..git import Git
from . import trees


def all_refs(git: Git) -> dict[str, str]:
    """What each branch, tag and remote branch names, by its full ref."""
    lines = git.lines("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
    return {ref: target for target, _, ref in (line.partition(" ") for line in lines)}


def tips(git: Git) -> dict[str, str]:
    """The commit of each branch, by name."""
    refs = all_refs(git).items()
    return {ref.removeprefix("refs/heads/"): commit for ref, commit in refs if ref.startswith("refs/heads/")}


def choose_name(git: Git, wanted: str, is_own: Callable[[str], bool] = lambda _: False) -> str:
    """The first name like `wanted` that is free, or whose commit `is_own` accepts.

    Git cannot have both `roost` and `roost/x`, so the later choices have no slash.
    """
    existing, flat = tips(git), wanted.replace("/", "-")
    # Some file systems cannot tell two refs apart by letter case.
    taken = {name.lower() for name in existing}
    folders = {folder for name in taken for folder in trees.folders_of(name)}

    def fits(name: str) -> bool:
        if name in existing:
            return is_own(existing[name])
        return name.lower() not in folders and not trees.within(taken)(name.lower())

    return next(filter(fits, itertools.chain([wanted, flat], (f"{flat}-{number}" for number in itertools.count(2)))))


def _is_checked_out(git: Git, branch: str) -> bool:
    return bool(git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}"))


def move(git: Git, branch: str, commit: str) -> bool:
    """Make or move a branch, unless somebody has it checked out. Says whether it did."""
    if _is_checked_out(git, branch):
        return False
    git("update-ref", f"refs/heads/{branch}", commit)
    return True


def delete(git: Git, branch: str, commit: str) -> None:
    """Delete a branch, unless it has moved on from `commit` or is checked out."""
    if not _is_checked_out(git, branch):
        git.ask("update-ref", "-d", f"refs/heads/{branch}", commit)
