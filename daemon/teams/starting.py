"""Starting teams."""

import os
from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import runs
from ...storage import teams as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, method
from ..permissions import authority
from ..resources.live_requests import LiveRequests
from ..resources.requests import enclosing_grants
from ..runs import budgets, hosts, launching, ownership
from ..runs.limits import limits_of, require_threads
from ..runs.models import Base
from ..sessions.actor import Actor
from ..text import names
from ..text.names import Name
from . import changes, plan, planning, scheduler
from .models import TEAM_LIFECYCLE, TeamSummary, summary
from .naming import NameTeam, find, task_in
from .task_rows import STOPPED, is_unapproved, lines_of, retry, task_row

Jobs = Annotated[int | None, Field(ge=1, lt=2**31, description="Lowers the thread limit for this team.")]


class Source(Params):
    file: Annotated[str, Field(description="The team file's name, whose suffix gives its format.")] = "team"
    text: Annotated[str | None, Field(description="Its content. Without it, the team is open and starts empty.")] = None
    plan: Annotated[str | None, Field(description="Instead of a file, the id from `plans.start`.")] = None


class LaunchTeam(launching.Launch, launching.Runners):
    jobs: Jobs = None
    grants: Annotated[str, Field(description="The value of `ROOST_GRANTS`.")] = ""


class RunTeam(LaunchTeam, Source):
    base: Base = None
    name: Annotated[Name | None, Field(description="Without it, one is made from the file's.")] = None
    confirmed: Annotated[bool, Field(description="The person has seen the plan, with its command lines.")] = False


class ResumeTeam(LaunchTeam, NameTeam):
    task: Annotated[str | None, Field(description="Only this one, and what was skipped because of it.")] = None


class Prospect(Source):
    jobs: Jobs = None
    allow: launching.Allow = []


def _read(call: Call, source: Source) -> list[plan.TaskPlan]:
    if source.plan:
        return call.tx.off_loop(
            plan.read, planning.FILE, planning.text_of(call, planning.find(call, source.plan))
        ).tasks
    return [] if source.text is None else call.tx.off_loop(plan.read, source.file, source.text).tasks


def _enlist(call: Call, params: LaunchTeam, directory: str, base: str | None, workspace: str) -> Row:
    lead = Actor.of(call).peer_unless_shell()
    within = [grant.id for grant in enclosing_grants(Actor.of(call), LiveRequests(call.db), params.grants)]
    host = launching.register_host(
        call.tx,
        Actor.of(call),
        "team",
        params.host,
        lead,
        directory=directory,
        detached=params.detached,
        base=base,
        within=within,
        workspace=workspace,
        allow=params.allow,
        runner=params.runner,
        available=params.available,
    )
    require_threads(call.tx, host)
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


@method("teams.isolated", "reads")
def is_isolated(call: Call, params: Prospect) -> bool:
    """Whether such a team has worktrees by default: where agents that can write run side by side."""
    rules, tasks = authority.rules_at(call.tx, call.caller, params.allow), _read(call, params)
    if params.jobs == 1 or rules.forbids_edits:
        return False
    # An open team is for agents if it is told what they may do.
    return plan.has_agents_side_by_side(tasks) if tasks else bool(params.allow) and rules.may_edit


@method("teams.run", "changes")
def run_team(call: Call, params: RunTeam) -> TeamSummary:
    """Check a team file and have a host run it. The lead is the acting peer, or else a generated one."""
    tasks = _read(call, params)
    host = _enlist(call, params, call.caller.directory, params.base, call.caller.workspace)
    team_id = call.db.insert(
        stored.teams,
        project_id=call.caller.project_id,
        name=_free_name(call, params),
        lead_id=host.peer_id,
        host_id=host.id,
        status="running",
        open=not tasks,
        jobs=params.jobs,
        threads=scheduler.team_limit(limits_of(call.tx, host), params.jobs),
        created_at=call.tx.now,
    )
    ids = {task.id: id for id, task in enumerate(tasks, call.db.value(stored.LAST_TASK_ID) + 1)}
    rows = [{"id": ids[task.id], **task_row(call, host, team_id, task)} for task in tasks]
    call.db.insert_many(stored.tasks, rows)
    links = [{"after_id": ids[earlier], "task_id": ids[task.id]} for task in tasks for earlier in set(task.after)]
    call.db.insert_many(stored.task_links, links)
    author = planning.find(call, params.plan).runner if params.plan and not params.confirmed else None
    agents = any(task.prompt for task in tasks) or bool(params.allow)
    launching.admit(call.tx, Actor.of(call), host, lines_of(call, *rows), agents=agents, author=author)
    return summary(call.tx, changes.announce(call.tx, team_id))


@method("teams.resume", "changes")
def resume_team(call: Call, params: ResumeTeam) -> TeamSummary:
    """Have a new host run the tasks that did not complete, in the team's directory."""
    team = find(call, params)
    ownership.require(call.tx, Actor.of(call), team.host_id)
    TEAM_LIFECYCLE.after(team.status, "resume", f"team {team.name}")
    again = [task for status in STOPPED for task in call.db.all(stored.WITH_STATUS, team_id=team.id, status=status)]
    if not again and not call.db.one(stored.WITH_STATUS, team_id=team.id, status="pending"):
        raise RoostError("INVALID_STATE", f"Every task of team {team.name} has completed. There is nothing to resume.")
    earlier, jobs = call.db.get(runs.hosts, team.host_id), params.jobs or team.jobs
    params.allow = params.allow or ([] if earlier.unapproved else earlier.allow)
    params.runner = params.runner or earlier.runner
    host = _enlist(call, params, team.directory, team.base, team.workspace)
    threads = scheduler.team_limit(limits_of(call.tx, host), jobs)
    team = changes.change_team(
        call.tx, team, "resume", host_id=host.id, lead_id=host.peer_id, jobs=jobs, threads=threads
    )
    budgets.hand_on(call.tx, earlier, host)
    hosts.look_again(call.tx)
    if params.task:
        retry(call, team, task_in(call, team, params.task))
    for task in () if params.task else again:
        if not is_unapproved(call, task):
            changes.change_task(call.tx, team, task, "retry", failures=0)
    for task in again:
        if call.db.get(stored.tasks, task.id).status in STOPPED:
            changes.skip_dependants(call.tx, team, task, "did not complete")
    if not (left := call.db.all(stored.WITH_STATUS, team_id=team.id, status="pending")):
        raise RoostError("INVALID_STATE", f"What is left of team {team.name} was never approved. Add it anew.")
    for runner in (needed := {task.runner for task in left if task.runner}):
        launching.runner_for(call.tx, host, runner)
    launching.admit(
        call.tx,
        Actor.of(call),
        host,
        lines_of(call, *(task._asdict() for task in left)),
        agents=bool(needed or params.allow),
    )
    return summary(call.tx, team)
