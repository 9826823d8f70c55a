"""Running a flow that may be given up: by another thread, or because the daemon is slow."""

import contextlib
import socket
import time
from typing import Any

from .. import flow
from ..flow import Exchange, Flow
from ..protocol import RoostError


class Patience:
    def __init__(self) -> None:
        self.is_cancelled = False
        self._connection: socket.socket | None = None

    def cancel(self) -> None:
        self.is_cancelled = True
        if connection := self._connection:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def run(self, steps: Flow[Any], seconds: float | None) -> Any:
        """A flow that is cancelled gets TimeoutError, and may then clear up."""
        deadline, is_told = seconds and time.monotonic() + seconds, False

        def perform(step: flow.Step) -> Any:
            nonlocal is_told
            self._connection = step.connection if isinstance(step, Exchange) else None
            left = deadline and deadline - time.monotonic()
            try:
                if (self.is_cancelled and not is_told) or (left is not None and left <= 0):
                    is_told = True
                    raise TimeoutError
                if self._connection:
                    self._connection.settimeout(left)
                return flow.perform(step)
            finally:
                self._connection = None

        try:
            return flow.run(steps, perform)
        except TimeoutError:
            raise RoostError("TIMED_OUT", "The daemon did not answer in time.") from None
