"""The hook adapter for opencode. The payloads are made by Roost's plugin for it, `opencode.js`."""

import os
from typing import Literal

from .. import rpc
from ..protocol import Json
from .adapter import HookAdapter, ToolCall, WokenByHook, files_in_patch, is_from_roost

_EDIT_TOOLS = ("write", "edit")


class OpencodeAdapter(HookAdapter, WokenByHook):
    def translate(self, payload: Json, agent: rpc.Agent) -> rpc.Call[rpc.HookAnswer] | None:
        reading: rpc.Reading = {"calls": [_model_call(message) for message in payload.get("messages", [])]}
        match payload["hook_event_name"]:
            case "SessionStart":
                return rpc.hooks.start(agent=agent, can_tell=False)
            case "chat.message":
                automatic = is_from_roost(payload["prompt"])
                return rpc.hooks.prompt(agent=agent, automatic=automatic, can_quote=False, reading=reading)
            case "tool.execute.before":
                return rpc.hooks.before_tool(agent=_at_tool(agent, payload), **_tool_call(payload), can_warn=False)
            case "tool.execute.after":
                return rpc.hooks.after_tool(agent=_at_tool(agent, payload), **_tool_call(payload), reading=reading)
            case "tool.failed":
                return rpc.hooks.after_tool(
                    agent=_at_tool(agent, payload), **_tool_call(payload), failed=True, can_quote=False, reading=reading
                )
            case "permission.asked":
                return rpc.hooks.pause(agent=agent)
            case "session.idle":
                ending = _ending(payload.get("error"))
                return rpc.hooks.stop(agent=agent, ending=ending, can_continue=False, reading=reading)
        return None

    def respond(self, payload: Json, answer: rpc.HookAnswer) -> Json:
        return {"context": answer["context"], "deny": answer["reason"]}

    def transcript_path(self, payload: Json) -> None:
        """There is no transcript to read, since the plugin sends the usage in its payloads."""

    def read_transcript_entry(self, entry: Json) -> None:
        """There is no transcript to read."""

    def may_wait_for_turn(self) -> bool:
        return True


def _ending(error: Json | None) -> Literal["done", "interrupted", "limited", "failed"]:
    """How a turn ended, from the last error that opencode reported in it."""
    if not error:
        return "done"
    if error["name"] == "MessageAbortedError":
        return "interrupted"
    return "limited" if error.get("data", {}).get("statusCode") == 429 else "failed"


def _model_call(message: Json) -> rpc.ModelCall:
    """The tokens and cost of one of opencode's messages, to charge to a budget. Reads of the cache are not counted."""
    usage = message["tokens"]
    tokens = usage["input"] + usage["output"] + usage["reasoning"] + usage["cache"]["write"]
    return {"call": message["id"], "tokens": tokens, "cost_usd": message.get("cost")}


def _at_tool(agent: rpc.Agent, payload: Json) -> rpc.Agent:
    """The agent, with the directory in which its tool call runs. A shell command may name a folder of its own."""
    arguments = payload.get("args") or {}
    folder = arguments.get("workdir") if payload["tool"] == "bash" else None
    return {**agent, "directory": os.path.join(payload["cwd"], folder or "")}


def _tool_call(payload: Json) -> ToolCall:
    """Describe the tool call in a hook's payload for the daemon: the files that it edits, or its shell command."""
    name, arguments = payload["tool"], payload.get("args") or {}
    paths = []
    if name == "apply_patch":
        paths = files_in_patch(arguments.get("patchText", ""))
    elif name in _EDIT_TOOLS and "filePath" in arguments:
        paths = [arguments["filePath"]]
    return {
        "tool": payload["callID"],
        "actor": payload.get("actor"),
        "paths": paths,
        "command": arguments.get("command") if name == "bash" else None,
    }


ADAPTER = OpencodeAdapter()
