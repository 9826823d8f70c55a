"""The wire format of OpenAI's chat completions, with opencode's names for tools."""

from itertools import zip_longest

from .script import INPUT_TOKENS, OUTPUT_TOKENS, Call, Item, Request, Say, Shell, Use, Write, pieces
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
    return {"name": step.tool, "arguments": pieces(step.arguments, None)[0]}


def _deltas(message, size):
    yield from ({"content": part} for part in pieces(message["content"] or "", size))
    calls = message.get("tool_calls", [])
    yield from ({"tool_calls": [call | {"function": call["function"] | {"arguments": ""}}]} for call in calls)
    for parts in zip_longest(*(pieces(call["function"]["arguments"], size) for call in calls)):
        for index, part in enumerate(parts):
            if part:
                yield {"tool_calls": [{"index": index, "function": {"arguments": part}}]}


def _chunks(head, message, reason, how):
    def chunk(delta, finish_reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return event(head | {"choices": [choice]})

    yield from map(chunk, _deltas(message, how.split) if how.split else [message])
    if how.fault:
        return
    yield chunk({}, how.stop or reason)
    if how.usage:
        yield event(head | {"choices": [], "usage": USAGE if how.usage is True else how.usage})
    yield "data: [DONE]\n\n"


def answer(request, how, number):
    steps = how.steps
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
        return _chunks(head | {"object": "chat.completion.chunk"}, message, reason, how)
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return head | {"object": "chat.completion", "choices": [choice], "usage": USAGE}
