"""The results of requests. Generated from the daemon's method table by `make generate`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(slots=True)
class Action:
    kind: Literal["read", "edit", "command", "fetch", "tool"]
    subject: str
    """The shell line, the address, or the tool's name."""
    paths: list[str]
    """What it reads or edits."""
    server: str | None
    """The MCP server that a tool belongs to."""
    directory: str
    """Where it happens."""


@dataclass(slots=True)
class AgentHook:
    name: str
    on: list[str]
    filter: dict[str, list[str]]
    command: str
    timeout_seconds: float


@dataclass(slots=True)
class AgentTerms:
    prompt: str
    mode: str | None
    """The ACP mode to put its session in."""
    tools: bool
    """Whether it is given Roost's tools."""


@dataclass(slots=True)
class Answer:
    allowed: bool
    reason: str | None
    """Why it is not."""
    request: str | None
    """For a gated command: the grant to wait for."""
    warning: str
    """Whose work it runs into."""


@dataclass(slots=True)
class Attempt:
    goal: Goal
    run: Run


@dataclass(slots=True)
class Broadcast:
    receipts: list[Receipt]
    refused: list[Refusal]


@dataclass(slots=True)
class Caps:
    max_writes_per_turn: int
    """Calls of `write_file` and `edit_file` in one answer of the model."""
    max_write_bytes: int
    """The text that one such call may bring."""
    max_tool_seconds: float
    """How long a tool may take, once it is allowed."""
    max_tool_output_characters: int
    """What a model gets of a tool's output."""
    max_answer_characters: int
    """What a lead gets of a sub-agent's answer."""


@dataclass(slots=True)
class Charge:
    counted: bool
    """False if this call was reported before."""
    goal: Goal | None


@dataclass(slots=True)
class Check:
    verdict: Literal["ok", "warn", "ask"]
    findings: list[Finding]
    already_told: int
    """Warnings that still hold, and are left out."""
    resources: list[str]
    """Those that the command must hold, whatever the verdict."""


@dataclass(slots=True)
class Command:
    argv: list[str]
    stdin: str
    env: dict[str, str]
    secret_names: list[str]
    """Globs of further variables to redact in its output."""
    timeout: float | None
    directory: str | None
    """Where it runs, if not in the run's directory."""
    agent: AgentTerms | None
    """Set if the program speaks ACP. With no program, it is Roost's own agent."""


@dataclass(slots=True)
class Conclusion:
    run: str
    conversation: str
    status: Literal["completed", "limited", "denied", "aborted", "failed"]
    text: str
    """The answer, or after a stop the last that the agent said."""
    reason: str | None
    """Why it is not `completed`."""
    limit: str | None
    """With `limited`: the setting that was reached."""
    output: Any
    """With a schema: the answer as JSON."""
    usage: Usage
    """With that of all its descendants."""


@dataclass(slots=True)
class Contact:
    product: str
    route: Literal["hooks", "tools"]
    at: str


@dataclass(slots=True)
class Conversation:
    id: str
    title: str | None
    agent: str | None
    peer: str | None
    """Its peer, while it is open."""
    goal: str | None
    """The latest that it worked on."""
    updated_at: str


@dataclass(slots=True)
class DaemonStatus:
    running: bool
    pid: int
    socket: str
    bus: str
    version: str


@dataclass(slots=True)
class DatabaseHealth:
    problem: str | None
    backup: str | None
    """The path of the newest that is sound."""


@dataclass(slots=True)
class Decision:
    at: str
    run: str
    allowed: bool
    reason: str | None
    action: Action | None


@dataclass(slots=True)
class Definition:
    name: str
    description: str
    prompt: str
    tools: list[str] | None
    """Globs of names; `!GLOB` takes away; null is all."""
    model: str | None
    max_turns: int | None
    mode: Literal["plan", "restricted"] | None
    """The widest mode that it runs in."""
    source: str
    """Its file, or `built in`."""


