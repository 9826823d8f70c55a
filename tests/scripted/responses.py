"""OpenAI's Responses format, with the tools of Codex."""

import json

from .script import INPUT_TOKENS, OUTPUT_TOKENS, Call, Item, Request, Say, Shell, Use, Write
from .server import event


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _items(entries):
    for entry in entries:
        kind = entry.get("type", "message")
        if kind == "message":
            yield Item("system" if entry["role"] == "developer" else entry["role"], _text(entry["content"]))
        elif kind in ("function_call", "custom_tool_call"):
            yield Item("call", f"{entry['name']} {entry.get('arguments') or entry.get('input')}")
        elif kind in ("function_call_output", "custom_tool_call_output"):
            yield Item("result", _text(entry["output"]))


def _names(tools):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from (f"{tool['name']}__{name}" for name in _names(tool["tools"]))
        else:
            yield tool.get("name", tool["type"])


def read(body, path):
    items = [Item("system", body.get("instructions", "")), *_items(body["input"])]
    return Request("responses", items, list(_names(body.get("tools", []))), body)


def _output(step, key):
    call = {"type": "function_call", "call_id": f"call_{key}"}
    match step:
        case Say(text):
            content = [{"type": "output_text", "text": text}]
            return {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": content}
        case Shell(command, options):
            return _output(Call("exec_command", {"cmd": command, **options}), key)
        case Write(path, content):
            lines = "".join(f"+{line}\n" for line in content.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
            return call | {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
        case Use(tool, arguments):
            return _output(Call(tool, arguments), key) | {"namespace": "mcp__roost"}
        case Call(tool, arguments):
            return call | {"name": tool, "arguments": json.dumps(arguments)}
    raise TypeError(step)


def answer(request, how, number):
    response = {"id": f"resp_{number}"}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    events = [{"type": "response.created", "response": response}]
    for index, step in enumerate(how.steps):
        item = _output(step, f"{number}_{index}")
        if isinstance(step, Say):
            events.append({"type": "response.output_item.added", "item": item | {"content": []}})
            events.append({"type": "response.output_text.delta", "delta": step.text})
        events.append({"type": "response.output_item.done", "item": item})
    events.append({"type": "response.completed", "response": response | {"usage": usage}})
    return [event(data, data["type"]) for data in events]
