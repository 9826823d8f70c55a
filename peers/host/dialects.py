"""What ACP leaves to each agent, put in Roost's terms: what a tool call would do, and what an error means."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from ..protocol import Json
from .acp import AUTH_REQUIRED, AgentError

_KINDS = {"read": "read", "search": "read", "edit": "edit", "delete": "edit", "move": "edit", "execute": "command"}
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "move_path", "movePath")
_ENDING_KEYS = ("\x03", "\x04")
"""Ctrl-C and Ctrl-D, which start nothing."""
_QUOTA_EXCEEDED = -32003
"""The code of Codex's adapter, for spending limits too."""
_LIMITED = re.compile(r"rate.?limit|usage.?limit|quota|\b429\b|credit balance", re.IGNORECASE)
_SIGNED_OUT = re.compile(
    r"authenticat|unauthorized|\b401\b|api.?key|missing environment variable|not (signed|logged) in", re.IGNORECASE
)


def is_acting(call: Json) -> bool:
    return _kind(call) in ("edit", "command")


def _kind(call: Json) -> str | None:
    """None for a tool that is not the product's own shell or file tools. Codex calls those `execute` too."""
    match call.get("_meta"), call.get("rawInput"):
        case ({"is_mcp_tool_call": True}, _) | (_, {"serverName": str()}) if call.get("kind") == "execute":
            return None
    return _KINDS.get(call.get("kind") or "")


def _typed_text(call: Json) -> str | None:
    """What Codex would type into a command that is still running."""
    match call.get("rawInput"):
        case {"command": str(line)} if line.startswith("write_stdin --session-id "):
            with contextlib.suppress(ValueError):
                _, _, _, text = shlex.split(line)
                return text
    return None


def cannot_be_judged(call: Json) -> str | None:
    """Why not. What part of a line or an editing key will run depends on what else is typed."""
    text = _typed_text(call)
    if text is None or text in _ENDING_KEYS:
        return None
    is_whole = text.endswith("\n") and not text.endswith("\\\n") and text.replace("\n", "").isprintable()
    return None if is_whole else "only whole lines of plain text may be typed into an open shell"


def goes_on(call: Json) -> bool:
    """Whether its command outlives it."""
    return isinstance(given := call.get("rawInput"), dict) and bool(given.get("run_in_background"))


def action(call: Json, directory: str) -> Json:
    """The `action` of `permissions.ask`."""
    given = raw if isinstance(raw := call.get("rawInput"), dict) else {}
    kind, title, typed = _kind(call), call.get("title") or "", _typed_text(call)
    if typed in _ENDING_KEYS:
        return {"kind": "tool", "server": None, "subject": "write_stdin", "directory": directory}
    if kind == "command":
        # Gemini gives the line only as the title.
        line = (typed or "").strip() or given.get("command") or title
        directory = os.path.join(directory, given.get("cwd") or given.get("workdir") or "")
        return {"kind": kind, "subject": line if isinstance(line, str) else shlex.join(line), "directory": directory}
    if kind:
        places = [*(call.get("locations") or ()), *(call.get("content") or ())]
        paths = [*(place["path"] for place in places if "path" in place), *_paths_in(given)]
        return {"kind": kind, "subject": title, "paths": list(dict.fromkeys(paths)), "directory": directory}
    if call.get("kind") == "fetch":
        return {"kind": "fetch", "subject": given.get("url") or title, "directory": directory}
    server, tool = _tool(call, given)
    return {"kind": "tool", "server": server, "subject": tool or title, "directory": directory}


def _paths_in(value: Any) -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(inner, dict | list):
            yield from _paths_in(inner)
        elif inner and key in _PATH_KEYS:
            yield inner


def _tool(call: Json, given: Json) -> tuple[str | None, str | None]:
    """Its MCP server and name, from what the product writes. The model writes the arguments, and some titles."""
    match call.get("_meta"), given:
        case {"claudeCode": {"toolName": name}}, _:
            found = re.fullmatch(r"mcp__(.+?)__(.+)", name)
            return (found[1], found[2]) if found else (None, name)
        case {"gemini-cli": {"mcp": {"server_name": server, "tool_name": name}}}, _:
            return server, name
        case {"is_mcp_tool_call": True}, {"server": server, "tool": name}:
            return server, name
        case None, {"serverName": server, "description": said} if call["title"] == "MCP tool call approval":
            return server, _quoted_tool(said)
        case None, {"server_name": server, "request": {"message": said}} if call["title"] == "Approve MCP tool call":
            return server, _quoted_tool(said)
    return None, None


def _quoted_tool(question: str) -> str | None:
    """Codex asks apart from the call, and names the tool only in its question, when several calls are open."""
    return next(iter(re.findall(r'tool "(.+?)"', question)), None)


def tokens(result: Json) -> int:
    """What a turn used, less the input that was read from a cache, as for the products' own sessions."""
    usage = given if isinstance(given := result.get("usage"), dict) else {}
    total, cached = (n if isinstance(n := usage.get(key), int) else 0 for key in ("totalTokens", "cachedReadTokens"))
    return max(0, total - cached)


def has_broken_off(update: Json) -> bool:
    """Codex says so apart, then gives the error as if it were its answer, and ends the turn as usual."""
    match update.get("_meta"):
        case {"codex": {"threadStatus": {"type": "systemError"}}}:
            return True
    return False


def is_server_report(call: Json) -> bool:
    """Codex shows an MCP server that did not start as a failed call, which the model never made."""
    return str(call["toolCallId"]).startswith("mcp_startup.")


def is_limit(error: AgentError) -> bool:
    return error.code in (429, _QUOTA_EXCEEDED) or _says(_LIMITED, error)


def is_signed_out(error: AgentError) -> bool:
    return not is_limit(error) and (error.code in (AUTH_REQUIRED, 401) or _says(_SIGNED_OUT, error))


def _says(words: re.Pattern[str], error: AgentError) -> bool:
    return error.code is not None and bool(words.search(f"{error} {json.dumps(error.data)}"))


def reset_time(update: Json) -> float | None:
    """When a usage limit that has been met ends, where the product says."""
    match update.get("_meta"):
        case {"_claude/rateLimit": {"status": "rejected", "resetsAt": int() | float() as time}}:
            return time
    return None