@dataclass(slots=True)
class Definitions:
    definitions: list[Definition]
    skills: list[Skill]
    problems: list[str]
    """Each file or tool's name that is not in force, with the cause."""


@dataclass(slots=True)
class Dependencies:
    endpoints: list[Endpoint]
    provider_problem: str | None
    """Why the settings give no endpoints."""
    secret_names: list[str]
    servers: list[ServerTerms]
    env: ShellEnvironment


@dataclass(slots=True)
class Directions:
    stop: str | None
    inputs: dict[int, str]
    """What the person has said meanwhile."""
    earlier: list[dict[str, Any]]
    """The conversation so far of a goal that it now has."""
    mail: bool
    compact: bool
    last: str | None
    """The prompt for a last round without tools."""


@dataclass(slots=True)
class Endpoint:
    provider: str
    preset: str | None
    """The one that it names, or whose address it has."""
    model: str
    base_url: str
    api_key_env: str | None
    api_format: Literal["openai-compatible", "openai-responses", "anthropic"]
    other_format: Literal["openai-compatible", "openai-responses", "anthropic"] | None
    """To use if the server lacks `api_format`."""
    context_window: int
    is_window_assumed: bool
    """No setting gives it, so the host looks for the real one."""
    max_output_tokens: int
    max_output_field: Literal["max_tokens", "max_completion_tokens"]
    prices: Prices | None
    """Those that are set. The host looks up the rest."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None
    temperature: float | None
    extra_body: dict[str, Any]
    retries: int
    stall_seconds: float
    secret_names: list[str]


@dataclass(slots=True)
class Errand:
    name: str
    """What only the caller's process can do, such as running a check."""
    params: dict[str, Any]


@dataclass(slots=True)
class Event:
    seq: int
    type: str
    at: str
    project: str | None
    data: dict[str, Any]


@dataclass(slots=True)
class EventPage:
    events: list[Event]
    cursor: int
    """The `after` of the next page."""
    more: bool
    pruned: bool
    """Whether the events just past `after` were pruned, or lost in a repair."""


@dataclass(slots=True)
class ExportPage:
    table: str
    rows: list[dict[str, Any]]
    next: dict[str, int] | None
    """The parameters for the next page, if there is one."""


@dataclass(slots=True)
class Extension:
    id: str
    name: str | None
    version: str | None
    description: str | None
    scope: Literal["user", "project"]
    status: Literal["active", "disabled", "untrusted", "replaced", "broken"]
    problem: str | None
    path: str
    link: str | None
    """The folder that it is linked to."""
    digest: str | None
    contributes: dict[str, list[str]]
    """Names, by kind."""


@dataclass(slots=True)
class FileRecord:
    kind: Literal["claim", "edit"]
    peer: str
    online: bool
    workspace: str
    path: str
    """Relative to the workspace. A folder's ends in a slash."""
    reason: str | None
    since: str
    expires_at: str | None


@dataclass(slots=True)
class Finding:
    kind: Literal["claim", "uncommitted", "merge", "discard", "sweep", "head", "unstash", "unreadable"]
    verdict: Literal["warn", "ask"]
    peer: str
    online: bool
    paths: list[str]
    text: str
    """The finding and the way forward, in a sentence or two."""


@dataclass(slots=True)
class Goal:
    id: str
    objective: str
    status: Literal["queued", "active", "paused", "blocked", "waiting", "budget_limited", "complete", "cancelled"]
    owner: str | None
    after: list[str]
    waiting_for: list[str]
    """Those of `after` that are not complete."""
    reason: str | None
    """Why it is not running. `goals.show` always says."""
    criteria: list[str]
    verify: str | None
    token_budget: int | None
    time_budget: float | None
    tokens_used: int | None
    """Null if none was reported."""
    cost_usd: float | None
    active_seconds: float
    stop_reason: str | None
    resume_when: str | None
    resume_at: str | None
    checkpoint: Checkpoint | None
    receipt: GoalReceipt | None
    attempts: int
    """A worker's attempts since it was queued."""
    output: str | None
    """The end of the last attempt's log."""
    diffstat: str | None
    """If it was completed in a worktree."""
    created_at: str
    finished_at: str | None
    aside: str | None
    """From `goals.show` and `goals.report`: the branch of changes not accepted."""
    notes: list[str]
    """From `goals.show` and `goals.report`: what its commit lacks, and where that is kept."""
    history: list[GoalEvent]
    """From `goals.show`."""
    next: Goal | None
    """From `goals.complete`: the goal that it started."""


