"""Anthropic's Messages format, with the tools of Claude Code."""

import json

from .script import INPUT_TOKENS, OUTPUT_TOKENS, Call, Item, Request, Say, Shell, Think, Use, Write, pieces
from .server import event
from .signatures import Chain


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _items(role, content):
    for block in _blocks(content):
        if block["type"] == "text":
            yield Item(role, block["text"])
        elif block["type"] == "tool_use":
            yield Item("call", f"{block['name']} {json.dumps(block['input'])}")
        elif block["type"] == "tool_result":
            yield Item("result", "\n".join(part.get("text", "") for part in _blocks(block.get("content", ""))))


def read(body, path):
    items = list(_items("system", body.get("system", [])))
    for message in body["messages"]:
        items += _items(message["role"], message["content"])
    return Request("anthropic", items, [tool["name"] for tool in body.get("tools", [])], body)


def check(body):
    """Gives the chain, at the end of the conversation."""
    chain = Chain(body.get("system"), body.get("tools"))
    for number, message in enumerate(body["messages"]):
        for index, block in enumerate(_blocks(message["content"])):
            if block["type"] == "thinking":
                chain.check(block["thinking"], block.get("signature"), f"messages.{number}.content.{index}")
            else:
                chain.add(block)
    return chain


def _signed(blocks, chain):
    for block in blocks:
        if block["type"] == "thinking":
            block["signature"] = chain.sign(block["thinking"])
        else:
            chain.add(block)
    return blocks


def _block(step, key):
    match step:
        case Say(text):
            return {"type": "text", "text": text}
        case Think(text):
            return {"type": "thinking", "thinking": text}
        case Shell(command, options):
            return _block(Call("Bash", {"command": command, **options}), key)
        case Write(path, content):
            return _block(Call("Write", {"file_path": str(path), "content": content}), key)
        case Use(tool, arguments):
            return _block(Call(f"mcp__roost__{tool}", arguments), key)
        case Call(tool, arguments):
            return {"type": "tool_use", "id": f"toolu_{key}", "name": tool, "input": arguments}
    raise TypeError(step)


def _stream(message, how):
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    if not how.usage:
        opening["usage"] = None
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, deltas = (
                {"text": ""},
                [{"type": "text_delta", "text": part} for part in pieces(block["text"], how.split)],
            )
        elif block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": f"{key}_delta", key: part} for key in empty for part in pieces(block[key], how.split)]
        else:
            parts = pieces(block["input"], how.split)
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": part} for part in parts]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    if how.fault:
        return
    usage = {"usage": {"output_tokens": message["usage"]["output_tokens"]}} if how.usage else {}
    ending = {"stop_reason": how.stop or message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, **usage}
    yield {"type": "message_stop"}


def answer(request, how, number):
    steps = how.steps
    message = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": _signed(
            [_block(step, f"{number}_{index}") for index, step in enumerate(steps)], check(request.body)
        ),
        "stop_reason": "end_turn" if all(isinstance(step, Say | Think) for step in steps) else "tool_use",
        "stop_sequence": None,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }
    if isinstance(how.usage, dict):
        message["usage"] = how.usage
    return [event(data, data["type"]) for data in _stream(message, how)] if request.body.get("stream") else message
