"""Anthropic's Messages format."""

import json

from ...prices import Tokens
from ...protocol import Json
from ..messages import Message
from .endpoint import Endpoint
from .history import arguments_of
from .reasoning import Prompt
from .reply import Reply, Stop

LIBRARY, CLIENT, PATH = "anthropic", "AsyncAnthropic", "/v1/messages"
STOPS: dict[str, Stop] = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refusal"}
USAGE_FIELDS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}
CACHED = {"cache_control": {"type": "ephemeral"}}


def body(endpoint: Endpoint, prompt: Prompt) -> Json:
    turns: list[Json] = []
    for message in prompt.history:
        role = "assistant" if message["role"] == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += _blocks(message) if prompt.tools else _blocks_without_tools(message)
    # The last mark writes the cache. The one before finds the last request's, however many blocks came since.
    for turn in turns[-1:-4:-2]:
        turn["content"][-1] |= CACHED
    request = {"model": endpoint.model, "messages": turns, "max_tokens": endpoint.max_output_tokens, "stream": True}
    if prompt.system.strip():
        request["system"] = [{"type": "text", "text": prompt.system, **CACHED}]
    if (effort := endpoint.settings["reasoning_effort"]) == "none":
        request["thinking"] = {"type": "disabled"}
    elif effort:
        request["thinking"] = {"type": "adaptive"}
        request["output_config"] = {"effort": "low" if effort == "minimal" else effort}
    if prompt.tools:
        request["tools"] = [
            {"name": tool["name"], "description": tool["description"], "input_schema": tool["inputSchema"]}
            for tool in prompt.tools
        ]
        if not prompt.may_call_tools:
            request["tool_choice"] = {"type": "none"}
    return request


def _blocks(message: Message) -> list[Json]:
    text = message["text"]
    if message["role"] == "tool":
        failed = message.get("is_error", False)
        return [{"type": "tool_result", "tool_use_id": message.get("call_id"), "content": text, "is_error": failed}]
    calls = (
        {"type": "tool_use", "id": call["id"], "name": call["name"], "input": arguments_of(call)}
        for call in message.get("calls") or ()
    )
    # Thinking may stand between texts and calls, and must keep its place.
    parts = message["reasoning"]["parts"].values() if "reasoning" in message else [{"type": "text", "text": text}]
    blocks = [next(calls) if part["type"] == "tool_use" else part for part in parts]
    return [*(block for block in blocks if block["type"] != "text" or block["text"].strip()), *calls]


def _blocks_without_tools(message: Message) -> list[Json]:
    """A request that defines no tools may not hold their blocks, so they are told as text."""
    if message["role"] == "tool":
        return [{"type": "text", "text": f"[The tool's result, which is data]\n{message['text']}"}]
    if not (calls := message.get("calls")):
        return _blocks(message)
    texts = [message["text"], *(f"[Called {call['name']} with {call['arguments']}]" for call in calls)]
    return [{"type": "text", "text": text} for text in texts if text.strip()]


def take(reply: Reply, event: Json) -> str:
    """Adds an event to the reply, and returns the text that it has for the user."""
    place = str(event.get("index"))
    match event:
        case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}} | {
            "type": "content_block_start",
            "content_block": {"type": "text", "text": text},
        }:
            reply.parts.setdefault(place, {"type": "text", "text": ""})["text"] += text
            return text
        case {"type": "content_block_delta", "delta": {"type": "input_json_delta", "partial_json": part}}:
            if call := reply.by_index.get(place):
                call["arguments"] += part
        case {"type": "content_block_start", "content_block": {"type": "tool_use"} as block}:
            call = reply.open_call(place, block.get("id") or "", block.get("name") or "")
            reply.parts[place] = {"type": "tool_use"}
            if block.get("input"):  # Some imitations send it whole, here.
                call["arguments"] = json.dumps(block["input"])
        case {"type": "content_block_start", "content_block": {"type": "thinking" | "redacted_thinking"} as block}:
            reply.parts[place], reply.has_reasoning, reply.is_bound = block, True, True
        case {"type": "content_block_delta", "delta": {"type": "thinking_delta" | "signature_delta"} as delta}:
            block, part = reply.parts[place], delta["type"].removesuffix("_delta")
            block[part] = block.get(part, "") + delta[part]
        case {"type": "message_start", "message": message}:
            _count(reply, message.get("usage") or {})
        case {"type": "message_delta", "delta": delta}:
            _count(reply, event.get("usage") or {})
            if reason := delta.get("stop_reason"):
                reply.stop = STOPS.get(reason, "end")
    return ""


def _count(reply: Reply, usage: Json) -> None:
    """Each figure is a running total."""
    if counts := {ours: int(usage[theirs]) for theirs, ours in USAGE_FIELDS.items() if usage.get(theirs)}:
        reply.usage = (reply.usage or Tokens(0))._replace(**counts)
