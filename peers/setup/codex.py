"""Codex."""

import os
import re
from collections.abc import Iterator

from ..products import HOOK_SECONDS
from ..products.codex import GUARDED_TOOLS
from .commands import COMMANDS, COMMENT
from .documents import Document, spell
from .entries import Default, Hooks, Server, lacks_fallback, our_hooks
from .json_text import PlainJson
from .layout import CANNOT_ASK, Addition, Layout, Settings, Variables, folder
from .toml_text import Toml
from .wiring import SERVER, Wiring, by_relay, matcher

# A hook fails if it names a field that its event lacks, and only some tools have `tool_input.command`.
_TOOL = ("tool_name", "tool_use_id", "tool_input")
_FIELDS = {
    "SessionStart": ("source",),
    "UserPromptSubmit": ("prompt",),
    "PreToolUse": _TOOL,
    "PostToolUse": _TOOL,
    "PermissionRequest": (),
    "PostModelRequest": ("error",),
    "Interrupt": (),
    "Stop": (),
}
_GUARDING = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Interrupt", "Stop")
"""The events that a session without the relay must still report."""
_TERMINALS = ("features", "unified_exec_tty")
"""No hook sees what `write_stdin` types into a command's terminal. Without a terminal, nothing can be typed."""
_TYPED_TEXT = "text that it types into an open shell"
_ONLY_WHEN_NAMED = f"{COMMENT}policy:\n  allow_implicit_invocation: false\n"
_LAST_WORD_SECONDS = 3
"""The most that Codex allows a hook at an interrupt or a session's end."""
_TRUST = "Start `codex` anew. It asks you once to trust Roost's hooks, and skips them until you do."


def layout(variables: Variables, wiring: Wiring) -> Layout:
    home = folder(variables, "CODEX_HOME", ".codex")
    hooks: dict[str, dict] = {
        event: {
            "hooks": wiring.by_relay_or_command(event, *fields) if event in _GUARDING else [by_relay(event, *fields)]
        }
        for event, fields in _FIELDS.items()
    }
    hooks["PreToolUse"] = {"matcher": matcher(GUARDED_TOOLS), **hooks["PreToolUse"]}
    for hook in hooks["Interrupt"]["hooks"]:
        hook["timeout"] = _LAST_WORD_SECONDS
    hooks["SessionEnd"] = {"hooks": [wiring.by_command(_LAST_WORD_SECONDS)]}  # The relay has ended by then.
    server = {
        "command": wiring.relay[0],
        "args": wiring.relay[1:],
        "env_vars": ["ROOST_HOME", "ROOST_CONFIG", "ROOST_PROFILE", "CODEX_HOME"],
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": HOOK_SECONDS,
    }
    return Layout(
        home,
        [
            Settings(f"{home}/hooks.json", PlainJson, [Hooks(hooks)]),
            Settings(
                f"{home}/config.toml",
                Toml,
                [Server("mcp_servers", server), Default(_TERMINALS, False, needs_record=True)],
                blank="",
            ),
        ],
        [
            Addition(
                f"${name}",
                {
                    f"{home}/skills/{name}/SKILL.md": command.markdown(
                        f"what follows ${name} in my message.", {"name": name}
                    ),
                    f"{home}/skills/{name}/agents/openai.yaml": _ONLY_WHEN_NAMED,
                },
                (f"{variables['HOME']}/.agents/skills/{name}",),
            )
            for name, command in COMMANDS.items()
        ],
        f"{_TRUST} Then send a prompt.",
        (
            CANNOT_ASK,
            "Its commands are skills: $peers, $goals and $team.",
            f"No hook sees what it types into a command's terminal, so the set-up turns {spell(_TERMINALS)} off.",
            "ROOST_AS cannot name it; $peers rename can.",
        ),
    )


def obstacles(documents: dict[str, Document]) -> Iterator[tuple[str, str]]:
    (hooks_path, hooks), (path, config) = documents.items()
    if config.get(("features", "hooks")) is False:
        yield "Its hooks are switched off.", f"Take features.hooks out of {path}."
    if config.get(("mcp_servers", SERVER, "enabled")) is False:
        yield "Roost's server is switched off.", f"Take mcp_servers.{SERVER}.enabled out of {path}."
    states = []
    for event in (*_FIELDS, "SessionEnd"):
        for _, _, group, _, index in our_hooks(hooks, event):
            place = f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{index}"
            spellings = (hooks_path, f"{os.path.realpath(os.path.dirname(hooks_path))}/hooks.json")
            found = (config.get(("hooks", "state", f"{spelling}:{place}")) for spelling in spellings)
            states.append(next((state for state in found if isinstance(state, dict)), {}))
    if any(state.get("enabled") is False for state in states):
        yield "Some of Roost's hooks are switched off.", "Switch them on with /hooks in Codex."
    elif not all(state.get("trusted_hash") for state in states):
        yield "Roost's hooks are not trusted yet.", _TRUST


def warnings(documents: dict[str, Document]) -> Iterator[str]:
    _, (path, config) = documents.items()
    if config.get(_TERMINALS) is True:
        yield f"Roost cannot guard {_TYPED_TEXT}, because {path} turns {spell(_TERMINALS)} on."


def gaps(documents: dict[str, Document]) -> Iterator[str]:
    hooks, config = documents.values()
    if lacks_fallback(hooks):
        yield "a session without Roost's MCP server"
    if config.get(_TERMINALS) is None:
        yield _TYPED_TEXT
