"""Roost's own agent from Python, written once for the blocking client and the async one."""

import dataclasses
import json
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ..api import StrPath, greeting_with
from ..flow import Flow
from ..link import Link
from ..operation import load, operation
from ..protocol import RoostError
from ..protocol.home import Home
from ..protocol.types import Peer
from . import requests
from .events import Done, Event, Permission, Result

if TYPE_CHECKING:
    from pydantic import BaseModel

Answer = bool | Literal["once", "session", "project", "user"]
"""False refuses. A word allows for that long, and True once."""


class Terms(TypedDict, total=False):
    """Of one request. Limits that are left out are those of `agent.budget`."""

    output: "type[BaseModel] | dict[str, Any]"
    max_requests: int
    max_tokens: int
    max_duration_seconds: float
    max_cost_usd: float


class RunApi:
    id: str

    def __init__(self, agent: "AgentApi", id: str, output: Any) -> None:
        self.id = id
        self._agent, self._output = agent, output
        self._follower = requests.Follower(agent._link, id)
        self._unread: deque[Event] = deque()
        self._result: Result | None = None

    def _next_event(self) -> Flow[Event | None]:
        """None after `Done`."""
        while not self._unread and not self._follower.result:
            self._unread += yield from self._follower.next_events()
        event = self._unread.popleft() if self._unread else None
        if isinstance(event, Permission):
            yield from self._agent._answer(event)
        if isinstance(event, Done):
            self._result = self._validated(event.result)
            return Done(self._result)
        return event

    def _validated(self, result: Result) -> Result:
        """A model's own validators are no part of its schema, so they may still refuse the answer."""
        if not isinstance(self._output, type) or result.status != "completed":
            return result
        try:
            return dataclasses.replace(result, output=self._output.model_validate_json(json.dumps(result.output)))
        except ValueError as error:
            return dataclasses.replace(result, status="failed", reason=str(error), output=None)

    def _wait(self) -> Flow[Result]:
        while not self._result:
            yield from self._next_event()
        return self._result

    def _abort(self) -> Flow[None]:
        if not self._follower.result:
            yield from requests.abort(self._agent._link, self._agent.conversation or "", self.id)

    @operation
    def wait(self) -> Flow[Result]:
        """Its result, however it ends. The permission callback is called meanwhile."""
        return (yield from self._wait())

    @operation
    def abort(self) -> Flow[None]:
        """Stop it, with its sub-agents and commands. `wait` then gives what it had."""
        yield from self._abort()


class AgentApi:
    _run_type: type[RunApi]
    conversation: str | None = None
    """Its id, for `resume`, from the first request on."""
    name: str | None = None
    """Its peer's, from then on."""

    def __init__(
        self,
        name: str | None = None,
        path: StrPath = ".",
        *,
        agent: str | None = None,
        model: str | None = None,
        mode: Literal["interactive", "restricted", "unrestricted", "plan"] | None = None,
        allow: Sequence[str] = (),
        on_permission: Callable[[Permission], Any] | None = None,
        system_prompt: str | None = None,
        append_system_prompt: str | None = None,
        resume: str | None = None,
        home: StrPath | None = None,
        profile: str | None = None,
        settings: dict[str, object] | None = None,
    ) -> None:
        """`on_permission` gives an `Answer`. Without it, what no rule allows is refused."""
        self._link = Link(Home(home), greeting_with(path, profile, settings))
        self._on_permission = on_permission
        self._start = {"name": name, "agent": agent, "model": model, "mode": mode, "allow": list(allow)}
        self._start |= {"system": system_prompt, "append_system": append_system_prompt, "resume": resume}
        self._latest: RunApi | None = None

    def _open(self) -> Flow[str]:
        if not self.conversation:
            opened = yield from requests.start(self._link, **self._start, attended=bool(self._on_permission))
            self.conversation, self.name = opened["id"], opened["peer"]
        return str(self.conversation)

    def _send(self, prompt: str, terms: Terms) -> Flow[Any]:
        budget: dict[str, Any] = dict(terms)
        output = budget.pop("output", None)
        schema = output if output is None or isinstance(output, dict) else output.model_json_schema()
        sent = yield from requests.send(self._link, (yield from self._open()), prompt, output_schema=schema, **budget)
        if not (self._latest and self._latest.id == sent["run"]):
            self._latest = self._run_type(self, sent["run"], output)
        return self._latest

    def _wake(self, timeout: float | None) -> Flow[Any]:
        if id := (yield from requests.wake(self._link, (yield from self._open()), timeout)):
            self._latest = self._run_type(self, id, None)
        return self._latest if id else None

    def _run(self, prompt: str, terms: Terms) -> Flow[Result]:
        run = yield from self._send(prompt, terms)
        try:
            return (yield from run._wait())
        except GeneratorExit:
            raise
        except BaseException:
            yield from run._abort()
            raise

    def _ask(self, question: Permission) -> Answer:
        return self._on_permission(question) if self._on_permission else False

    def _answer(self, question: Permission) -> Flow[None]:
        answer = yield lambda: self._ask(question)
        if not isinstance(answer, bool | str | None):
            raise TypeError(f"on_permission gave {answer!r}, which is neither a bool nor a scope")
        scope = answer if answer and isinstance(answer, str) else "once"
        try:
            yield from self._link.call(
                "notices.decide", {"id": question.notice, "approve": bool(answer), "scope": scope}
            )
        except RoostError as error:
            if error.code != "INVALID_STATE":  # It was answered elsewhere, or its run is over.
                raise

    @operation
    def peers(self, scope: Literal["workspace", "repository", "machine"] | None = None) -> Flow[list[Peer]]:
        """The online peers, among them this agent and its sub-agents."""
        yield from self._open()
        return [load(Peer, each) for each in (yield from self._link.call("peers.list", {"scope": scope}))]

    @operation
    def close(self) -> Flow[None]:
        """End what it is doing. The conversation stays stored."""
        try:
            if self.conversation:
                yield from requests.close(self._link, self.conversation)
        except RoostError as error:
            if error.code not in ("SESSION_ENDED", "DAEMON_STOPPED", "DAEMON_UNAVAILABLE"):
                raise
        finally:
            self._link.close()
