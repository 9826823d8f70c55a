"""Codex. All its terminals share one server, which starts a relay for each thread."""

from ..protocol import Json
from . import common
from .common import Event, event

SHARES_PROCESS = True
GUARDED_TOOLS = ("Bash", "apply_patch")


def translate(payload: Json) -> Event:
    match payload["hook_event_name"]:
        case "SessionStart":
            method, params = event("start", payload)
            # A thread's id is a version 7 UUID, which begins with the time, rounded down to a millisecond.
            created = (int(payload["session_id"].replace("-", "")[:12], 16) + 1) / 1000
            params["agent"] |= {"created_at": None if payload["source"] == "resume" else created}
            params["agent"] |= {"cleared": payload["source"] == "clear"}
            return method, params
        case "UserPromptSubmit":
            return event("prompt", payload, automatic=common.is_nudge(payload["prompt"]))
        case "PreToolUse":
            return event("before_tool", payload, **_tool(payload))
        case "PostToolUse":
            return event("after_tool", payload, **_tool(payload))
        case "PermissionRequest":
            return event("pause", payload)
        case "PostModelRequest" if "usage limit" in (payload.get("error") or ""):
            return event("stop", payload, ending="limited")
        case "Interrupt":
            return event("stop", payload, ending="interrupted")
        case "Stop":
            return event("stop", payload)
        case "SessionEnd":
            return "hooks.end", {"agent": common.who(payload)}
    return None


def _tool(payload: Json) -> Json:
    name, thread = payload["tool_name"], payload.get("_meta", {}).get("threadId")
    return {
        "tool": payload["tool_use_id"],
        "actor": thread if thread != payload["session_id"] else None,
        "paths": common.patched(payload["tool_input"]["command"]) if name == "apply_patch" else [],
        "command": payload["tool_input"]["command"] if name == "Bash" else None,
    }


def respond(payload: Json, answer: Json) -> Json:
    return {"decision": "block", "reason": answer["prompt"]} if answer["prompt"] else common.output(payload, answer)


def caller(meta: Json) -> Json:
    """Whose tool call this is."""
    return {"key": meta.get("sessionId") or meta.get("threadId")}


def thread_to_wake(payload: Json) -> str | None:
    """A sub-agent has a relay of its own, which ends with it. A thread starts only with a prompt, which follows."""
    thread = payload["_meta"].get("threadId")
    is_turn = "tool_name" not in payload and payload.get("hook_event_name") != "SessionStart"
    return thread if is_turn and thread == payload.get("session_id") else None


def wake_command(key: str, prompt: str) -> list[str]:
    return ["codex", "queue", "--thread", key, "--message", prompt]


def notice(entry: Json) -> Json | None:
    info = entry["payload"]["info"]
    used = info["last_token_usage"]
    tokens = used["input_tokens"] - used["cached_input_tokens"] + used["output_tokens"]
    # A report is repeated with each change of the rate limits, and only its running total tells it from the next.
    return {"call": f"total {info['total_token_usage']['total_tokens']}", "tokens": tokens}
