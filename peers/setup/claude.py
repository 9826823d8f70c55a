"""Claude Code."""

from collections.abc import Iterator

from ..products import HOOK_SECONDS
from ..products.claude import GUARDED_TOOLS
from .commands import COMMANDS
from .documents import Document
from .entries import Hooks, Listed, Server
from .json_text import PlainJson
from .layout import Addition, Layout, Settings, Variables, folder
from .wiring import SERVER, Wiring, by_relay, matcher

_TOOL = (
    "tool_name",
    "tool_use_id",
    "agent_id",
    "tool_input.command",
    "tool_input.file_path",
    "tool_input.notebook_path",
)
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
    hooks = {
        "SessionStart": {"hooks": [wiring.by_command(), waiter]},  # The relay is not up yet.
        "UserPromptSubmit": {"hooks": [by_relay("UserPromptSubmit", "prompt")]},
        "PreToolUse": {"matcher": matcher(GUARDED_TOOLS), "hooks": [by_relay("PreToolUse", *_TOOL)]},
        "PostToolUse": {"hooks": [by_relay("PostToolUse", *_TOOL, "tool_response.backgroundTaskId")]},
        "PostToolUseFailure": {"hooks": [by_relay("PostToolUseFailure", *_TOOL)]},
        "Stop": {"hooks": [by_relay("Stop"), waiter]},
        "StopFailure": {"hooks": [by_relay("StopFailure", "error", "agent_id"), waiter]},
        "Notification": {"hooks": [by_relay("Notification", "notification_type")]},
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
    )


def obstacles(documents: dict[str, Document]) -> Iterator[tuple[str, str]]:
    (path, settings), _ = documents.items()
    if settings.get(("disableAllHooks",)):
        yield "Its hooks are switched off.", f"Take disableAllHooks out of {path}."
