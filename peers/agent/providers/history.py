"""Mends a conversation into what every provider accepts.

An interruption leaves calls without results, compaction leaves results without calls, and a fallback reads what
another provider wrote. One such flaw would otherwise fail every later request of the conversation.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from ..messages import Message, ToolCall

UNSAFE = re.compile(r"[^A-Za-z0-9_-]")
MAX_ID_CHARACTERS, MAX_NAME_CHARACTERS = 40, 64


def mended(messages: Sequence[Message]) -> list[Message]:
    """Starts and ends with a turn that is not the model's, has no blank text, and answers each call once, at once."""
    history: list[Message] = []
    used_ids: set[str] = set()
    for message, results in _turns(messages):
        if calls := message.get("calls"):
            safe = [_safe(call, used_ids) for call in calls]
            history.append({**message, "calls": safe})
            history += (_result(new["id"], results.get(old["id"])) for old, new in zip(calls, safe, strict=True))
        elif message["text"].strip():
            history.append(message)
    history = _joined(history)
    if not history or history[0]["role"] != "user":
        history.insert(0, Message(role="user", text="Continue."))
    if history[-1]["role"] == "assistant":
        history.append(Message(role="user", text="Continue."))
    return history


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """Servers parse past calls again, so what was not a JSON object is wrapped in one."""
    try:
        value = json.loads(call["arguments"], parse_constant=int)  # Which refuses NaN and Infinity.
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"invalid_arguments": call["arguments"]}


def _turns(messages: Sequence[Message]) -> list[tuple[Message, dict[str, Message]]]:
    turns: list[tuple[Message, dict[str, Message]]] = []
    results: dict[str, Message] = {}
    for message in messages:
        if message["role"] == "tool":
            results[message.get("call_id", "")] = message
            continue
        if message["role"] == "assistant":
            results = {}
        turns.append((message, results))
    return turns


def _safe(call: ToolCall, used_ids: set[str]) -> ToolCall:
    key = UNSAFE.sub("_", call["id"])[:MAX_ID_CHARACTERS]
    number = len(used_ids)
    while not key or key in used_ids:
        key, number = f"call_{number}", number + 1
    used_ids.add(key)
    name = UNSAFE.sub("_", call["name"])[:MAX_NAME_CHARACTERS] or "unnamed"
    return ToolCall(id=key, name=name, arguments=call["arguments"])


def _result(call_id: str, found: Message | None) -> Message:
    if found is None:
        return Message(role="tool", text="The call was interrupted and has no result.", call_id=call_id, is_error=True)
    text = found["text"] if found["text"].strip() else "(no output)"
    return Message(role="tool", text=text, call_id=call_id, is_error=found.get("is_error", False))


def _joined(history: list[Message]) -> list[Message]:
    """Many local models' templates insist that the speakers alternate."""
    joined: list[Message] = []
    for message in history:
        if joined and joined[-1]["role"] == message["role"] != "tool":
            message = message.copy()
            message.pop("reasoning", None)  # It would stand for only the later of the two.
            message["text"] = f"{joined.pop()['text']}\n\n{message['text']}"
        joined.append(message)
    return joined
