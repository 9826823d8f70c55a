"""Printing tables and verdicts."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Literal


def percentile(samples: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was measured."""
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


def heading(title: str, method: str) -> None:
    print(f"\n{title}\n{'=' * len(title)}\n{textwrap.fill(method, 110)}\n", flush=True)


def table(rows: Sequence[Mapping[str, str]]) -> None:
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    print(flush=True)


def times(seconds: Sequence[float]) -> dict[str, str]:
    """The columns that describe a set of timings."""
    spread = {f"p{percent} ms": f"{percentile(seconds, percent) * 1000:.2f}" for percent in (50, 99)}
    return {**spread, "samples": str(len(seconds))}


def medians(samples: Mapping[str, Sequence[float]]) -> dict[str, float]:
    """Print a row of times for each label, and give the medians."""
    table([{"": label, **times(seconds)} for label, seconds in samples.items()])
    return {label: percentile(seconds, 50) for label, seconds in samples.items()}


def verdict(target: str, measured: str, is_met: bool) -> None:
    print(f"Target: {target}: {measured}, {'met' if is_met else 'MISSED'}", flush=True)


def compare(
    figures: Mapping[str, float], ours: str, theirs: str, what: Literal["time", "rate", "memory"], target: float = 0
) -> None:
    """One ratio, whoever wins, and whether it meets its target if it has one."""
    goal = f"{ours} at {'least' if what == 'rate' else 'most'} {target:.3g}x the {what} of {theirs}"
    if theirs not in figures:
        if target:
            print(f"Target: {goal}: not measured, as {theirs} was skipped")
        return
    ratio = figures[ours] / figures[theirs]
    is_ahead = ratio >= (target or 1) if what == "rate" else ratio <= (target or 1)
    if target:
        verdict(goal, f"{ratio:.{3 if target < 0.2 else 2}f}x", is_ahead)
    else:
        print(f"{ours}: {ratio:.2f}x the {what} of {theirs}, Roost {'wins' if is_ahead else 'loses'}", flush=True)
