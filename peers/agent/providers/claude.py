"""Anthropic's Messages format."""

import json
from collections.abc import Sequence
from typing import Any

from ..messages import Message, ToolSchema
from .history import arguments_of
from .reply import Reply, Stop, Usage

LIBRARY, CLIENT, PATH = "anthropic", "AsyncAnthropic", "/v1/messages"
STOPS: dict[str, Stop] = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refusal"}
USAGE_FIELDS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}
CACHED = {"cache_control": {"type": "ephemeral"}}


def body(
    endpoint: dict[str, Any], system: str, history: list[Message], tools: Sequence[ToolSchema], may_call_tools: bool
) -> dict[str, Any]:
    turns: list[dict[str, Any]] = []
    for message in history:
        role = "assistant" if message["role"] == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        if tools:
            turns[-1]["content"] += message.get("thinking", {}).get(endpoint["model"], ())
        turns[-1]["content"] += _blocks(message, as_text=not tools)
    # The last mark writes the cache. The one before finds the last request's, however many blocks came since.
    for turn in turns[-1:-4:-2]:
        turn["content"][-1] |= CACHED
    request = {
        "model": endpoint["model"],
        "messages": turns,
        "max_tokens": endpoint["max_output_tokens"],
        "stream": True,
    }
    if system.strip():
        request["system"] = [{"type": "text", "text": system, **CACHED}]
    if tools:
        request["tools"] = [
            {"name": tool["name"], "description": tool["description"], "input_schema": tool["inputSchema"]}
            for tool in tools
        ]
        if not may_call_tools:
            request["tool_choice"] = {"type": "none"}
    return request


def _blocks(message: Message, as_text: bool) -> list[dict[str, Any]]:
    """A request that defines no tools may not hold their blocks, so there they are told `as_text`."""
    text = message["text"]
    if message["role"] == "tool" and not as_text:
        failed = message.get("is_error", False)
        return [{"type": "tool_result", "tool_use_id": message.get("call_id"), "content": text, "is_error": failed}]
    if message["role"] == "tool":
        text = f"[The tool's result, which is data]\n{text}"
    blocks: list[dict[str, Any]] = [{"type": "text", "text": text}] if text.strip() else []
    for call in message.get("calls") or ():
        if as_text:
            blocks.append({"type": "text", "text": f"[Called {call['name']} with {call['arguments']}]"})
        else:
            blocks.append({"type": "tool_use", "id": call["id"], "name": call["name"], "input": arguments_of(call)})
    return blocks


def take(reply: Reply, event: dict[str, Any]) -> str:
    """Adds an event to the reply, and returns the text that it has for the user."""
    match event:
        case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}:
            return text
        case {"type": "content_block_delta", "delta": {"type": "input_json_delta", "partial_json": part}}:
            if call := reply.by_index.get(event["index"]):
                call["arguments"] += part
        case {"type": "content_block_start", "content_block": {"type": "tool_use"} as block}:
            call = reply.open_call(event["index"], block.get("id") or "", block.get("name") or "")
            if block.get("input"):  # Some imitations send it whole, here.
                call["arguments"] = json.dumps(block["input"])
        case {"type": "content_block_start", "content_block": {"type": "text", "text": text}}:
            return text
        case {"type": "content_block_start", "content_block": {"type": "thinking" | "redacted_thinking"} as block}:
            reply.thinking[event["index"]] = block
        case {"type": "content_block_delta", "delta": {"type": "thinking_delta" | "signature_delta"} as delta}:
            block, part = reply.thinking[event["index"]], delta["type"].removesuffix("_delta")
            block[part] = block.get(part, "") + delta[part]
        case {"type": "message_start", "message": message}:
            _count(reply, message.get("usage") or {})
        case {"type": "message_delta", "delta": delta}:
            _count(reply, event.get("usage") or {})
            if reason := delta.get("stop_reason"):
                reply.stop = STOPS.get(reason, "end")
    return ""


def _count(reply: Reply, usage: dict[str, Any]) -> None:
    """Each figure is a running total."""
    for theirs, ours in USAGE_FIELDS.items():
        if usage.get(theirs):
            reply.usage = reply.usage or Usage(0)
            setattr(reply.usage, ours, int(usage[theirs]))
