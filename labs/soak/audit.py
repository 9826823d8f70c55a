"""The journal against Roost's records, once all is healed. Each claim comes with the cases that break it."""

import signal
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import Any

from roost.peers import Client

from .journal import RESOURCE, entries, read

Claims = dict[str, list]


def _twice(items: Iterable[Hashable]) -> list:
    return [item for item, count in Counter(items).items() if count > 1]


def _after(final: str, *later: str) -> list:
    """Entries of the `later` kinds that name something which already had its `final` entry."""
    closed, found = set(), []
    for kind, *facts in entries():
        if kind == final:
            closed.add(facts[0])
        elif kind in later and closed.intersection(facts):
            found.append((kind, *facts))
    return found


def _messages(me: Client) -> Claims:
    got = set(read("got"))
    seen, early = set(), []
    for kind, *facts in entries():
        if kind == "got":
            seen.add(facts[1])
        elif kind == "receipt" and facts[1] == "consumed" and facts[0] not in seen:
            early.append(facts[0])
    return {
        "every acknowledged send arrives": sorted(set(read("sent")) - got),
        "no send becomes two messages": _twice(text for text, _ in got),
        "a send that failed for want of room is not stored": sorted(
            {text for text, code in read("unsent") if code == "STORAGE_FAILED"} & {text for text, _ in got}
        ),
        "every question is answered": sorted(
            {f"{text}!" for text, _ in got if text.endswith("?")} - {text for text, _ in got}
        ),
        "no id names two messages": _twice(id for _, id in got),
        "no message comes again once acknowledged": _after("acked", "got"),
        "no receipt says consumed before the reader has the text": early,
        "every receipt ends as consumed or replied": [
            id for text, id in got if me.status(id).state != ("replied" if text.endswith("?") else "consumed")
        ],
    }


def _goals(me: Client) -> Claims:
    goals = me.goals(all=True)
    worked = {subject for subject, *_ in read("ended") + read("took")}
    return {
        "every acknowledged goal is kept": sorted(set(read("added")) - {(goal.objective, goal.id) for goal in goals}),
        "no goal is added twice": _twice(goal.objective for goal in goals),
        "every goal completes": [(goal.id, goal.status) for goal in goals if goal.status != "complete"],
        "no goal completes without its work": [goal.id for goal in goals if goal.id not in worked],
        "no goal is handed out once its completion is acknowledged": _after("completed", "took", "began"),
    }


def _teams(teams: dict[str, Any]) -> Claims:
    tasks = {f"{name}.{task.id}": task for name, team in teams.items() for task in team.tasks}
    ended, early = set(), []
    for kind, *facts in entries():
        if kind == "ended":
            ended.add(tuple(facts))
        elif kind == "began" and (task := tasks.get(facts[0])):
            needs = (f"{facts[0].partition('.')[0]}.{id}" for id in task.after)
            early += [(facts[0], need) for need in needs if (need, tasks[need].attempts) not in ended]
    return {
        "every acknowledged team is kept": sorted(
            set(read("started")) - {(name, team.id) for name, team in teams.items()}
        ),
        "every task completes": [
            (name, task.status, task.reason) for name, task in tasks.items() if task.status != "completed"
        ],
        "a task's last attempt ran to its end": [
            name for name, task in tasks.items() if (name, task.attempts) not in ended
        ],
        "no task begins before those that it follows end": early,
    }


def _commands(me: Client, codes: Collection[str]) -> Claims:
    ended, excess = {subject for subject, _ in read("ended")}, [what for (what,) in read("excess")]
    # Until it starts, a command is a fork of `roost run`, and may be the one that is killed.
    excuses = ["daemon", "database" if "STORAGE_FAILED" in codes else "was killed while it waited"]
    return {
        "no attempt runs twice": _twice(read("began")),
        "no two attempts at one thing overlap": [what for what in excess if what.startswith("work-")],
        "no team runs more tasks at once than it may": [what for what in excess if what.startswith("jobs-")],
        "the capacity is never exceeded": [what for what in excess if what == RESOURCE],
        "a `roost run` that exits 0 ran its command": [
            token for token, status, _ in read("ran") if status == 0 and token not in ended
        ],
        "`roost run` fails only by a fault": [
            (status, said)
            for _, status, said in read("ran")
            if status not in (0, -signal.SIGKILL) and not (status == 125 and any(word in said for word in excuses))
        ],
        "nothing is left held or queued": [each for each in me.resources() if each.in_use or each.queue],
        "clients see no error but those of a fault": [each for each in read("error") if each[1] not in codes],
    }


def _events(me: Client) -> Claims:
    events = me.events(machine=True)
    return {
        "the event log has no gap": [event.seq for seq, event in enumerate(events, 1) if event.seq != seq][:1],
        "no team is made twice": _twice(
            name for name, _ in {(e.data["team"], e.data["team_id"]) for e in events if e.type == "team_running"}
        ),
    }


def claims(me: Client, teams: dict[str, Any], codes: Collection[str]) -> Claims:
    """`codes` are the errors that the faults excuse."""
    filled = {what.partition("-")[0] for (what,) in read("full")}
    found = (
        {"the load met its limits": sorted({RESOURCE, "jobs"} - filled)} | _messages(me) | _goals(me) | _teams(teams)
    )
    return found | _commands(me, codes) | _events(me)
