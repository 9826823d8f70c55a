"""Plans."""

import json
from typing import Annotated, Any

from pydantic import Field

from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..runs import hosts, ownership
from ..sessions.actor import Actor
from . import planning
from .models import StartPlan


class NamePlan(Params):
    id: str


class AwaitPlan(NamePlan):
    wait: Wait = 0


class Planned(Result):
    id: str
    runner: str
    tasks: Annotated[
        list[dict[str, Any]], Field(description="The proposed tasks, as in a team file. Empty until the plan is made.")
    ]


@method("plans.start", "changes", stores_work=True)
def start_plan(call: Call, params: StartPlan) -> Planned:
    """Have a host's agent split a request into tasks. The agent may only read."""
    host = planning.start(call.tx, Actor.of(call), params)
    return Planned(id=planning.IDS.show(host.id), runner=planning.runner_of(host), tasks=[])


@method("plans.wait", "reads")
def wait_for_plan(call: Call, params: AwaitPlan) -> Planned | None:
    """Return a plan once it is made, or null if the wait ends first. `teams.run` takes the plan's id."""
    host = planning.find(call.tx, Actor.of(call), params.id)
    if host.ended_at is None:
        call.wait_for(hosts.ending(host.id))
        return None
    tasks = json.loads(planning.team_file_of(call.tx, host))["tasks"]
    return Planned(id=params.id, runner=planning.runner_of(host), tasks=tasks)


@method("plans.cancel", "repeatable")
def cancel_plan(call: Call, params: NamePlan) -> None:
    """End the agent that is making a plan."""
    tx, actor = call.tx, Actor.of(call)
    host = planning.find(tx, actor, params.id)
    ownership.require(tx, actor, host.id)
    hosts.stop_host(tx, host)
