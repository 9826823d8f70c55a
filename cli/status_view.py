"""How the overview is put in a line, and on one screen."""

from collections.abc import Sequence
from typing import Any

from . import output, team_view

Overview = dict[str, Any]
SCREEN_ROWS = 22


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def to_control(overview: Overview) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """The requests that wait for the acting peer as controller, each with its resource."""
    return [
        (resource, request)
        for resource in overview["resources"]
        for request in resource["queue"]
        if resource["controller"] == overview["peer"] and request["id"] in resource["undecided"]
    ]


def notices(overview: Overview) -> str | None:
    number = overview["totals"]["notices"] + len(to_control(overview))
    return f"{number} need{'s' * (number == 1)} you" if number else None


def unread(overview: Overview) -> str | None:
    return f"{overview['unread']} unread" if overview["unread"] else None


def goals(overview: Overview) -> str | None:
    return counted(overview["totals"]["goals"], "goal") if overview["totals"]["goals"] else None


def short(overview: Overview) -> str:
    """Only numbers and fixed words, since a prompt or tmux would interpret anybody's text."""
    online, running = overview["totals"]["online"], overview["threads"]["in_use"]
    parts = [notices(overview), unread(overview), online and f"{online} online", goals(overview)]
    return ", ".join(filter(None, [*parts, running and counted(running, "thread")]))


def _joined(*parts: str | None) -> str:
    return "  ".join(part.strip().partition("\n")[0] for part in parts if part)


def _waits(row: dict[str, Any]) -> str | None:
    return row["waits"] and f"[{output.headline(row['waits'])}]"


def _owner(goal: dict[str, Any]) -> str | None:
    return goal["owner"] and f"({goal['owner']})"


def _holders(resource: dict[str, Any]) -> str:
    return ", ".join(holder["peer"] for holder in resource["holders"])


def _sections(overview: Overview) -> dict[str, tuple[str, Sequence[Sequence[object]]]]:
    """By the command that shows all of one: its heading and rows."""
    return {
        "notices": (
            "Needs you",
            [(q["id"], "asks", f"{q['peer']} asks for {r['name']}") for r, q in to_control(overview)]
            + [(n["id"], "asks" if n["asks"] else "tells", " ".join(n["text"].split())) for n in overview["notices"]],
        ),
        "peers list --all": (
            "Peers",
            [
                (p["name"], p["phase"], _joined(p["unread"] and f"{p['unread']} unread", _waits(p), p["doing"]))
                for p in overview["peers"]
            ],
        ),
        "goals": (
            "Goals",
            [
                (g["id"], g["status"], _joined(output.fitted(g["objective"], 32), _owner(g), _waits(g)))
                for g in sorted(overview["goals"], key=lambda goal: goal["status"] != "active")
            ],
        ),
        "team": (
            "Teams",
            [(t["name"], t["status"], _joined(team_view.tally(t["counts"]), _waits(t))) for t in overview["teams"]],
        ),
        "resources": (
            "Resources",
            [
                (r["name"], f"{r['waiting']} waiting", (r["holders"] and f"held by {_holders(r)}") or None)
                for r in overview["resources"]
                if r["holders"] or r["waiting"]
            ],
        ),
    }


def screen(overview: Overview, prefix: str) -> str:
    """`prefix` is what a command starts with where the person is."""
    threads = overview["threads"]
    title = f"{overview['peer']} in {overview['project']}: {unread(overview) or 'no unread mail'}"
    lines = [f"{title}, {threads['in_use']} of {threads['limit']} threads in use"]
    sections = {command: section for command, section in _sections(overview).items() if section[1]}
    room = SCREEN_ROWS - 1 - len(sections)
    shares = {}
    for left, (command, (_, rows)) in enumerate(sorted(sections.items(), key=lambda each: len(each[1][1]))):
        shares[command] = min(len(rows), room // (len(sections) - left))
        room -= shares[command]
    for command, (heading, rows) in sections.items():
        total = overview["totals"].get(command.split()[0], len(rows))
        shown = rows[: shares[command]]
        lines.append(heading + (f" ({len(shown)} of {total}; `{prefix}{command}`)" if len(shown) < total else ""))
        lines.append(output.table([(f"  {first}", *rest) for first, *rest in shown], wrap=False))
    return "\n".join(lines if sections else [*lines, "Nothing needs you, and nothing is going on."])
