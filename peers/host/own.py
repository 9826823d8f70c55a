"""One run of Roost's own agent: tasks in the host, with no process but its commands."""

import contextlib
import json
import math
from collections import Counter
from typing import Any

import trio

from .. import async_flow
from ..agent.hooks import Hooks
from ..agent.keys import Keys
from ..agent.ledger import Ledger
from ..agent.loop import DELEGATE, Loop, Stopped
from ..agent.providers import ModelError, Models
from ..agent.tools import Toolbox, ToolResult, cut
from ..agent.tools.commands import without_keys
from ..agent.tools.results import checked, schema
from ..protocol import RUN_VARIABLE, Json, RoostError
from ..protocol.home import open_private
from ..protocol.hooks import STOP
from . import fingerprints
from .command import CommandRun

_DELEGATE = schema(
    DELEGATE,
    "Give a task to a sub-agent, which sees only `prompt`, and get its answer. `agent` names its definition. "
    "Several calls in one answer run at the same time.",
    prompt="string",
    agent="string?",
)
_ERROR_CHARACTERS = 900
_LOGGED_CHARACTERS = 200
_CLOCK_SLACK_SECONDS = 0.005


class OwnRun(CommandRun):
    def __init__(self, *arguments: Any, lead: "OwnRun | None" = None) -> None:
        super().__init__(*arguments)
        self._top: OwnRun = lead._top if lead else self
        self._command: Json = self._order["command"]
        self._own_link = self._link_as_run()
        self._terms: Json = {}
        self._events = 0
        self._loop: Loop | None = None
        self._answers: list[str] = []
        """Of each turn: mail that gives a sub-agent another must not cost its lead the first answer."""

    @property
    def news(self) -> int:
        return self.log_size + self._events

    async def _work(self, output: int) -> tuple[str, int | None]:
        with trio.move_on_after(self._command["timeout"] or math.inf) as self._waiting:
            if self.stopping:
                self._waiting.cancel()
            ending = await self._attempt()
            if ending == "succeeded":  # The check that follows runs what the model wrote, and its output is stored.
                self._environment = without_keys(self._environment, self._keys)
            return ending, None
        return "stopped" if self.stopping else "timed_out", None

    async def _attempt(self) -> str:
        ending = "stopped"
        try:
            try:
                self._failure = await self._converse()
            except* RoostError as errors:
                self._failure = str(errors.exceptions[0]).rstrip(".")
            except* Exception as errors:  # The host has other runs to go on with.
                self._failure = cut(f"Roost failed: {errors.exceptions[0]!r}", _ERROR_CHARACTERS)
            if self._failure:
                self._output.remark(self._failure)
            return (ending := "failed" if self._failure else "succeeded")
        finally:
            self._own_link.close()
            if ending != "succeeded":
                with trio.CancelScope(shield=True):
                    await self.end_leftovers()

    async def _call(self, method: str, **params: Any) -> Any:
        return await async_flow.run(self._own_link.call(method, params))

    async def _converse(self) -> str | None:
        """Gives why the run has not succeeded, if it has not."""
        self._keys = keys = Keys(self._link.home.path, self._environment)
        self._terms = terms = await self._call("agents.open", directory=self._directory)
        seconds = math.inf if terms["seconds"] is None else terms["seconds"] + _CLOCK_SLACK_SECONDS
        deadline, models = trio.current_time() + seconds, Models(terms["endpoints"], keys)
        if terms["limits_cost"] and (cause := models.why_cost_is_unknown()):
            return f"agent.budget.max_cost_usd cannot be held, since {cause}"
        environment = self._environment | self._command["env"] | {"PWD": self._directory}
        extra: Json = {DELEGATE: (_DELEGATE, self._delegate)} if terms["delegates"] else {}
        box = Toolbox(self._own_link, terms["tools"], self._directory, environment, keys, self._sessions.append, extra)
        for earlier in (self._command["agent"]["prompt"], *(message["text"] for message in terms["messages"])):
            box.placeholders.note_shown(earlier)
        async with box:
            hooks = Hooks(terms, self._call, box.launcher, keys)
            ledger = Ledger(self._own_link, keys, terms["messages"])
            self._loop = loop = Loop(terms, ledger, models, box, hooks, self._emit)
            sequel = {"prompt": self._command["agent"]["prompt"]}
            while sequel["prompt"] is not None:
                how = await self._turn(loop, sequel["prompt"], deadline)
                self._answers.append(loop.said)
                sequel = await self._call("agents.next", **how, answer=loop.answer, calls=dict(loop.calls))
                if sequel["prompt"] is not None and terms["streams"] and loop.answer[-1:] not in ("", "\n"):
                    self._emit("text", text="\n")  # The next turn's words begin a line.
            await hooks.fire(STOP, answer=loop.answer, failure=sequel["failure"])
        return sequel["failure"]

    async def _turn(self, loop: Loop, prompt: str, deadline: float) -> Json:
        # A sub-agent's work is part of its lead's turn.
        turn = self._top is self and await self._call("turns.begin")
        before, files = Counter(loop.calls), await fingerprints.before(turn, self._directory)
        how, limited = {"stop_reason": "out_of_time"}, {}
        try:
            with trio.move_on_at(deadline):
                how = {"stop_reason": await loop.turn(prompt)}
        except Stopped as stop:
            how = {"error": str(stop)}
        except ModelError as error:
            how = {"error": cut(error.message, _ERROR_CHARACTERS)}
            if error.kind == "limit":
                limited = {"outcome": "limited", **({"reset_in": error.reset_in} if error.reset_in else {})}
            elif error.kind == "auth" and turn and not self._terms["streams"]:
                self._output.remark(await self._call("runs.unavailable", signed_out=False, detail=how["error"]))
        self._output.add("", line=True)
        if turn:
            outcome = await fingerprints.outcome(self._directory, files, loop.calls - before, failed="error" in how)
            await self._call("turns.end", id=turn["id"], **limited or {"outcome": outcome})
        return how

    async def _delegate(self, arguments: Json) -> ToolResult:
        asked = checked(arguments, _DELEGATE)
        given = await self._call("agents.delegate", **asked, wait=None)
        env = self._command["env"] | {RUN_VARIABLE: given["marker"]}
        command = self._command | {"env": env, "agent": {"prompt": asked["prompt"]}}
        order = {"run": given["run"], "directory": self._directory, "command": command, "worktree": None}
        child, ending = OwnRun(order, self._environment, self._link, lambda: None, lead=self), "stopped"
        self._emit("sub_agent", peer=given["peer"], state="started", text=asked["prompt"])
        try:
            ending = await child._attempt()
        finally:
            self._sessions += child._sessions
            report = {"ending": ending, "exit_code": None, "failure": child._failure}
            with trio.CancelScope(shield=True):
                await self._call("runs.finish", run=given["run"], output=child._output.conclude(), **report)
        loop, failure = child._loop, child._failure
        said = dict.fromkeys(filter(None, [*child._answers, loop and loop.said]))
        text = cut("\n\n".join(said), self._terms["tools"]["limits"]["max_answer_characters"])
        text = f"{text}\n[roost: the sub-agent stopped: {failure}]".lstrip() if failure else text
        self._emit("sub_agent", peer=given["peer"], state="failed" if failure else "completed", text=text)
        return ToolResult(text, is_error=bool(failure), changed=bool(loop and loop.calls["acted"]))

    def _emit(self, type: str, /, **event: Any) -> None:
        event = {name: self._keys.redact(value) if isinstance(value, str) else value for name, value in event.items()}
        if type == "text":
            self._output.add(event["text"])
        elif type == "tool_call":
            self._output.add(f"[{event['name']}] {_in_brief(event['arguments'])}\n", line=True)
        elif type == "retry" or event.get("is_error"):
            self._output.remark(_in_brief(event["text"]))
        top = self._top
        if top._terms["streams"]:
            line = json.dumps({"type": type, "agent": None if top is self else self._terms["peer"], **event})
            path = self._link.home.run_events(top._order["run"])
            # A full disk costs the events, not the run.
            with contextlib.suppress(OSError), open(path, "a" if top._events else "w", opener=open_private) as file:
                top._events += file.write(f"{line}\n")
            top._progressed()


def _in_brief(text: str) -> str:
    return " ".join(text[:_LOGGED_CHARACTERS].split())
