"""Goals."""

from collections import Counter
from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import goals as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Seconds, method
from ..core.transaction import Transaction
from ..notices import board
from ..runs import launching
from ..sessions.actor import Actor
from . import consent, limits, links, naming, queue, templates
from .models import IDS, After, CheckLine, Criteria, Goal, Objective, view

_BROKEN = "with a broken template"


class Terms(Params):
    """In an edit, an empty value or 0 removes one."""

    criteria: Annotated[Criteria | None, Field(description="Completing it then needs evidence for each.")] = None
    verify: Annotated[
        CheckLine | None, Field(description="A shell line, or the name of one in `checks`, that must exit 0.")
    ] = None
    tokens: Annotated[int | None, Field(ge=0, lt=2**62, description="A budget.")] = None
    time: Annotated[Seconds | None, Field(description="A budget of active seconds.")] = None


class AddGoal(Terms):
    objective: Annotated[Objective, Field(description="With `template`, that template's name.")]
    after: After = []
    front: Annotated[bool, Field(description="Put it first in the queue.")] = False
    template: Annotated[dict[str, str] | None, Field(max_length=64, description="A template's arguments.")] = None


class NextGoal(Params):
    keep_working: Annotated[bool, Field(description="Completing each goal then starts the next.")] = False


class Edit(Terms):
    id: str
    objective: Objective | None = None
    after: Annotated[After | None, Field(description="Replaces the goals that it waits for.")] = None


class Move(Params):
    id: str
    place: Annotated[int, Field(ge=1, lt=2**62, description="From 1, among unfinished goals. Past the end is last.")]


def _columns(call: Call, terms: Terms) -> dict[str, Any]:
    given = {
        "criteria": terms.criteria,
        "token_budget": terms.tokens,
        "time_budget": terms.time,
    }
    if terms.verify is not None:
        configured = launching.configured_check(call, terms.verify)
        if terms.verify and not configured and Actor.of(call).model():
            given["proposed_verify"] = terms.verify
        else:
            given |= {"verify": configured or terms.verify.strip(), "proposed_verify": ""}
    return {name: value or None for name, value in given.items() if value is not None}


def _ask_about_check(tx: Transaction, goal: Row) -> None:
    if goal.proposed_verify:
        text = (
            f"A model proposes this check for goal {IDS.show(goal.id)}, which Roost would run:\n{goal.proposed_verify}"
        )
        board.post(tx, goal.project_id, "check_proposed", f"check:{goal.id}", text)
    else:
        board.withdraw(tx, f"check:{goal.id}")


def decide_check(tx: Transaction, goal_id: int, approved: bool) -> None:
    goal = tx.db.one(stored.BY_ID, id=goal_id)
    queue.change(tx, goal, "edit", verify=goal.proposed_verify if approved else goal.verify, proposed_verify=None)


def decide_goal(tx: Transaction, goal_id: int, approved: bool) -> None:
    goal = tx.db.one(stored.BY_ID, id=goal_id)
    consent.withdraw(tx, goal)
    queue.change(tx, goal, "edit" if approved else "cancel", consent="given" if approved else None)


@method("goals.add", "changes", in_client=True)
def add_goal(call: Call, params: AddGoal) -> Goal:
    """Queue a goal in this project. Nothing starts it until a peer or a worker takes it."""
    columns = {"objective": params.objective, **consent.authorship(call), **_columns(call, params)}
    if params.template is not None:
        try:
            templates.locate(call.tx, call.caller.project_id, call.caller.workspace, params.objective)
        except templates.BrokenTemplate as error:
            raise RoostError("NOT_FOUND", f"Nothing was queued: {error}") from None
        use = {"name": params.objective, "arguments": params.template, "workspace": call.caller.workspace}
        shown = " ".join(["template", params.objective, *map("=".join, params.template.items())])
        columns |= {"template": use, "objective": shown}
    id = call.db.insert(
        stored.goals,
        project_id=call.caller.project_id,
        position=queue.end_position(call.tx, call.caller.project_id, front=params.front),
        status="queued",
        unmet=0,
        keep_working=False,
        orphaned=False,
        attempts=0,
        created_at=call.tx.now,
        **columns,
    )
    links.set_after(call, id, params.after)
    goal = queue.announce(call.tx, "goal_added", id)
    _ask_about_check(call.tx, goal)
    try:
        if goal.template:
            templates.fill_in(call.tx, goal)
    except templates.BrokenTemplate as error:
        goal = queue.change(call.tx, goal, "edit", stop_reason=str(error))
        queue.tell_person(call.tx, goal)
    return view(call.db, goal)


