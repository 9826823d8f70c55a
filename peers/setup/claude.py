"""Claude Code."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ..products import HOOK_SECONDS
from ..products.claude import GUARDED_TOOLS
from ..protocol import RoostError
from . import plans
from .commands import COMMANDS
from .documents import Document
from .entries import Hooks, Listed, Server, lacks_fallback
from .json_text import PlainJson
from .layout import Addition, Layout, Settings, Variables, folder
from .wiring import SERVER, Wiring, matcher

_TOOL = (
    "tool_name",
    "tool_use_id",
    "agent_id",
    "tool_input.command",
    "tool_input.file_path",
    "tool_input.notebook_path",
)
_NO_TOOLS = "Roost's server is switched off, so agents are guarded but have none of Roost's tools."
_FRONT_MATTER = {"argument-hint": "[request]", "disable-model-invocation": True}


def layout(variables: Variables, wiring: Wiring) -> Layout:
    home = folder(variables, "CLAUDE_CONFIG_DIR", ".claude")
    waiter = {
        "type": "command",
        "command": f"{wiring.hook} wake",
        "timeout": 2_000_000,
        "asyncRewake": True,
        "rewakeSummary": "Roost started this turn",
        "rewakeMessage": "From Roost:",
    }
    either = wiring.by_relay_or_command
    hooks = {
        "SessionStart": {"hooks": [wiring.by_command(), waiter]},  # The relay is not up yet.
        "UserPromptSubmit": {"hooks": either("UserPromptSubmit", "prompt")},
        "PreToolUse": {"matcher": matcher(GUARDED_TOOLS), "hooks": either("PreToolUse", *_TOOL, "permission_mode")},
        "PostToolUse": {"hooks": either("PostToolUse", *_TOOL, "tool_response.backgroundTaskId")},
        "PostToolUseFailure": {"hooks": either("PostToolUseFailure", *_TOOL)},
        "Stop": {"hooks": [*either("Stop"), waiter]},
        "StopFailure": {"hooks": [*either("StopFailure", "error", "agent_id"), waiter]},
        "Notification": {"hooks": either("Notification", "notification_type")},
    }
    server = {"type": "stdio", "command": wiring.relay[0], "args": wiring.relay[1:], "timeout": HOOK_SECONDS * 1000}
    allowed = Listed(("permissions", "allow"), f"mcp__{SERVER}")
    state = f"{folder(variables, 'CLAUDE_CONFIG_DIR', '')}/.claude.json"
    return Layout(
        home,
        [
            Settings(f"{home}/settings.json", PlainJson, [Hooks(hooks), allowed]),
            Settings(state, PlainJson, [Server("mcpServers", server)]),
        ],
        [
            Addition(
                f"/{name}",
                {f"{home}/commands/{name}.md": command.markdown("$ARGUMENTS", _FRONT_MATTER)},
                (f"{home}/skills/{name}",),
            )
            for name, command in COMMANDS.items()
        ],
        "Start `claude` anew.",
        ("It puts Roost's question to you in manual and plan mode. In any other, such a step is denied.",),
    )


def obstacles(documents: dict[str, Document]) -> Iterator[tuple[str, str]]:
    """In the user's settings, and in those of the project that holds the current directory."""
    (path, settings), (_, state) = documents.items()
    folders = _folders_up_to_repository()
    for each_path, each in {path: settings, **_project_settings(folders)}.items():
        if each.get(("disableAllHooks",)):
            yield "Its hooks are switched off.", f"Take disableAllHooks out of {each_path}."
        if _has(each.get(("deniedMcpServers",)), {"serverName": SERVER}):
            yield _NO_TOOLS, f"Take {SERVER} out of deniedMcpServers in {each_path}."
    for each in folders:
        if _has(state.get(("projects", str(each), "disabledMcpServers")), SERVER):
            yield _NO_TOOLS, f"Enable {SERVER} with /mcp in Claude Code, in {each}."


def gaps(documents: dict[str, Document]) -> Iterator[str]:
    settings, _ = documents.values()
    if lacks_fallback(settings):
        yield "a session without Roost's MCP server, as under --strict-mcp-config"
        yield "the Monitor tool's commands, and the permission modes in which a question may not reach you"


def _has(items: object, item: object) -> bool:
    return isinstance(items, list) and item in items


def _folders_up_to_repository() -> list[Path]:
    """Outside a repository, the current directory alone."""
    here = Path.cwd()
    folders = [here, *here.parents]
    depth = next((depth for depth, each in enumerate(folders) if os.path.exists(each / ".git")), 0)
    return folders[: depth + 1]


def _project_settings(folders: list[Path]) -> dict[str, Document]:
    found = {}
    for path in (f"{each}/.claude/{name}" for each in folders for name in ("settings.json", "settings.local.json")):
        with contextlib.suppress(RoostError):  # Claude Code takes no setting from a file that it cannot read.
            found[path] = plans.load(Settings(path, PlainJson, []))[1]
    return found
