"""Teams and tasks."""

import json
import os
from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import runs
from ...storage import teams as stored
from ...storage.database import Row
from ..call import Call
from ..explain import quoted, suggestion
from ..notices import board
from ..resources.ledger import Ledger
from ..resources.requests import enclosing_grants
from ..runs import hosts
from ..runs import models as run_models
from ..runs.limits import limits_of, lineage
from ..runs.models import Base, Detached, HostPid, Run
from ..sessions import names
from ..sessions.directory import acting_peer_if_any, make_latent_peers
from ..sessions.names import Name
from ..table import Params, Wait, method
from . import plan, scheduler
from .models import IDS, TEAM_LIFECYCLE, Task, Team, TeamSummary, summary, task_view, view

_LISTED_TEAMS = 20
STOPPED = ("failed", "skipped", "cancelled")

TeamName = Annotated[str | None, Field(description="Without it, the latest that is running, or else the latest.")]


class Launch(Params):
    host: HostPid
    jobs: Annotated[int | None, Field(ge=1, lt=2**31, description="Lowers the thread limit for this team.")] = None
    detached: Detached = True
    grants: Annotated[str, Field(description="The value of `ROOST_GRANTS`.")] = ""


class RunTeam(Launch):
    file: Annotated[str, Field(description="The team file's name, whose suffix gives its format.")] = "team"
    text: Annotated[str | None, Field(description="Its content. Without it, the team is open and starts empty.")] = None
    base: Base = None
    name: Annotated[Name | None, Field(description="Without it, one is made from the file's.")] = None


class NameTeam(Params):
    name: TeamName = None
    id: Annotated[str | None, Field(description="Instead of the name.")] = None


class ResumeTeam(Launch, NameTeam):
    task: Annotated[str | None, Field(description="Only this one, and what was skipped because of it.")] = None


class AwaitTeam(NameTeam):
    wait: Wait = 0


class NameTask(Params):
    id: str
    team: Annotated[str | None, Field(description="Without it, the latest team that has such a task.")] = None


class TaskDetail(Task):
    team: str
    runs: list[Run]


def find(call: Call, named: NameTeam) -> Row:
    if not named.id:
        return by_name(call, named.name)
    team = call.db.one(stored.BY_ID, id=IDS.read(named.id))
    if not team or team.project_id != call.caller.project_id:
        raise IDS.unknown(named.id)
    return team


def by_name(call: Call, name: str | None) -> Row:
    here = {"project_id": call.caller.project_id}
    queries = [stored.BY_NAME] if name else [stored.RUNNING, stored.LATEST]
    if team := next(filter(None, (call.db.one(query, name=name, limit=1, **here) for query in queries)), None):
        return team
    if not name:
        raise RoostError("NOT_FOUND", "This project has no team yet. Start one with `roost team run FILE`.")
    hint = suggestion(name, (team.name for team in call.db.all(stored.LATEST, limit=_LISTED_TEAMS, **here)))
    raise RoostError("NOT_FOUND", f"There is no team {quoted(name)} here.{hint or ' `roost team` lists them.'}")


def _enlist(call: Call, params: Launch, directory: str, base: str | None, workspace: str) -> Row:
    lead = acting_peer_if_any(call)
    within = json.dumps([grant.id for grant in enclosing_grants(call, Ledger(call.tx), params.grants)])
    host = hosts.enlist(
        call,
        "team",
        params.host,
        lead,
        directory=directory,
        detached=params.detached,
        base=base,
        within=within,
        workspace=workspace,
    )
    limits = limits_of(call.tx, host)
    if not limits.lead:
        raise RoostError(
            "BUDGET_EXHAUSTED",
            "max_agents is 1, which leaves no thread beside the lead's own. "
            "To allow teams, raise it: `roost config set max_agents 9`.",
        )
    if sum(ancestor.kind == "team" for ancestor in lineage(call.db, host)) > limits.depth:
        raise RoostError(
            "BUDGET_EXHAUSTED", f"This task may not run a team of its own: teams.max_depth is {limits.depth}."
        )
    return host


def _free_name(call: Call, params: RunTeam) -> str:
    """A finished team gives up its name, so that a script can use the same one each time."""
    stem = names.slug(os.path.splitext(os.path.basename(params.file))[0], "team")
    for offer in names.numbered(params.name or (stem if stem[0].isalpha() else f"team-{stem}")):
        holder = call.db.one(stored.BY_NAME, project_id=call.caller.project_id, name=offer)
        if not holder or holder.finished_at:
            return offer
        if params.name:
            raise RoostError(
                "NAME_IN_USE", f"Team {offer} is {holder.status}. Use another name, or `roost team cancel {offer}`."
            )
    raise AssertionError("names never run out")


