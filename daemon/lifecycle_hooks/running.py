"""Running an event hook's command, beside the daemon's loop."""

import os
import secrets
import sysconfig
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import trio

from ...peers.protocol import RUN_VARIABLE, Json, hooks
from ...peers.subprocesses import Capture, Launcher, run_hook
from ..config.schema import Hook
from ..core import processes
from ..runs.losses import END_TREES

_KEPT_VARIABLES = ("HOME", "LANG", "LC_ALL", "LC_CTYPE")
# A hook that prints without end then waits on its pipe, and does not keep the loop busy.
_READ_PAUSE_SECONDS = 0.005
# How long to wait, after a hook has exited, for the output of what it left running.
_LATE_OUTPUT_SECONDS = 0.1


class Ending(NamedTuple):
    """How a hook's command ended: why it failed, if it did, and the end of its output."""

    failure: str | None
    output: str


class Place(NamedTuple):
    """Where a hook runs."""

    checkout: str
    """The checkout of the event's project. Empty if the event has no project."""
    is_projects_hook: bool
    """Whether the hook came with that checkout, and so was trusted."""

    @property
    def directory(self) -> str:
        """The working directory. The user's hooks avoid checkouts, where `make x` would run a repository's code."""
        folder = self.checkout if self.is_projects_hook else os.path.expanduser("~")
        return folder if os.path.isdir(folder) else "/"


def _environment(home: str, marker: str, checkout: str) -> dict[str, str]:
    """Build a hook's environment, which has next to nothing of the daemon's own."""
    kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    path = f"{sysconfig.get_path('scripts')}:{os.environ.get('PATH', os.defpath)}"
    return kept | {"PATH": path, "ROOST_HOME": home, "ROOST_CHECKOUT": checkout, RUN_VARIABLE: marker}


async def end_tree(marker: str, *leaders: int) -> None:
    """End every process with a hook's `marker` in its environment, and the process trees of the pids `leaders`.

    A separate program does so, and goes on if the daemon stops meanwhile.
    """
    with trio.CancelScope(shield=True) as scope:
        ender = await trio.lowlevel.open_process([*END_TREES, marker, *map(str, leaders)], start_new_session=True)
        scope.shield = False
        await ender.wait()


async def run(
    home: str, hook: Hook, event: Json, place: Place, began: Callable[[str, str], Awaitable[object]]
) -> Ending:
    """Run a hook's command on one event, and return how it ended.

    The command does not begin until `began(process, marker)` has returned. The marker is put in its environment, so
    that `end_tree` can find every process that it starts.
    """
    marker = f"hook-{secrets.token_hex(8)}/"

    async def register(pid: int) -> str:
        process = processes.identify(pid)
        if process:
            await began(process, marker)
        return process or ""

    async def end_hook(process: trio.Process) -> None:
        await end_tree(marker, process.pid)
        await process.wait()

    launcher = Launcher(place.directory, _environment(home, marker, place.checkout), end_hook)
    capture = Capture(head_bytes=0, tail_bytes=hooks.OUTPUT_BYTES, pause_seconds=_READ_PAUSE_SECONDS)
    ending = await run_hook(hook.command or "", hook.timeout_seconds, event, launcher, capture, register)
    with trio.move_on_after(_LATE_OUTPUT_SECONDS):
        await capture.closed.wait()
    return Ending(ending.failure, capture.text)
