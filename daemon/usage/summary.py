"""What was used, added up by goal, team, peer and day."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from ...storage import spending
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Result, Seconds, method
from ..goals.models import IDS as GOAL_IDS


class UsagePeriod(Params):
    since: Annotated[Seconds | None, Field(description="Only the last so many seconds.")] = None
    utc_offset: Annotated[
        int, Field(ge=-spending.DAY_SECONDS, le=spending.DAY_SECONDS, description="Seconds east, for where days end.")
    ] = 0


class UsageLine(Result):
    name: Annotated[str | None, Field(description="Null for what belongs to no goal or team, and for the total.")]
    calls: Annotated[int, Field(description="Model calls. An agent's run that reported nothing counts as one.")]
    tokens: Annotated[int | None, Field(description="Null if no call's are known.")]
    cost_usd: Annotated[float | None, Field(description="Null if no call's is known.")]
    unmetered: Annotated[int, Field(description="Calls whose tokens are unknown.")]
    unpriced: Annotated[int, Field(description="Calls whose cost is unknown.")]


class UsageSummary(Result):
    total: UsageLine
    goal: list[UsageLine]
    team: list[UsageLine]
    peer: list[UsageLine]
    day: list[UsageLine]


def _line(name: str | None, rows: list[Row]) -> UsageLine:
    calls, metered, priced = (sum(getattr(row, field) for row in rows) for field in ("calls", "metered", "priced"))
    return UsageLine(
        name=name,
        calls=calls,
        tokens=sum(row.tokens or 0 for row in rows) if metered else None,
        cost_usd=round(sum(row.cost_usd or 0 for row in rows), 8) if priced else None,
        unmetered=calls - metered,
        unpriced=calls - priced,
    )


def _by(rows: list[Row], name_of: Callable[[Row], str | None]) -> list[UsageLine]:
    groups: dict[str | None, list[Row]] = defaultdict(list)
    for row in rows:
        groups[name_of(row)].append(row)
    lines = [_line(name, group) for name, group in groups.items()]
    return sorted(lines, key=lambda line: (line.name is None, -(line.tokens or 0), line.name))


@method("usage.summary", "reads", in_client=True)
def usage_summary(call: Call, params: UsagePeriod) -> UsageSummary:
    """This project's tokens and cost: most tokens first, and days in order. Estimates are never counted."""
    start = 0 if params.since is None else call.tx.now - params.since
    rows = call.db.all(spending.GROUPED, project_id=call.caller.project_id, start=start, offset=params.utc_offset)
    days = _by(rows, lambda row: datetime.fromtimestamp(row.day * spending.DAY_SECONDS, UTC).date().isoformat())
    return UsageSummary(
        total=_line(None, rows),
        goal=_by(rows, lambda row: row.goal_id and GOAL_IDS.show(row.goal_id)),
        team=_by(rows, lambda row: row.team),
        peer=_by(rows, lambda row: row.peer),
        day=sorted(days, key=lambda line: line.name or ""),
    )
