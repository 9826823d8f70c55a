"""opencode."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..products import HOOK_SECONDS
from .commands import COMMANDS
from .documents import Document
from .entries import Default, Server
from .json_text import Jsonc
from .layout import CANNOT_ASK, Addition, Layout, Settings, Variables, folder
from .wiring import HOOK_SCRIPT, SERVER, Wiring

_BLANK = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
"""opencode adds this key to a file that lacks it."""


def layout(variables: Variables, wiring: Wiring) -> Layout:
    home = f"{folder(variables, 'XDG_CONFIG_HOME', '.config')}/opencode"
    server = {"type": "local", "command": wiring.relay, "timeout": HOOK_SECONDS * 1000}
    entries = [Server("mcp", server), Default(("permission", f"{SERVER}_*"), "allow")]
    plugin = Path(HOOK_SCRIPT).with_name("opencode.js").read_text("utf-8").replace("__HOOK__", json.dumps(wiring.hook))
    return Layout(
        home,
        # It merges this file with any `opencode.jsonc`.
        [Settings(f"{home}/opencode.json", Jsonc, entries, _BLANK)],
        [
            Addition("plugin", {f"{home}/plugins/roost.js": plugin}, is_needed=True),
            *(
                Addition(
                    f"/{name}",
                    {f"{home}/commands/{name}.md": command.markdown("$ARGUMENTS", {})},
                    (f"{home}/command/{name}.md",),
                )
                for name, command in COMMANDS.items()
            ),
        ],
        "Start `opencode` anew, and send a prompt.",
        (CANNOT_ASK,),
    )


def obstacles(documents: dict[str, Document]) -> Iterator[tuple[str, str]]:
    ((path, settings),) = documents.items()
    if settings.get(("mcp", SERVER, "enabled")) is False:
        yield "Roost's server is switched off.", f"Take mcp.{SERVER}.enabled out of {path}."
