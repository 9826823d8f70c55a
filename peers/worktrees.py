"""The git behind worktrees. All of it blocks. Nothing that is dirty or unmerged is ever removed."""

import glob
import os
import shutil
import tempfile
from typing import Any

from .git import Git
from .protocol import NO_CHANGES, RoostError

_UNCOMMITTED = "refs/roost-uncommitted"
"""`ASIDE/WORKER` under it says that this worker's worktree alone has a goal's changes, and from which commit."""


def _tree_of(git: Git) -> str:
    """Of the files as they are. The checkout and its index are not touched."""
    with tempfile.TemporaryDirectory() as folder:
        own, index = os.path.join(git.directory, git("rev-parse", "--git-path", "index")), f"{folder}/index"
        if os.path.exists(own):
            shutil.copy2(own, index)
        git("add", "--all", GIT_INDEX_FILE=index)
        return git("write-tree", GIT_INDEX_FILE=index)


def snapshot(directory: str) -> str:
    """A commit of the checkout as it is, uncommitted edits included."""
    git = Git(directory)
    if not (head := git.commit_of("HEAD")):
        raise RoostError("INVALID_PARAMS", f"Worktrees need a git repository with a commit, which {directory} is not.")
    tree = _tree_of(git)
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
                elif os.path.isfile(source):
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
        if order["aside"]:
            self._rescue(git, order["aside"])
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
        if order["aside"]:
            git("update-ref", self._mark, self._start)
        return not git.commit_of("refs/worktree/roost-set-up")

    @property
    def _mark(self) -> str:
        return f"{_UNCOMMITTED}/{self._order['aside']}/{os.path.basename(self.path)}"

    def _rescue(self, git: Git, aside: str) -> None:
        """Set aside what the goal's last attempt could not, as when its host died. That worktree stays as it is."""
        workers, own = os.path.split(self.path)
        marks = git("for-each-ref", "--format=%(refname) %(objectname)", f"{_UNCOMMITTED}/{os.path.dirname(aside)}")
        for mark, start in map(str.split, marks.splitlines()):
            branch, worker = os.path.split(mark.removeprefix(f"{_UNCOMMITTED}/"))
            if branch == aside and os.path.exists(f"{workers}/{worker}/.git"):
                tree = _tree_of(Git(f"{workers}/{worker}"))
                # A host that was only slow has set it aside itself by now.
                if git.commit_of(mark):
                    git("branch", "--force", aside, git("commit-tree", tree, "-p", start, "-m", self._order["message"]))
            if branch == aside or worker == own:
                git("update-ref", "-d", mark)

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
            git("update-ref", "-d", self._mark)
        return {"commit": commit, "diffstat": git("diff", "--shortstat", self._start, commit) or NO_CHANGES}

    def conclude(self, *, accepted: bool) -> None:
        """For a goal: a worker goes on from accepted work only. The rest stays on the goal's own branch."""
        git, aside = Git(self.path), self._order["aside"]
        if accepted or not git("diff", "--name-only", self._start, aside):
            git("branch", "--delete", "--force", aside)
        if not accepted:
            git("reset", "--quiet", "--hard", self._start)
        git("update-ref", "-d", "refs/worktree/roost-unconcluded")
