"""opencode. Its plugin, `opencode.js`, runs the hook program with these payloads."""

import os

from ..protocol import Json
from . import common
from .common import Event, event

_EDITS = ("write", "edit")


def translate(payload: Json) -> Event:
    reading = {"reading": {"calls": [_call(message) for message in payload.get("messages", [])]}}
    match payload["hook_event_name"]:
        case "SessionStart":
            return event("start", payload, can_tell=False)
        case "chat.message":
            return event("prompt", payload, automatic=common.is_nudge(payload["prompt"]), can_quote=False, **reading)
        case "tool.execute.before":
            return _tool("before_tool", payload, can_warn=False)
        case "tool.execute.after":
            return _tool("after_tool", payload, **reading)
        case "tool.failed":
            return _tool("after_tool", payload, failed=True, can_quote=False, **reading)
        case "permission.asked":
            return event("pause", payload)
        case "session.idle":
            return event("stop", payload, ending=_ending(payload.get("error")), can_continue=False, **reading)
    return None


def _ending(error: Json | None) -> str:
    if not error:
        return "done"
    if error["name"] == "MessageAbortedError":
        return "interrupted"
    return "limited" if error.get("data", {}).get("statusCode") == 429 else "failed"


def _call(message: Json) -> Json:
    used = message["tokens"]
    tokens = used["input"] + used["output"] + used["reasoning"] + used["cache"]["write"]
    return {"call": message["id"], "tokens": tokens, "cost_usd": message.get("cost")}


def _tool(method: str, payload: Json, **params: object) -> Event:
    name, given = payload["tool"], payload.get("args") or {}
    paths = [given["filePath"]] if name in _EDITS and "filePath" in given else []
    return event(
        method,
        payload | {"cwd": os.path.join(payload["cwd"], (name == "bash" and given.get("workdir")) or "")},
        tool=payload["callID"],
        actor=payload.get("actor"),
        paths=common.patched(given.get("patchText", "")) if name == "apply_patch" else paths,
        command=given.get("command") if name == "bash" else None,
        **params,
    )


def respond(payload: Json, answer: Json) -> Json:
    return {"context": answer["context"], "deny": answer["reason"]}


def to_wake(payload: Json) -> Json:
    return common.who(payload)
