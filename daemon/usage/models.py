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
    goal: Annotated[Goal | None, Field(description="The goal that the turn is charged to, as that goal now stands.")]


class EndTurn(Params):
    id: str
    outcome: Annotated[
        TurnOutcome,
        Field(description="`failed` if every tool call failed; `limited` if the provider's usage limit stopped it."),
    ]
    reset_in: Annotated[
        Seconds, Field(description="The seconds until the provider's limit is reset, if the outcome is `limited`.")
    ] = DEFAULT_RESET_SECONDS


class Amounts(Params):
    tokens: Annotated[int, Field(ge=0, le=10**12)]
    cost_usd: Annotated[float | None, Field(ge=0, le=10**9, allow_inf_nan=False)] = None


class Reserve(Amounts):
    call: Annotated[
        str,
        Field(min_length=1, max_length=200, description="The model call's id. Report the call later with the same id."),
    ]


class Report(Amounts):
    call: Annotated[str | None, Field(max_length=200, description="The model call's id. Each id is counted once.")] = (
        None
    )
    turn: Annotated[
        str | None, Field(description="The turn to charge. By default it is the caller's run, or else its active goal.")
    ] = None


class Charge(Result):
    counted: Annotated[bool, Field(description="Whether the call was counted now. False if it was reported before.")]
    goal: Goal | None
