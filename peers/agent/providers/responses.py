"""OpenAI's Responses format. Nothing is stored with the provider, so each request holds the whole conversation."""

import re

from ...protocol import Json
from ..messages import Message, ToolCall
from . import openai_parts
from .endpoint import Endpoint
from .failures import refusal
from .reasoning import Prompt
from .reply import Reply

LIBRARY, CLIENT, PATH = "openai", "AsyncOpenAI", "/responses"
LEAST_OUTPUT_TOKENS = 16
_WITHOUT_REASONING = re.compile(r"(ft:)?(gpt-[34]|chatgpt|.*-chat\b)")
"""The models that refuse to be asked for their encrypted reasoning."""


def body(endpoint: Endpoint, prompt: Prompt) -> Json:
    request = {
        "model": endpoint.model,
        "input": [item for message in prompt.history for item in _items(message)],
        "max_output_tokens": max(endpoint.max_output_tokens, LEAST_OUTPUT_TOKENS),
        "stream": True,
        "store": False,
    }
    if prompt.system.strip():
        request["instructions"] = prompt.system
    if not _WITHOUT_REASONING.match(endpoint.model):
        request["include"] = ["reasoning.encrypted_content"]
    if effort := endpoint.settings["reasoning_effort"]:
        request["reasoning"] = {"effort": effort}
    if prompt.tools:
        # A strict tool, which is the default, has no optional parameters.
        request["tools"] = [
            {"type": "function", **openai_parts.function(tool), "strict": False} for tool in prompt.tools
        ]
        if not prompt.may_call_tools:
            request["tool_choice"] = "none"
    return request


def _items(message: Message) -> list[Json]:
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message.get("call_id"), "output": message["text"]}]
    calls = map(_call, message.get("calls") or ())
    if "reasoning" not in message:
        said = [{"role": message["role"], "content": message["text"]}] if message["text"].strip() else []
        return [*said, *calls]
    parts = message["reasoning"]["parts"].values()
    items = [part | next(calls, {}) if part["type"] == "function_call" else part for part in parts]
    # Reasoning is refused without the item that it led to.
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    # An item's id ties it to the reasoning before it, and is refused without that.
    if not any(item["type"] == "reasoning" for item in items):
        items = [{name: value for name, value in item.items() if name != "id"} for item in items]
    return [*items, *calls]


def _call(call: ToolCall) -> Json:
    return {"type": "function_call", "call_id": call["id"], **openai_parts.invocation(call)}


def take(reply: Reply, event: Json) -> str:
    """Adds an event to the reply, and returns the text that it has for the user."""
    match event:
        case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": text}:
            return text
        case {"type": "response.output_item.added", "item": {"type": "function_call"} as item}:
            _open_call(reply, item)
        case {"type": "response.output_item.done", "item": item}:
            _take_item(reply, item)
        case {"type": "response.completed" | "response.incomplete" | "response.failed", "response": response}:
            return _take_ending(reply, response, event["type"].removeprefix("response."))
        case {"type": "error"}:
            raise refusal(None, event, {})
    return ""


def _open_call(reply: Reply, item: Json) -> ToolCall:
    call_id = item.get("call_id") or ""
    return reply.by_index.get(call_id) or reply.open_call(call_id, call_id, item.get("name") or "")


def _take_item(reply: Reply, item: Json) -> None:
    kept = {name: value for name, value in item.items() if value is not None}
    if item["type"] == "function_call":
        _open_call(reply, item)["arguments"] = openai_parts.arguments_text(kept.pop("arguments", None))
    elif item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):
        kept.pop("status", None)
        reply.has_reasoning = True
    elif item["type"] == "message":
        reply.has_reasoning |= "phase" in kept
    else:  # Reasoning that is only an id could not be found again, since nothing is stored.
        return
    reply.parts[str(len(reply.parts))] = kept


def _take_ending(reply: Reply, response: Json, status: str) -> str:
    openai_parts.take_usage(reply, response.get("usage") or {}, "input_tokens", "output_tokens")
    if status == "failed":
        raise refusal(None, response.get("error"), {})
    reason = (response.get("incomplete_details") or {}).get("reason")
    reply.stop = "refusal" if reason == "content_filter" else "length" if reason or status == "incomplete" else "end"
    # Some servers send the items only here, or their text only whole.
    for item in () if reply.parts else response.get("output") or ():
        _take_item(reply, item)
    messages = (part for part in reply.parts.values() if part["type"] == "message")
    return "" if reply.texts else "".join(openai_parts.text_of(part.get("content")) for part in messages)
