"""The git behind worktrees. All of it blocks. Nothing that is dirty or unmerged is ever removed."""

import glob
import os
import shutil
import subprocess
import tempfile
from typing import Any

from .protocol import NO_CHANGES, RoostError

_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Roost"), ("EMAIL", "roost@localhost"))
}
_OF_ANOTHER_CHECKOUT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Git:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self._env = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_CHECKOUT}
        if self.ask("var", "GIT_COMMITTER_IDENT") is None:
            self._env |= _IDENTITY

    def __call__(self, *arguments: str, **env: str) -> str:
        # The user's hooks are for the user's own commits and checkouts.
        command = ["git", "-C", self.directory, "-c", f"core.hooksPath={os.devnull}", *arguments]
        try:
            done = subprocess.run(command, env=self._env | env, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError as error:
            raise RoostError("NOT_FOUND", f"Cannot run git: {error.strerror}.") from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise RoostError("MERGE_FAILED", f"git {arguments[0]} failed in {self.directory}: {said}")
        return done.stdout.decode(errors="replace").strip()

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


def snapshot(directory: str) -> str:
    """A commit of the checkout as it is, uncommitted edits included. The checkout and its index are not touched."""
    git = Git(directory)
    if not (head := git.commit_of("HEAD")):
        raise RoostError("INVALID_PARAMS", f"Worktrees need a git repository with a commit, which {directory} is not.")
    with tempfile.TemporaryDirectory() as folder:
        index, own = (
            {"GIT_INDEX_FILE": f"{folder}/index"},
            os.path.join(directory, git("rev-parse", "--git-path", "index")),
        )
        if os.path.exists(own):
            shutil.copy2(own, index["GIT_INDEX_FILE"])
        git("add", "--all", **index)
        tree = git("write-tree", **index)
    is_clean = tree == git("rev-parse", "HEAD^{tree}")
    return head if is_clean else git("commit-tree", tree, "-p", head, "-m", "Uncommitted edits")


def furnish(repository: str, path: str, patterns: list[str]) -> None:
    """Copy what a checkout needs and git does not carry."""
    for pattern in patterns:
        for name in glob.glob(pattern, root_dir=repository, recursive=True, include_hidden=True):
            source, target = os.path.join(repository, name), os.path.normpath(os.path.join(path, name))
            if target.startswith(f"{path}/") and not os.path.lexists(target):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                if os.path.isdir(source):
                    shutil.copytree(source, target, symlinks=True)
                else:
                    shutil.copy2(source, target)


def concluded_start(path: str) -> str | None:
    """Where a worker's last attempt began, unless that attempt was never judged."""
    git = Git(path)
    return None if git.commit_of("refs/worktree/roost-unconcluded") else git.commit_of("refs/worktree/roost-start")


class Worktree:
    """One attempt's use of a worktree, as a host's order describes it."""

    def __init__(self, order: dict[str, Any]) -> None:
        self._order = order
        self.path: str = order["path"]
        self._start = ""

    def create(self) -> None:
        order, repository = self._order, Git(self._order["repository"])
        if not os.path.exists(f"{self.path}/.git"):
            exists = repository.commit_of(f"refs/heads/{order['branch']}")
            where = [self.path, order["branch"]] if exists else ["-b", order["branch"], self.path, order["base"]]
            repository("worktree", "add", "--quiet", "--force", *where)
            furnish(order["repository"], self.path, order["copy_files"])

    def prepare(self) -> bool:
        """Bring in the work that it follows. Says whether it is yet to be set up."""
        order, git = self._order, Git(self.path)
        if order["aside"] and (unconcluded := git.commit_of("refs/worktree/roost-unconcluded")):
            # The last attempt could not be set aside. Its changes must not become this goal's.
            git("add", "--all")
            left = git("commit-tree", git("write-tree"), "-p", unconcluded, "-m", "Changes that an attempt left")
            git("branch", "--force", f"{order['branch']}-left-{left[:8]}", left)
            git("reset", "--quiet", "--hard", unconcluded)
        # A task's attempts share one start, and each goes on from what the last one left.
        self._start = (None if order["aside"] else git.commit_of("refs/worktree/roost-start")) or ""
        if not self._start:
            for commit in order["merge"]:
                git.combine("The work that it follows", "merge", "--quiet", "--no-edit", "--ff", commit)
            self._start = git("rev-parse", "HEAD")
            git("update-ref", "refs/worktree/roost-start", self._start)
        git("update-ref", "refs/worktree/roost-unconcluded", self._start)
        if order["aside"] and git.commit_of(order["aside"]):
            git.combine(f"Its earlier work, on {order['aside']},", "cherry-pick", "--no-commit", order["aside"])
        return not git.commit_of("refs/worktree/roost-set-up")

    def note_set_up(self) -> None:
        Git(self.path)("update-ref", "refs/worktree/roost-set-up", self._start)

    def commit(self) -> dict[str, str]:
        """Everything that the attempts changed, their own commits included, as one."""
        git = Git(self.path)
        git("add", "--all")
        commit = git("commit-tree", git("write-tree"), "-p", self._start, "-m", self._order["message"])
        git("checkout", "--quiet", "-B", self._order["branch"], commit)
        if aside := self._order["aside"]:
            git("branch", "--force", aside, commit)
        return {"commit": commit, "diffstat": git("diff", "--shortstat", self._start, commit) or NO_CHANGES}

    def conclude(self, *, accepted: bool) -> None:
        """For a goal: a worker goes on from accepted work only. The rest stays on the goal's own branch."""
        git, aside = Git(self.path), self._order["aside"]
        if accepted or not git("diff", "--name-only", self._start, aside):
            git("branch", "--delete", "--force", aside)
        if not accepted:
            git("reset", "--quiet", "--hard", self._start)
        git("update-ref", "-d", "refs/worktree/roost-unconcluded")
