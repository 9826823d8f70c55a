"""The pane of teams: each with its tasks, and under a task the sub-agents and teams that it started."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .. import output
from .feed import Snapshot
from .rows import Action, Cell, Listing, Row, bar, cancel, log, send, state, waiting


def _live(run: dict[str, Any]) -> Cell:
    return waiting(run["waits"]) if run["waits"] else (output.plain_log(run["last_line"]), "dim")


def _page(label: str, team: dict[str, Any], skip: int | None) -> Action:
    return Action(label, "page", params={"team": team["id"], "skip": skip})


class _Forest:
    def __init__(self, snapshot: Snapshot, pages: dict[str, int]) -> None:
        self._pages = pages
        self._page_tasks = snapshot["page_tasks"]
        self._runs = {run["id"]: run for run in snapshot["runs"]}
        self._drawn: set[int] = set()
        self._under: dict[str | None, list[dict[str, Any]]] = defaultdict(list)
        self._nodes = snapshot["teams"] + [run for run in snapshot["runs"] if run["parent"] or run["kind"] != "team"]
        for node in self._nodes:
            self._under[node["parent"]].append(node)

    def rows(self) -> Iterator[Row]:
        # What has a parent comes last, and is left over only if that parent is not listed.
        for node in sorted(self._nodes, key=lambda each: bool(each["parent"])):
            yield from self._node(node, "", "")

    def _node(self, node: dict[str, Any], lead: str, margin: str) -> Iterator[Row]:
        if id(node) not in self._drawn:
            self._drawn.add(id(node))
            yield from (self._team if "tasks" in node else self._run)(node, lead, margin)

    def _children(self, run: str | None, margin: str) -> Iterator[Row]:
        for node in (nodes := self._under[run] if run else []):
            last = node is nodes[-1]
            yield from self._node(node, margin + ("└ " if last else "├ "), margin + ("  " if last else "│ "))

    def _run(self, run: dict[str, Any], lead: str, margin: str) -> Iterator[Row]:
        cells = [(lead + run["peer"], "" if lead else "bold"), state("running")]
        actions = log(run["id"], run["peer"]) | send(run["peer"])
        yield Row(run["id"], run["project"], cells, run["runner"] or run["kind"], _live(run), run["id"], actions)
        yield from self._children(run["id"], margin)

    def _team(self, team: dict[str, Any], lead: str, margin: str) -> Iterator[Row]:
        counts, skip, tasks = team["counts"], self._pages.get(team["id"]), team["tasks"]
        total, done = sum(counts.values()), counts.get("completed", 0)
        paging = {"space": _page("all tasks", team, 0) if skip is None else _page("fold", team, None)}
        if skip is not None and skip + len(tasks) < total:
            paging["]"] = _page("next", team, skip + self._page_tasks)
        if skip:
            paging["["] = _page("previous", team, max(0, skip - self._page_tasks))
        rest = [f"{number:,} {status}" for status, number in counts.items() if status != "completed"]
        rest += [] if skip is None else [f"showing {skip + 1:,}-{skip + len(tasks):,}"]
        text = f"{bar(done / (total or 1))} {done:,}/{total:,}  {', '.join(rest)}"
        actions = paging.copy()
        if team["status"] in ("running", "interrupted"):
            actions |= cancel("teams.cancel", f"team {team['name']}", id=team["id"])
        cells = [(lead + team["name"], "bold"), state(team["status"])]
        more = f"led by {team['lead']}, at most {team['threads']} at once"
        yield Row(team["id"], team["project"], cells, text, waiting(team["waits"]), more, actions)
        for task in tasks:
            last = task is tasks[-1]
            row = self._task(team, task, margin + ("└ " if last else "├ "))
            row.actions |= paging
            yield row
            yield from self._children(task["run"], margin + ("  " if last else "│ "))

    def _task(self, team: dict[str, Any], task: dict[str, Any], lead: str) -> Row:
        name, status, run = task["id"], task["status"], self._runs.get(task["run"])
        note = _live(run) if run else waiting(task["waits"]) if task["waits"] else (task["reason"] or "", "red")
        actions = log(task["run"], name)
        if team["status"] == "running" and status in ("pending", "running"):
            actions |= cancel("tasks.cancel", f"task {name}", id=name, team=team["name"])
        elif team["status"] == "running" and status != "completed":
            actions["r"] = Action("retry", "call", "tasks.retry", {"id": name, "team": team["name"]}, f"{name} queued")
        if run and run["peer"] != team["lead"]:
            actions |= send(run["peer"])
        cells, more = [(lead + name, ""), state(status)], task["command"]
        if status == "failed" and "r" not in actions:
            more += f"\n`roost team resume {team['name']}` runs again what did not complete."
        return Row(f"{team['id']}/{name}", team["project"], cells, "", note, more, actions)


def teams(snapshot: Snapshot, pages: dict[str, int]) -> Listing:
    rows = list(_Forest(snapshot, pages).rows())
    unlisted = snapshot["totals"]["teams"] - len(snapshot["teams"])
    summary = f"{len(snapshot['runs'])} running" + f", {unlisted:,} teams not listed" * bool(unlisted)
    return Listing(rows, summary if rows else "none")
