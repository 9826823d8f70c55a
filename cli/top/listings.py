"""A snapshot as the rows of each pane, but for that of teams."""

from collections import Counter
from typing import Any

from .. import output, status_view
from .feed import Snapshot
from .rows import Action, Cell, Listing, Row, bar, cancel, log, send, state, waiting

_NEARLY_SPENT = 0.8
ADD_GOAL = {"n": Action("new", "write", "goals.add", {}, "New goal", "objective")}


def _summary(snapshot: Snapshot, name: str, by: str) -> str:
    counts = [f"{number} {word}" for word, number in sorted(Counter(each[by] for each in snapshot[name]).items())]
    unlisted = snapshot["totals"][name] - len(snapshot[name])
    return ", ".join(counts + [f"{unlisted:,} not listed"] * bool(unlisted))


def _notice(notice: dict[str, Any]) -> Row:
    id = notice["id"]
    actions = {"a": Action("acknowledge", "call", "notices.ack", {"id": id}, f"{id} acknowledged")}
    if notice["asks"]:
        yes = {"id": id, "approve": True}
        actions = {
            "a": Action("approve", "confirm", "notices.decide", yes, f"Approve {id}?"),
            "r": Action("refuse", "confirm", "notices.decide", {**yes, "approve": False}, f"Refuse {id}?"),
        }
        if notice["action"]:
            question = f"Approve {id}, and the same again while this work lasts?"
            actions["A"] = Action("for this work", "confirm", "notices.decide", {**yes, "scope": "session"}, question)
    cells = [(id, "bold"), (notice["kind"].replace("_", " "), "bold red" if notice["asks"] else "yellow")]
    return Row(id, notice["project"], cells, notice["text"], actions=actions | log(notice["run"], id))


def _to_control(resource: dict[str, Any], request: dict[str, Any]) -> Row:
    id = request["id"]
    actions = {
        "a": Action("approve", "confirm", "resources.grant", {"id": id}, f"Grant {id}?"),
        "r": Action("refuse", "confirm", "resources.refuse", {"id": id}, f"Refuse {id}?"),
    }
    text = f"{request['peer']} asks for {resource['name']}: {request['purpose']}"
    return Row(f"{resource['name']}/{id}", None, [(id, "bold"), ("controller", "bold red")], text, actions=actions)


def notices(snapshot: Snapshot) -> Listing:
    rows = [_to_control(resource, request) for resource, request in status_view.to_control(snapshot)]
    total = len(rows) + snapshot["totals"]["notices"]
    return Listing(rows + [_notice(each) for each in snapshot["notices"]], str(total or "nothing"))


def _peer(peer: dict[str, Any]) -> Row:
    cells = [
        (peer["name"], "bold"),
        (peer["kind"] or "", ""),
        state(peer["phase"]),
        (peer["branch"] or "", "magenta"),
        (f"{peer['unread']} unread" if peer["unread"] else "", "cyan"),
    ]
    key, note = f"{peer['name']}@{peer['project']}", waiting(peer["waits"])
    return Row(key, peer["project"], cells, peer["doing"] or "", note, f"in {peer['workspace']}", send(peer["name"]))


def peers(snapshot: Snapshot) -> Listing:
    # Those that wait come first, as the pane may have room for only a few.
    ordered = sorted(snapshot["peers"], key=lambda peer: (not peer["waits"], peer["phase"] == "offline"))
    return Listing([_peer(each) for each in ordered], _summary(snapshot, "peers", "phase") or "nobody is online")


def _budget(goal: dict[str, Any]) -> tuple[Cell, str]:
    """A bar for the budget that is nearest its end, and all that was used in words."""
    used = {
        "tokens": (goal["tokens_used"] or 0, goal["token_budget"]),
        "s": (goal["active_seconds"], goal["time_budget"]),
    }
    limited = {unit: pair for unit, pair in used.items() if pair[1]}
    words = [f"{spent:,.0f} of {most:,.0f} {unit}" for unit, (spent, most) in limited.items()]
    words += [f"${goal['cost_usd']:.2f}"] if goal["cost_usd"] else []
    if not limited:
        return ("", ""), ", ".join(words)
    part = max(spent / most for spent, most in limited.values())
    return (f"{bar(part)}{part:4.0%}", "red" if part >= _NEARLY_SPENT else "cyan"), ", ".join(words)


