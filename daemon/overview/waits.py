"""What each thing waits for, in words."""

from ...storage import goals, notices, permissions, runs
from ...storage import overview as stored
from ...storage.database import Row
from ..core.call import Call
from ..goals.models import IDS as GOAL_IDS
from ..goals.models import Goal
from ..goals.workers import why_idle
from ..notices import board
from ..permissions import questions
from ..resources.live_requests import LiveRequests
from ..resources.views import why_waiting
from ..runs import budgets
from ..runs.limits import is_held
from ..sessions.ancestry import acting_id

_NAMED_TASKS = 3
_TEAM_WAITS = {"interrupted": "`roost team resume`: its host is gone", "cancelling": "its processes to end"}


class Waits:
    def __init__(self, call: Call) -> None:
        self._call = call
        self.ledger = LiveRequests(call.db)
        self._asked = {request.run_id: request for request in call.db.all(permissions.ASKED)}
        self._by_task = {request.task_id: request for request in self.ledger.waiting if request.task_id}
        self._by_peer = {request.peer_id: request for request in reversed(self.ledger.waiting) if not request.task_id}
        self._queues: dict[int, str | None] = {}

    def _approval(self, about: str) -> str | None:
        notice = self._call.db.one(notices.ABOUT, about=about)
        return notice and f"your answer to {board.IDS.show(notice.id)}"

    def _resource(self, request: Row) -> str | None:
        if not request:
            return None
        return f"a grant: {why_waiting(self._call.tx, self.ledger, request, request.project, with_durations=False)}"

    def of_run(self, run: Row) -> str | None:
        if asked := self._asked.get(run.id):
            return self._approval(questions.about(asked.id))
        return self._resource(self._by_peer.get(acting_id(self._call.db, run)))

    def of_peer(self, peer: Row) -> str | None:
        if peer.id in self._by_peer:
            return self._resource(self._by_peer[peer.id])
        for id in self._asked:
            run = self._call.db.get(runs.runs, id)
            if peer.id == acting_id(self._call.db, run):
                return self.of_run(run)
        return "input in its own session" if peer.phase == "waiting" and peer.model else None

    def of_goal(self, goal: Row, shown: Goal) -> str | None:
        if goal.status == "active":
            run = self._call.db.one(goals.UNFINISHED_RUN, id=goal.id)
            return run and self.of_run(run)
        if goal.status == "queued" and not shown.reason:
            if goal.project_id not in self._queues:
                self._queues[goal.project_id] = why_idle(self._call.tx, goal)
            return self._queues[goal.project_id]
        until = goal.resume_when or shown.resume_at or self._cause(goal.resume_on)
        return "; until ".join(filter(None, (shown.reason or why_idle(self._call.tx, goal), until))) or None

    def _cause(self, cause: str | None) -> str | None:
        kind, _, id = (cause or "").partition(":")
        if kind == "goal":
            return f"{GOAL_IDS.show(int(id))} ends"
        return {"message": "its owner gets a message", "team": "a team ends"}.get(kind)

    def of_team(self, team: Row, host: Row, counts: dict[str, int]) -> str | None:
        tx = self._call.tx
        if team.status in _TEAM_WAITS:
            return _TEAM_WAITS[team.status]
        if team.status != "running":
            is_unmerged = team.base and tx.db.value(stored.UNMERGED_TASK, team_id=team.id)
            return f"`roost team merge {team.name}`" if is_unmerged else None
        if team.unapproved:
            return self._approval(f"host:{host.id}")
        if is_held(tx, host):
            return "a provider's limit to lift"
        if team.open and not (counts.get("pending") or counts.get("running")):
            return "more tasks"
        return budgets.Budget.of_host(tx, host).shortfall()

    def of_task(self, task: Row, teams_wait: str | None) -> str | None:
        db = self._call.db
        if task.status != "pending":
            return self.of_run(db.get(runs.runs, task.run_id)) if task.status == "running" else None
        if approval := self._approval(f"task:{task.id}"):
            return approval
        if names := db.values(stored.AWAITED_TASKS, id=task.id, limit=_NAMED_TASKS):
            return ", ".join(names) + (f" and {task.unmet - len(names):,} more" if task.unmet > len(names) else "")
        turn = "its turn at a thread and its resources" if task.resources else "a free thread"
        return teams_wait or self._resource(self._by_task.get(task.id)) or turn
