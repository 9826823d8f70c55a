"""What a method's handler is given."""

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeVar

import trio

from ...peers.protocol import RoostError
from . import processes
from .transaction import Job, Transaction

T = TypeVar("T")


@dataclass(frozen=True)
class Caller:
    """Who is at the other end of a connection, and where. `hello` settles it."""

    project_id: int
    project: str
    workspace: str
    directory: str
    overrides: str
    session: str | None = None
    peer_id: int | None = None
    """The peer that it acts for without a session. None for `shell`, which is made when first needed."""
    named: bool = False
    """Whether it chose that peer, as opposed to running inside it."""
    run_id: int | None = None


class Client:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.caller: Caller | None = None
        self.bound: tuple[Caller, str] | None = None
        """Its latest caller, with the overrides that bind that."""
        self.of_hook: bool | None = None
        """Whether a lifecycle hook is behind it, once that is known."""

    @functools.cached_property
    def ancestors(self) -> list[str]:
        """Nearest first, as they were when first needed."""
        return list(processes.ancestors(self.pid))

    @functools.cached_property
    def process(self) -> str:
        if name := processes.identify(self.pid):
            return name
        raise RoostError(
            "SANDBOXED", "The daemon cannot see this process. If it runs in a sandbox, run it outside, or use MCP."
        )


class Call:
    def __init__(self, tx: Transaction, client: Client, job: Job, key: str | None) -> None:
        self.key = key
        """The request's own, which is the same in a retry."""
        self.tx = tx
        self.db = tx.db
        self.client = client
        self._job = job
        self._caller: Caller | None = None

    @property
    def caller(self) -> Caller:
        caller = self._caller or self.client.caller
        assert caller
        return caller

    def act_as(self, caller: Caller) -> None:
        """For the rest of this request."""
        self._caller = caller

    @functools.cached_property
    def is_alive(self) -> Callable[[str], bool]:
        """Asks the system once for each process."""
        return functools.cache(processes.is_alive)

    def wait_for(self, *keys: Hashable) -> bool:
        """Hold back this answer while the request's `wait` lasts, and run again when a key is woken.

        What the handler wrote is kept. Says whether there was time left.
        """
        if trio.current_time() < self._job.deadline:
            self._job.waits_for = keys
        return bool(self._job.waits_for)

    @property
    def was_parked(self) -> bool:
        return self._job.was_parked

    @property
    def found_no_room(self) -> bool:
        return self._job.found_no_room

    @property
    def is_parked(self) -> bool:
        return bool(self._job.waits_for)

    def remembered(self, key: str, work: Callable[[], T]) -> T:
        """What `work` gave the first time that this request's handler ran."""
        if key not in self._job.prepared:
            self._job.prepared[key] = work()
        return self._job.prepared[key]
