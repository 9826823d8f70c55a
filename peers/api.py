"""The client's methods that are more than one request. The rest are generated, in `calls`."""

import json
import os
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .calls import Calls
from .flow import Flow
from .link import Link, greeting, new_key
from .operation import load, operation
from .protocol import RoostError
from .protocol.home import Home
from .protocol.types import Event, Goal, Message, Receipt, Request, Team, TeamSummary, Worker
from .session import close_session, open_session

if TYPE_CHECKING:
    from .watch import Watcher

StrPath = str | os.PathLike[str]
_ABANDONED_READERS = 64


def greeting_with(path: StrPath, profile: str | None, settings: dict[str, object] | None) -> dict[str, Any]:
    return greeting(
        path,
        profile,
        [f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in (settings or {}).items()],
    )


def open_link(
    name: str | None,
    path: StrPath,
    home: StrPath | None,
    profile: str | None,
    settings: dict[str, object] | None,
    model: bool,
) -> Flow[tuple[Link, dict[str, Any]]]:
    return (yield from open_session(Home(home), greeting_with(path, profile, settings), "python", name, model=model))


def _naming(team: TeamSummary | str | None) -> dict[str, str | None]:
    return {"id": team.id} if isinstance(team, TeamSummary) else {"name": team}


class Api(Calls):
    name: str
    """The peer's name when the session began."""
    project: str

    def __init__(self, link: Link, peer: dict[str, Any]) -> None:
        self._link = link
        self.name = peer["name"]
        self.project = peer["project"]
        self._unacknowledged: set[str] = set()
        self._abandoned: deque[str] = deque(maxlen=_ABANDONED_READERS)

    @operation
    def send(
        self,
        to: str,
        text: str,
        *,
        topic: str | None = None,
        ttl: float | None = None,
        key: str | None = None,
        wait: float | None = None,
    ) -> Flow[Receipt]:
        """Store a message in a peer's mailbox. With `wait`, the receipt's `reply` is an answer that came in time."""
        receipt = yield from self._link.call(
            "messages.send", {"to": to, "text": text, "topic": topic, "ttl": ttl, "key": key}
        )
        if wait is not None:
            asked = {"id": receipt["id"], "reader": new_key(), "wait": wait}
            receipt = (yield from self._wait("messages.answer", asked)) or receipt
            if receipt["reply"]:
                self._unacknowledged.add(receipt["reply"]["id"])
        return load(Receipt, receipt)

    @operation
    def receive(self, timeout: float | None = None, *, topic: str | None = None) -> Flow[Message | None]:
        """The oldest unread message, or None after `timeout` seconds. The one before it becomes consumed."""
        read = list(self._unacknowledged)
        asked = {"reader": new_key(), "abandoned": list(self._abandoned), "ack": read, "limit": 1, "topic": topic}
        page = yield from self._wait("messages.inbox", {**asked, "wait": timeout and max(timeout, 0)})
        if page is not None:
            self._unacknowledged.difference_update(read)
        if not page:
            return None
        self._unacknowledged.add(page[0]["id"])
        return load(Message, page[0])

    @operation
    def reply(self, id: str, text: str, *, ttl: float | None = None, key: str | None = None) -> Flow[Receipt]:
        """Answer a message, which also marks it as read."""
        receipt = yield from self._link.call("messages.reply", {"id": id, "text": text, "ttl": ttl, "key": key})
        self._unacknowledged.discard(id)
        return load(Receipt, receipt)

    @operation
    def ack(self, id: str) -> Flow[None]:
        """Mark a message as consumed now."""
        yield from self._link.call("messages.ack", {"ids": [id]})
        self._unacknowledged.discard(id)

    @operation
    def complete_goal(
        self, id: str | None = None, *, evidence: dict[str, Any] | None = None, keep_working: bool | None = None
    ) -> Flow[Goal]:
        """Mark a goal as done. Its check, if it has one, runs now and in this program."""
        from . import completion

        return load(Goal, (yield from completion.complete_goal(self._link, id, evidence, keep_working)))

    @operation
    def run_team(
        self,
        file: StrPath | None,
        *,
        name: str | None = None,
        jobs: int | None = None,
        worktrees: bool | None = None,
        runner: str | None = None,
        allow: Sequence[str] = (),
    ) -> Flow[TeamSummary]:
        """Start a team file's tasks, with this peer as lead. They go on if this program exits.

        With no file the team is open: it takes `add_task` until `shutdown_team`.
        """
        from . import work

        terms = {"name": name, "jobs": jobs, "runner": runner, "allow": allow}
        path = file if file is None else os.fspath(file)
        return load(TeamSummary, (yield from work.run_team(self._link, path, worktrees=worktrees, **terms)))

    @operation
    def start_team(
        self,
        request: str,
        *,
        name: str | None = None,
        jobs: int | None = None,
        worktrees: bool | None = None,
        runner: str | None = None,
        allow: Sequence[str] = (),
    ) -> Flow[TeamSummary]:
        """Have a runner split a request into tasks, and start them. Its command lines wait for approval."""
        from . import work

        terms = {"name": name, "jobs": jobs, "worktrees": worktrees, "allow": allow}
        return load(TeamSummary, (yield from work.start_team(self._link, request, runner=runner, **terms)))

    @operation
    def resume_team(
        self, team: TeamSummary | str | None = None, *, jobs: int | None = None, allow: Sequence[str] = ()
    ) -> Flow[TeamSummary]:
        """Start again those of a team's tasks that did not complete. Without `allow`, it keeps the rules it had."""
        from . import work

        return load(TeamSummary, (yield from work.resume_team(self._link, jobs=jobs, allow=allow, **_naming(team))))

    @operation
    def wait_team(self, team: TeamSummary | str | None = None, *, timeout: float | None = None) -> Flow[Team | None]:
        """A team once nothing of it runs, or None after `timeout` seconds."""
        ended = yield from self._wait("teams.wait", {**_naming(team), "wait": timeout})
        return ended and load(Team, ended)

    @operation
    def cancel_team(self, team: TeamSummary | str | None = None) -> Flow[Team]:
        """End a team's process trees, and wait until they are gone."""
        from . import work

        return load(Team, (yield from work.end_team(self._link, "teams.cancel", **_naming(team))))

    @operation
    def shutdown_team(self, team: TeamSummary | str | None = None) -> Flow[Team]:
        """End a team, and the servers that its tasks left."""
        from . import work

        return load(Team, (yield from work.end_team(self._link, "teams.shutdown", **_naming(team))))

    @operation
    def start_worker(
        self,
        command: list[str] | None = None,
        *,
        attempts: int = 3,
        follow: bool = False,
        worktrees: bool | None = None,
        runner: str | None = None,
        allow: Sequence[str] = (),
    ) -> Flow[Worker]:
        """Start a worker that runs `command`, or else an agent, for each goal. `worker(id, wait=None)` awaits it."""
        from . import work

        terms = {"attempts": attempts, "follow": follow, "runner": runner, "allow": allow}
        return load(Worker, (yield from work.start_workers(self._link, command or [], worktrees=worktrees, **terms))[0])

    @operation
    def request(
        self, resources: str | dict[str, int], *, timeout: float | None = None, reason: str = ""
    ) -> Flow[Request]:
        """Hold a resource, or units of several at once, until `release_resource` or the session's end.

        After `timeout` seconds, by default the configured wait, it raises TIMED_OUT. A retry keeps its place.
        """
        from . import grants

        wanted = {resources: 1} if isinstance(resources, str) else resources
        timeout = (yield from grants.usual_wait(self._link)) if timeout is None else timeout
        return load(Request, (yield from grants.acquire(self._link, timeout, resources=wanted, purpose=reason)))

    @operation
    def events(self, after: int = 0, *, machine: bool = False) -> Flow[list[Event]]:
        """This project's events after a sequence number, or with `machine` every project's."""
        events = []
        while True:
            page = yield from self._link.call("events.list", {"after": after, "machine": machine})
            events += [load(Event, event) for event in page["events"]]
            after = page["cursor"]
            if not page["more"]:
                return events

    @operation
    def close(self) -> Flow[None]:
        """Mark what was received as consumed, and end the session."""
        yield from close_session(self._link, list(self._unacknowledged))

    def _abandon_unless_clean(self, error: BaseException | None) -> None:
        """After an exception, the last message may not have been dealt with, so it comes again."""
        if error is not None and not (isinstance(error, SystemExit) and not error.code):
            self._unacknowledged.clear()

    def _watcher(self, after: int | None, machine: bool) -> Flow["Watcher"]:
        from .watch import Watcher

        if after is None:
            after = (yield from self._link.call("events.list", {"machine": True, "limit": 1}))["cursor"]
        return Watcher(self._link, after or 0, None if machine else self.project)

    def _wait(self, method: str, params: dict[str, Any]) -> Flow[Any]:
        """None if the wait ended while the daemon was stopped."""
        try:
            return (yield from self._link.call(method, params))
        except BaseException as error:
            # Whatever the daemon handed to a reader that was cut short goes to a later one.
            if "reader" in params:
                self._abandoned.append(params["reader"])
            if not (isinstance(error, RoostError) and error.code == "TIMED_OUT"):
                raise
            return None