@dataclass(slots=True)
class GoalEvent:
    at: str
    event: str
    owner: str | None
    detail: str | None


@dataclass(slots=True)
class GoalReceipt:
    kind: Literal["reported", "verified"]
    """`verified` only if Roost itself ran the goal's check."""
    summary: str | None
    checks: list[Proof]
    verify: str | None


@dataclass(slots=True)
class GoalRow:
    project: str
    id: str
    place: int
    """In its project's queue, from 1."""
    objective: str
    """The first 400 characters."""
    status: Literal["queued", "active", "paused", "blocked", "waiting", "budget_limited", "complete", "cancelled"]
    owner: str | None
    tokens_used: int | None
    token_budget: int | None
    active_seconds: float
    time_budget: float | None
    cost_usd: float | None
    run: str | None
    """Its latest attempt, for `runs.log`."""
    waits: str | None
    """What it waits for."""


@dataclass(slots=True)
class Happenings:
    events: list[dict[str, Any]]
    offset: int
    outcome: Conclusion | None
    """Once the run has ended, and no event is left."""


@dataclass(slots=True)
class HookAnswer:
    context: str
    """For the model, and not as its user's words."""
    ack: list[str]
    """The messages in it, to acknowledge once it is passed on."""
    verdict: Literal["ask", "deny"] | None
    reason: str
    prompt: str | None
    """Start another turn with this."""
    note: str
    """For the user."""
    read_from: int | None
    """Nothing was done. Send the event again, with a `reading` from this offset."""
    pending: Pending | None
    """First wait for this, with `hooks.grant`."""


@dataclass(slots=True)
class HookTerms:
    project: str
    run: str | None
    hooks: list[AgentHook]


@dataclass(slots=True)
class HookTrial:
    input: dict[str, Any]
    matches: bool
    """Whether the filter lets it through. It is run either way."""
    failure: str | None
    output: str
    to_run: AgentHook | None
    """An agent's hook is the caller's to run."""
    env: ShellEnvironment | None
    """With that, what it inherits."""


@dataclass(slots=True)
class KeptAnswer:
    id: str
    allowed: bool
    scope: Literal["session", "project", "user"]
    action: Action
    at: str


@dataclass(slots=True)
class KnownRunner:
    name: str
    command: list[str]
    path: str | None
    """Its own PATH, if the settings give it one."""


@dataclass(slots=True)
class ListedHook:
    name: str
    on: list[str]
    filter: dict[str, list[str]]
    command: str | None
    timeout_seconds: float
    source: str
    """Where its command is set."""
    problem: str | None
    """Why it does not run."""
    dropped: int
    """The events that it has missed, for being too far behind."""


@dataclass(slots=True)
class LiveHost:
    kind: str
    """`team`, `goals`, `plan` or `conversation`."""
    peer: str
    directory: str
    pid: int


@dataclass(slots=True)
class LogPage:
    run: Run
    text: str
    offset: int
    """The `offset` of the next page."""
    more: bool
    """Whether more is already written."""


@dataclass(slots=True)
class MergePlan:
    work: list[Unmerged]
    """Each comes after the work that it followed."""
    withdrawn: list[Unmerged]
    """Versions of goals that were reopened, never to be merged."""
    merged_commits: list[str]
    kept: list[str]
    """The other worktrees, which may still exist."""
    idle: dict[str, str]
    """The worktrees that no work will use again, with their branches."""
    spent_bases: list[str]
    """The commits from which no more work will start."""
    checks: dict[str, str | None]
    check_seconds: float
    copy_files: list[str]
    setup: str | None


