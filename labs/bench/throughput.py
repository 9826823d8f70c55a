"""Several senders at once, each awaiting its receipt."""

import itertools
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection

from scratch import LabError, Scratch, require, scratch_home

from . import report
from .harness import Child, Size, flatten, interleave, now, repeat, timed
from .messengers import MESSAGE_BYTES, Hcom, Messenger, Redis, RoostClient, RoostShell, new_text, set_up
from .others import Peers

SENDERS = 8
# A Roost mailbox holds 10,000 unread messages.
_MOST_A_TURN = 10_000 // SENDERS
METHOD = (
    f"{SENDERS} processes send {MESSAGE_BYTES} bytes at a time to one new mailbox that nobody is reading. Each "
    "awaits its receipt before it sends again. After each turn the mailbox must hold exactly the messages that got a "
    "receipt. The rate is that of the median round, and the times are those of one send."
)


@dataclass(frozen=True)
class Turn:
    rate: float
    seconds: list[float]
    failures: int


def _send(pipe: Connection, messenger: Messenger, name: str) -> None:
    send = messenger.sender(name)

    def sample() -> tuple[str, float | None]:
        text = new_text()
        try:
            return text, timed(send, mailbox, text)
        except LabError as error:
            print(error, file=sys.stderr)
            return text, None

    pipe.send("ready")
    while True:
        mailbox, seconds = pipe.recv()
        sent = repeat(sample, seconds, _MOST_A_TURN)
        pipe.send((now(), sent))


def _turn(scratch: Scratch, messenger: Messenger) -> Callable[[float], Turn]:
    senders, numbers = [], itertools.count()
    for number in range(SENDERS):
        senders.append(Child(scratch, _send, messenger, f"sender{number}"))
        senders[-1].hear()

    def turn(seconds: float) -> Turn:
        mailbox = messenger.mailbox(f"mailbox{next(numbers)}")
        began = now()
        for sender in senders:
            sender.tell((mailbox, seconds))
        ends, sent = zip(*(sender.hear() for sender in senders), strict=True)
        took = {text: duration for text, duration in flatten(sent) if duration is not None}
        failed = {text for text, duration in flatten(sent) if duration is None}
        stored = [text for text in messenger.stored(mailbox) if text not in failed]
        require(took and sorted(stored) == sorted(took), f"{messenger.label} stored each message once")
        return Turn(len(took) / (max(ends) - began), list(took.values()), len(failed))

    return turn


def measure(scratch: Scratch, size: Size, messengers: list[Messenger]) -> dict[str, float]:
    """Print the table, and give the rates."""
    rounds = interleave(size, {each.label: _turn(scratch, each) for each in messengers})
    rates, rows = {}, []
    for each in messengers:
        per_round = [turn.rate for turn in rounds[each.label]]
        rates[each.label] = statistics.median(per_round)
        rows.append(
            {
                "": each.label,
                "a second": f"{rates[each.label]:,.0f}",
                "range": f"{min(per_round):,.0f}-{max(per_round):,.0f}",
                **report.times(flatten(turn.seconds for turn in rounds[each.label])),
                "failed": str(sum(turn.failures for turn in rounds[each.label])),
                "process start": each.process_start,
            }
        )
    report.table(rows)
    return rates


def run(size: Size, peers: Peers) -> None:
    report.heading(f"{SENDERS} senders, each awaiting its receipt", METHOD)
    with scratch_home() as scratch:
        rates = measure(scratch, size, set_up(scratch, peers, RoostClient, RoostShell, Hcom, Redis))
    report.compare(rates, RoostClient.label, Hcom.label, "rate", target=30)
    report.compare(rates, RoostClient.label, Redis.label, "rate", target=0.5)
    report.compare(rates, RoostShell.label, Hcom.label, "rate")
