"""Whose rules hold for some work. A model has those that the person gave it, and can pass on no more."""

import itertools
import json
import os
from collections.abc import Iterable

from ...peers.protocol import RoostError
from ...storage import runs
from ...storage.database import Row
from ..call import Call
from ..config.resolver import Standpoint
from ..runs import hosts
from ..runs.limits import lineage
from ..sessions.rights import enclosing_runs
from ..transaction import Transaction
from .rules import Rules


def granted(host: Row) -> list[str]:
    """What `--allow` gave it."""
    return json.loads(host.allow or "[]")


def rules_at(tx: Transaction, standpoint: Standpoint, allow: Iterable[str]) -> Rules:
    configured = tx.engine.config.resolve_kept(standpoint).settings.permissions
    return Rules((*configured.allow, *allow), tuple(configured.deny))


def rules_for(tx: Transaction, host: Row) -> list[Rules]:
    """A host's own, and those of each agent's run that it is under."""
    links = itertools.pairwise(lineage(tx.db, host))
    leads = [above for below, above in links if tx.db.get(runs.runs, below.parent_run_id).runner]
    return [rules_at(tx, each, granted(each)) for each in (host, *leads)]


def workspace_of(tx: Transaction, run: Row) -> str:
    host = tx.db.one(runs.HOST_BY_ID, id=run.host_id)
    return hosts.WORK[host.kind].worktree(tx, host, run).path if host.base else host.workspace


def require_edits(tx: Transaction, host: Row) -> None:
    """Nobody would see the questions of work that is left alone, so it would only wait and fail."""
    if host.detached and not all(rules.may_edit for rules in rules_for(tx, host)):
        raise RoostError(
            "NOT_ALLOWED",
            "Left alone, these agents could not even edit a file. Start the work with `--allow edits`, "
            "or set `permissions.allow`. A deny rule, or the rules of the agent that leads them, would still hold.",
        )


def excess(call: Call, model: Row, host: Row) -> list[str]:
    """What a host's agents would have beyond the configured rules in the model's own workspace, in words."""
    run = next(iter(enclosing_runs(call)), None)
    if run and run.host_id == host.id:
        return []
    own = workspace_of(call.tx, run) if run else model.workspace
    project_id = (call.db.one(runs.HOST_BY_ID, id=run.host_id) if run else model).project_id
    # A checkout or a project inside its own has other settings, or none.
    is_own = (host.project_id, host.workspace) == (project_id, os.path.realpath(own))
    return [
        *(f"agents with --allow {rule}" for rule in granted(host)),
        *([] if is_own else ["agents outside its own workspace"]),
        *([] if host.overrides == hosts.given_overrides(call) else ["agents under other settings than its own"]),
    ]