@dataclass(slots=True)
class Message:
    id: str
    sender: str = field(metadata={"key": "from"})
    to: str
    text: str
    topic: str | None
    reply_to: str | None
    conversation: str
    """The id of the message that began it."""
    broadcast: bool
    """Whether it was sent to all."""
    state: Literal["accepted", "delivered", "consumed", "replied", "expired"]
    sent_at: str
    expires_at: str | None


@dataclass(slots=True)
class MessageRow:
    project: str
    """The recipient's."""
    id: str
    sender: str
    to: str
    state: str
    sent_at: str
    text: str | None
    """Its beginning. Null for a model."""


@dataclass(slots=True)
class Notice:
    id: str
    kind: str
    text: str
    asks: bool
    """Whether it waits for approval."""
    created_at: str
    run: str | None
    """For a permission: the run that asks."""
    leads: list[str]
    """The runs that this run is under, nearest first."""
    action: Action | None
    """What it asks to do, with secrets redacted."""


@dataclass(slots=True)
class Order:
    run: str
    directory: str
    command: Command
    worktree: Worktree | None
    check: Command | None
    """To run if the command succeeds."""


@dataclass(slots=True)
class Orders:
    state: Literal["working", "stopping", "done", "stopped", "lost"]
    marker: str
    """What `ROOST_RUN` starts with in all this host's processes."""
    start: list[Order]
    stop: list[str]


@dataclass(slots=True)
class Outcome:
    text: str
    ack: list[str]
    """The messages in it, to acknowledge once it is passed on."""
    errand: Errand | None
    """Do this, and call again with what it gave as `done`."""
    session: str | None
    """With an errand: the token to do it under."""


@dataclass(slots=True)
class Overview:
    seq: int
    """Events after this one tell what changes next."""
    at: str
    project: str
    """The caller's."""
    peer: str
    """The acting peer."""
    unread: int
    """Its mail."""
    directories: dict[str, str]
    """By other project, a `path` for acting in it."""
    threads: Threads
    page_tasks: int
    """How many tasks make a page."""
    totals: dict[str, int]
    """All `notices`, `peers`, `online`, `goals`, `teams`, and `resources` in demand."""
    notices: list[NoticeRow]
    """Those that ask come first."""
    peers: list[PeerRow]
    """Those that are online or have unread mail, but for tasks."""
    goals: list[GoalRow]
    """Unfinished. The acting peer's and active ones are cut last."""
    teams: list[TeamRow]
    """Unfinished ones, then the last hour's, one of each name."""
    runs: list[RunRow]
    """Unfinished ones."""
    resources: list[ResourceRow]
    messages: list[MessageRow]
    """Newest first."""


@dataclass(slots=True)
class Package:
    runner: str
    package: str


@dataclass(slots=True)
class Peer:
    name: str
    address: str
    """What the caller writes to reach it: `NAME` or `NAME@PROJECT`."""
    project: str
    workspace: str
    online: bool
    """Whether a living session holds it."""
    liveness: Literal["alive", "unknown", "offline"]
    """`unknown` where its process serves other sessions too, and may outlive it."""
    phase: str
    """`idle`, `working`, `waiting` or `offline`."""
    doing: str | None
    """Its own line on what it is doing."""
    branch: str | None
    files: list[str]
    """The last 10 that it changed and has not committed, newest first."""
    model: bool
    kind: (
        Literal["terminal", "python", "lead", "worker", "task", "agent", "claude", "codex", "gemini", "opencode", "mcp"]
        | None
    )
    pid: int | None
    unread: int
    seen_at: str
    """When it was made, or last joined or left."""


