"""Talking with Roost's own agent, for the shell, the interactive session and Python alike."""

from typing import Any

from .. import rpc
from ..flow import Flow
from ..host.launch import submit
from ..link import Link
from ..operation import load
from .events import Done, Event, Permission, Result, typed

_CLOSING_SECONDS = 10


def start(link: Link, **params: Any) -> Flow[dict[str, Any]]:
    """Open a conversation, which ends with this process at the latest. `params` are those of `conversations.start`."""
    return (yield from submit(link, lambda host: rpc.conversations.start(host=host, **params), "agent"))


def send(
    link: Link, id: str, text: str, *, output_schema: dict[str, Any] | None = None, **budget: float | None
) -> Flow[dict[str, Any]]:
    """Begin a request or steer the running one, and give `{run, steered}`. `budget` has the keys of `agent.budget`."""
    params = {"id": id, "text": text, "output_schema": output_schema, "budget": budget}
    return (yield from link.call("conversations.send", params))


def wake(link: Link, id: str, wait: float | None = None) -> Flow[str | None]:
    """The run that mail has begun, which the caller must follow."""
    return (yield from link.call("conversations.wake", {"id": id, "wait": wait}))


class Follower:
    """Gives each event of a run once. The last is `Done`, and `result` is then set."""

    def __init__(self, link: Link, run: str) -> None:
        self._link = link
        self._cursor: dict[str, Any] = {"run": run}
        self.result: Result | None = None

    def next_events(self, wait: float | None = None) -> Flow[list[Event]]:
        """None at all if the wait is over first."""
        page = yield from self._link.call("conversations.events", {**self._cursor, "wait": wait})
        events = list(filter(None, map(typed, page["events"])))
        self._cursor["offset"] = page["offset"]
        for event in events:
            if isinstance(event, Permission):
                self._cursor["notice"] = event.notice
        if page["outcome"]:
            self.result = load(Result, page["outcome"])
            events.append(Done(self.result))
        return events


def abort(link: Link, id: str, run: str | None = None) -> Flow[None]:
    """The request's follower then gets its partial result."""
    yield from link.call("conversations.abort", {"id": id, "run": run})


def close(link: Link, id: str) -> Flow[None]:
    yield from link.call("conversations.close", {"id": id, "wait": _CLOSING_SECONDS}, outwait_stop=False)


def conversations(link: Link, limit: int = 20) -> Flow[list[dict[str, Any]]]:
    return (yield from link.call("conversations.list", {"limit": limit}))
