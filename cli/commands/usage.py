"""`roost usage`: tokens and cost."""

import time
from typing import Any

import click

from .. import output
from ..declare import Duration, command
from ..shell import Shell

_GROUPS = ("goal", "team", "peer", "day")
_SHOWN_OF_EACH = 7


@command(None)
@click.option("--by", type=click.Choice(_GROUPS), help="Only this table, with all its rows.")
@click.option("--since", type=Duration(), help="Only this far back.")
def usage(shell: Shell, by: str | None, since: float | None) -> None:
    """Show this project's tokens and cost by goal, team, peer and day.

    What an agent did not report is unknown, and never counted as 0.
    """
    found = shell.call("usage.summary", since=since, utc_offset=time.localtime().tm_gmtoff)
    shell.report({"total": found["total"], by: found[by]} if by else found, lambda _: _describe(found, by))


def _amount(line: dict[str, Any], field: str, missing: str, form: str) -> str:
    return "unknown" if line[field] is None else form.format(line[field]) + ("+" if line[missing] else "")


def _row(name: str, line: dict[str, Any]) -> tuple[str, ...]:
    dollars = "${:,.4f}" if 0 < (line["cost_usd"] or 0) < 0.01 else "${:,.2f}"
    tokens, cost = _amount(line, "tokens", "unmetered", "{:,}"), _amount(line, "cost_usd", "unpriced", dollars)
    return name, f"{line['calls']:,}", tokens, cost


def _describe(found: dict[str, Any], by: str | None) -> str:
    if not found["total"]["calls"]:
        return "No usage has been reported."
    rows: list[tuple[str, ...]] = []
    for group in [by] if by else [group for group in _GROUPS if any(line["name"] for line in found[group])]:
        lines = found[group]
        shown = lines if by else lines[-_SHOWN_OF_EACH:] if group == "day" else lines[:_SHOWN_OF_EACH]
        rows.append((group.upper(), "CALLS", "TOKENS", "COST"))
        rows += [_row(line["name"] or "(none)", line) for line in shown]
        rows += [(f"{len(lines) - len(shown)} more: --by {group}", "", "", "")] if shown != lines else []
        rows.append(("",) * 4)
    rows.append(_row("Total", found["total"]))
    is_partial = any(cell.endswith("+") for row in rows for cell in row[2:])
    return output.table(rows) + ("\n+ leaves out calls whose amount is unknown." if is_partial else "")
