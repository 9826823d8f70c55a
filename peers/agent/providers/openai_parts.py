"""What OpenAI's two formats share, with the ways in which the servers that imitate them differ."""

import json
from typing import Any

from ...prices import Tokens
from ...protocol import Json
from ..messages import ToolCall, ToolSchema
from .history import arguments_of
from .reply import Reply

_TEXT_FIELDS = {"text": "text", "output_text": "text", "refusal": "refusal"}
"""By a part's type. Other parts, such as thinking, are not for the user."""


def function(tool: ToolSchema) -> Json:
    parameters = {"properties": {}, **tool["inputSchema"]}
    return {"name": tool["name"], "description": tool["description"], "parameters": parameters}


def invocation(call: ToolCall) -> Json:
    return {"name": call["name"], "arguments": json.dumps(arguments_of(call), ensure_ascii=False)}


def arguments_text(arguments: Any) -> str:
    """Some servers give the object itself."""
    return arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)


def parts_of(content: Any) -> list[Json]:
    """Content is a text, a part, or a list of either."""
    listed = content if isinstance(content, list) else [content] if content else []
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in listed]


def text_of(content: Any) -> str:
    return "".join(part.get(_TEXT_FIELDS.get(part.get("type", "text"), "")) or "" for part in parts_of(content))


def take_usage(reply: Reply, usage: Json, input_name: str, output_name: str) -> None:
    """The names are the format's for the two counts, such as `prompt_tokens`."""
    if not (context := _count(usage, input_name)):
        return
    inputs = usage | (usage.get(f"{input_name}_details") or {})
    read = _count(inputs, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
    written = _count(inputs, "cache_write_tokens", "cache_creation_input_tokens")
    output = _count(usage, output_name)
    reasoning = _count(usage | (usage.get(f"{output_name}_details") or {}), "reasoning_tokens")
    # OpenAI counts reasoning within the output. Google and xAI count it beside, which only their total shows.
    output = max(output + reasoning if reasoning > output else output, _count(usage, "total_tokens") - context)
    reply.usage = Tokens(max(0, context - read - written), output, read, written)
    if isinstance(cost := usage.get("cost"), int | float):
        # With the user's own key for the provider behind it, OpenRouter's `cost` is only its fee.
        upstream = usage.get("is_byok") and (usage.get("cost_details") or {}).get("upstream_inference_cost")
        reply.reported_usd = cost + (upstream or 0)


def _count(usage: Json, *names: str) -> int:
    return max(0, *(int(usage.get(name) or 0) for name in names))
