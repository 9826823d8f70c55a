"""Sub-agents."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import runs, sessions
from ...storage.runs import OWN_RUNNER
from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..runs import budgets, hosts, task_peers
from ..runs.agents import calling_run
from ..runs.limits import free_threads, limits_of, require_threads
from ..runs.models import IDS
from ..sessions.actor import Actor
from ..sessions.run_markers import run_marker
from . import definitions


class Delegate(Params):
    prompt: Annotated[str, Field(pattern=r"\S", max_length=1 << 20)]
    agent: Annotated[str | None, Field(description="A definition.")] = None
    wait: Wait = 0


class SubAgent(Result):
    run: str
    marker: Annotated[str, Field(description="Its value of `ROOST_RUN`.")]
    peer: str


@method("agents.delegate", "changes")
def delegate(call: Call, params: Delegate) -> SubAgent | None:
    """For a host: a further run under the caller's, once a thread is free. Null if the wait is over first."""
    (lead, host), tx = calling_run(call.tx, Actor.of(call)), call.tx
    if lead.state != "running":
        raise RoostError("INVALID_STATE", "The run is over.")
    if not call.was_parked:
        require_threads(tx, host, lead.id)
        definitions.find(tx, host, params.agent)
    if lack := budgets.Budget.of_run(tx, lead.id).exceeded_by(budgets.Amount(requests=1)):
        raise RoostError("BUDGET_EXHAUSTED", f"No sub-agent was started: {lack.text}.")
    # The first takes the thread of its waiting lead, who has it back when the last ends.
    if call.db.one(runs.CHILDREN, id=lead.id) and not free_threads(call.db, host, limits_of(tx, host), delegating=True):
        call.wait_for(hosts.THREADS)
        return None
    run = call.db.get(runs.runs, hosts.start_run(tx, host, 1, OWN_RUNNER, parent_id=lead.id, agent=params.agent))
    peer = call.db.get(sessions.peers, task_peers.peer_of(call.tx, run) or 0)
    return SubAgent(run=IDS.show(run.id), marker=run_marker(host, run), peer=peer.name)
