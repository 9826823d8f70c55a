"""Whether many sessions slow a delivery, and what they cost."""

import resource
import threading
from multiprocessing.connection import Connection

from scratch import Scratch, require, scratch_home

from . import idle, latency, report
from .harness import Child, Size
from .messengers import RoostClient, new_text
from .others import Peers

TARGET_MB = 90
_A_PROCESS = 100
METHOD = (
    "Delivery as in the first section, in two homes. In one, {:,} further sessions have each had a message and wait "
    f"for the next, {_A_PROCESS} to a process. Then that daemon is left alone."
)


def _hold(pipe: Connection, messenger: RoostClient, mailboxes: list[str]) -> None:
    # macOS allows 256 descriptors unless asked for more.
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    for mailbox in mailboxes:
        texts = messenger.receive(mailbox)
        pipe.send(next(texts))
        threading.Thread(target=list, args=[texts]).start()


def _open_sessions(scratch: Scratch, messenger: RoostClient, sessions: int) -> None:
    send, text = messenger.sender("host"), new_text()
    for first in range(0, sessions, _A_PROCESS):
        mailboxes = [messenger.mailbox(f"session{number}") for number in range(sessions)[first : first + _A_PROCESS]]
        for mailbox in mailboxes:
            send(mailbox, text)
        holder = Child(scratch, _hold, messenger, mailboxes)
        require(all(holder.hear() == text for _ in mailboxes), "every session is connected")


def run(size: Size, _: Peers) -> None:
    report.heading(f"With {size.sessions:,} sessions", METHOD.format(size.sessions))
    with scratch_home() as scratch:
        few, many = (RoostClient(scratch, apart_as=label) for label in ("2 sessions", f"{size.sessions:,} more"))
        _open_sessions(scratch, many, size.sessions)
        times = latency.measure(scratch, size, [few, many])
        require(many.servers[0].num_fds() > size.sessions, "the sessions are still connected")
        idle.measure(size, {idle.DAEMON: many.servers[0]}, TARGET_MB)
    report.compare(times, many.label, few.label, "time", target=1.5)
