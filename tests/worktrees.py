"""A repository with no git identity, and what can be seen of its worktrees."""

from pathlib import Path

from checkouts import write


def begin(roost, *names):
    write(roost.project, *names, text="first\n")
    write(roost.project, ".gitignore", text="*.env\ndeps/\n*.json\n")
    roost.git("init")
    roost.git("config", "user.useConfigOnly", "true")
    roost.git("add", "-A")
    roost.git("commit", "-m", "first")


def linked(roost):
    """The linked worktrees, by the last part of their paths."""
    listed = roost.git("worktree", "list", "--porcelain").splitlines()
    paths = [Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree ")]
    return {path.name: path for path in paths[1:]}


def branches(roost, pattern="roost/*"):
    return roost.git("branch", "--list", "--format=%(refname:short)", pattern).split()


def history(roost):
    """The files of each commit after the first, oldest first."""
    commits = roost.git("rev-list", "--reverse", "HEAD").split()[1:]
    return [roost.git("show", "--format=", "--name-only", commit).split() for commit in commits]


def status(roost):
    return roost.git("status", "--porcelain", "--untracked-files=all").splitlines()
