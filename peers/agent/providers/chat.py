"""OpenAI's chat completions, as OpenAI and the servers that imitate it speak them."""

import json
from collections.abc import Sequence
from typing import Any

from ..messages import Message, ToolSchema
from .history import arguments_of
from .reply import Reply, Stop, Usage

LIBRARY, CLIENT, PATH = "openai", "AsyncOpenAI", "/chat/completions"
STOPS: dict[str, Stop | None] = {"length": "length", "content_filter": "refusal", "error": None, "abort": None}


def body(
    endpoint: dict[str, Any], system: str, history: list[Message], tools: Sequence[ToolSchema], may_call_tools: bool
) -> dict[str, Any]:
    opening = [{"role": "system", "content": system}] if system.strip() else []
    request = {
        "model": endpoint["model"],
        "messages": [*opening, *map(_message, history)],
        endpoint["max_output_field"]: endpoint["max_output_tokens"],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if tools:
        request["tools"] = [_tool(tool) for tool in tools]
        if not may_call_tools:
            request["tool_choice"] = "none"
    return request


def _tool(tool: ToolSchema) -> dict[str, Any]:
    parameters = {"properties": {}, **tool["inputSchema"]}
    function = {"name": tool["name"], "description": tool["description"], "parameters": parameters}
    return {"type": "function", "function": function}


def _message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message["role"], "content": message["text"]}
    if message["role"] == "tool":
        wire["tool_call_id"] = message.get("call_id")
    for call in message.get("calls") or ():
        function = {"name": call["name"], "arguments": json.dumps(arguments_of(call), ensure_ascii=False)}
        wire.setdefault("tool_calls", []).append({"id": call["id"], "type": "function", "function": function})
    return wire


def take(reply: Reply, chunk: dict[str, Any]) -> str:
    """Adds a chunk to the reply, and returns the text that it has for the user."""
    if (usage := chunk.get("usage")) and usage.get("prompt_tokens"):
        details, cost = usage.get("prompt_tokens_details") or {}, usage.get("cost")
        read, written = int(details.get("cached_tokens") or 0), int(details.get("cache_write_tokens") or 0)
        fresh, output = max(0, int(usage["prompt_tokens"]) - read - written), int(usage.get("completion_tokens") or 0)
        reply.usage = Usage(fresh, output, read, written, cost if isinstance(cost, int | float) else None)
    if not chunk.get("choices"):
        return ""
    choice = chunk["choices"][0]
    delta = choice.get("delta") or {}
    for part in delta.get("tool_calls") or ():
        _take_call(reply, part)
    if reason := choice.get("finish_reason"):
        reply.stop = STOPS.get(reason, "end")
    return delta.get("content") or delta.get("refusal") or ""


def _take_call(reply: Reply, part: dict[str, Any]) -> None:
    function, index, call_id = part.get("function") or {}, part.get("index"), part.get("id") or ""
    call, name = reply.by_index.get(index), function.get("name") or ""
    # Some servers give every call the same index, or none.
    if call is None or (name and call_id and call["id"] not in ("", call_id)):
        call = reply.open_call(index, call_id, name)
    call["id"], call["name"] = call["id"] or call_id, call["name"] or name
    arguments = function.get("arguments") or ""
    call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
