"""How a product reaches this install of Roost."""

import os
import shlex
import sys

from ..products import HOOK_SECONDS, HOOK_TOOL
from ..products.relay_marks import EXIT_IF_MARKED, FALLBACK
from ..protocol import HOOK_PROGRAM, Json
from ..protocol.home import Home

SERVER = "roost"
QUICK_SECONDS = 30
HOOK_SCRIPT = f"{os.path.dirname(os.path.dirname(__file__))}/{HOOK_PROGRAM}"


def _quote(word: str) -> str:
    """Products expand `$NAME` in their settings before any shell sees it, so a quote follows each `$`."""
    return shlex.quote(word).replace("$", "$''")


class Wiring:
    def __init__(self, product: str, home: Home) -> None:
        self._product = product
        # In this spelling, no product expands the variable itself.
        export = f'[ "${{ROOST_HOME:+set}}" ] || export ROOST_HOME={_quote(home.path)}; '
        self._prelude = "" if home.is_default else export

    @property
    def hook(self) -> str:
        return self._prelude + self._hook_program

    @property
    def _hook_program(self) -> str:
        """It does nothing once Roost is gone. `exec` makes the product its parent, by which a session is known."""
        script, python = _quote(HOOK_SCRIPT), _quote(sys.executable)
        return f"[ ! -f {script} ] || [ ! -x {python} ] || exec {python} -IS {script} {self._product}"

    @property
    def relay(self) -> list[str]:
        words = [sys.executable, "-P", "-m", "roost.cli", "mcp", "--product", self._product]
        if self._prelude or "$" in sys.executable:
            return ["/bin/sh", "-c", f"{self._prelude}exec {' '.join(map(_quote, words))}"]
        return words

    def by_command(self, timeout: int = QUICK_SECONDS) -> Json:
        return {"type": "command", "command": self.hook, "timeout": timeout}

    def by_relay_or_command(self, event: str, *fields: str) -> list[Json]:
        """A hook through the relay, and its fallback for a session that has no relay."""
        fast = by_relay(event, *fields)
        command = f"{self._prelude}{EXIT_IF_MARKED}{self._hook_program} {FALLBACK} <<END\n$payload\nEND\n"
        return [fast, {"type": "command", "command": command, "timeout": fast["timeout"]}]


def by_relay(event: str, *fields: str) -> Json:
    """A hook that calls the open relay with these fields of its payload, of which `a.b` is a nested one."""
    payload: Json = {"hook_event_name": event}
    for field in ("session_id", "cwd", "transcript_path", *fields):
        outer, _, name = field.rpartition(".")
        (payload.setdefault(outer, {}) if outer else payload)[name] = f"${{{field}}}"
    timeout = HOOK_SECONDS if event == "PreToolUse" else QUICK_SECONDS
    return {"type": "mcp_tool", "server": SERVER, "tool": HOOK_TOOL, "input": payload, "timeout": timeout}


def matcher(tools: tuple[str, ...]) -> str:
    return f"^({'|'.join(tools)})$"
