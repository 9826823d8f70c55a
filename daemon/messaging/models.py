from typing import Annotated, Literal

from pydantic import Field

from ...storage.database import Row
from ..core.lifecycle import Lifecycle
from ..core.table import Result
from ..core.values import Ids, iso, iso_or_none
from ..sessions.models import address

IDS = Ids("message", "`roost peers history` lists yours.")

State = Literal["accepted", "delivered", "consumed", "replied", "expired"]
UNREAD = ("accepted", "delivered")

# A reader may hold a message while it expires. That it was then read or answered is still a fact.
LIFECYCLE = Lifecycle[State](
    {
        "deliver": {"accepted": "delivered"},
        "consume": {"accepted": "consumed", "delivered": "consumed", "expired": "consumed"},
        "reply": {"accepted": "replied", "delivered": "replied", "consumed": "replied", "expired": "replied"},
        "expire": {"accepted": "expired", "delivered": "expired"},
    }
)

Wake = Literal["woken", "busy", "waiting", "unreachable", "notify", "broadcast", "limit"]

Topic = Annotated[str, Field(min_length=1, max_length=200)]


class Message(Result):
    id: str
    sender: Annotated[str, Field(serialization_alias="from")]
    to: str
    text: str
    topic: str | None
    reply_to: str | None
    conversation: Annotated[str, Field(description="The id of the message that began it.")]
    broadcast: Annotated[bool, Field(description="Whether it was sent to all.")]
    state: State
    sent_at: str
    expires_at: str | None


class Receipt(Result):
    id: str
    to: str
    state: State
    recipient_online: bool
    wake: Annotated[Wake | None, Field(description="For an agent: `woken`, or why this started no turn.")]
    sent_at: str
    delivered_at: str | None
    consumed_at: str | None
    replied_at: str | None
    expires_at: str | None
    reply: Annotated[Message | None, Field(description="The first answer, from `messages.answer`.")] = None


def view(message: Row, seen_from: str) -> Message:
    return Message(
        id=IDS.show(message.id),
        sender=address(message.sender, message.sender_project, seen_from),
        to=address(message.recipient, message.recipient_project, seen_from),
        text=message.text,
        topic=message.topic,
        reply_to=message.reply_to and IDS.show(message.reply_to),
        conversation=IDS.show(message.conversation or message.id),
        broadcast=message.broadcast,
        state=message.state,
        sent_at=iso(message.sent_at),
        expires_at=iso_or_none(message.expires_at),
    )


def receipt(message: Row, seen_from: str, reply: Message | None = None) -> Receipt:
    return Receipt(
        id=IDS.show(message.id),
        to=address(message.recipient, message.recipient_project, seen_from),
        state=message.state,
        recipient_online=message.recipient_online,
        wake=message.wake if message.state == "accepted" or message.wake == "woken" else None,
        sent_at=iso(message.sent_at),
        delivered_at=iso_or_none(message.delivered_at),
        consumed_at=iso_or_none(message.consumed_at),
        replied_at=iso_or_none(message.replied_at),
        expires_at=iso_or_none(message.expires_at),
        reply=reply,
    )
