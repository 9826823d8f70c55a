"""Tools as definitions name them."""

import re
from typing import Any

from ..explain import quoted

_CLAUDE_CODES = {
    "read": "read_file",
    "notebookread": "read_file",
    "write": "write_file",
    "edit": "edit_file",
    "multiedit": "edit_file",
    "notebookedit": "edit_file",
    "grep": "search",
    "glob": "search",
    "ls": "search",
    "bash": "run_command",
    "task": "delegate",
    "agent": "delegate",
}
_ENTRY = re.compile(r"([\w*?.:/-]+)(\([^)]*\))?")


def translate(written: Any) -> list[str] | None:
    """From a list or a line of names, Claude Code's among them. What follows a name in brackets is dropped."""
    if written is None:
        return None
    listed = written if isinstance(written, list) else [written]
    if not all(isinstance(each, str) for each in listed):
        raise ValueError("should be a list of names, or names with commas between")
    line = ",".join(listed)
    if stray := _ENTRY.sub("", line).replace(",", "").strip():
        raise ValueError(f"{quoted(stray)} is no part of a tool's name")
    names = [_CLAUDE_CODES.get(name.lower()) or name for name, _ in _ENTRY.findall(line)]
    # `mcp__SERVER` stands for all of that server's tools.
    whole = (f"{name}__*" if name.startswith("mcp__") and name.count("__") == 1 else name for name in names)
    return list(dict.fromkeys(whole))
