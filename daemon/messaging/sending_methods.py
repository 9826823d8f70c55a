"""Sending messages."""

from ...storage import messaging as stored
from ...storage.messaging import MessageRecord
from ..core.call import Call
from ..core.table import Result, method
from ..sessions.actor import Actor
from . import sending
from .models import Letter, Receipt, Refusal, Reply, Send, receipt


class Broadcast(Result):
    receipts: list[Receipt]
    refused: list[Refusal]


@method("messages.send", "changes")
def send(call: Call, params: Send) -> Receipt:
    """Store a message in a peer's mailbox, online or not."""
    return _receipt_after_delivery(call, sending.send(call.tx, Actor.of(call), params))


@method("messages.reply", "changes")
def reply(call: Call, params: Reply) -> Receipt:
    """Answer a message that was sent to the acting peer. The answer keeps its topic."""
    return _receipt_after_delivery(call, sending.reply(call.tx, Actor.of(call), params))


@method("messages.broadcast", "changes", in_client=True)
def broadcast(call: Call, params: Letter) -> Broadcast:
    """Send to every other online peer in scope. One that cannot take it does not stop the rest."""
    sent, refused = sending.broadcast(call.tx, Actor.of(call), params)
    return Broadcast(receipts=[_receipt_after_delivery(call, message) for message in sent], refused=refused)


def _receipt_after_delivery(call: Call, message: MessageRecord) -> Receipt:
    """A message's receipt, once waiting readers have taken their mail. The send and the delivery share a commit."""
    call.tx.settle()
    return receipt(stored.reread(call.db, message), call.caller.project)
