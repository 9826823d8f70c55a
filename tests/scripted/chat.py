"""The wire format of OpenAI's chat completions, with opencode's names for tools."""

import json

from .script import INPUT_TOKENS, OUTPUT_TOKENS, Call, Item, Request, Say, Shell, Use, Write
from .server import event

ROLES = {"developer": "system", "tool": "result"}
USAGE = {
    "prompt_tokens": INPUT_TOKENS,
    "completion_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
}


def _items(message):
    role, content = ROLES.get(message["role"], message["role"]), message.get("content") or []
    for part in [{"text": content}] if isinstance(content, str) else content:
        yield Item(role, part.get("text", ""))
    for call in message.get("tool_calls") or []:
        yield Item("call", f"{call['function']['name']} {call['function']['arguments']}")


def read(body, path):
    items = [item for message in body["messages"] for item in _items(message)]
    return Request("chat", items, [tool["function"]["name"] for tool in body.get("tools") or []], body)


def _function(step):
    match step:
        case Shell(command, options):
            step = Call("bash", {"command": command, "description": "Run a command", **options})
        case Write(path, content):
            step = Call("write", {"filePath": str(path), "content": content})
        case Use(tool, arguments):
            step = Call(f"roost_{tool}", arguments)
    return {"name": step.tool, "arguments": json.dumps(step.arguments)}


def _chunks(head, message, reason):
    def chunk(delta, finish_reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return event(head | {"choices": [choice]})

    yield chunk(message)
    yield chunk({}, reason)
    yield event(head | {"choices": [], "usage": USAGE})
    yield "data: [DONE]\n\n"


def answer(request, steps, number):
    message = {"role": "assistant", "content": "".join(step.text for step in steps if isinstance(step, Say)) or None}
    calls = [
        {"index": index, "id": f"call_{number}_{index}", "type": "function", "function": _function(step)}
        for index, step in enumerate(step for step in steps if not isinstance(step, Say))
    ]
    if calls:
        message["tool_calls"] = calls
    reason = "tool_calls" if calls else "stop"
    head = {"id": f"chat_{number}", "created": 0, "model": request.body.get("model")}
    if request.body.get("stream"):
        return _chunks(head | {"object": "chat.completion.chunk"}, message, reason)
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return head | {"object": "chat.completion", "choices": [choice], "usage": USAGE}
