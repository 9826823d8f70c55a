"""Repairing a conversation, so that every provider accepts it.

An interruption leaves calls without results, compaction leaves results without calls, and a fallback reads what
another provider wrote. One such flaw would otherwise fail every later request of the conversation.
"""

import json
import re
from collections.abc import Sequence

from ...protocol import Json
from ..messages import Message, ToolCall, strip_reasoning

_UNSAFE_CHARACTER = re.compile(r"[^A-Za-z0-9_-]")
_MAX_ID_CHARACTERS = 40
_MAX_NAME_CHARACTERS = 64


def repair(messages: Sequence[Message]) -> list[Message]:
    """Return a copy of a conversation that follows the rules of every provider.

    The copy starts with the user and does not end with the model. No message is blank, the speakers alternate, and each
    tool call is followed at once by exactly one result.
    """
    history: list[Message] = []
    used_ids: set[str] = set()
    for message, results in _pair_with_results(messages):
        if calls := message.get("calls"):
            safe_calls = [_with_safe_id_and_name(call, used_ids) for call in calls]
            history.append({**message, "calls": safe_calls})
            for call, safe_call in zip(calls, safe_calls, strict=True):
                history.append(_result_message(safe_call["id"], results.get(call["id"])))
        elif message["text"].strip():
            history.append(message)
    history = _join_same_speaker(history)
    if not history or history[0]["role"] != "user":
        history.insert(0, Message(role="user", text="Continue."))
    if history[-1]["role"] == "assistant":
        history.append(Message(role="user", text="Continue."))
    return history


def arguments_object(call: ToolCall) -> Json:
    """Parse a past call's arguments. Servers parse them again, so text that is not a JSON object is wrapped in one."""
    try:
        value = json.loads(call["arguments"], parse_constant=int)  # `int` refuses NaN and Infinity.
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"invalid_arguments": call["arguments"]}


def _pair_with_results(messages: Sequence[Message]) -> list[tuple[Message, dict[str, Message]]]:
    """Pair each message of the user or the model with the tool results, by call id, up to the model's next message."""
    pairs: list[tuple[Message, dict[str, Message]]] = []
    results: dict[str, Message] = {}
    for message in messages:
        if message["role"] == "tool":
            results[message.get("call_id", "")] = message
            continue
        if message["role"] == "assistant":
            results = {}
        pairs.append((message, results))
    return pairs


def _with_safe_id_and_name(call: ToolCall, used_ids: set[str]) -> ToolCall:
    """Copy a call with a unique id and a name that every provider accepts, and add the id to `used_ids`."""
    id = _UNSAFE_CHARACTER.sub("_", call["id"])[:_MAX_ID_CHARACTERS]
    number = len(used_ids)
    while not id or id in used_ids:
        id = f"call_{number}"
        number += 1
    used_ids.add(id)
    name = _UNSAFE_CHARACTER.sub("_", call["name"])[:_MAX_NAME_CHARACTERS] or "unnamed"
    return ToolCall(id=id, name=name, arguments=call["arguments"])


def _result_message(call_id: str, stored: Message | None) -> Message:
    """Build the result of a call, with a stand-in text if the stored result is missing or blank."""
    if stored is None:
        return Message(role="tool", text="The call was interrupted and has no result.", call_id=call_id, is_error=True)
    text = stored["text"] if stored["text"].strip() else "(no output)"
    return Message(role="tool", text=text, call_id=call_id, is_error=stored.get("is_error", False))


def _join_same_speaker(history: list[Message]) -> list[Message]:
    """Join consecutive messages of one speaker, since many local models' templates insist that speakers alternate."""
    joined: list[Message] = []
    for message in history:
        if joined and message["role"] != "tool" and joined[-1]["role"] == message["role"]:
            message = strip_reasoning(message)  # Its reasoning would stand for only the later of the two.
            message["text"] = f"{joined.pop()['text']}\n\n{message['text']}"
        joined.append(message)
    return joined
