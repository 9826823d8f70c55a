"""Running a shell line."""

import trio

from ...host.command import end_processes
from ...protocol import Json, in_shell
from ...protocol.secrets import embedded_passwords, is_among
from ...subprocesses import Capture, Launcher, run_command
from ..keys import Keys
from .consent import Consent
from .results import Mistake, ToolResult, cut, schema

RUN = schema(
    "run_command",
    "Run a line in /bin/sh, in the working directory and with no input. Gives its output, and its status unless that "
    "is 0. After `timeout` seconds it is ended, with all that it started.",
    command="string",
    timeout="number?",
)

_KEY_BYTES = 4096


def inherited(environment: dict[str, str], filters: Json, keys: Keys) -> dict[str, str]:
    """By `shell.env`. Roost's own variables always pass, and a provider's key never does, under any name.

    A variable with a password in its URL counts as excluded, unless nothing at all is.
    """

    def is_excluded(name: str, value: str) -> bool:
        return is_among(name, filters["exclude"]) or bool(filters["exclude"] and embedded_passwords(value))

    kept = {
        name: value
        for name, value in environment.items()
        if is_among(name, ["ROOST_*", *filters["include"]]) or not is_excluded(name, value)
    }
    return without_keys(kept | filters["set"], keys)


def without_keys(environment: dict[str, str], keys: Keys) -> dict[str, str]:
    return {
        name: value for name, value in environment.items() if name not in keys.names and keys.redact(value) == value
    }


async def end_tree(process: trio.Process) -> None:
    """End a command and all that it started, even while the run is being cancelled."""
    with trio.CancelScope(shield=True):
        await end_processes(None, process.pid)
        await process.wait()


class RedactedCapture(Capture):
    """A command's output as a model may see it: without secrets, and cut to a number of characters."""

    def __init__(self, characters: int, keys: Keys) -> None:
        # More is kept than is shown, so that no secret is cut in two before it can be redacted.
        each_end = 2 * (characters + keys.secrets.longest_bytes) + _KEY_BYTES
        super().__init__(each_end, each_end)
        self._characters, self._keys = characters, keys

    @property
    def text(self) -> str:
        return cut(self._keys.redact_output(super().text), self._characters, dropped=self.dropped_bytes)


class Commands:
    def __init__(self, consent: Consent, launcher: Launcher, limits: Json, keys: Keys) -> None:
        self._consent, self._launcher = consent, launcher
        self._limits, self._keys = limits, keys

    async def run(self, command: str, timeout: float = 0) -> ToolResult:
        if not command.strip() or "\0" in command or not timeout >= 0:
            raise Mistake("Give a command with no NUL character, and no negative timeout.")
        most, characters = self._limits["max_tool_seconds"], self._limits["max_tool_output_characters"]
        seconds = min(timeout or most, most)
        async with self._consent.to("command", subject=command) as permit:
            launcher = self._launcher._replace(environment=self._launcher.environment | permit.env)
            capture = RedactedCapture(characters, self._keys)
            status = await run_command(in_shell(command), launcher, capture, seconds)
            output = capture.text
        if status is None:
            limit = ", which is agent.limits.max_tool_seconds" * (seconds == most)
            ending = f"[roost: timed out after {seconds:g}s{limit}]"
        else:
            ending = f"[roost: exit status {status}]" if status or not output else ""
        text = "\n".join(filter(None, (output.removesuffix("\n"), ending))) if ending else output
        return ToolResult(permit.with_warning(text), is_error=status != 0, changed=bool(permit.wrote))
