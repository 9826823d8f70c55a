"""The wire models of the overview. Each `...Row` is one line of a view."""

from typing import Annotated

from pydantic import Field

from ...storage.goals import GoalStatus
from ...storage.sessions import SessionKind
from ...storage.teams import TaskStatus, TeamStatus
from ..core.table import Params, Result
from ..notices.models import Notice
from ..resources.models import Resource

TEXT_CHARACTERS = 400
PAGE_TASKS = 100

WaitsFor = Annotated[str | None, Field(description="What it waits for.")]
RunId = Annotated[str | None, Field(description="Its latest attempt, for `runs.log`.")]
Beginning = Annotated[str, Field(description=f"The first {TEXT_CHARACTERS} characters.")]


class GetOverview(Params):
    machine: Annotated[bool, Field(description="Every project. Not for a model.")] = False
    limit: Annotated[int, Field(ge=1, le=1000, description="The most notices, peers, goals and resources.")] = 250
    pages: Annotated[
        dict[str, Annotated[int, Field(ge=0, lt=2**62)]] | None,
        Field(description=f"By a team's id, how many of its tasks to skip. The next {PAGE_TASKS} are listed."),
    ] = None


class NoticeRow(Notice):
    project: Annotated[str | None, Field(description="Null if it is for all.")]


class PeerRow(Result):
    project: str
    name: str
    kind: SessionKind | None
    phase: str
    doing: str | None
    branch: str | None
    workspace: str
    unread: int
    waits: WaitsFor


class GoalRow(Result):
    project: str
    id: str
    place: Annotated[int, Field(description="In its project's queue, from 1.")]
    objective: Beginning
    status: GoalStatus
    owner: str | None
    tokens_used: int | None
    token_budget: int | None
    active_seconds: float
    time_budget: float | None
    cost_usd: float | None
    run: RunId
    waits: WaitsFor


class TaskRow(Result):
    id: str
    status: TaskStatus
    command: Beginning
    runner: str | None
    attempts: int
    reason: Annotated[str | None, Field(description="Why it did not complete.")]
    run: RunId
    waits: WaitsFor


class TeamRow(Result):
    project: str
    id: str
    name: str
    status: TeamStatus
    lead: str
    parent: Annotated[str | None, Field(description="The run that started it.")]
    threads: int
    counts: Annotated[dict[str, int], Field(description="Its tasks, by status.")]
    tasks: Annotated[list[TaskRow], Field(description="Some that run, failed or come next; or the page asked for.")]
    waits: WaitsFor


class RunRow(Result):
    project: str
    id: str
    kind: Annotated[str, Field(description="Of its host: `team`, `goals`, `plan` or `conversation`.")]
    peer: str
    runner: str | None
    parent: Annotated[str | None, Field(description="For a sub-agent, its lead's run.")]
    last_line: Annotated[str, Field(description="Of its log.")]
    waits: WaitsFor


class ResourceRow(Resource):
    project: Annotated[str | None, Field(description="Null if it is the machine's.")]
    waiting: Annotated[int, Field(description="The length of the queue, whose start is in `queue`.")]
    undecided: Annotated[list[str], Field(description="The requests in `queue` that wait for its controller.")]


class MessageRow(Result):
    project: Annotated[str, Field(description="The recipient's.")]
    id: str
    sender: str
    to: str
    state: str
    sent_at: str
    text: Annotated[str | None, Field(description="Its beginning. Null for a model.")]


class Threads(Result):
    in_use: Annotated[int, Field(description="On the machine.")]
    limit: int


class Overview(Result):
    seq: Annotated[int, Field(description="Events after this one tell what changes next.")]
    at: str
    project: Annotated[str, Field(description="The caller's.")]
    peer: Annotated[str, Field(description="The acting peer.")]
    unread: Annotated[int, Field(description="Its mail.")]
    directories: Annotated[dict[str, str], Field(description="By other project, a `path` for acting in it.")]
    threads: Threads
    page_tasks: Annotated[int, Field(description="How many tasks make a page.")]
    totals: Annotated[
        dict[str, int],
        Field(description="All `notices`, `peers`, `online`, `goals`, `teams`, and `resources` in demand."),
    ]
    notices: Annotated[list[NoticeRow], Field(description="Those that ask come first.")]
    peers: Annotated[list[PeerRow], Field(description="Those that are online or have unread mail, but for tasks.")]
    goals: Annotated[list[GoalRow], Field(description="Unfinished. The acting peer's and active ones are cut last.")]
    teams: Annotated[list[TeamRow], Field(description="Unfinished ones, then the last hour's, one of each name.")]
    runs: Annotated[list[RunRow], Field(description="Unfinished ones.")]
    resources: list[ResourceRow]
    messages: Annotated[list[MessageRow], Field(description="Newest first.")]
