"""MCP's requests, answered by the daemon. Codex never restarts a server, so no failure here ends the process."""

import contextlib
import json
import os
import re
import sys
import threading
from collections.abc import Callable

from ..link import new_key
from ..long_lines import Line, lines
from ..products import HOOK_TOOL
from ..products.bridge import ANSWER_SECONDS, Bridge
from ..products.patience import Patience
from ..products.relay_marks import RelayMarks
from ..protocol import MAX_LINE_BYTES, VERSION, Json, RoostError
from ..protocol.products import PRODUCTS

_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_START_SECONDS = 6 * ANSWER_SECONDS
_PREFER_STRUCTURED_CONTENT = [each.text_only_mcp_client for each in PRODUCTS.values() if each.text_only_mcp_client]
"""These clients would give the model `structuredContent` in place of the text."""
_MAX_RUNNING = 256
_OWN_ID = re.compile(
    rb'\A\s*\{(?:\s*"\w+":\s*"[^"\\]*",)*\s*"id":\s*(\d{1,18}|"[ !#-\[\]-~]*")\s*,'
    rb'|,\s*"id":\s*(\d{1,18}|"[ !#-\[\]-~]*")(?:,\s*"\w+":\s*"[^"\\]*")*\s*\}\s*\Z'
)
Reply = Callable[[Json], None]


