"""Tools as definitions name them."""

import fnmatch
import re
from typing import Any

from ...peers.protocol.tool_names import allows
from ..text.explain import quoted, suggestion
from ..tools.offered import TOOLS
from .command_tools import COMMAND_TOOLS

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
_AUTOHANDS = {
    "search": "fff_grep fff_find find list_tree list_directory search_with_context semantic_search file_stats",
    "write_file": "create_file",
    "edit_file": "apply_patch append_file search_replace replace_in_file multi_file_edit notebook_edit",
    "run_command": "shell custom_command",
    "delegate": "delegate_task delegate_parallel",
}
_OURS = _CLAUDE_CODES | {theirs: ours for ours, names in _AUTOHANDS.items() for theirs in names.split()}
BUILT_IN = [*dict.fromkeys(_CLAUDE_CODES.values()), *TOOLS]
_CLAUDE_CODES_ALONE = re.compile(
    r"Web(Fetch|Search)|Todo(Read|Write)|(Task|Team|Cron)[A-Z]\w+|(Enter|Exit)(PlanMode|Worktree)|\w+McpResources?(Tool)?"
    r"|BashOutput|Kill(Bash|Shell)|AskUserQuestion|Skill|SlashCommand|SendMessage|ToolSearch|LSP|Monitor|PowerShell"
    r"|AgentOutput(Tool)?|Artifact|ListAgents|MCPSearch|PushNotification|RemoteTrigger|ScheduleWakeup|SendUserFile"
    r"|WaitForMcpServers|Workflow"
)
_AUTOHANDS_ALONE = re.compile(
    r"web_(search|repo)|fetch_url|package_info|todo_write|ask_followup_question|tools_registry|tool_search|skill|sleep"
    r"|browser_\w+|\w+_memory|\w+_experiments?|(create|get|update|clear|enqueue|dequeue|list|\w+_queued)_goal\w*"
    r"|task_(get|list|update|stop|output)|create_(task|team|meta_tool)|add_teammate|team_status|send_team_message"
    r"|(enter|exit)_worktree|cron_(create|delete)|list_schedules|cancel_schedule|(find|install)_(agent_skill|sub_agent)s?"
    r"|smart_context_cropper|project_tracker|request_directory_access|code_review"
)
"""These, like Claude Code's, are for features of that product, and a definition does its work without them."""
_AUTOHANDS_COMMANDS = re.compile(
    r"git_(checkout|apply_patch|worktree_\w+|stash_\w+|cherry_pick\w*|rebase\w*|merge\w*|reset)"
    r"|auto_commit|(add|remove)_dependency|format_file"
)
"""Only the whole shell could stand for these, which is more than the definition gave."""
_ENTRY = re.compile(r"([\w*?.:/-]+)(\([^)]*\))?")


def translate(written: Any) -> list[str] | None:
    """From a list or a line of names, other products' among them. What follows a name in brackets is dropped."""
    if written is None:
        return None
    listed = written if isinstance(written, list) else [written]
    if not all(isinstance(each, str) for each in listed):
        raise ValueError("should be a list of names, or names with commas between")
    line = ",".join(listed)
    if stray := _ENTRY.sub("", line).replace(",", "").strip():
        raise ValueError(f"{quoted(stray)} is no part of a tool's name")
    names = [_OURS.get(name.lower()) or name for name, _ in _ENTRY.findall(line)]
    # `mcp__SERVER` stands for all of that server's tools.
    whole = (f"{name}__*" if name.startswith("mcp__") and name.count("__") == 1 else name for name in names)
    return list(dict.fromkeys(whole))


def unmatched(globs: list[str] | None, contributed: list[str]) -> list[str]:
    """A complaint for each name that is no tool's. Which tools an MCP server has is known only to a run."""
    known, complaints = [*BUILT_IN, *COMMAND_TOOLS, *contributed], []
    for name in (each.removeprefix("!") for each in globs or []):
        is_foreign = _CLAUDE_CODES_ALONE.fullmatch(name) or _AUTOHANDS_ALONE.fullmatch(name)
        if is_foreign or name.startswith(("mcp__", "*")) or fnmatch.filter(known, name):
            continue
        if not _AUTOHANDS_COMMANDS.fullmatch(name):
            complaints.append(f"the name {quoted(name)}, which matches no tool.{suggestion(name.lower(), known)}")
        elif not allows(globs, "run_command"):
            complaints.append(f"Autohand's {quoted(name)}, whose work takes run_command here. Add that to its tools.")
    return complaints