@dataclass(slots=True)
class PeerRow:
    project: str
    name: str
    kind: (
        Literal["terminal", "python", "lead", "worker", "task", "agent", "claude", "codex", "gemini", "opencode", "mcp"]
        | None
    )
    phase: str
    doing: str | None
    branch: str | None
    workspace: str
    unread: int
    waits: str | None
    """What it waits for."""


@dataclass(slots=True)
class Pending:
    request: str
    wait: float


@dataclass(slots=True)
class Planned:
    id: str
    runner: str
    tasks: list[dict[str, Any]]
    """As in a team file. Empty until it is made."""


@dataclass(slots=True)
class Preparation:
    id: str
    check: Command | None


@dataclass(slots=True)
class Prices:
    input: float | None
    """Dollars for a million tokens that the provider's `model` reads."""
    output: float | None
    """Dollars for a million that it writes."""
    cache_read: float | None
    """For a million read from its cache, if not as `input`."""
    cache_write: float | None
    """For a million written to its cache, if not as `input`."""


@dataclass(slots=True)
class ProjectFile:
    path: str | None
    digest: str | None
    trusted: bool
    settings: dict[str, Any]
    templates: dict[str, str]
    """By path, digests of all else that needs trust."""


@dataclass(slots=True)
class Receipt:
    id: str
    to: str
    state: Literal["accepted", "delivered", "consumed", "replied", "expired"]
    recipient_online: bool
    wake: Literal["woken", "busy", "waiting", "unreachable", "notify", "broadcast", "limit"] | None
    """For an agent: `woken`, or why this started no turn."""
    sent_at: str
    delivered_at: str | None
    consumed_at: str | None
    replied_at: str | None
    expires_at: str | None
    reply: Message | None
    """The first answer, from `messages.answer`."""


@dataclass(slots=True)
class Refusal:
    to: str
    code: str
    message: str


@dataclass(slots=True)
class Request:
    id: str
    state: Literal["waiting", "granted", "away", "released", "refused", "cancelled"]
    """`away` is a waiter that left, whose retry gets its place back."""
    peer: str
    resources: dict[str, int]
    """Units, by name."""
    purpose: str
    """The command, or the reason that was given."""
    pid: int | None
    since: str
    """When it came into this state."""
    env: dict[str, str]
    """The variables that go with a grant, such as a pool's value."""
    place: int | None
    """In the queue, from 1."""
    reason: str | None
    """Why it waits, or was refused."""


@dataclass(slots=True)
class Resource:
    name: str
    scope: Literal["machine", "project"]
    capacity: int
    in_use: int
    values: list[str]
    controller: str | None
    holders: list[Request]
    queue: list[Request]


@dataclass(slots=True)
class Run:
    id: str
    attempt: int
    runner: str | None
    """Null for a command."""
    state: Literal["running", "stopping", "succeeded", "failed", "unverified", "timed_out", "stopped", "interrupted"]
    outcome: str | None
    """How it ended, in words."""
    pid: int | None
    """Known once it has run for 50 ms."""
    exit_code: int | None
    """Negative for a signal."""
    started_at: str
    ended_at: str | None


@dataclass(slots=True)
class RunRow:
    project: str
    id: str
    kind: str
    """Of its host: `team`, `goals`, `plan` or `conversation`."""
    peer: str
    runner: str | None
    parent: str | None
    """For a sub-agent, its lead's run."""
    last_line: str
    """Of its log."""
    waits: str | None
    """What it waits for."""


@dataclass(slots=True)
class RuntimeCode:
    id: str
    scope: Literal["user", "project"]
    path: str
    digest: str
    entries: list[str]
    sources: dict[str, str]
    """Its Python files, as they were hashed."""


@dataclass(slots=True)
class Sent:
    run: str
    steered: bool
    """It joined the request that is running, whose terms hold."""


@dataclass(slots=True)
class Sequel:
    prompt: str | None
    """The prompt for another turn. Without it, the run ends."""
    failure: str | None
    """Why the run has not succeeded, if it ends."""