class Relay:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._marks = RelayMarks(bridge.link.home)
        self._needs_text_alone = False
        self._writing = threading.Lock()
        self._running: dict[str | int, Patience] = {}
        self._wakers: dict[str, threading.Thread] = {}

    def serve(self) -> None:
        threads: list[threading.Thread] = []
        for line in lines(sys.stdin.buffer):
            if line.content.strip() and (thread := self._accept(line)):
                threads = [*(each for each in threads if each.is_alive()), thread]
        # A client may write its requests and close at once, as a shell pipe does.
        for thread in threads:
            thread.join(_START_SECONDS / len(threads))

    def _accept(self, line: Line) -> threading.Thread | None:
        if line.is_too_long:
            return self._refuse(_likely_id(line), -32600, f"A request may be at most {MAX_LINE_BYTES >> 20} MiB.")
        try:
            message = json.loads(line.content)
        except (ValueError, RecursionError) as error:
            return self._refuse(_likely_id(line), -32700, f"The line is not JSON: {error}.")
        id, params = (message.get("id"), message.get("params") or {}) if isinstance(message, dict) else (None, None)
        if not isinstance(id, str | int | None):
            id = params = None
        if not isinstance(params, dict):
            return self._refuse(id, -32600, "Send one JSON-RPC request a line, with its parameters by name.")
        if message.get("method") == "notifications/cancelled":
            for running, patience in list(self._running.items()):
                if running == params.get("requestId"):
                    patience.cancel()
        if id is None or "method" not in message:
            return None
        if len(self._running) >= _MAX_RUNNING:
            return self._refuse(id, -32603, f"At most {_MAX_RUNNING} requests may be waiting.")
        patience = self._running[id] = Patience()
        thread = threading.Thread(target=self._answer, args=(id, message["method"], params, patience), daemon=True)
        thread.start()
        return thread

    def _write(self, message: Json) -> None:
        try:
            with self._writing:
                print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
        except BrokenPipeError:
            os._exit(0)  # The client has gone, and any mail in this answer must not be acknowledged.

    def _refuse(self, id: str | int | None, code: int, message: str) -> None:
        self._write({"id": id, "error": {"code": code, "message": message}})

    def _answer(self, id: str | int, method: str, params: Json, patience: Patience) -> None:
        def reply(result: Json) -> None:
            if not patience.is_cancelled:
                self._write({"id": id, "result": result})

        try:
            match method:
                case "initialize":
                    reply(self._initialize(params, patience))
                case "ping":
                    reply({})
                case "tools/list":
                    reply({"tools": self._tools(patience)})
                case "tools/call" if params.get("name") == HOOK_TOOL and self._bridge.adapter:
                    self._hook(params, patience, reply)
                case "tools/call":
                    self._call(params, patience, reply)
                case _:
                    self._refuse(id, -32601, f"There is no method {method!r}.")
        except RoostError as error:
            if method == "tools/call" and error.code != "UNKNOWN_METHOD":
                reply(_text(f"{error.code}: {error.message}") | {"isError": True})
            else:
                self._refuse(id, -32602 if error.code == "UNKNOWN_METHOD" else -32603, error.message)
        except Exception as error:
            self._refuse(id, -32603, f"Roost's relay failed: {error!r}")
        finally:
            self._running.pop(id, None)

    def _initialize(self, params: Json, patience: Patience) -> Json:
        if not self._bridge.adapter:
            self._tools(patience)  # With no hooks, this is when it becomes a peer.
        client = params.get("clientInfo")
        self._needs_text_alone = isinstance(client, dict) and client.get("name") in _PREFER_STRUCTURED_CONTENT
        wanted = params.get("protocolVersion")
        return {
            "protocolVersion": wanted if wanted in _REVISIONS else _REVISIONS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "roost", "version": VERSION},
        }

    def _tools(self, patience: Patience) -> list[Json]:
        return self._bridge.ask("tools.list", {}, patience, _START_SECONDS)

    def _hook(self, params: Json, patience: Patience, reply: Reply) -> None:
        payload = params["arguments"] | {"_meta": params.get("_meta") or {}}
        # A sub-agent's relay ends with it, and so cannot stand for the conversation.
        if payload["_meta"].get("threadId") in (None, payload.get("session_id")):
            self._marks.mark(payload.get("session_id"))
        self._bridge.handle(payload, patience, lambda output: reply(_text(json.dumps(output) if output else "")))
        if hasattr(self._bridge.adapter, "wake_command") and (key := self._bridge.adapter.thread_to_wake(payload)):
            fresh = threading.Thread(target=self._wake_when_due, args=(key,), daemon=True)
            if self._wakers.setdefault(key, fresh) is fresh:
                fresh.start()

    def _wake_when_due(self, key: str) -> None:
        import subprocess

        with contextlib.suppress(RoostError):
            while prompt := self._bridge.await_wake({"key": key}):
                try:
                    command = self._bridge.adapter.wake_command(key, prompt)
                    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=60)
                except (OSError, subprocess.SubprocessError):
                    self._bridge.ask("hooks.unwoken", {"agent": {"key": key}}, Patience())
        del self._wakers[key]

    def _call(self, params: Json, patience: Patience, reply: Reply) -> None:
        identify = getattr(self._bridge.adapter, "caller", None)
        agent, arguments = identify(params.get("_meta") or {}) if identify else {}, params.get("arguments") or {}
        asked = {"agent": agent, "reader": new_key(), "name": params.get("name"), "arguments": arguments}
        wait = arguments.get("wait_ms") if isinstance(arguments, dict) else None
        seconds = _START_SECONDS + (wait / 1000 if isinstance(wait, int | float) and 0 < wait < 1e9 else 0)
        outcome = self._bridge.ask("tools.call", asked, patience, seconds)
        if outcome["errand"]:
            from . import errands

            outcome = self._bridge.ask(
                "tools.call", asked | {"done": errands.run(self._bridge.link, outcome, patience)}, patience
            )
        if patience.is_cancelled:
            return self._bridge.abandon(asked["reader"])
        reply(_text(outcome["text"]) | ({} if self._needs_text_alone else _structured(outcome["text"])))
        return self._bridge.acknowledge(agent, outcome["ack"])


def _likely_id(line: Line) -> str | int | None:
    """Of a request that cannot be read, from either end. A client would wait for ever for an answer without it."""
    found = _OWN_ID.search(line.content[:512] + line.content[512:][-512:])
    return json.loads(found[1] or found[2]) if found else None


def _structured(text: str) -> Json:
    """Gemini CLI takes text that is JSON for a missing `structuredContent`, and fails if that is not an object."""
    try:
        return {} if isinstance(json.loads(text), dict) else {"structuredContent": {"text": text}}
    except ValueError:
        return {}


def _text(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}