def task_row(call: Call, team_id: int, task: plan.TaskPlan, unmet: int) -> dict[str, Any]:
    return {
        "team_id": team_id,
        "name": task.id,
        "status": "pending",
        "command": task.run,
        "verify": task.verify and (call.settings.checks.get(task.verify) or task.verify),
        "resources": json.dumps(task.resources, sort_keys=True) if task.resources else None,
        "unmet": unmet,
        "attempts": 0,
        "failures": 0,
        "retries": task.retries,
        "timeout_seconds": task.timeout,
    }


def find_task(call: Call, id: str, team_name: str | None) -> tuple[Row, Row]:
    latest = not team_name and call.db.one(stored.WITH_TASK, project_id=call.caller.project_id, name=id)
    team = latest or by_name(call, team_name)
    if not (latest or team_name) and call.db.one(stored.BY_NAME, project_id=team.project_id, name=id):
        raise RoostError("NOT_FOUND", f"{id} is a team. `roost tasks list {id}` shows its tasks.")
    return team, task_in(call, team, id)


def task_in(call: Call, team: Row, id: str) -> Row:
    if found := call.db.one(stored.TASK_BY_NAME, team_id=team.id, name=id):
        return found
    hint = suggestion(id, (task.name for task in call.db.each(stored.TASKS, team_id=team.id)))
    raise RoostError("NOT_FOUND", f"Team {team.name} has no task {quoted(id)}.{hint}")


def retry(call: Call, team: Row, task: Row) -> None:
    """Make a task pending again, and those that were skipped for it alone."""
    if _is_unapproved(call, task):
        raise RoostError("NOT_ALLOWED", f"A model proposed {task.name}, and it was never approved. Add it anew.")
    stopped = _stopped_before(call, task)
    if task.status == "running" or stopped:
        cause = "it is running" if task.status == "running" else f"it comes after {stopped}, which did not complete"
        raise RoostError("INVALID_STATE", f"Cannot retry {task.name}: {cause}.")
    scheduler.change_task(call.tx, team, task, "retry", failures=0)
    for each in (reached := [task]):
        for dependant in call.db.all(stored.DEPENDANTS, id=each.id):
            if dependant.status == "skipped" and not (
                _stopped_before(call, dependant) or _is_unapproved(call, dependant)
            ):
                scheduler.change_task(call.tx, team, dependant, "retry", failures=0)
                reached.append(dependant)


def _is_unapproved(call: Call, task: Row) -> bool:
    """A model's task waits for the person as for one more task that it follows."""
    return task.unmet > sum(each.status != "completed" for each in call.db.all(stored.FOLLOWED, id=task.id))


def _stopped_before(call: Call, task: Row) -> str | None:
    return next((each.name for each in call.db.all(stored.FOLLOWED, id=task.id) if each.status in STOPPED), None)


@method("teams.run", "changes")
def run_team(call: Call, params: RunTeam) -> TeamSummary:
    """Check a team file and have a host run it. The lead is the acting peer, or else a generated one."""
    tasks = call.off_loop(plan.read, params.file, params.text).tasks if params.text is not None else []
    host = _enlist(call, params, call.caller.directory, params.base, call.caller.workspace)
    team_id = call.db.insert(
        stored.teams,
        project_id=call.caller.project_id,
        name=_free_name(call, params),
        lead_id=host.peer_id,
        host_id=host.id,
        status="running",
        open=params.text is None,
        jobs=params.jobs,
        threads=scheduler.team_limit(limits_of(call.tx, host), params.jobs),
        created_at=call.tx.now,
    )
    ids = {task.id: id for id, task in enumerate(tasks, call.db.value(stored.LAST_TASK_ID) + 1)}
    rows = [{"id": ids[task.id], **task_row(call, team_id, task, len(set(task.after)))} for task in tasks]
    call.db.insert_many(stored.tasks, rows)
    links = [{"after_id": ids[earlier], "task_id": ids[task.id]} for task in tasks for earlier in set(task.after)]
    call.db.insert_many(stored.task_links, links)
    if tasks:
        hosts.ask_approval_if_a_models(call, host, [line for task in tasks for line in (task.run, task.verify) if line])
    return summary(call.tx, scheduler.announce(call.tx, team_id))


