"""From the start of a send until a waiting receiver has the text."""

from collections.abc import Callable
from multiprocessing.connection import Connection

from scratch import Scratch, require, scratch_home, wait_until

from . import report
from .harness import Child, Size, flatten, interleave, now, repeat, settle
from .messengers import MESSAGE_BYTES, Hcom, Messenger, Redis, RoostClient, RoostShell, new_text, set_up
from .others import Peers

METHOD = (
    f"From the start of a send of {MESSAGE_BYTES} bytes until another process has the text. Before each send the "
    "receiver is listening, and it and its server are asleep, so no receiver's start or exit is counted. hcom is "
    "driven as a command, so its like is Roost shell. Redis is read with XREAD, and keeps no record of delivery."
)


def _receive(pipe: Connection, messenger: Messenger, mailbox: str) -> None:
    for text in messenger.receive(mailbox):
        pipe.send((now(), text))


def _turn(scratch: Scratch, messenger: Messenger) -> Callable[[float], list[float]]:
    mailbox = messenger.mailbox("receiver")
    receiver = Child(scratch, _receive, messenger, mailbox)
    send = messenger.sender("sender")

    def rest() -> None:
        settle(lambda: receiver.tree() + messenger.servers)

    def sample() -> float:
        text = new_text()
        # Also before asking: an hcom listener can fail to open its database while another command closes it.
        rest()
        wait_until(lambda: messenger.is_awaited(mailbox), f"the receiver of {messenger.label} listens")
        rest()
        began = now()
        send(mailbox, text)
        arrived, received = receiver.hear()
        require(received == text, f"{messenger.label} delivers what was sent")
        return arrived - began

    return lambda seconds: repeat(sample, seconds)


def measure(scratch: Scratch, size: Size, messengers: list[Messenger]) -> dict[str, float]:
    """Print the table, and give the medians."""
    rounds = interleave(size, {each.label: _turn(scratch, each) for each in messengers})
    samples = {label: flatten(turns) for label, turns in rounds.items()}
    report.table(
        [
            {"": each.label, **report.times(samples[each.label]), "process start": each.process_start}
            for each in messengers
        ]
    )
    return {label: report.percentile(seconds, 50) for label, seconds in samples.items()}


def run(size: Size, peers: Peers) -> None:
    report.heading("Send to a waiting receiver", METHOD)
    with scratch_home() as scratch:
        medians = measure(scratch, size, set_up(scratch, peers, RoostClient, RoostShell, Hcom, Redis))
    report.compare(medians, RoostClient.label, Hcom.label, "time", target=1 / 8)
    report.compare(medians, RoostClient.label, Redis.label, "time", target=1.25)
    report.compare(medians, RoostShell.label, Hcom.label, "time")
