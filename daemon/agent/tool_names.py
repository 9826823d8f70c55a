"""Tools as definitions name them."""

import fnmatch
import re
from typing import Any

from ..explain import quoted, suggestion
from ..tools.offered import TOOLS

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
BUILT_IN = [*dict.fromkeys(_CLAUDE_CODES.values()), *TOOLS]
_CLAUDE_CODES_ALONE = re.compile(
    r"Web(Fetch|Search)|Todo(Read|Write)|(Task|Team|Cron)[A-Z]\w+|(Enter|Exit)(PlanMode|Worktree)|\w+McpResources?(Tool)?"
    r"|BashOutput|Kill(Bash|Shell)|AskUserQuestion|Skill|SlashCommand|SendMessage|ToolSearch|LSP|Monitor|PowerShell"
)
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


def unmatched(globs: list[str] | None, contributed: list[str]) -> list[str]:
    """A complaint for each name that is no tool's. Which tools an MCP server has is known only to a run."""
    known = [*BUILT_IN, *contributed]
    return [
        f"the name {quoted(name)}, which matches no tool.{suggestion(name.lower(), known)}"
        for name in (each.removeprefix("!") for each in globs or [])
        if not (name.startswith(("mcp__", "*")) or _CLAUDE_CODES_ALONE.fullmatch(name) or fnmatch.filter(known, name))
    ]