@dataclass(slots=True)
class ServerTerms:
    name: str
    command: list[str]
    env: dict[str, str]
    url: str | None
    token_env: str | None
    problem: str | None
    """Why it cannot be used."""


@dataclass(slots=True)
class Session:
    token: str
    """Give it in `hello` to act as this session."""
    peer: Peer


@dataclass(slots=True)
class Setting:
    key: str
    value: Any
    source: str
    """`default`, a file, a variable, a profile or `--set`."""


@dataclass(slots=True)
class ShellEnvironment:
    exclude: list[str]
    """Globs of secret variables: logs hide them, and the commands of Roost's agent lack them."""
    include: list[str]
    """Globs of those that they inherit all the same."""
    set: dict[str, str]


@dataclass(slots=True)
class Skill:
    name: str
    description: str
    path: str


@dataclass(slots=True)
class Stopping:
    stopping: bool


@dataclass(slots=True)
class SubAgent:
    run: str
    marker: str
    """Its value of `ROOST_RUN`."""
    peer: str


@dataclass(slots=True)
class Task:
    id: str
    status: Literal["pending", "running", "completed", "failed", "skipped", "cancelled"]
    command: str
    """Its shell line, or with a runner its prompt."""
    runner: str | None
    after: list[str]
    peer: str | None
    """Its name for messages, while it runs."""
    diffstat: str | None
    """With worktrees."""
    notes: list[str]
    """With worktrees: what its commit lacks, and where that is kept."""
    merged: bool
    attempts: int
    exit_code: int | None
    reason: str | None
    """Why it did not complete."""
    output: str
    """The end of the last attempt's log."""
    started_at: str | None
    ended_at: str | None


@dataclass(slots=True)
class TaskRow:
    id: str
    status: Literal["pending", "running", "completed", "failed", "skipped", "cancelled"]
    command: str
    """The first 400 characters."""
    runner: str | None
    attempts: int
    reason: str | None
    """Why it did not complete."""
    run: str | None
    """Its latest attempt, for `runs.log`."""
    waits: str | None
    """What it waits for."""


@dataclass(slots=True)
class TeamFile:
    file: str
    text: str


@dataclass(slots=True)
class TeamRow:
    project: str
    id: str
    name: str
    status: Literal["running", "cancelling", "completed", "failed", "cancelled", "interrupted"]
    lead: str
    parent: str | None
    """The run that started it."""
    threads: int
    counts: dict[str, int]
    """Its tasks, by status."""
    tasks: list[TaskRow]
    """Some that run, failed or come next; or the page asked for."""
    waits: str | None
    """What it waits for."""


@dataclass(slots=True)
class TeamSummary:
    id: str
    """Unlike the name, never given to another team."""
    name: str
    status: Literal["running", "cancelling", "completed", "failed", "cancelled", "interrupted"]
    lead: str
    directory: str
    open: bool
    """It waits for more tasks until it is shut down."""
    unapproved: bool
    """A model gave its commands, and the person has not decided."""
    runners: list[str]
    """Those that its tasks use."""
    problem: str | None
    """Why one of its runners could not work."""
    threads: int
    """How many of its tasks may run at once."""
    counts: dict[str, int]
    """Its tasks, by status."""
    seq: int
    """Events after this one tell what changes next."""
    created_at: str
    finished_at: str | None


@dataclass(slots=True)
class Terms:
    peer: str
    system: str
    messages: list[dict[str, Any]]
    endpoints: list[Endpoint]
    tools: ToolTerms
    hooks: HookTerms
    delegates: bool
    """Whether it has `delegate`."""
    streams: bool
    """Whether its events are written for `conversations.events`."""
    limits_cost: bool
    """Whether a budget needs the cost of each of its calls."""
    seconds: float | None
    """The time that its budget leaves."""


@dataclass(slots=True)
class Threads:
    in_use: int
    """On the machine."""
    limit: int


@dataclass(slots=True)
class ToolSchema:
    name: str
    description: str
    input_schema: dict[str, Any] = field(metadata={"key": "inputSchema"})


