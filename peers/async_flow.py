"""Runs flows under trio or asyncio. flow.py explains what a flow is."""

import socket
from typing import Any, TypeVar

import anyio
import anyio.lowlevel
import anyio.to_thread

from .flow import NO_SIGPIPE, Exchange, Flow, Pause, Step
from .link import Link
from .protocol import Call

T = TypeVar("T")
_CLEAN_UP_SECONDS = 5.0


async def call(link: Link, call: Call[T], *, outwait_stop: bool = True) -> T:
    """Send a call to the daemon, and give its result.

    While the daemon is stopped, this waits for its next start. With `outwait_stop=False`, it raises instead.
    """
    return await run(link.call(call, outwait_stop=outwait_stop))


async def call_until_answered(link: Link, call: Call[T | None]) -> T:
    """Send a call that waits, and repeat it for as long as it answers null, which means that it is not decided yet."""
    while True:
        result = await run(link.call(call))
        if result is not None:
            return result


async def run(flow: Flow[T]) -> T:
    """Await a flow to its end, and give its result. After a cancellation, the flow may still take steps to clean up."""
    try:
        step, is_cancelled = next(flow), False
        while True:
            try:
                outcome = await (_perform_shielded(step) if is_cancelled else _perform(step))
            except BaseException as error:
                is_cancelled = is_cancelled or isinstance(error, anyio.get_cancelled_exc_class())
                step = flow.throw(error)
            else:
                step = flow.send(outcome)
    except StopIteration as done:
        return done.value


async def _perform_shielded(step: Step) -> Any:
    """Carry out a step of a flow that was cancelled. It is shielded from the cancellation, but has a time limit."""
    with anyio.fail_after(_CLEAN_UP_SECONDS, shield=True):
        return await _perform(step)


async def _perform(step: Step) -> Any:
    """Await one step, and give its outcome."""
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
    """Send a whole line without blocking the event loop."""
    await anyio.lowlevel.checkpoint_if_cancelled()
    connection.setblocking(False)
    rest = memoryview(line)
    while rest:
        try:
            rest = rest[connection.send(rest, NO_SIGPIPE) :]
        except BlockingIOError:
            await anyio.wait_writable(connection)
