"""Autohand's built-in tools that are each one command. An agent has one only if its definition names it.

They run as an extension's tools do, under the same rules as any command. A reviewer that names `git_status` thus gets
that, and not the whole shell.
"""

import json
from typing import Any, NamedTuple

from ..text.shell_lines.placeholders import PLACEHOLDER

_NO_OPTION = {"type": "string", "pattern": r"^[^-+:]"}
"""A word that git takes neither for an option, nor for a forced or deleting refspec."""
_PARAMETERS: dict[str, dict[str, Any]] = {
    "within": {"type": "string", "default": ".", "description": "A file or folder."},
    "count": {"type": "integer", "minimum": 1, "default": 20},
    "remote": _NO_OPTION | {"default": "origin"},
    "branch": _NO_OPTION,
    "range": _NO_OPTION | {"description": "Such as main..HEAD."},
}
"""The JSON Schemas of the placeholders. A placeholder that is not listed takes any string."""


class CommandTool(NamedTuple):
    """A tool whose `handler` is a shell line with `{{placeholders}}` for its arguments."""

    description: str
    handler: str

    def file(self, name: str) -> bytes:
        """Write the tool as the JSON file that an extension would have for it."""
        properties = {each: _PARAMETERS.get(each, {"type": "string"}) for each in PLACEHOLDER.findall(self.handler)}
        required = [each for each, schema in properties.items() if "default" not in schema]
        parameters = {"type": "object", "properties": properties, "required": required}
        return json.dumps({"name": name, "parameters": parameters, **self._asdict()}).encode()


COMMAND_TOOLS = {
    "git_status": CommandTool("Show the branch and the changed files.", "git status --short --branch"),
    "git_list_untracked": CommandTool("List untracked files.", "git ls-files --others --exclude-standard"),
    "git_diff": CommandTool("Show the uncommitted changes.", "git diff HEAD -- {{within}}"),
    "git_diff_range": CommandTool("Show the changes between commits.", "git diff {{range}} -- {{within}}"),
    "git_log": CommandTool("Show the latest commits.", "git log -n {{count}} -- {{within}}"),
    "git_branch": CommandTool("List the branches.", "git branch --all"),
    "git_stash_list": CommandTool("List the stashes.", "git stash list"),
    "git_worktree_list": CommandTool("List the worktrees.", "git worktree list"),
    "git_add": CommandTool("Stage a file or folder.", "git add -- {{path}}"),
    "git_commit": CommandTool("Commit what is staged.", "git commit -m {{message}}"),
    "git_stash": CommandTool("Stash the uncommitted changes.", "git stash push"),
    "git_switch": CommandTool("Switch to a branch.", "git switch {{branch}}"),
    "git_fetch": CommandTool("Fetch from a remote.", "git fetch {{remote}}"),
    "git_pull": CommandTool("Pull a branch.", "git pull {{remote}} {{branch}}"),
    "git_push": CommandTool("Push a branch.", "git push {{remote}} {{branch}}"),
    "checksum": CommandTool("Show a file's checksum and size.", "cksum -- {{path}}"),
    "create_directory": CommandTool("Make a folder.", "mkdir -p -- {{path}}"),
    "copy_path": CommandTool("Copy a file or folder, over nothing.", "cp -Rn -- {{source}} {{target}}"),
    "rename_path": CommandTool("Move a file or folder, over nothing.", "mv -n -- {{source}} {{target}}"),
    "delete_path": CommandTool("Delete a file or an empty folder.", "rm -d -- {{path}}"),
}
