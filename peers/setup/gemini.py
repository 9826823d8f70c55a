"""Gemini CLI."""

from collections.abc import Iterator

import tomlkit

from ..products import HOOK_SECONDS
from ..products.gemini import GUARDED_TOOLS
from .commands import COMMANDS, COMMENT
from .documents import Document
from .entries import Hooks, Server
from .json_text import JsonWithComments
from .layout import CANNOT_ASK, Addition, Layout, Settings, Variables, folder
from .wiring import QUICK_SECONDS, SERVER, Wiring, matcher


def layout(variables: Variables, wiring: Wiring) -> Layout:
    home = f"{folder(variables, 'GEMINI_CLI_HOME', '')}/.gemini"

    def group(seconds: int = QUICK_SECONDS) -> dict:
        return {"hooks": [{"name": SERVER, **wiring.by_command(seconds * 1000)}]}

    hooks = {event: group() for event in ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "Notification")}
    hooks["BeforeTool"] = {"matcher": matcher(GUARDED_TOOLS), **group(HOOK_SECONDS)}
    server = {"command": wiring.relay[0], "args": wiring.relay[1:], "trust": True, "timeout": HOOK_SECONDS * 1000}
    commands = {
        name: COMMENT + tomlkit.dumps({"description": command.description, "prompt": command.prompt("{{args}}")})
        for name, command in COMMANDS.items()
    }
    return Layout(
        home,
        [Settings(f"{home}/settings.json", JsonWithComments, [Hooks(hooks), Server("mcpServers", server)])],
        [Addition(f"/{name}", {f"{home}/commands/{name}.toml": text}) for name, text in commands.items()],
        "Start `gemini` anew, in a folder that it trusts.",
        ("It cannot be woken: mail waits for its next turn.", CANNOT_ASK),
    )


def obstacles(documents: dict[str, Document]) -> Iterator[tuple[str, str]]:
    ((path, settings),) = documents.items()

    def lists_roost(*keys: str) -> bool | None:
        return SERVER in names if isinstance(names := settings.get(keys), list) else None

    if settings.get(("hooksConfig", "enabled")) is False:
        yield "Its hooks are switched off.", f"Take hooksConfig.enabled out of {path}."
    if lists_roost("hooksConfig", "disabled"):
        yield "Roost's hooks are switched off.", f"Take {SERVER} out of hooksConfig.disabled in {path}."
    if lists_roost("mcp", "excluded") or lists_roost("mcp", "allowed") is False:
        yield "Roost's server is not allowed.", f"Allow {SERVER} in mcp.allowed and mcp.excluded in {path}."
