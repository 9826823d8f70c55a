"""The journal against Roost's records, once all is healed. Each claim comes with the cases that break it."""

import signal
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

from roost.peers import Client

from .journal import entries, read

Claims = dict[str, list]
CAUSED_BY_A_KILL = ("DAEMON_UNAVAILABLE", "HOST_FAILED")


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
        "no id names two messages": _twice(id for _, id in got),
        "no message comes again once acknowledged": _after("acked", "got"),
        "no receipt says consumed before the reader has the text": early,
        "every receipt ends as consumed": [id for _, id in got if me.status(id).state != "consumed"],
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


def _commands(me: Client) -> Claims:
    ended = {subject for subject, _ in read("ended")}
    return {
        "no attempt runs twice": _twice(read("began")),
        "no two attempts at one thing overlap": read("overlap"),
        "the capacity is never exceeded": [subject for subject, slot in read("slot") if slot < 0],
        "a `roost run` that exits 0 ran its command": [
            token for token, status, _ in read("ran") if status == 0 and token not in ended
        ],
        "`roost run` fails only by a kill": [
            (status, said)
            for _, status, said in read("ran")
            if status not in (0, -signal.SIGKILL) and not (status == 125 and "daemon" in said)
        ],
        "nothing is left held or queued": [each for each in me.resources() if each.in_use or each.queue],
        "clients see no error but those of a kill": [each for each in read("error") if each[1] not in CAUSED_BY_A_KILL],
    }


def claims(me: Client, teams: dict[str, Any]) -> Claims:
    idle = [kind for kind in ("sent", "acked", "added", "started", "slot", "ended") if not read(kind)]
    return {"every kind of load ran": idle} | _messages(me) | _goals(me) | _teams(teams) | _commands(me)
