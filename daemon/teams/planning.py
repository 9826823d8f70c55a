"""Plans."""

import json
from collections.abc import Hashable
from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol import NUDGE, RoostError
from ...storage import runs
from ...storage import teams as stored
from ...storage.database import Row
from ..agent import answers
from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..core.transaction import Transaction
from ..core.values import Ids
from ..permissions import authority
from ..runs import budgets, hosts, launching, ownership, runners
from ..runs.limits import free_threads, limits_of, require_threads
from ..runs.models import Command, NextTurn, TurnReport, Worktree, outcome
from ..sessions.actor import Actor
from . import plan

IDS = Ids("plan", "`roost team start` makes one.")
FILE = "plan.json"
_REPAIRS = 1
_BRIEF = """Split the request below into tasks for a team of coding agents. Do not carry it out: you may read this \
workspace, and change nothing.

Answer with one JSON object and nothing else:
{{"tasks": [{{"id": "short-name", "prompt": "...", "after": ["an-earlier-id"], "runner": "{runner}"}}]}}

- An agent sees only its own prompt and the results of the tasks in its `after`, so each prompt must stand alone.
- Tasks that `after` does not order run at the same time and are merged afterwards. Give them different files.
- Use as few tasks as the request needs. `after` and `runner` may be left out. The runners are: {available}.

The request:
{request}"""


class PlanWork:
    """One run of an agent that may only read, and whose answer is a team file."""

    def advance(self, tx: Transaction, actor: Actor, host: Row) -> tuple[Hashable, ...]:
        if not budgets.Budget.of_host(tx, host).has_room_for(budgets.NOTHING):
            hosts.stop_host(tx, host)
            return ()
        if tx.db.one(runs.UNFINISHED, host_id=host.id):
            return ()
        if not free_threads(tx.db, host, limits_of(tx, host)):
            return (hosts.THREADS,)
        hosts.start_run(tx, host, 1, host.runner)
        return ()

    def command(self, tx: Transaction, host: Row, run: Row) -> Command:
        request = tx.db.get(stored.plans, host.id).request
        available = ", ".join(dict.fromkeys([*host.available, run.runner]))
        return runners.command(
            tx, host, run, _BRIEF.format(runner=run.runner, available=available, request=request), {}
        )

    def worktree(self, tx: Transaction, host: Row, run: Row) -> Worktree:
        raise AssertionError("a plan has no base")

    def after_turn(self, tx: Transaction, actor: Actor, host: Row, run: Row, turn: TurnReport) -> NextTurn:
        if turn.error:
            return NextTurn(failure=turn.fault)
        asked = tx.db.get(stored.plans, host.id)
        try:
            tasks = tx.off_loop(plan.read, FILE, answers.document(turn.answer)).tasks
            for name in {task.runner for task in tasks if task.prompt}:
                launching.runner_for(tx, host, name)
        except RoostError as error:
            if asked.repairs >= _REPAIRS:
                return NextTurn(failure=f"its answer is no valid plan: {error.message}")
            tx.db.update(stored.plans, asked, repairs=asked.repairs + 1)
            return NextTurn(prompt=f"{NUDGE} That is no valid plan: {error.message} Answer with the JSON object alone.")
        for task in tasks:
            task.runner = task.prompt and (task.runner or run.runner)
        tx.db.update(stored.plans, asked, text=plan.Plan(tasks=tasks).model_dump_json(exclude_defaults=True))
        return NextTurn()

    def runner_failed(self, tx: Transaction, host: Row, run: Row) -> None:
        hosts.stop_host(tx, host)

    def is_accepted(self, tx: Transaction, run: Row) -> bool:
        return run.state == "succeeded"

    def subject(self, tx: Transaction, run: Row) -> str:
        return f"plan {IDS.show(run.host_id)}"

    def run_ended(self, tx: Transaction, host: Row, run: Row) -> None:
        how = "the provider's usage limit was reached" if host.held_until else outcome(run)
        tx.db.update(stored.plans, tx.db.get(stored.plans, host.id), outcome=how)
        if host.state == "working":
            hosts.end_host(tx, host)

    def host_ended(self, tx: Transaction, host: Row) -> None:
        """Whoever waits for the plan hears how it went."""


class StartPlan(launching.Launch, launching.Runners):
    """`detached` and `allow` are the team's, so that no plan is paid for that could not be run."""

    request: Annotated[str, Field(pattern=r"\S", max_length=100_000)]


class NamePlan(Params):
    id: str


class AwaitPlan(NamePlan):
    wait: Wait = 0


class Planned(Result):
    id: str
    runner: str
    tasks: Annotated[list[dict[str, Any]], Field(description="As in a team file. Empty until it is made.")]


def find(call: Call, id: str) -> Row:
    return hosts.find(call.tx, Actor.of(call), "plan", IDS, id)


def text_of(call: Call, host: Row) -> str:
    """The team file that the plan came to."""
    asked = call.db.get(stored.plans, host.id)
    if host.problem:
        raise RoostError("RUNNER_UNAVAILABLE", host.problem)
    if not asked.text:
        raise RoostError("PLAN_FAILED", f"{host.runner} made no plan: {(asked.outcome or host.state).rstrip('.')}.")
    return asked.text


@method("plans.start", "changes")
def start_plan(call: Call, params: StartPlan) -> Planned:
    """Have a host's agent split a request into tasks. It may only read."""
    params.runner = runner = runners.choose(Actor.of(call).given_settings(), params.runner, params.available)
    host = launching.register_host(
        call.tx, Actor.of(call), "plan", params.host, None, detached=False, runner=runner, available=params.available
    )
    require_threads(call.tx, host)
    authority.require_edits(call.tx, host, detached=params.detached, allow=params.allow)
    call.db.insert(stored.plans, id=host.id, request=params.request, repairs=0)
    launching.admit(call.tx, Actor.of(call), host, [], agents=True)
    return Planned(id=IDS.show(host.id), runner=runner, tasks=[])


@method("plans.wait", "reads")
def wait_for_plan(call: Call, params: AwaitPlan) -> Planned | None:
    """A plan once it is made, or null if the wait is over first. `teams.run` takes its id."""
    host = find(call, params.id)
    if host.ended_at is None:
        call.wait_for(hosts.ending(host.id))
        return None
    return Planned(id=params.id, runner=host.runner, tasks=json.loads(text_of(call, host))["tasks"])


@method("plans.cancel", "repeatable")
def cancel_plan(call: Call, params: NamePlan) -> None:
    """End the agent that is making a plan."""
    host = find(call, params.id)
    ownership.require(call.tx, Actor.of(call), host.id)
    hosts.stop_host(call.tx, host)
