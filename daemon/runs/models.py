import signal
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...storage.database import Row
from ..core.lifecycle import Lifecycle
from ..core.processes import pid_of
from ..core.table import Params, Result
from ..core.values import Ids, iso, iso_or_none

IDS = Ids("run", "`roost tasks logs` and `roost goals logs` find runs by their task or goal.")


HostState = Literal["working", "stopping", "done", "stopped", "lost"]
HOST_LIFECYCLE = Lifecycle[HostState](
    {
        "stop": {"working": "stopping"},
        "finish": {"working": "done", "stopping": "stopped"},
        "lose": {"working": "lost", "stopping": "stopped"},
    }
)

RunState = Literal["running", "stopping", "succeeded", "failed", "unverified", "timed_out", "stopped", "interrupted"]
# Once a run is told to stop, its work may be someone else's, so nothing that it reports counts.
RUN_LIFECYCLE = Lifecycle[RunState](
    {
        "stop": {"running": "stopping"},
        "succeeded": {"running": "succeeded", "stopping": "stopped"},
        "failed": {"running": "failed", "stopping": "stopped"},
        "unverified": {"running": "unverified", "stopping": "stopped"},
        "timed_out": {"running": "timed_out", "stopping": "stopped"},
        "stopped": {"running": "stopped", "stopping": "stopped"},
        "interrupted": {"running": "interrupted", "stopping": "stopped"},
    }
)

_MAX_ARGUMENT_BYTES = 128 * 1024 - 1  # Linux's limit for one argument


def executable(argument: str) -> str:
    if "\0" in argument:
        raise ValueError("a command cannot hold a NUL character")
    if len(argument.encode()) > _MAX_ARGUMENT_BYTES:
        raise ValueError("a command must be under 128 KiB; put it in a script")
    return argument


Argument = Annotated[str, AfterValidator(executable)]
HostPid = Annotated[int, Field(lt=2**31, description="A host that the caller has just started as its child.")]


class Run(Result):
    id: str
    attempt: int
    runner: Annotated[str | None, Field(description="Null for a command.")]
    state: RunState
    outcome: Annotated[str | None, Field(description="How it ended, in words.")]
    pid: Annotated[int | None, Field(description="Known once it has run for 50 ms.")]
    exit_code: Annotated[int | None, Field(description="Negative for a signal.")]
    started_at: str
    ended_at: str | None


class AgentTerms(Result):
    prompt: str
    mode: Annotated[str | None, Field(description="The ACP mode to put its session in.")]
    tools: Annotated[bool, Field(description="Whether it is given Roost's.")]


class Calls(Params):
    succeeded: int = 0
    failed: int = 0
    acted: Annotated[int, Field(description="Those of `succeeded` that were edits or commands.")] = 0


class TurnReport(Params):
    stop_reason: Annotated[str | None, Field(max_length=100, description="ACP's.")] = None
    error: Annotated[str | None, Field(max_length=1000, description="Instead, what went wrong.")] = None
    answer: Annotated[str, Field(description="What it said after its last tool call.")] = ""
    calls: Annotated[Calls, Field(description="Its tool calls in the whole run.")]

    @property
    def fault(self) -> str | None:
        if self.error:
            return f"its agent failed: {self.error}"
        return None if self.stop_reason == "end_turn" else f"its agent stopped early: {self.stop_reason}"


class Sequel(Result):
    prompt: Annotated[str | None, Field(description="For another turn. Without it, the run ends.")] = None
    failure: Annotated[str | None, Field(description="Why it then has not succeeded.")] = None


class Command(Result):
    argv: list[str]
    stdin: str = ""
    env: dict[str, str]
    secret_names: Annotated[list[str], Field(description="Globs of the variables to redact in its output.")] = []
    timeout: float | None = None
    directory: Annotated[str | None, Field(description="If it is not the run's.")] = None
    agent: Annotated[
        AgentTerms | None, Field(description="If the program speaks ACP, or with none, for Roost's own.")
    ] = None


class Worktree(Result):
    repository: Annotated[str, Field(description="The checkout that it is made from.")]
    path: str
    branch: Annotated[str, Field(description="The name to give its branch, if the repository allows that.")]
    base: str
    merge: Annotated[list[str], Field(description="The commits of the work that it follows.")]
    copy_files: list[str]
    setup: str | None
    message: str
    run: str
    earlier: Annotated[list[str], Field(description="The runs whose work this one goes on from, newest first.")]
    aside: Annotated[str | None, Field(description="For a goal: the branch for changes that were not accepted.")] = None
    previous: Annotated[str | None, Field(description="For a goal: the commit of its worker's last one.")] = None
    withdrawn: Annotated[list[str], Field(description="That worker's unmerged commits of goals since reopened.")] = []


Base = Annotated[str | None, Field(pattern="^[0-9a-f]{40,64}$", description="For worktrees: the commit to start from.")]


def outcome(run: Row) -> str | None:
    if run.ended_at is None:
        return None
    if run.state not in ("succeeded", "failed"):
        said = {"timed_out": "timed out", "interrupted": "interrupted: its host died", "unverified": "its check failed"}
        return said.get(run.state, run.state)
    if run.failure or (run.runner and run.state == "succeeded"):
        return run.failure or "done"
    if run.exit_code is None:
        return "could not start"
    if run.exit_code >= 0:
        return f"exit status {run.exit_code}"
    return f"killed by {next((known.name for known in signal.Signals if known == -run.exit_code), 'a signal')}"


def view(run: Row) -> Run:
    return Run(
        id=IDS.show(run.id),
        attempt=run.attempt,
        runner=run.runner,
        state=run.state,
        outcome=outcome(run),
        pid=run.process and pid_of(run.process),
        exit_code=run.exit_code,
        started_at=iso(run.started_at),
        ended_at=iso_or_none(run.ended_at),
    )
