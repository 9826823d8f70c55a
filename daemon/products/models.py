"""What an adapter reports of a hook, and what it is answered."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, OnErrorOmit

from ...peers.protocol.products import ProductName
from ..awareness.paths import Paths
from ..core.table import Params, Result, Seconds, Wait
from ..messaging.models import Ids, Reader
from ..sessions.greeting import AbsolutePath
from ..text.names import Name
from ..text.shell_lines.parser import MAX_LINE_CHARACTERS
from ..usage.models import Amounts


class Agent(Params):
    product: Annotated[
        Literal[ProductName, "mcp"],
        Field(description="With `mcp`, the caller's own process is the session, and otherwise its parent."),
    ]
    key: Annotated[str | None, Field(max_length=200, description="The product's id for the conversation.")] = None
    pid: Annotated[int, Field(description="The caller's parent when it started, which is the product's process.")]
    shared: Annotated[bool, Field(description="The product's process serves several sessions.")] = False
    name: Name | None = None
    exact: Annotated[bool, Field(description="The name is from `--as`, and is refused if it is held.")] = False
    directory: AbsolutePath | None = None
    created_at: Annotated[float | None, Field(description="With `shared`: when the conversation was made.")] = None
    cleared: Annotated[bool, Field(description="With `shared`: it was made by clearing another.")] = False


class ModelCall(Amounts):
    call: Annotated[str, Field(min_length=1, max_length=200)]
    at: Annotated[AwareDatetime | None, Field(description="It may be reported late, when another goal has begun.")] = (
        None
    )


class Reading(Params):
    """What the product has reported since the last reading."""

    calls: list[OnErrorOmit[ModelCall]] = []
    """A call that makes no sense is left out. Refusing it would refuse every later reading of its transcript too."""
    read_to: Annotated[int | None, Field(ge=0, lt=2**62, description="The offset of the next reading.")] = None
    interrupted: Annotated[bool, Field(description="The user stopped the turn.")] = False


class FromAgent(Params):
    agent: Agent
    reader: Reader = "hook"
    abandoned: Annotated[Ids, Field(description="Tokens of calls whose answers never reached the agent.")] = []

    @property
    def readers(self) -> list[str]:
        """This request's reader token, and then those that were abandoned."""
        return [self.reader or "", *self.abandoned]


class Event(FromAgent):
    transcript_size: Annotated[int | None, Field(ge=0, lt=2**62, description="Where usage is read from a file.")] = None
    reading: Reading | None = None


class Start(Event):
    can_tell: Annotated[bool, Field(description="If not, the recap comes with the next prompt.")] = True


class WithMail(Event):
    can_quote: Annotated[
        bool, Field(description="If not, its context would pass for the user's, and gets no mail.")
    ] = True


class Prompt(WithMail):
    automatic: Annotated[bool, Field(description="Roost wrote it, and not the user.")] = False


class ToolEvent(Event):
    tool: Annotated[str, Field(max_length=200, description="The call's id.")]
    actor: Annotated[str | None, Field(max_length=200, description="A sub-agent, which gets no mail.")] = None
    paths: Paths = []
    command: Annotated[str | None, Field(max_length=MAX_LINE_CHARACTERS)] = None


class BeforeTool(ToolEvent):
    can_ask: Annotated[bool, Field(description="The product can put a question to its user.")] = False
    can_warn: Annotated[bool, Field(description="If not, a warning comes as mail after the call.")] = True
    patience: Annotated[Seconds, Field(description="How long the product lets this hook wait.")] = 0
    grants: Annotated[str, Field(description="The value of `ROOST_GRANTS`.")] = ""


class AfterTool(ToolEvent, WithMail):
    failed: bool = False
    goes_on: Annotated[bool, Field(description="The command was left running in the background.")] = False


class Stop(Event):
    ending: Annotated[
        Literal["done", "interrupted", "limited", "failed"], Field(description="`limited` by the provider's quota.")
    ] = "done"
    heard_until: Annotated[float | None, Field(description="The time after which the hook no longer waits.")] = None
    can_continue: Annotated[bool, Field(description="If not, another turn is left to `hooks.wake`.")] = True


class Acknowledge(FromAgent):
    ids: Ids


class AwaitWake(FromAgent):
    wait: Wait = 0


class AwaitGrant(FromAgent):
    request: str
    wait: Wait = 0
    give_up: Annotated[bool, Field(description="The call was cancelled, and will not be made.")] = False


class Pending(Result):
    request: str
    wait: float


class HookAnswer(Result):
    context: Annotated[str, Field(description="For the model, and not as its user's words.")] = ""
    ack: Annotated[list[str], Field(description="The messages in it, to acknowledge once it is passed on.")] = []
    verdict: Literal["ask", "deny"] | None = None
    reason: str = ""
    prompt: Annotated[str | None, Field(description="Start another turn with this.")] = None
    note: Annotated[str, Field(description="For the user.")] = ""
    read_from: Annotated[
        int | None, Field(description="Nothing was done. Send the event again, with a `reading` from this offset.")
    ] = None
    pending: Annotated[Pending | None, Field(description="First wait for this, with `hooks.grant`.")] = None
