"""Claude Code."""

import os

from ..protocol import Json
from . import common
from .common import Event, event

_EDITS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_SHELLS = ("Bash", "Monitor")
GUARDED_TOOLS = (*_SHELLS, *_EDITS)
_MODES_THAT_ASK = ("default", "plan")
"""In the others, some versions and interfaces of Claude Code answer a hook's question themselves."""


def translate(payload: Json) -> Event:
    match payload["hook_event_name"]:
        case "SessionStart":
            return event("start", payload)
        case "UserPromptSubmit":
            # The end of a background command starts a turn in this way too.
            prompt = payload["prompt"]
            return event("prompt", payload, automatic=prompt.startswith("<task-notification>"))
        case "PreToolUse":
            can_ask = payload.get("permission_mode", "default") in _MODES_THAT_ASK
            return event("before_tool", payload, **_tool(payload), can_ask=can_ask)
        case "PostToolUse":
            response = payload.get("tool_response")
            is_in_background = isinstance(response, dict) and bool(response.get("backgroundTaskId"))
            goes_on = is_in_background or payload["tool_name"] == "Monitor"
            return event("after_tool", payload, **_tool(payload), goes_on=goes_on)
        case "PostToolUseFailure":
            return event("after_tool", payload, **_tool(payload), failed=True)
        case "Stop":
            return event("stop", payload)
        case "StopFailure" if not payload.get("agent_id"):
            return event("stop", payload, ending="limited" if payload.get("error") == "rate_limit" else "failed")
        case "Notification" if payload.get("notification_type") in ("permission_prompt", "idle_prompt"):
            return event("pause", payload)
    return None


def _tool(payload: Json) -> Json:
    name, given = payload["tool_name"], payload.get("tool_input") or {}
    return {
        "tool": payload["tool_use_id"],
        "actor": payload.get("agent_id") or None,
        "paths": [given.get("file_path") or given["notebook_path"]] if name in _EDITS else [],
        "command": (given.get("command") or None) if name in _SHELLS else None,
    }


def respond(payload: Json, answer: Json) -> Json:
    # Context at Stop starts a turn as a block does, and is not shown as a fault.
    return common.output(payload, answer | {"context": answer["prompt"] or answer["context"]})


def to_wake(payload: Json) -> Json | None:
    """With `-p` it waits for this hook, which must then end at once."""
    return common.who(payload) if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1" else None


def notice(entry: Json) -> Json | None:
    message = entry["message"]
    if entry["type"] == "user":
        return (
            {"interrupted": True} if message["content"][0]["text"].startswith("[Request interrupted by user") else None
        )
    used = message["usage"]
    tokens = used["input_tokens"] + (used.get("cache_creation_input_tokens") or 0) + used["output_tokens"]
    return {"call": message["id"], "tokens": tokens} if tokens else None
