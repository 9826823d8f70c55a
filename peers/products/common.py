"""What the products' hooks have in common. Most copy Claude Code's."""

import re
from typing import Any

from ..protocol import NUDGE, Json

Event = tuple[str, Json] | None
"""A method and its parameters, where `transcript` is a path."""

_PATCHED = r"^[ \t]*\*\*\* (?:Add File|Update File|Delete File|Move to): (.*[^ \t\r\n])"


def who(payload: Json) -> Json:
    return {"key": payload.get("session_id") or None, "directory": payload["cwd"]}


def event(method: str, payload: Json, **params: Any) -> tuple[str, Json]:
    return f"hooks.{method}", {"agent": who(payload), "transcript": payload.get("transcript_path"), **params}


def is_nudge(prompt: str) -> bool:
    return NUDGE in prompt[:500]


def patched(patch: str) -> list[str]:
    """The files in a patch for `apply_patch`."""
    return re.findall(_PATCHED, patch, re.MULTILINE)


def output(payload: Json, answer: Json) -> Json:
    specific = {"additionalContext": answer["context"]} if answer["context"] else {}
    if answer["verdict"]:
        specific |= {"permissionDecision": answer["verdict"], "permissionDecisionReason": answer["reason"]}
    return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **specific}} if specific else {}