def _goal(goal: dict[str, Any], last_lines: dict[str, str]) -> Row:
    id, status, place = goal["id"], goal["status"], goal["place"]
    verb = "resume" if status in ("paused", "blocked", "waiting") else "pause"
    actions = {
        "p": Action(verb, "call", f"goals.{verb}", {"id": id}, f"{id} {verb}d"),
        "e": Action("edit", "write", "goals.edit", {"id": id}, f"Objective of {id}", "objective"),
        "K": Action("up", "call", "goals.move", {"id": id, "place": max(1, place - 1)}, f"{id} moved"),
        "J": Action("down", "call", "goals.move", {"id": id, "place": place + 1}, f"{id} moved"),
        **cancel("goals.cancel", f"goal {id}", id=id),
        **log(goal["run"], id),
        **ADD_GOAL,
        **(send(goal["owner"]) if goal["owner"] else {}),
    }
    meter, used = _budget(goal)
    note = waiting(goal["waits"], "waits for " if status == "active" else "")
    note = note if goal["waits"] else (output.plain_log(last_lines.get(goal["run"], "")), "dim")
    cells = [(id, "bold"), state(status), (goal["owner"] or "", ""), meter]
    return Row(id, goal["project"], cells, goal["objective"], note, used, actions)


def goals(snapshot: Snapshot) -> Listing:
    last_lines = {run["id"]: run["last_line"] for run in snapshot["runs"]}
    rows = [_goal(each, last_lines) for each in snapshot["goals"]]
    return Listing(rows, _summary(snapshot, "goals", "status") or "the queue is empty")


def _request(key: str, request: dict[str, Any], *, last: bool) -> Row:
    id, peer = request["id"], request["peer"]
    if request["state"] == "granted":
        end = {"x": Action("release", "confirm", "resources.release", {"which": id}, f"End the grant {id}?")}
        how = ("holds", "green")
    else:
        end, how = cancel("resources.cancel", f"request {id}", which=id), (f"#{request['place']} in line", "yellow")
    cells = [(f"{'└' if last else '├'} {peer}", ""), how]
    since = f"{id}, since {output.clock(request['since'])}"
    return Row(f"{key}/{id}", None, cells, request["purpose"], waiting(request["reason"], ""), since, end | send(peer))


def resources(snapshot: Snapshot) -> Listing:
    rows = []
    for resource in snapshot["resources"]:
        key, used, capacity = f"{resource['name']}@{resource['project']}", resource["in_use"], resource["capacity"]
        cells = [(resource["name"], "bold"), (f"{bar(used / capacity)} {used}/{capacity}", "cyan" if used else "dim")]
        text = f"controlled by {resource['controller']}" if resource["controller"] else ""
        queued = (f"{resource['waiting']} waiting" if resource["waiting"] else "", "yellow")
        rows.append(Row(key, resource["project"], cells, text, queued))
        requests = resource["holders"] + resource["queue"]
        rows += [_request(key, each, last=each is requests[-1]) for each in requests]
    held = sum(len(each["holders"]) for each in snapshot["resources"])
    queued = sum(each["waiting"] for each in snapshot["resources"])
    return Listing(rows, f"{held} held, {queued} waiting" if rows else "none")


def messages(snapshot: Snapshot) -> Listing:
    rows = [
        Row(
            each["id"],
            each["project"],
            [(output.clock(each["sent_at"]), "dim"), (f"{each['sender']} → {each['to']}", ""), state(each["state"])],
            each["text"] or "",
            more=each["id"],
            actions=send(each["to"] if each["sender"] == snapshot["peer"] else each["sender"]),
        )
        for each in snapshot["messages"]
    ]
    return Listing(rows, "newest first" if rows else "none", newest_first=True)
