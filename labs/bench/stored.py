"""Whether a full store slows sending."""

import time

from scratch import Scratch, require, scratch_home

from . import bulk, latency, report, throughput
from .harness import Size
from .messengers import RoostClient, new_text
from .others import Peers

EMPTY, FULL = "empty store", "full store"
METHOD = (
    "The first two sections again, through the Python client, in two homes. One holds {:,} messages that were sent "
    "and read through the protocol, with their request keys and twice as many events."
)


def _fill(scratch: Scratch, messenger: RoostClient, messages: int) -> None:
    name = messenger.mailbox("past")
    with bulk.pipeline(messenger.home, path=str(scratch.project), name=name) as call:
        for _ in range(messages // bulk.AT_ONCE):
            letters = [
                {"to": name, "text": new_text(), "request_key": f"{time.time_ns():x}{number:03}"}
                for number in range(bulk.AT_ONCE)
            ]
            ids = [receipt["id"] for receipt in call("messages.send", letters)]
            call("messages.ack", [{"ids": ids}])
        [page] = call("events.list", [{"limit": 1}])
    require(ids[-1] == f"m{messages}" and page["cursor"] >= 2 * messages, "the store is full")


def run(size: Size, _: Peers) -> None:
    report.heading("With a full store", METHOD.format(size.stored))
    with scratch_home() as scratch:
        empty, full = (RoostClient(scratch, apart_as=label) for label in (EMPTY, FULL))
        _fill(scratch, full, size.stored)
        times = latency.measure(scratch, size, [empty, full])
        rates = throughput.measure(scratch, size, [empty, full])
    report.compare(times, FULL, EMPTY, "time", target=1.2)
    report.compare(rates, FULL, EMPTY, "rate", target=1 / 1.2)
