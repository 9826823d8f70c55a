"""OpenAI's chat completions, as OpenAI and the servers that imitate it speak them."""

from ...protocol import Json
from ..messages import Message
from . import openai_parts
from .claude import CACHED
from .endpoint import Endpoint
from .failures import refusal
from .reasoning import Prompt
from .reply import Reply, Stop

LIBRARY, CLIENT, PATH = "openai", "AsyncOpenAI", "/chat/completions"
STOPS: dict[str, Stop | None] = {
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    "content_filter": "refusal",
    "error": None,
    "abort": None,
}

# The format has no place for reasoning, so each server has made its own. All of it goes back in the field it came in.
_STREAMED_TEXTS = ("reasoning_content", "reasoning", "reasoning_text")
_STREAMED_LISTS = ("reasoning_details", "thinking_blocks")
_WHOLE_FIELDS = ("extra_content", "reasoning_opaque", "thought_signature")
_WHOLE_CALL_FIELDS = (*_WHOLE_FIELDS, "provider_specific_fields")
_STREAMED_IN_BLOCKS = ("text", "summary", "thinking")
_MESSAGE = "message"
"""The key in a reply's `parts` of the message's own fields. A call's fields are under its position."""
_UNSIGNED_CALL = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
"""What Google asks for on a call that another model made."""
_CACHE_UNASKED = ("openai/", "google/", "deepseek/", "x-ai/", "moonshotai/")
"""The models on OpenRouter whose prompts are cached without marks."""


def body(endpoint: Endpoint, prompt: Prompt) -> Json:
    opening = [{"role": "system", "content": prompt.system}] if prompt.system.strip() else []
    messages = [*opening, *(_message(endpoint, message) for message in prompt.history)]
    is_openrouter = endpoint.preset == "openrouter"
    if is_openrouter and not endpoint.model.startswith(_CACHE_UNASKED):
        _mark_for_caching(messages)
    request = {
        "model": endpoint.model,
        "messages": messages,
        endpoint.settings["max_output_field"]: endpoint.max_output_tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if effort := endpoint.settings["reasoning_effort"]:
        request |= {"reasoning": {"effort": effort}} if is_openrouter else {"reasoning_effort": effort}
    if prompt.tools:
        request["tools"] = [{"type": "function", "function": openai_parts.function(tool)} for tool in prompt.tools]
        if not prompt.may_call_tools:
            request["tool_choice"] = "none"
    return request


def _mark_for_caching(messages: list[Json]) -> None:
    """Marks the system prompt, the end of this request, and the end of the last one, whose cache this one reads."""
    ends = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        if message["role"] != "assistant":
            message["content"] = [{"type": "text", "text": message["content"]}]
            if following is None or following["role"] == "assistant":
                ends.append(message)
    for message in [messages[0], *ends[-2:]]:
        message["content"][0] |= CACHED


def _message(endpoint: Endpoint, message: Message) -> Json:
    if message["role"] == "tool":
        return {"role": "tool", "content": message["text"], "tool_call_id": message.get("call_id")}
    parts = message["reasoning"]["parts"] if "reasoning" in message else {}
    wire: Json = {**parts.get(_MESSAGE, {}), "role": message["role"], "content": message["text"]}
    if "reasoning_details" in wire:  # OpenRouter streams the same words in both.
        wire.pop("reasoning", None)
    if thinking := parts.get(_MESSAGE, {}).get("content"):
        wire["content"] = [*thinking, *openai_parts.parts_of(message["text"])]
    for place, call in enumerate(message.get("calls") or ()):
        signed = parts.get(str(place), {})
        if not signed and place == 0 and endpoint.demanded_reasoning == "thought_signature":
            signed = _UNSIGNED_CALL
        function = signed.get("function", {}) | openai_parts.invocation(call)
        wire.setdefault("tool_calls", []).append(signed | {"id": call["id"], "type": "function", "function": function})
    if message["role"] == "assistant" and endpoint.demanded_reasoning == "reasoning_content":
        wire.setdefault("reasoning_content", " ")
    return wire


def take(reply: Reply, chunk: Json) -> str:
    """Adds a chunk to the reply, and returns the text that it has for the user."""
    choice = (chunk.get("choices") or [{}])[0]
    if usage := chunk.get("usage") or choice.get("usage"):
        openai_parts.take_usage(reply, usage, "prompt_tokens", "completion_tokens")
    if choice.get("error"):
        raise refusal(None, choice, {})
    delta = choice.get("delta") or {}
    _take_reasoning(reply, delta)
    for part in delta.get("tool_calls") or ():
        _take_call(reply, part)
    if reason := choice.get("finish_reason"):
        reply.stop = STOPS.get(reason.lower(), "end")
    return openai_parts.text_of(delta.get("content")) or delta.get("refusal") or ""


def _take_reasoning(reply: Reply, delta: Json) -> None:
    fields = reply.parts.setdefault(_MESSAGE, {})
    fields |= _present(delta, _WHOLE_FIELDS)
    for name in _STREAMED_TEXTS:
        if isinstance(text := delta.get(name), str) and (text or name == "reasoning_content"):
            fields[name] = fields.get(name, "") + text
    thinking = [part for part in openai_parts.parts_of(delta.get("content")) if part.get("type") == "thinking"]
    for name, blocks in _present(delta | {"content": thinking}, (*_STREAMED_LISTS, "content")).items():
        for block in blocks:
            _add_block(fields.setdefault(name, []), block)
            # Through a gateway, Claude's thinking is bound as it is in Anthropic's own format.
            reply.is_bound |= name == "thinking_blocks" or _is_anthropics(block)
    reply.has_reasoning |= bool(fields)


def _is_anthropics(block: Json) -> bool:
    maker = block.get("format") or "unknown"
    return maker.startswith("anthropic") or (maker == "unknown" and bool(block.get("signature")))


def _add_block(blocks: list[Json], piece: Json) -> None:
    """A block of text comes in pieces, and its signature ends it. An encrypted one comes whole."""
    last = blocks[-1] if blocks else {}
    is_same_kind = blocks and all(piece.get(name, last.get(name)) == last.get(name) for name in ("type", "index"))
    begins_anew = last.get("signature") and any(piece.get(name) for name in _STREAMED_IN_BLOCKS)
    if not is_same_kind or begins_anew or "data" in piece:
        blocks.append(piece)
        return
    for name, value in piece.items():
        if name in _STREAMED_IN_BLOCKS and value and last.get(name):
            last[name] += value
        elif value:
            last[name] = value


def _take_call(reply: Reply, part: Json) -> None:
    function, index, call_id = part.get("function") or {}, part.get("index"), part.get("id") or ""
    call, name = reply.by_index.get(index), function.get("name") or ""
    # Some servers give every call the same index, or none.
    if call is None or (name and call_id and call["id"] not in ("", call_id)):
        call = reply.open_call(index, call_id, name)
    call["id"], call["name"] = call["id"] or call_id, call["name"] or name
    call["arguments"] += openai_parts.arguments_text(function.get("arguments"))
    signed = _present(part, _WHOLE_CALL_FIELDS)
    if in_function := _present(function, _WHOLE_CALL_FIELDS):
        signed["function"] = in_function
    if signed:
        place = next(place for place, each in enumerate(reply.calls) if each is call)
        reply.parts.setdefault(str(place), {}).update(signed)
        reply.has_reasoning = True


def _present(fields: Json, names: tuple[str, ...]) -> Json:
    return {name: fields[name] for name in names if fields.get(name)}
