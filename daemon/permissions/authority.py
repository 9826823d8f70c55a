"""Whose rules hold for some work. A model has those that the person gave it, and can pass on no more."""

import os
from collections.abc import Iterable

from ...peers.protocol import RoostError
from ...storage import runs
from ...storage.database import Row
from ...storage.runs import OWN_RUNNER
from ..config.overrides import Overrides
from ..config.resolver import Standpoint, kept_settings
from ..core.call import Call
from ..core.transaction import Transaction
from ..runs import hosts
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry
from ..text.rules.spelling import MODES, Mode
from . import workspaces
from .rules import Rules, Surroundings


def granted(host: Row) -> list[str]:
    """What `--allow` gave it."""
    return host.allow


def rules_at(tx: Transaction, standpoint: Standpoint, allow: Iterable[str], mode: Mode | None = None) -> Rules:
    configured = kept_settings(tx, standpoint).permissions
    return Rules((*configured.allow, *allow), tuple(configured.deny), mode or configured.mode, tuple(configured.paths))


def rules_for(tx: Transaction, host: Row, run: Row = None) -> list[Rules]:
    """A host's own, and those of each agent's run that it is under. Each must allow what is done.

    Work that Roost's own agent hands on has that agent's `--allow` and mode, unless it was given its own.
    """
    found: list[Rules] = []
    allow, mode = [], None
    around = Ancestry.of_run(tx.db, run.id if run else host.parent_run_id).runs
    for each in reversed(Ancestry.of_host(tx.db, host).hosts):
        allow, mode = granted(each) or allow, each.mode or mode
        its_runs = [one for one in around if one.host_id == each.id and one.runner]
        if each is host or its_runs:
            rules = rules_at(tx, each, allow, mode)
            found += [rules, *(rules._replace(mode=one.mode) for one in its_runs if one.mode)]
        if not any(one.runner == OWN_RUNNER for one in its_runs):
            allow, mode = [], None
    return found


def mode_of(each: Iterable[Rules]) -> Mode:
    return MODES[min(MODES.index(rules.mode) for rules in each)]


def setting_of(tx: Transaction, host: Row, run: Row) -> Surroundings:
    return Surroundings(workspace_of(tx, run), tx.engine.home.path, Overrides.load(host.overrides).config)


def workspace_of(tx: Transaction, run: Row) -> str:
    host = tx.db.one(runs.HOST_BY_ID, id=run.host_id)
    return (
        hosts.WORK.of(tx.engine)[host.kind].worktree(tx, host, Ancestry.of_run(tx.db, run.id).ordered_run).path
        if host.base
        else host.workspace
    )


def require_narrow_workspace(tx: Transaction, host: Row) -> None:
    """Agents that may edit freely are not started in a home folder or a system's. A worktree of one is a copy."""
    if host.base or host.kind == "plan" or not all(rules.opens_workspace for rules in rules_for(tx, host)):
        return
    if refusal := workspaces.refusal(host.workspace):
        raise RoostError(
            "NOT_ALLOWED",
            f"{refusal}. Work in a project's own folder, with `git init` if it lies in a larger repository. "
            "Here an agent may read, and edit what you approve or what a rule such as `edit:notes/*` names.",
        )


def require_edits(tx: Transaction, host: Row) -> None:
    """Nobody would see the questions of work that is left alone, so it would only wait and fail."""
    require_narrow_workspace(tx, host)
    each = rules_for(tx, host)
    if host.detached and mode_of(each) != "plan" and not all(rules.may_edit for rules in each):
        raise RoostError(
            "NOT_ALLOWED",
            "Left alone, these agents could not even edit a file. Start the work with `--allow edits`, "
            "or set `permissions.allow`. A deny rule, or the rules of the agent that leads them, would still hold.",
        )


def excess(call: Call, model: Row, host: Row) -> list[str]:
    """What a host's agents would have beyond the configured rules in the model's own workspace, in words."""
    run = next(iter(Actor.of(call).enclosing_runs()), None)
    if run and run.host_id == host.id:
        return []
    own = workspace_of(call.tx, run) if run else model.workspace
    project_id = (call.db.one(runs.HOST_BY_ID, id=run.host_id) if run else model).project_id
    # A checkout or a project inside its own has other settings, or none.
    is_own = (host.project_id, host.workspace) == (project_id, os.path.realpath(own))
    is_wider = host.mode and not run and MODES.index(host.mode) > MODES.index(rules_at(call.tx, host, ()).mode)
    return [
        *(f"agents with --allow {rule}" for rule in granted(host)),
        *([f"agents with --mode {host.mode}"] if is_wider else []),
        *([] if is_own else ["agents outside its own workspace"]),
        *([] if host.overrides == Actor.of(call).given_overrides() else ["agents under other settings than its own"]),
    ]
