"""Turns and usage on the wire."""

from typing import Annotated, Literal

from pydantic import Field

from ..core.table import Params, Result, Seconds
from ..core.values import Ids
from ..goals.models import Goal

IDS = Ids("turn", "`turns.begin` gives one.", initial="u")
DEFAULT_RESET_SECONDS = 3600
"""How long a provider's usage limit is taken to last, if the provider does not say."""

TurnOutcome = Literal["changed", "unchanged", "failed", "limited"]


class Turn(Result):
    id: str
    goal: Annotated[Goal | None, Field(description="The goal that it is charged to, as that now stands.")]


class EndTurn(Params):
    id: str
    outcome: Annotated[
        TurnOutcome,
        Field(description="`failed` if every tool call failed; `limited` if the provider's usage limit stopped it."),
    ]
    reset_in: Annotated[Seconds, Field(description="With `limited`: seconds until the limit is reset.")] = (
        DEFAULT_RESET_SECONDS
    )


class Amounts(Params):
    tokens: Annotated[int, Field(ge=0, le=10**12)]
    cost_usd: Annotated[float | None, Field(ge=0, le=10**9, allow_inf_nan=False)] = None


class Reserve(Amounts):
    call: Annotated[str, Field(min_length=1, max_length=200, description="Report the call with the same id.")]


class Report(Amounts):
    call: Annotated[str | None, Field(max_length=200, description="The model call's id. It is counted once.")] = None
    turn: Annotated[str | None, Field(description="Without it, the caller's run, or else its active goal.")] = None


class Charge(Result):
    counted: Annotated[bool, Field(description="False if this call was reported before.")]
    goal: Goal | None
