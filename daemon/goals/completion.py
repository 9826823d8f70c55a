"""Completing a goal. Ending a turn is not completion: evidence is, and the goal's own check."""

from collections import Counter
from typing import Annotated

from pydantic import Field

from ...peers.protocol import OUTPUT_BYTES, RoostError, in_shell
from ...storage.database import Row
from ..config.secret_variables import secret_variables
from ..core.call import Call
from ..core.table import Params, Result, method
from ..core.transaction import Transaction
from ..runs.limits import check_seconds
from ..runs.models import Command
from ..sessions.actor import Actor
from ..text.explain import quoted
from . import naming, queue
from .models import IDS, LIFECYCLE, Evidence, Goal, GoalReceipt, NameGoal, view


class Claim(NameGoal):
    evidence: Evidence | None = None


class Checked(Params):
    command: str
    exit_code: Annotated[int | None, Field(description="Null if it timed out.")]
    output: Annotated[str, Field(max_length=OUTPUT_BYTES)]


class Complete(Claim):
    keep_working: Annotated[bool | None, Field(description="Overrides what `goals.next` was told.")] = None
    checked: Annotated[Checked | None, Field(description="How the check from `goals.prepare` went.")] = None


class Preparation(Result):
    id: str
    check: Command | None


def _examine(goal: Row, evidence: Evidence | None) -> None:
    """Everything but the check itself, which may be slow."""
    id, criteria = IDS.show(goal.id), goal.criteria
    LIFECYCLE.after(goal.status, "complete", id)
    if goal.template:
        raise RoostError("INVALID_STATE", f"{id} gets its terms from a template when it starts. Take it first.")
    if goal.proposed_verify:
        raise RoostError("VERIFY_FAILED", f"The check proposed for {id} waits for the person, in `roost notices`.")
    if not criteria:
        return
    checks = evidence.checks if evidence else []
    shown = Counter(check.criterion for check in checks)
    faults = {
        "missing": [each for each in criteria if each not in shown],
        "not passed": [check.criterion for check in checks if check.status != "passed"],
        "given twice": [each for each, times in shown.items() if times > 1],
        "unknown": [each for each in shown if each not in criteria],
    }
    if said := [f"{fault}: {', '.join(map(quoted, names))}" for fault, names in faults.items() if names]:
        raise RoostError("EVIDENCE_REQUIRED", f"{id} needs evidence that each criterion passed; {'; '.join(said)}.")


def finish(tx: Transaction, goal: Row, evidence: Evidence | None, *, verified: str | None) -> Row:
    """`verified` is the check that has just passed."""
    _examine(goal, evidence)
    if goal.verify and verified != goal.verify:
        raise RoostError("VERIFY_FAILED", f"{IDS.show(goal.id)} completes only once its check passes: {goal.verify}")
    receipt = GoalReceipt(
        kind="verified" if goal.verify else "reported", verify=goal.verify, **dict(evidence) if evidence else {}
    )
    return queue.change(tx, goal, "complete", lets_attempt_end=True, receipt=receipt.model_dump(), feedback=None)


@method("goals.prepare", "repeatable")
def prepare(call: Call, params: Claim) -> Preparation:
    """The check that the caller must run before `goals.complete`. Evidence that would be refused is refused now."""
    goal = naming.as_owner(call, params.id)
    _examine(goal, params.evidence)
    id, seconds = IDS.show(goal.id), check_seconds(call.tx, call.caller)
    where = call.caller.workspace if naming.attempt_of_caller(call) else Actor.of(call).peer().workspace
    check = goal.verify and Command(
        argv=in_shell(goal.verify),
        env={"ROOST_GOAL_ID": id},
        timeout=seconds,
        directory=where,
        secret_names=secret_variables(Actor.of(call).settings()),
    )
    return Preparation(id=id, check=check)


@method("goals.complete", "changes")
def complete_goal(call: Call, params: Complete) -> Goal:
    """Mark a goal as done. Only its owner may, if it has one."""
    goal, peer, checked = naming.as_owner(call, params.id), Actor.of(call).peer(), params.checked
    if checked and checked.exit_code != 0:
        how = "timed out" if checked.exit_code is None else f"failed with exit status {checked.exit_code}"
        raise RoostError(
            "VERIFY_FAILED", f"The check of {IDS.show(goal.id)} {how}: {checked.command}\n{checked.output}".rstrip()
        )
    completed = view(call.db, finish(call.tx, goal, params.evidence, verified=checked and checked.command))
    keep_working = goal.keep_working if params.keep_working is None else params.keep_working
    if keep_working and (following := queue.take_next(call.tx, peer.project_id, peer.id, keep_working=True)):
        completed.next = view(call.db, following)
    return completed
