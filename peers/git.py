"""Running git. All of it blocks."""

import functools
import os
import subprocess
from collections.abc import Mapping

from .protocol import RoostError

_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Roost"), ("EMAIL", "roost@localhost"))
}
_COMMITTING = ("commit", "commit-tree", "merge", "cherry-pick")
_OF_ANOTHER_CHECKOUT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def run_git(directory: str, *arguments: str, failure: str, env: Mapping[str, str] | None = None) -> str:
    """Its output, as the user's own git would give it. `failure` is the error's code."""
    try:
        done = subprocess.run(
            ["git", "-C", directory, *arguments], env=env, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise RoostError("NOT_FOUND", f"Cannot run git: {error.strerror}.") from None
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise RoostError(failure, f"In {directory}, git says: {said}")
    return done.stdout.decode(errors="replace")


class Git:
    """For Roost's own commits and checkouts, on which none of the user's hooks run."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self._env = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_CHECKOUT}

    @functools.cached_property
    def _identity(self) -> dict[str, str]:
        return _IDENTITY if self.ask("var", "GIT_COMMITTER_IDENT") is None else {}

    def __call__(self, *arguments: str, **env: str) -> str:
        env = self._env | (self._identity if arguments[0] in _COMMITTING else {}) | env
        no_hooks = ("-c", f"core.hooksPath={os.devnull}")
        return run_git(self.directory, *no_hooks, *arguments, failure="MERGE_FAILED", env=env).strip()

    def ask(self, *arguments: str) -> str | None:
        try:
            return self(*arguments)
        except RoostError:
            return None

    def commit_of(self, name: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    def combine(self, what: str, *arguments: str, remedy: str = "") -> None:
        """A merge or a cherry-pick, which leaves the tree clean if it conflicts."""
        try:
            self(*arguments)
        except RoostError:
            conflicts = self("-c", "core.quotePath=false", "diff", "--name-only", "--diff-filter=U").splitlines()
            self.ask("reset", "--merge")
            if not conflicts:
                raise
            raise RoostError("MERGE_FAILED", f"{what} conflicts in {', '.join(conflicts)}.{remedy}") from None
