"""Which tasks start, and what follows when one ends."""

import json
from collections.abc import Hashable

from ...peers.protocol import in_shell
from ...storage import resources, runs, sessions
from ...storage import teams as stored
from ...storage.database import Row
from ...storage.records import SORTED_JSON
from ..core.transaction import Transaction
from ..messaging import system_mail
from ..notices import board
from ..resources import dispatch
from ..runs import budgets, hosts, runners, worktrees
from ..runs.limits import Limits, free_threads, limits_of
from ..runs.models import Command, NextTurn, TurnReport, Worktree, outcome
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry
from . import prompts, task_grants
from .changes import (
    cancel_pending,
    cancel_task,
    change_task,
    change_team,
    end_if_idle,
    has,
    notice_about,
    skip_dependants,
)
from .models import IDS, counts

_RESULTS_BYTES = 100_000
_YIELD_SECONDS = 0.02


def team_limit(limits: Limits, jobs: int | None) -> int:
    return min(limits.lead, limits.machine, jobs or limits.lead)


class TeamWork:
    def advance(self, tx: Transaction, actor: Actor, host: Row) -> tuple[Hashable, ...]:
        team = tx.db.one(stored.BY_HOST, host_id=host.id)
        budget = budgets.Budget.of_host(tx, host)
        if (end := budget.deadline()) and tx.now >= end:
            cancel_pending(tx, team, budget.shortfall())
            change_team(tx, team, "cancel")
            hosts.stop_host(tx, host)
            return ()
        limits = limits_of(tx, host)
        if (threads := team_limit(limits, team.jobs)) != team.threads:
            team = tx.db.update(stored.teams, team, threads=threads)
        running = len(tx.db.all(runs.UNFINISHED, host_id=host.id))
        if lack := budget.shortfall():
            hosts.stop_waiting_for_thread(tx, host)
            # What is running may yet use less than it has reserved.
            if not running:
                cancel_pending(tx, team, lack)
                task_grants.give_up(tx, host)
                end_if_idle(tx, host, team)
            return (budgets.REFUNDS,)
        waiting = self._start(tx, actor, host, team, max(0, min(free_threads(tx.db, host, limits), threads - running)))
        self._note_wait_for_thread(tx, host, team, limits)
        return (hosts.THREADS, *(dispatch.answered(task.request_id) for task in waiting))

    def _start(self, tx: Transaction, actor: Actor, host: Row, team: Row, free: int) -> list[Row]:
        """Gives the tasks that wait for resources. For each set of those, one task asks at a time."""
        if free and tx.db.one(stored.ASKING, team_id=team.id):
            dispatch.dispatch(tx)
        candidates, waiting = tx.db.all(stored.ASKING, team_id=team.id), []
        while candidates or (free and (candidates := self._ready(tx, team, waiting, free))):
            task = candidates.pop(0)
            if task.resources and not task.request_id:
                task = tx.db.update(stored.tasks, task, request_id=task_grants.ask(tx, actor, host, task).id)
                candidates = []
            request = task.request_id and tx.db.get(resources.requests, task.request_id)
            if request and request.state not in ("waiting", "granted"):
                change_task(tx, team, task, "refuse", request.refusal or "its request for resources was ended")
                skip_dependants(tx, team, task, "failed")
                end_if_idle(tx, host, team)
            elif not free and request and request.state == "granted":
                # Another task took the thread that it was granted with, and may come to need these resources.
                task_grants.give_up(tx, host, task.id)
                tx.db.update(stored.tasks, task, request_id=None)
            elif not free or (request and request.state == "waiting"):
                waiting.append(task)
            else:
                subject = {"task_id": task.id, "check": task.verify, "agent": task.agent}
                run_id = hosts.start_run(tx, host, task.attempts + 1, task.runner, **subject)
                change_task(tx, team, task, "start", attempts=task.attempts + 1, run_id=run_id)
                free -= 1
        return [task for task in waiting if task.request_id]

    def _ready(self, tx: Transaction, team: Row, waiting: list[Row], most: int) -> list[Row]:
        queued = "".join(SORTED_JSON.encode(task.resources) for task in waiting)
        return tx.db.all(stored.READY, team_id=team.id, limit=most, queued=queued)

    def _note_wait_for_thread(self, tx: Transaction, host: Row, team: Row, limits: Limits) -> None:
        running = len(tx.db.all(runs.UNFINISHED, host_id=host.id))
        has_room = running < team.threads and tx.db.one(runs.THREADS, root_id=host.root_id).lead < limits.lead
        waits = bool(has_room and self._ready(tx, team, tx.db.all(stored.ASKING, team_id=team.id), 1))
        hosts.set_waits_for_thread(tx, host, waits)
        if host.waits_for_thread and (not waits or (running and free_threads(tx.db, host, limits, machine_only=True))):
            # Others may have been standing back for this one.
            tx.after_commit(tx.engine.schedule, hosts.look_again, tx.now + _YIELD_SECONDS)

    def command(self, tx: Transaction, host: Row, run: Row) -> Command:
        task = tx.db.get(stored.tasks, run.task_id)
        env = {"ROOST_TEAM": tx.db.get(stored.teams, task.team_id).name, "ROOST_TASK_ID": task.name}
        env["ROOST_RESULTS"] = _results(tx.db.all(stored.FOLLOWED, id=task.id))
        env |= task_grants.variables(tx, host, task) if task.resources else {}
        if not run.runner:
            return Command(argv=in_shell(task.command), env=env, timeout=task.timeout_seconds)
        brief = prompts.brief(tx, env["ROOST_TEAM"], task, env["ROOST_RESULTS"])
        command = runners.command(tx, host, run, brief, env)
        command.timeout = task.timeout_seconds
        return command

    def after_turn(self, tx: Transaction, actor: Actor, host: Row, run: Row, turn: TurnReport) -> NextTurn:
        return prompts.after_turn(tx, actor, run, turn)

    def runner_failed(self, tx: Transaction, host: Row, run: Row) -> None:
        team = tx.db.one(stored.BY_HOST, host_id=host.id)
        for id in [task.id for task in tx.db.all(stored.TASKS, team_id=team.id) if task.runner == run.runner]:
            if (task := tx.db.get(stored.tasks, id)).status in ("pending", "running"):
                cancel_task(tx, team, task, f"{run.runner} is unavailable")

    def worktree(self, tx: Transaction, host: Row, run: Row) -> Worktree:
        task = tx.db.get(stored.tasks, run.task_id)
        followed = [earlier.commit for earlier in tx.db.all(stored.FOLLOWED, id=task.id) if earlier.commit]
        where = worktrees.place(tx, IDS.show(task.team_id), task.name)
        attempts = tx.db.all(runs.OF_TASK, id=task.id)
        return worktrees.order(tx, host, run, where, followed, f"{task.name}: {task.command}", attempts)

    def is_accepted(self, tx: Transaction, run: Row) -> bool:
        return run.state == "succeeded"

    def subject(self, tx: Transaction, run: Row) -> str:
        task = tx.db.get(stored.tasks, Ancestry.of_run(tx.db, run.id).ordered_run.task_id)
        return f"task {task.name} of team {tx.db.get(stored.teams, task.team_id).name}"

    def run_ended(self, tx: Transaction, host: Row, run: Row) -> None:
        team, task = tx.db.one(stored.BY_HOST, host_id=host.id), tx.db.get(stored.tasks, run.task_id)
        if run.state == "succeeded":
            change_task(tx, team, task, "complete")
            tx.db.run(stored.SATISFY, id=task.id)
        elif run.state == "stopped" and host.state == "working" and not task.reason:
            change_task(tx, team, task, "retry", "the provider's usage limit was reached")
        elif run.state == "stopped":
            change_task(tx, team, task, "cancel", task.reason)
            if host.state == "working":
                skip_dependants(tx, team, task, "was cancelled")
        elif run.state == "interrupted":
            change_task(tx, team, task, "fail", outcome(run))
        elif task.failures < task.retries:
            change_task(tx, team, task, "retry", outcome(run), failures=task.failures + 1)
        else:
            change_task(tx, team, task, "fail", outcome(run))
            skip_dependants(tx, team, task, "failed")
        if task.resources:
            task_grants.give_up(tx, host, task.id)
        end_if_idle(tx, host, team)

    def host_ended(self, tx: Transaction, host: Row) -> None:
        team = tx.db.one(stored.BY_HOST, host_id=host.id)
        task_grants.give_up(tx, host)
        tx.wake(hosts.THREADS)
        for task in tx.db.all(stored.ASKING, team_id=team.id):
            tx.db.update(stored.tasks, task, request_id=None)
        done = "fail" if has(tx, team, "failed", "cancelled", "skipped") else "complete"
        team = change_team(tx, team, {"done": done, "stopped": "confirm", "lost": "interrupt"}[host.state], open=None)
        tally = ", ".join(f"{number} {status}" for status, number in counts(tx, team).items()) or "no tasks"
        lead = tx.db.one(sessions.BY_ID, id=team.lead_id)
        # A lead that exists only for this team has nobody to read its mail.
        if not (lead.generated and lead.kind in ("lead", None)):
            system_mail.tell(tx, lead, "team", f"Team {team.name} {team.status}: {tally}.")
        if team.status in ("failed", "interrupted"):
            how = "failed" if team.status == "failed" else "lost its host and waits"
            text = (
                f"Team {team.name} {how}: {tally}. `roost team status {team.name}` shows its tasks, "
                f"and `roost team resume {team.name}` runs those that did not complete."
            )
            board.post(tx, team.project_id, f"team_{team.status}", notice_about(team), text)


def _results(followed: list[Row]) -> str:
    """JSON: the end of each one's output, by id. It must fit in one variable."""
    results, room = {}, _RESULTS_BYTES
    for task in followed:
        room -= len(json.dumps({task.name: task.output}))
        if room < 0:
            return json.dumps({**results, "[cut]": "`roost tasks logs ID` has the rest"})
        results[task.name] = task.output
    return json.dumps(results)
