"""Running a flow under trio or asyncio."""

import socket
from typing import Any, TypeVar

import anyio
import anyio.lowlevel
import anyio.to_thread

from .flow import NO_SIGPIPE, Exchange, Flow, Pause, Step
from .link import Link
from .protocol import Call

T = TypeVar("T")
_TIDYING_SECONDS = 5.0


async def call(link: Link, call: Call[T], *, outwait_stop: bool = True) -> T:
    """Send a call over a link, and give its result."""
    return await run(link.call(call, outwait_stop=outwait_stop))


async def run(flow: Flow[T]) -> T:
    try:
        step, cancelled = next(flow), False
        while True:
            try:
                outcome = await (_tidy_up(step) if cancelled else _perform(step))
            except BaseException as error:
                cancelled = cancelled or isinstance(error, anyio.get_cancelled_exc_class())
                step = flow.throw(error)
            else:
                step = flow.send(outcome)
    except StopIteration as done:
        return done.value


async def _tidy_up(step: Step) -> Any:
    """A step that a flow takes on its way out after being cancelled."""
    with anyio.fail_after(_TIDYING_SECONDS, shield=True):
        return await _perform(step)


async def _perform(step: Step) -> Any:
    if isinstance(step, Exchange):
        await _send(step.connection, step.line)
        while True:
            await anyio.wait_readable(step.connection)
            if step.receive():
                return step.answer
    if not isinstance(step, Pause):
        return await anyio.to_thread.run_sync(step)
    with anyio.move_on_after(step.seconds):
        await (anyio.sleep_forever() if step.or_readable is None else anyio.wait_readable(step.or_readable))
        return True
    return False


async def _send(connection: socket.socket, line: bytes) -> None:
    await anyio.lowlevel.checkpoint_if_cancelled()
    connection.setblocking(False)
    rest = memoryview(line)
    while rest:
        try:
            rest = rest[connection.send(rest, NO_SIGPIPE) :]
        except BlockingIOError:
            await anyio.wait_writable(connection)
