"""The rules of the agent's loop. A model call costs one request before it and one after."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from ...peers.protocol import NUDGE, RoostError
from ...storage import conversations as stored
from ...storage import goals, messaging, permissions
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..messaging import for_models, mailbox
from ..runs import agents, budgets, hosts
from ..runs.agents import calling_run
from ..runs.models import NextTurn, TurnReport
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry
from ..usage import metering, turns
from ..usage.models import Report, Reserve
from . import answers, history
from .models import Message, Status

COMPACT_AT = 0.75
MOST_DENIALS = 3
MOST_STEPS = 4
REPAIRS = 1


def _are_whole(messages: list[Message]) -> list[Message]:
    if not all(isinstance(message.get(key), str) for message in messages for key in ("role", "text")):
        raise ValueError("each needs a role and a text")
    return messages


class Written(Params):
    messages: Annotated[list[Message], AfterValidator(_are_whole), Field(description="Those not stored yet.")] = []
    replace: Annotated[bool, Field(description="They stand for all earlier ones too.")] = False
    taken: Annotated[int, Field(ge=0, lt=2**62, description="The last of `inputs` that they hold.")] = 0
    mail: Annotated[list[str], Field(description="The peers' messages that they hold, to acknowledge.")] = []
    results: Annotated[
        list[Literal["new", "repeated", "failed", "denied"]], Field(description="How each further tool call went.")
    ] = []


class Step(Written, Reserve):
    round: Annotated[
        Literal["first", "again"], Field(description="`again` once directions were followed, and for a retry.")
    ]
    added_tokens: Annotated[
        int | None, Field(gt=-(10**12), lt=10**12, description="An estimate, since the last `context_tokens`.")
    ] = None
    wait: Wait = 0


class Directions(Result):
    """With none of them, the call is reserved and may be made."""

    stop: str | None = None
    inputs: Annotated[dict[int, str], Field(description="What the person has said meanwhile.")] = {}
    earlier: Annotated[list[Message], Field(description="The conversation so far of a goal that it now has.")] = []
    mail: bool = False
    compact: bool = False
    last: Annotated[str | None, Field(description="The prompt for a last round without tools.")] = None


class Record(Written):
    call: Annotated[str | None, Field(max_length=200, description="The model call that has ended.")] = None
    tokens: Annotated[int | None, Field(ge=0, le=10**12)] = None
    cost_usd: Annotated[float | None, Field(ge=0, le=10**9)] = None
    context_tokens: Annotated[int | None, Field(ge=0, le=10**12)] = None


def _opened(call: Call, run: Row) -> Row:
    loop = call.db.get(stored.loops, run.id)
    if not (loop and loop.step):
        raise RoostError("INVALID_STATE", "Send `agents.open` first.")
    return loop


def _store(call: Call, run: Row, written: Written, **columns: Any) -> tuple[Row, Row]:
    loop = _opened(call, run)
    conversation = call.db.get(stored.conversations, loop.conversation_id)
    conversation = history.add(call.tx, conversation, written.messages, replace=written.replace)
    if written.taken:
        call.db.run(stored.DROP_INPUTS, id=conversation.id, last=written.taken)
    if written.mail:
        mailbox.consume(call.tx, Actor.of(call), written.mail)
    for message in () if written.replace else written.messages:
        if message["role"] == "assistant":
            beginning = (loop.text or "") if message.get("continues") else ""
            columns |= {"turns": (loop.turns or 0) + 1, "text": beginning + message["text"] or loop.text}
    denials = loop.denials or 0
    for result in written.results:
        denials = denials + 1 if result == "denied" or denials >= MOST_DENIALS else 0
        columns |= {"denials": denials, **({"progressed": True} if result == "new" else {})}
    return call.db.update(stored.loops, loop, **columns) if columns else loop, conversation


def _is_denied(loop: Row) -> bool:
    return (loop.denials or 0) >= MOST_DENIALS


def _end(call: Call, loop: Row, status: Status, limit: str | None = None) -> None:
    call.db.update(stored.loops, loop, status=status, limit_name=limit)


def _stop_for(call: Call, loop: Row, lack: budgets.BudgetExceeded) -> Directions:
    _end(call, loop, "limited", lack.limit)
    return Directions(stop=lack.text)


@method("agents.step", "changes")
def step(call: Call, params: Step) -> Directions | None:
    """For a host, before each model call: reserve it, or say what comes first. Null: ask again."""
    run, host = calling_run(call.tx, Actor.of(call))
    loop, conversation = _store(call, run, params)
    if run.state != "running":
        return Directions(stop="stopped")
    if _is_denied(loop):
        _end(call, loop, "denied")
        return Directions(stop=f"{MOST_DENIALS} tool calls in a row were denied")
    if params.round == "first" and (directions := _directions(call, run, loop, conversation, params)):
        return directions
    lack = budgets.Budget.of_run(call.tx, run.id).exceeded_by(budgets.Amount.for_call(params.tokens, params.cost_usd))
    if lack := lack or _spent_goal(call, host, run):
        # A call in flight may yet use less than it has reserved.
        if lack.may_pass and call.db.value(stored.IN_FLIGHT):
            if not params.messages:  # Or they would be stored again when it is woken.
                call.wait_for(budgets.REFUNDS, hosts.THREADS)
            return None
        return _stop_for(call, loop, lack)
    metering.reserve(call.tx, Actor.of(call), params)
    call.db.update(stored.loops, loop, calling=True)
    return Directions()


def _spent_goal(call: Call, host: Row, run: Row) -> budgets.BudgetExceeded | None:
    """A conversation's goal that ran out during this request. A worker's run is stopped with its goal."""
    conversation = host.kind == "conversation" and call.db.one(stored.BY_HOST, host_id=host.id)
    goal = conversation and conversation.goal_id and call.db.get(goals.goals, conversation.goal_id)
    if (
        goal
        and goal.status == "budget_limited"
        and goal.finished_at >= Ancestry.of_run(call.db, run.id).ordered_run.started_at
    ):
        return budgets.BudgetExceeded(budgets.OF_GOAL, goal.stop_reason)
    return None


def _directions(call: Call, run: Row, loop: Row, conversation: Row, params: Step) -> Directions | None:
    measured = conversation.context_tokens or 0
    size = max(measured, params.tokens) if params.added_tokens is None else measured + params.added_tokens
    found = Directions(
        inputs={row.id: row.text for row in call.db.each(stored.INPUTS, id=conversation.id)},
        earlier=[] if run.parent_id or run.task_id else _earlier(call, conversation),
        mail=bool(messaging.unread_count(call.db, Actor.of(call).peer().id)),
        compact=size >= COMPACT_AT * loop.context_window,
    )
    if (loop.turns or 0) >= loop.allowance:
        if loop.progressed and loop.allowance < MOST_STEPS * loop.step:
            call.db.update(stored.loops, loop, allowance=loop.allowance + loop.step, progressed=None)
        else:
            found.last = f"{NUDGE} Your turns are used up. Call no tool. Answer with what you have, and what is left."
    return found if any(vars(found).values()) else None


def _earlier(call: Call, conversation: Row) -> list[Message]:
    goal_id = turns.current_goal_id(call.tx, Actor.of(call))
    if goal_id in (None, conversation.goal_id):
        return []
    other = call.db.one(stored.OF_GOAL, goal_id=goal_id)
    call.db.update(stored.conversations, conversation, goal_id=goal_id)
    return history.read(call.db, other) if other else []


@method("agents.record", "changes")
def record(call: Call, params: Record) -> bool:
    """For a host: what was said, done and used. Unknown usage stays reserved. Says whether more tools may be called."""
    run, _ = calling_run(call.tx, Actor.of(call))
    loop, conversation = _store(call, run, params, calling=None)
    if params.context_tokens:
        call.db.update(stored.conversations, conversation, context_tokens=params.context_tokens)
    if params.call:
        budgets.Budget.of_run(call.tx, run.id).note_unknown(tokens=params.tokens is None, cost=params.cost_usd is None)
        if params.tokens is not None:
            used = Report(call=params.call, tokens=params.tokens, cost_usd=params.cost_usd)
            metering.report(call.tx, Actor.of(call), used)
        call.tx.wake(budgets.REFUNDS)
    return not _is_denied(loop)


@method("agents.next", "changes")
def next_turn(call: Call, params: TurnReport) -> NextTurn:
    """For a host: `runs.next` for Roost's own agent. An empty prompt means that input waits."""
    run, host = calling_run(call.tx, Actor.of(call))
    loop = _opened(call, run)
    if params.stop_reason == "out_of_time" and (
        lack := budgets.Budget.of_run(call.tx, run.id).exceeded_by(budgets.NOTHING)
    ):
        params.error = _stop_for(call, loop, lack).stop
    elif params.stop_reason == "max_turn_requests" and (run.parent_id or not run.goal_id):
        params.error = f"its {(loop.turns or 1) - 1} turns were used up (agent.max_iterations, or its definition's)"
        _end(call, loop, "limited", "agent.max_iterations")
    sequel = _sequel(call, run, loop, params)
    if sequel.prompt is not None:
        call.db.update(stored.loops, loop, turns=0, allowance=loop.step, progressed=None)
    elif run.state == "running" and not call.db.get(stored.loops, run.id).status:
        if host.kind == "conversation" and not sequel.failure and _was_all_refused(call, run, loop, params):
            _end(call, loop, "denied")
            return NextTurn(failure="all that it tried was refused")
        _end(call, loop, "failed" if sequel.failure else "completed")
    return sequel


