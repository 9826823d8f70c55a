from typing import Annotated, Literal

from pydantic import Field

from ..core.lifecycle import Lifecycle
from ..core.table import Result
from ..core.values import Ids

IDS = Ids("request", "`roost resources` lists them.", initial="q")

State = Literal["waiting", "granted", "away", "released", "refused", "cancelled"]
LIFECYCLE = Lifecycle[State](
    {
        "grant": {"waiting": "granted"},
        "release": {"granted": "released"},
        "step aside": {"waiting": "away"},
        "return": {"away": "waiting"},
        "refuse": {"waiting": "refused", "away": "refused"},
        "cancel": {"waiting": "cancelled", "away": "cancelled"},
    }
)


class Request(Result):
    id: str
    state: Annotated[State, Field(description="`away` is a waiter that left, whose retry gets its place back.")]
    peer: str
    resources: Annotated[dict[str, int], Field(description="Units, by name.")]
    purpose: Annotated[str, Field(description="The command, or the reason that was given.")]
    pid: int | None
    since: Annotated[str, Field(description="When it came into this state.")]
    env: Annotated[dict[str, str], Field(description="The variables that go with a grant, such as a pool's value.")]
    place: Annotated[int | None, Field(description="In the queue, from 1.")] = None
    reason: Annotated[str | None, Field(description="Why it waits, or was refused.")] = None


class Resource(Result):
    name: str
    scope: Literal["machine", "project"]
    capacity: int
    in_use: int
    values: list[str]
    controller: str | None
    holders: list[Request]
    queue: list[Request]
