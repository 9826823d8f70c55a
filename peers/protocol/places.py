"""From a directory to its workspace and project.

This reads the few files that gitrepository-layout(5) describes. Starting git would cost each command
more than the rest of its request.
"""

import os
from typing import NamedTuple

from .git_links import first_line


class Place(NamedTuple):
    project: str
    workspace: str
    git_directory: str | None

    @property
    def title(self) -> str:
        """What a person calls the project."""
        folder, name = os.path.split(self.project)
        return os.path.basename(folder) if name in (".git", ".bare") else name.removesuffix(".git")

    def branch(self) -> str | None:
        head = first_line(f"{self.git_directory}/HEAD") if self.git_directory else ""
        branch = head.removeprefix("ref: refs/heads/")
        # With the reftable format, HEAD holds this placeholder.
        return None if branch in (head, ".invalid") else os.fsencode(branch).decode(errors="backslashreplace")


def locate(directory: str) -> Place:
    start = folder = os.path.realpath(directory)
    while True:
        git_directory = os.path.join(folder, ".git")
        if (link := first_line(git_directory)).startswith("gitdir: "):
            git_directory = os.path.join(folder, link.removeprefix("gitdir: "))
        if os.path.isfile(f"{git_directory}/HEAD"):
            common = os.path.join(git_directory, first_line(f"{git_directory}/commondir"))
            return Place(os.path.realpath(common), folder, git_directory)
        if folder == "/":
            return Place(start, start, None)
        folder = os.path.dirname(folder)


def is_text(path: str) -> bool:
    return path.isascii() or path == path.encode(errors="replace").decode()