def _was_all_refused(call: Call, run: Row, loop: Row, turn: TurnReport) -> bool:
    """Whether a call was refused, its own or a sub-agent's, and none was carried out."""
    if turn.calls.succeeded or not turn.calls.failed:
        return False
    states = set(call.db.values(permissions.OF_RUN_AND_SUB_AGENTS, run_id=run.id))
    return "allowed" not in states and bool(loop.denials or "refused" in states)


def _sequel(call: Call, run: Row, loop: Row, turn: TurnReport) -> NextTurn:
    if run.parent_id:
        return (
            NextTurn(failure=turn.error or turn.fault)
            if turn.fault
            else NextTurn(prompt=for_models.nudge(call.tx, Actor.of(call)))
        )
    if not turn.fault and call.db.one(stored.INPUTS, id=loop.conversation_id):
        return NextTurn(prompt="")
    sequel = agents.next_turn(call.tx, Actor.of(call), turn)
    if sequel.prompt or sequel.failure or not loop.output_schema:
        return sequel
    try:
        call.db.update(stored.loops, loop, output=call.tx.off_loop(answers.read, loop.output_schema, turn.answer))
    except RoostError as error:
        if (loop.repairs or 0) >= REPAIRS:
            return NextTurn(failure=f"its answer does not fit the schema: {error.message}")
        call.db.update(stored.loops, loop, repairs=(loop.repairs or 0) + 1)
        return NextTurn(prompt=f"{NUDGE} That does not fit the schema: {error.message}. Answer with the JSON alone.")
    return sequel
