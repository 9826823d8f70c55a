"""The segments of the session's status line."""

import contextlib
from typing import Any

from ...peers.extensions.api import Segment
from ...peers.extensions.loading import FAULTS
from ...peers.flow import Flow
from ...peers.link import Link
from .. import output, status_view


def _goal(overview: dict[str, Any]) -> str | None:
    own = next((goal for goal in overview["goals"] if goal["owner"] == overview["peer"]), None)
    if not own:
        return status_view.goals(overview)
    return f"{own['id']} {own['status']}: {output.fitted(output.headline(own['objective']), 24)}"


def _threads(overview: dict[str, Any]) -> str:
    return status_view.counted(overview["threads"]["in_use"], "thread")


def line(link: Link, contributed: list[Segment]) -> Flow[str]:
    """Roost's own segments need only the totals and this peer's goal, while an extension's may read any row."""
    overview = yield from link.call("overview.get", {} if contributed else {"limit": 1})
    parts = [overview["project"]]
    for segment in (status_view.notices, status_view.unread, _goal, _threads, *contributed):
        with contextlib.suppress(*FAULTS):
            parts += [" ".join(text.split())] if (text := segment(overview)) else []
    return " | ".join(parts)
