"""Gemini CLI. It cannot be woken, and without its interface a hook's question would wait for ever."""

import json
import os
import zlib

from ..protocol import Json
from . import common
from .common import Event, event

_EDITS = ("write_file", "replace")
GUARDED_TOOLS = ("run_shell_command", *_EDITS)


def translate(payload: Json) -> Event:
    match payload["hook_event_name"]:
        case "SessionStart":
            # On a resume it names an empty transcript, and then goes on with the old one.
            return event("start", payload, can_tell=False, transcript=None)
        case "BeforeAgent":
            return event("prompt", payload, automatic=common.is_nudge(payload["prompt"]), can_quote=False)
        case "BeforeTool":
            return _tool("before_tool", payload, can_warn=False)
        case "AfterTool":
            response = payload["tool_response"]
            goes_on = "moved to background" in str(response.get("returnDisplay"))
            return _tool("after_tool", payload, failed=bool(response.get("error")), goes_on=goes_on)
        case "AfterAgent":
            return event("stop", payload)
        case "Notification":
            return event("pause", payload)
    return None


def _tool(method: str, payload: Json, **params: object) -> Event:
    name, given = payload["tool_name"], payload["tool_input"]
    is_shell = name == "run_shell_command"
    return event(
        method,
        payload | {"cwd": os.path.join(payload["cwd"], (is_shell and given.get("dir_path")) or "")},
        tool=str(zlib.crc32(json.dumps(given).encode())),  # Its calls have no id.
        paths=[given["file_path"]] if name in _EDITS else [],
        command=given["command"] if is_shell else None,
        **params,
    )


def respond(payload: Json, answer: Json) -> Json:
    if answer["prompt"] or answer["verdict"]:
        return {"decision": "block" if answer["prompt"] else "deny", "reason": answer["prompt"] or answer["reason"]}
    return common.output(payload, answer)


def notice(entry: Json) -> Json | None:
    if entry["type"] == "info":
        return {"interrupted": True} if entry["content"] == "Request cancelled." else None
    return {"call": entry["id"], "tokens": entry["tokens"]["total"] - entry["tokens"]["cached"]}
