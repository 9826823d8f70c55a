"""From a product's hook to the daemon and back, in a hook's own process or in the relay."""

import contextlib
import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from ..link import Link, greeting, new_key
from ..protocol import GRANTS_VARIABLE, MAX_LINE_BYTES, Json, RoostError
from ..protocol.home import Home
from . import HOOK_SECONDS, transcripts
from .patience import Patience
from .relay_marks import FALLBACK, RelayMarks

ANSWER_SECONDS = 5.0
"""After this an agent goes on without Roost."""
_MAX_ABANDONED = 100


class Bridge:
    def __init__(self, product: str, hello: Json, agent: Json, *, may_undo_stop: bool) -> None:
        self.adapter: Any = None if product == "mcp" else importlib.import_module(f"{__package__}.{product}")
        self.link = Link(Home(), hello, may_undo_stop=may_undo_stop)
        is_shared = getattr(self.adapter, "SHARES_PROCESS", False)
        name = None if is_shared else os.environ.get("ROOST_AS") or None
        self._agent = {"product": product, "pid": os.getppid(), "shared": is_shared, "name": name, **agent}
        self._abandoned: list[str] = []

    def ask(self, method: str, params: Json, patience: Patience, seconds: float | None = ANSWER_SECONDS) -> Any:
        """Only a request with no limit outwaits `roost daemon stop`."""
        params = {"reader": new_key(), **params, "agent": self._agent | params.get("agent", {})}
        steps = self.link.call(method, params | {"abandoned": self._abandoned}, outwait_stop=seconds is None)
        try:
            return patience.run(steps, seconds)
        except RoostError as error:
            if error.code == "TIMED_OUT":
                self.abandon(params["reader"])
            raise

    def abandon(self, reader: str) -> None:
        """The mail that this reader was given never reached the agent."""
        self._abandoned = [*self._abandoned[-_MAX_ABANDONED:], reader]

    def acknowledge(self, agent: Json, ids: list[str]) -> None:
        if ids:
            with contextlib.suppress(RoostError):  # They come again once this process has ended.
                self.ask("hooks.ack", {"agent": agent, "ids": ids}, Patience())

    def handle(self, payload: Any, patience: Patience, pass_on: Callable[[Json], None]) -> None:
        """Gives `pass_on` the hook's output. Whatever goes wrong, the agent goes on, and its user is told."""
        try:
            method, params = self.adapter.translate(payload) or (None, {})
            params["reader"] = new_key()
            answer = self._answer(method, params, patience) if method else {}
            output = self.adapter.respond(payload, answer) if answer else {}
            output |= {"systemMessage": answer["note"]} if answer.get("note") else {}
        except Exception as error:
            pass_on(_unguarded(error))
            return
        if patience.is_cancelled:
            self.abandon(params["reader"])
            return
        pass_on(output)
        self.acknowledge(params.get("agent", {}), answer.get("ack", []))

    def _answer(self, method: str, params: Json, patience: Patience) -> Json:
        transcript = params.pop("transcript", None)
        if transcript:  # A new conversation's is made only after its first hooks.
            params["transcript_size"] = os.path.getsize(transcript) if os.path.isfile(transcript) else 0
        if method == "hooks.before_tool":
            params |= {"patience": HOOK_SECONDS - 6 * ANSWER_SECONDS, "grants": os.environ.get(GRANTS_VARIABLE, "")}
        if method == "hooks.stop":
            params["heard_until"] = time.time() + ANSWER_SECONDS / 2
        answer = self.ask(method, params, patience)
        if answer["read_from"] is not None:
            reading = transcripts.read(transcript, answer["read_from"], self.adapter.notice)
            answer = self.ask(method, params | {"reading": reading}, patience)
        if not (pending := answer["pending"]):
            return answer
        who = {"agent": params["agent"]}
        try:
            outcome = self.ask("hooks.grant", who | pending, patience, pending["wait"] + ANSWER_SECONDS)
        finally:
            if patience.is_cancelled:
                self.ask("hooks.grant", who | pending | {"wait": 0, "give_up": True}, Patience())
        context = " ".join(filter(None, (answer["context"], outcome["context"])))
        return (outcome if outcome["verdict"] else answer) | {"context": context}

    def await_wake(self, agent: Json) -> str | None:
        """The prompt for a turn, once one is due. None if this wait has been replaced or the session is over."""
        return self.ask("hooks.wake", {"agent": agent, "wait": None}, Patience(), None)["prompt"]


def _unguarded(error: Exception) -> Json:
    cause = error.message if isinstance(error, RoostError) else f"It failed on this hook ({error!r:.200})."
    return {"systemMessage": f"Roost is not guarding this step. {cause}"}


def _payload() -> Json:
    content = sys.stdin.buffer.read(MAX_LINE_BYTES + 1)
    if len(content) > MAX_LINE_BYTES:
        while sys.stdin.buffer.read(MAX_LINE_BYTES):
            pass  # The product may take a pipe that closes early for a failed hook.
        raise RoostError("TOO_LARGE", f"The hook's payload is over {MAX_LINE_BYTES >> 20} MiB.")
    return json.loads(content)


def run_hook(product: str, mode: str = "") -> int:
    def pass_on(output: Json) -> None:
        if output:
            print(json.dumps(output), flush=True)

    try:
        payload = _payload()
        # The relay may have got its first hook while this process was starting.
        if mode == FALLBACK and RelayMarks(Home()).is_marked(payload.get("session_id")):
            return 0
        is_new = not mode and payload.get("hook_event_name") == "SessionStart"
        hello = greeting(payload["cwd"] if os.path.isdir(payload["cwd"]) else "/")
        bridge = Bridge(product, hello, {}, may_undo_stop=is_new)
        if mode in ("", FALLBACK):
            bridge.handle(payload, Patience(), pass_on)
        elif (agent := bridge.adapter.to_wake(payload)) and (prompt := bridge.await_wake(agent)):
            print(prompt, file=sys.stderr, flush=True)
            return 2
    except Exception as error:
        pass_on(_unguarded(error))
    return 0
