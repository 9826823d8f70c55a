"""Running an event hook's command, beside the daemon's loop."""

import contextlib
import os
import secrets
import subprocess
import sysconfig
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import trio

from ...peers.protocol import RUN_VARIABLE, hooks
from ..config.schema import Hook
from ..core import processes
from ..runs.losses import END_TREES

_KEPT_VARIABLES = ("HOME", "LANG", "LC_ALL", "LC_CTYPE")
# A hook that prints without end then waits on its pipe, and does not keep the loop busy.
_READ_PAUSE_SECONDS = 0.005
_LAST_WORDS_SECONDS = 0.1


class Ending(NamedTuple):
    failure: str | None
    output: str


class Place(NamedTuple):
    checkout: str
    """That of the event's project, if it has one."""
    is_own: bool
    """Whether the hook came with that checkout, and so was trusted."""

    @property
    def directory(self) -> str:
        """Never a checkout for one of the user's hooks, where `make x` or `./x` would run a repository's code."""
        return next(filter(os.path.isdir, (self.checkout if self.is_own else os.path.expanduser("~"), "/")))


def _environment(home: str, marker: str, checkout: str) -> dict[str, str]:
    kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    path = f"{sysconfig.get_path('scripts')}:{os.environ.get('PATH', os.defpath)}"
    return kept | {"PATH": path, "ROOST_HOME": home, "ROOST_CHECKOUT": checkout, RUN_VARIABLE: marker}


async def end_tree(marker: str, *leaders: int) -> None:
    """If the daemon is stopping, the ending goes on without it."""
    with trio.CancelScope(shield=True) as scope:
        ender = await trio.lowlevel.open_process([*END_TREES, marker, *map(str, leaders)], start_new_session=True)
        scope.shield = False
        await ender.wait()


async def run(
    home: str, hook: Hook, event: dict[str, Any], place: Place, began: Callable[[str, str], Awaitable[object]]
) -> Ending:
    """The command is held until `began(process, marker)` returns."""
    marker, output, status = f"hook-{secrets.token_hex(8)}/", bytearray(), None
    streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        process = await trio.lowlevel.open_process(
            hooks.held(hook.command or ""),
            cwd=place.directory,
            env=_environment(home, marker, place.checkout),
            start_new_session=True,
            **streams,
        )
    except (OSError, ValueError) as error:
        return Ending(f"could not start ({error})", "")
    stdin, stdout = process.stdin, process.stdout
    assert stdin
    assert stdout

    async def feed(name: str) -> None:
        with contextlib.suppress(trio.BrokenResourceError):
            await stdin.send_all(hooks.input_for(name, event))
        await stdin.aclose()

    async def listen() -> None:
        """Until the last writer has gone: what a hook leaves running must not meet a broken pipe."""
        async with stdout:
            async for data in stdout:
                output[:] = (output + data)[-hooks.OUTPUT_BYTES :]
                await trio.sleep(_READ_PAUSE_SECONDS)
        silent.set()

    silent = trio.Event()
    trio.lowlevel.spawn_system_task(listen)
    async with stdin:
        try:
            if name := processes.identify(process.pid):
                await began(name, marker)
            with trio.move_on_after(hook.timeout_seconds):
                await feed(name or "")
                status = await process.wait()
        finally:
            if status is None:
                await end_tree(marker, process.pid)
                await process.wait()
    with trio.move_on_after(_LAST_WORDS_SECONDS):
        await silent.wait()
    return Ending(hooks.failure(status, hook.timeout_seconds), output.decode(errors="replace"))