@dataclass(slots=True)
class ToolTerms:
    tools: list[str] | None
    """Globs of the names to offer. Null offers all."""
    withheld: list[str]
    """Those that the mode leaves no use for."""
    own: list[ToolSchema]
    servers: list[ServerTerms]
    env: ShellEnvironment
    secret_names: list[str]
    """Globs of the variables to redact in what tools give."""
    limits: Caps


@dataclass(slots=True)
class Turn:
    id: str
    goal: Goal | None
    """The goal that it is charged to, as that now stands."""


@dataclass(slots=True)
class Unmerged:
    name: str
    """A task's id, or a goal's."""
    run: str
    commit: str
    path: str
    branch: str
    in_use: bool
    """A worker may still use the worktree."""
    workspace: str
    """The checkout where the work was submitted."""
    waits_for: list[str]
    """The reopened goals whose unmerged work it builds on."""


@dataclass(slots=True)
class Usage:
    requests: int
    tokens: int | None
    """Null if a call reported none."""
    cost_usd: float | None
    """Null if that, or a price, is unknown."""
    seconds: float


@dataclass(slots=True)
class UsageLine:
    name: str | None
    """Null for what belongs to no goal or team, and for the total."""
    calls: int
    """Model calls. An agent's run that reported nothing counts as one."""
    tokens: int | None
    """Null if no call's are known."""
    cost_usd: float | None
    """Null if no call's is known."""
    unmetered: int
    """Calls whose tokens are unknown."""
    unpriced: int
    """Calls whose cost is unknown."""


@dataclass(slots=True)
class UsageSummary:
    total: UsageLine
    goal: list[UsageLine]
    team: list[UsageLine]
    peer: list[UsageLine]
    day: list[UsageLine]


@dataclass(slots=True)
class Validity:
    valid: bool
    problem: str | None
    id: str | None
    version: str | None
    contributes: dict[str, list[str]]


@dataclass(slots=True)
class Welcome:
    version: str
    project: str
    workspace: str
    warnings: list[str]
    """For the person: problems of configuration, mostly."""


@dataclass(slots=True)
class Worker:
    id: str
    peer: str
    state: Literal["working", "stopping", "done", "stopped", "lost"]
    command: list[str]
    """Empty with a runner."""
    runner: str | None
    problem: str | None
    """Why its runner could not work."""
    goals: list[Goal]
    """The goals that it has attempted, as they now stand."""


@dataclass(slots=True)
class Worktree:
    repository: str
    """The checkout that it is made from."""
    path: str
    branch: str
    """The name to give its branch, if the repository allows that."""
    base: str
    merge: list[str]
    """The commits of the work that it follows."""
    copy_files: list[str]
    setup: str | None
    message: str
    run: str
    earlier: list[str]
    """The runs whose work this one goes on from, newest first."""
    aside: str | None
    """For a goal: the branch for changes that were not accepted."""
    previous: str | None
    """For a goal: the commit of its worker's last one."""
    withdrawn: list[str]
    """That worker's unmerged commits of goals since reopened."""


@dataclass(slots=True)
class Checkpoint:
    summary: str
    next_step: str | None
    artifacts: list[str]


@dataclass(slots=True)
class LiveRun(Run):
    peer: str
    """The lead or worker that it runs for."""
    subject: str


@dataclass(slots=True)
class NoticeRow(Notice):
    project: str | None
    """Null if it is for all."""


@dataclass(slots=True)
class Proof:
    criterion: str
    status: str
    evidence: str


@dataclass(slots=True)
class ResourceRow(Resource):
    project: str | None
    """Null if it is the machine's."""
    waiting: int
    """The length of the queue, whose start is in `queue`."""
    undecided: list[str]
    """The requests in `queue` that wait for its controller."""


@dataclass(slots=True)
class TaskDetail(Task):
    team: str
    runs: list[Run]


@dataclass(slots=True)
class Team(TeamSummary):
    tasks: list[Task]
