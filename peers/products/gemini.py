"""The hook adapter for Gemini CLI."""

import json
import os
import zlib
from typing import Literal

from .. import rpc
from ..protocol import Json
from .adapter import HookAdapter, ToolCall, hook_specific_output, is_from_roost

_EDIT_TOOLS = ("write_file", "replace")
_SHELL_TOOL = "run_shell_command"
GUARDED_TOOLS = (_SHELL_TOOL, *_EDIT_TOOLS)


class GeminiAdapter(HookAdapter):
    def translate(self, payload: Json, agent: rpc.Agent) -> rpc.Call[rpc.HookAnswer] | None:
        match payload["hook_event_name"]:
            case "SessionStart":
                return rpc.hooks.start(agent=agent, can_tell=False)
            case "BeforeAgent":
                return rpc.hooks.prompt(agent=agent, automatic=is_from_roost(payload["prompt"]), can_quote=False)
            case "BeforeTool":
                agent = {**agent, "directory": _tool_directory(payload)}
                return rpc.hooks.before_tool(agent=agent, **_tool_call(payload), can_warn=False)
            case "AfterTool":
                response = payload["tool_response"]
                return rpc.hooks.after_tool(
                    agent={**agent, "directory": _tool_directory(payload)},
                    **_tool_call(payload),
                    failed=bool(response.get("error")),
                    goes_on="moved to background" in str(response.get("returnDisplay")),
                )
            case "AfterAgent":
                return rpc.hooks.stop(agent=agent)
            case "Notification":
                return rpc.hooks.pause(agent=agent)
        return None

    def respond(self, payload: Json, answer: rpc.HookAnswer) -> Json:
        if answer["prompt"]:
            return {"decision": "block", "reason": answer["prompt"]}
        if answer["verdict"]:
            return {"decision": "deny", "reason": answer["reason"]}
        return hook_specific_output(payload, answer)

    def transcript_path(self, payload: Json) -> str | None:
        # When a conversation is resumed, SessionStart names an empty transcript, and later hooks name the old one.
        return None if payload["hook_event_name"] == "SessionStart" else payload.get("transcript_path")

    def read_transcript_entry(self, entry: Json) -> rpc.ModelCall | Literal["interrupted"] | None:
        if entry["type"] == "info":
            return "interrupted" if entry["content"] == "Request cancelled." else None
        return {"call": entry["id"], "tokens": entry["tokens"]["total"] - entry["tokens"]["cached"]}


def _tool_directory(payload: Json) -> str:
    """Where a tool call runs. A shell command may name a folder of its own."""
    folder = payload["tool_input"].get("dir_path") if payload["tool_name"] == _SHELL_TOOL else None
    return os.path.join(payload["cwd"], folder or "")


def _tool_call(payload: Json) -> ToolCall:
    """Describe the tool call in a hook's payload for the daemon: the file that it edits, or its shell command."""
    name, arguments = payload["tool_name"], payload["tool_input"]
    return {
        "tool": str(zlib.crc32(json.dumps(arguments).encode())),  # Gemini CLI gives its calls no id.
        "actor": None,
        "paths": [arguments["file_path"]] if name in _EDIT_TOOLS else [],
        "command": arguments["command"] if name == _SHELL_TOOL else None,
    }


ADAPTER = GeminiAdapter()
