"""Listing, naming, moving and deleting Roost's branches, without disturbing those that the repository already has."""

import itertools
from collections.abc import Callable

from ..git import Git
from . import trees


def all_refs(git: Git) -> dict[str, str]:
    """Map the full ref of each branch, tag and remote branch to the id of the object that it points at."""
    lines = git.lines("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
    return {ref: target for target, _, ref in (line.partition(" ") for line in lines)}


def tips(git: Git) -> dict[str, str]:
    """The commit of each branch, by name."""
    refs = all_refs(git).items()
    return {ref.removeprefix("refs/heads/"): commit for ref, commit in refs if ref.startswith("refs/heads/")}


def choose_name(git: Git, wanted: str, is_own: Callable[[str], bool] = lambda _: False) -> str:
    """Choose a branch name: `wanted` if possible, then `wanted` with dashes for slashes, then that with a number.

    An existing branch is reused if `is_own` accepts its commit. Git cannot have both `roost` and `roost/x`, which is
    why the later choices have no slash.
    """
    existing, flat = tips(git), wanted.replace("/", "-")
    # Some file systems cannot tell two refs apart by letter case.
    taken = {name.lower() for name in existing}
    folders = {folder for name in taken for folder in trees.folders_of(name)}

    def fits(name: str) -> bool:
        if name in existing:
            return is_own(existing[name])
        return name.lower() not in folders and not trees.within(taken)(name.lower())

    numbered = (f"{flat}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([wanted, flat], numbered) if fits(name))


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
