"""A request's lifecycle, and the wire models of the `resources.*` methods."""

from typing import Annotated, Literal

from pydantic import Field

from ...storage.resources import RequestState
from ..config.schema import PoolValues
from ..core.lifecycle import Lifecycle
from ..core.table import Params, Result, Wait
from ..core.values import Ids
from ..text.resource_names import ResourceName, Variable

IDS = Ids("request", "`roost resources` lists them.", initial="q")

RequestAction = Literal["grant", "release", "step aside", "return", "refuse", "cancel"]
LIFECYCLE = Lifecycle[RequestState](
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
    state: Annotated[
        RequestState,
        Field(description="The request's state. `away` means that the waiter left, and a retry gets its place back."),
    ]
    peer: str
    resources: Annotated[dict[str, int], Field(description="The number of units requested, by resource name.")]
    purpose: Annotated[str, Field(description="The command, or the reason that was given.")]
    pid: int | None
    since: Annotated[str, Field(description="When the request came into its present state.")]
    env: Annotated[dict[str, str], Field(description="The variables that go with a grant, such as a pool's value.")]
    place: Annotated[int | None, Field(description="The request's place in the queue, counting from 1.")] = None
    reason: Annotated[str | None, Field(description="Why the request waits, or why it was refused.")] = None


class Resource(Result):
    name: str
    scope: Literal["machine", "project"]
    capacity: int
    in_use: int
    values: list[str]
    controller: str | None
    holders: list[Request]
    queue: list[Request]


class SetResource(Params):
    name: ResourceName
    capacity: Annotated[int | None, Field(ge=1, le=10**9)] = None
    controller: Annotated[
        str | None, Field(description="The peer that decides each request. An empty string removes the controller.")
    ] = None
    values: Annotated[PoolValues | None, Field(description="The values that make the resource a pool.")] = None
    env: Variable | None = None
    reset: Annotated[bool, Field(description="Whether to first forget all that was set for the resource before.")] = (
        False
    )


class RequestResources(Params):
    resources: Annotated[
        dict[ResourceName, Annotated[int, Field(ge=1, le=10**9)]],
        Field(
            min_length=1,
            max_length=32,
            description="The number of units wanted, by resource name. All are granted at once.",
        ),
    ]
    purpose: Annotated[str, Field(max_length=4096)] = ""
    pid: Annotated[
        int | None,
        Field(lt=2**31, description="A child process of the caller, not yet started, that the grant will follow."),
    ] = None
    grants: Annotated[str, Field(description="The value of `ROOST_GRANTS`.")] = ""


class ChooseRequest(Params):
    which: Annotated[
        str, Field(description="A request's id, or a resource's name to mean the acting peer's request for it.")
    ]


class NameRequest(Params):
    id: str


class RefuseRequest(NameRequest):
    reason: Annotated[str, Field(max_length=1000)] = ""


class AwaitGrant(NameRequest):
    news: Annotated[
        bool,
        Field(description="Near the queue's front, whether to answer also when the place or reason may have changed."),
    ] = False
    wait: Wait = 0


class CommandEnded(NameRequest):
    killed: bool