def _why_not_ready(goal: Row) -> str:
    if goal.status != "queued":
        return goal.status
    if goal.unmet:
        return "waiting for other goals"
    if goal.proposed_verify:
        return "waiting for approval of a check"
    if goal.consent == "asked":
        return "waiting for approval"
    return _BROKEN if goal.template else "waiting for an earlier attempt to end"


@method("goals.next", "changes", in_client=True)
def next_goal(call: Call, params: NextGoal) -> Goal:
    """Take the first goal that is ready. A peer that has an active goal gets that one again."""
    naming.refuse_late_word(call)
    peer = Actor.of(call).peer()
    taken = queue.take_next(
        call.tx, peer.project_id, peer.id, **({"keep_working": True} if params.keep_working else {})
    )
    if taken:
        return view(call.db, taken)
    others = Counter(map(_why_not_ready, call.db.each(stored.OPEN, project_id=peer.project_id)))
    if _BROKEN in others:
        # The refusal undoes this request, and with it the errors that it wrote on those goals.
        call.tx.engine.schedule(lambda tx: queue.first_ready(tx, peer.project_id, peer.id))
    if others:
        raise RoostError("QUEUE_EMPTY", f"No goal is ready: {', '.join(f'{n} {how}' for how, n in others.items())}.")
    raise RoostError("QUEUE_EMPTY", "The queue is empty. Add a goal with `roost goals add TEXT`.")


@method("goals.edit", "changes", in_client=True)
def edit_goal(call: Call, params: Edit) -> Goal:
    """Change a goal. A worker's command starts again if the objective, the criteria or the check is new."""
    goal, columns = naming.to_change(call, params.id), _columns(call, params)
    only_adds_a_check = columns.keys() <= {"verify", "proposed_verify"} and params.verify and not goal.verify
    is_reworded = params.objective not in (None, goal.objective)
    # A template's terms would be lost with it, or outweighed by the added check.
    changes_terms = (columns or is_reworded) if goal.template else (columns and not only_adds_a_check)
    if changes_terms and (model := Actor.of(call).model()):
        raise RoostError(
            "NOT_ALLOWED", f"{model.name} is a model, and cannot change a goal's criteria, check or budget."
        )
    if params.after is not None:
        links.set_after(call, goal.id, params.after)
    if is_reworded:
        columns |= {"objective": params.objective, "template": None, **consent.authorship(call)}
        consent.withdraw(call.tx, goal)
    if any(
        columns.get(name, getattr(goal, name)) != getattr(goal, name) for name in ("objective", "criteria", "verify")
    ):
        queue.stop_attempt(call.tx, goal)
        columns |= {"attempts": 0, "feedback": None}
    goal = queue.change(call.tx, goal, "edit", **columns)
    _ask_about_check(call.tx, goal)
    return view(call.db, limits.enforce_budget(call.tx, goal))


@method("goals.move", "changes", in_client=True)
def move_goal(call: Call, params: Move) -> Goal:
    """Put an unfinished goal at another place in the queue."""
    goal, here = naming.to_change(call, params.id), {"project_id": call.caller.project_id}
    position = call.db.value(stored.NTH_POSITION, skip=params.place - 1, **here)
    if position is None:
        position = call.db.value(stored.LAST_POSITION, **here)
    if position is None:
        position = goal.position
    low, high = sorted((position, goal.position))
    call.db.run(stored.SHIFT, low=low, high=high, by=1 if position < goal.position else -1, **here)
    return view(call.db, queue.change(call.tx, goal, "move", position=position))
