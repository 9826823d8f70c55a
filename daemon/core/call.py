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
    """The process at the other end of a connection."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.caller: Caller | None = None
        self.bound: tuple[Caller, str] | None = None
        """A cache for `Actor.bound_caller`: the latest caller, and the overrides that bind it."""
        self.of_hook: bool | None = None
        """Whether a lifecycle hook is behind it, once that is known."""

    @functools.cached_property
    def ancestors(self) -> list[str]:
        """The processes that the client descends from, nearest first, as they were when first needed."""
        return list(processes.ancestors(self.pid))

    @functools.cached_property
    def process(self) -> str:
        """The client's name, from `processes.identify`. Raises `SANDBOXED` if the daemon cannot see the process."""
        if name := processes.identify(self.pid):
            return name
        raise RoostError(
            "SANDBOXED", "The daemon cannot see this process. If it runs in a sandbox, run it outside, or use MCP."
        )


class Call:
    """One run of a request's handler. A request that is parked or retried gets a new one each time."""

    def __init__(self, tx: Transaction, client: Client, job: Job, key: str | None) -> None:
        self.key = key
        """The request key that the client gave, which is the same in a retry."""
        self.tx = tx
        self.db = tx.db
        self.client = client
        self._job = job
        self._caller: Caller | None = None

    @property
    def caller(self) -> Caller:
        caller = self._caller or self.client.caller
        if caller is None:
            raise LookupError("A method that needs no `hello` has no caller.")
        return caller

    def act_as(self, caller: Caller) -> None:
        """Treat the rest of this request as coming from `caller`, instead of the connection's own caller."""
        self._caller = caller

    def wait_for(self, *keys: Hashable) -> bool:
        """Hold back this answer while the request's `wait` lasts, and run the handler again when a key is woken.

        What the handler wrote is kept. Returns whether there was time left to wait.
        """
        if trio.current_time() < self._job.deadline:
            self._job.waits_for = keys
        return bool(self._job.waits_for)

    @property
    def was_parked(self) -> bool:
        """Whether an earlier run of this request has waited."""
        return self._job.was_parked

    @property
    def is_parked(self) -> bool:
        """Whether this run has called `wait_for` with time left."""
        return bool(self._job.waits_for)

    def remembered(self, key: str, work: Callable[[], T]) -> T:
        """Return the result of `work`, cached under `key` across the reruns of this request's handler."""
        if key not in self._job.prepared:
            self._job.prepared[key] = work()
        return self._job.prepared[key]