@method("teams.resume", "changes")
def resume_team(call: Call, params: ResumeTeam) -> TeamSummary:
    """Have a new host run the tasks that did not complete, in the team's directory."""
    team = find(call, params)
    TEAM_LIFECYCLE.after(team.status, "resume", f"team {team.name}")
    again = [task for status in STOPPED for task in call.db.all(stored.WITH_STATUS, team_id=team.id, status=status)]
    if not again and not call.db.one(stored.WITH_STATUS, team_id=team.id, status="pending"):
        raise RoostError("INVALID_STATE", f"Every task of team {team.name} has completed. There is nothing to resume.")
    host, jobs = _enlist(call, params, team.directory, team.base, team.workspace), params.jobs or team.jobs
    threads, earlier_host_id = scheduler.team_limit(limits_of(call.tx, host), jobs), team.host_id
    team = scheduler.change_team(
        call.tx, team, "resume", host_id=host.id, lead_id=host.peer_id, jobs=jobs, threads=threads
    )
    # A new host is no new budget.
    spent = call.db.get(runs.hosts, earlier_host_id)
    if spent.requests:
        call.db.update(runs.hosts, host, requests=spent.requests, tokens=spent.tokens, cost_usd=spent.cost_usd)
    if params.task:
        retry(call, team, task_in(call, team, params.task))
    for task in () if params.task else again:
        if not _is_unapproved(call, task):
            scheduler.change_task(call.tx, team, task, "retry", failures=0)
    for task in again:
        if call.db.get(stored.tasks, task.id).status in STOPPED:
            scheduler.skip_dependants(call.tx, team, task, "did not complete")
    if not (left := call.db.all(stored.WITH_STATUS, team_id=team.id, status="pending")):
        raise RoostError("INVALID_STATE", f"What is left of team {team.name} was never approved. Add it anew.")
    hosts.ask_approval_if_a_models(call, host, [line for task in left for line in (task.command, task.verify) if line])
    return summary(call.tx, team)


@method("teams.list", "reads", in_client=True)
def teams(call: Call, _: Params) -> list[TeamSummary]:
    """This project's latest 20 teams, newest first."""
    found = call.db.all(stored.LATEST, project_id=call.caller.project_id, limit=_LISTED_TEAMS)
    return [summary(call.tx, team) for team in found]


@method("teams.status", "repeatable", in_client=True)
def team(call: Call, params: NameTeam) -> Team:
    """A team and its tasks."""
    make_latent_peers(call)
    return view(call.tx, find(call, params))


@method("teams.wait", "repeatable")
def wait_for_team(call: Call, params: AwaitTeam) -> Team | None:
    """A team once nothing of it runs, or null if the wait is over first. Its failure then needs no notice."""
    team = find(call, params)
    if team.status == "cancelling" or (
        team.status == "running" and not (team.open and scheduler.is_idle(call.tx, team))
    ):
        params.id = IDS.show(team.id)  # By the time it runs again, the name may mean another.
        hosts.wait_for_end(call, call.db.get(runs.hosts, team.host_id), scheduler.idleness(team.id))
        return None
    if team.status == "failed":
        board.withdraw(call.tx, scheduler.notice_about(team))
    return view(call.tx, team)


@method("teams.cancel", "changes")
def cancel_team(call: Call, params: NameTeam) -> TeamSummary:
    """End a team's process trees and start no more. It is `cancelling` until they are gone."""
    if (
        not (params.name or params.id)
        and len(running := call.db.all(stored.RUNNING, project_id=call.caller.project_id)) > 1
    ):
        raise RoostError("INVALID_PARAMS", f"Say which team to cancel: {', '.join(team.name for team in running)}.")
    team = find(call, params)
    if TEAM_LIFECYCLE.allows(team.status, "cancel"):
        team = scheduler.change_team(call.tx, team, "cancel")
        hosts.stop_host(call.tx, call.db.one(runs.HOST_BY_ID, id=team.host_id))
    return summary(call.tx, team)


@method("tasks.show", "repeatable", in_client=True)
def task(call: Call, params: NameTask) -> TaskDetail:
    """A task and its attempts."""
    make_latent_peers(call)
    team, found = find_task(call, params.id, params.team)
    attempts = [run_models.view(run) for run in call.db.all(runs.OF_TASK, id=found.id)]
    return TaskDetail(**dict(task_view(call.tx, found)), team=team.name, runs=attempts)
