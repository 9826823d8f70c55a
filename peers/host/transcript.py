"""What an agent reports as it works: written to the run's log, and counted."""

from collections import Counter

from ..agent.messages import well_formed
from ..protocol import Json
from . import dialects
from .acp import INTERNAL_ERROR, AgentError
from .output import Output

_SHOWN = "shown by Roost"
_TITLE_CHARACTERS = 200
_ANSWER_CHARACTERS = 1 << 20


class Transcript:
    def __init__(self, output: Output) -> None:
        self._output = output
        self._open: dict[str, Json] = {}
        self.calls = Counter[str]()
        self.answer = ""
        """What it has said since its last tool call."""
        self.cost_usd: float | None = None
        """Of the whole session."""
        self.reset_at: float | None = None
        self._has_broken_off = False

    def begin_turn(self) -> None:
        self.answer, self._has_broken_off = "", False

    def reported_error(self) -> AgentError | None:
        """The error that ended the turn, where an agent reports that only in its updates."""
        if not self._has_broken_off:
            return None
        return AgentError(self.answer.strip() or "its turn broke off", INTERNAL_ERROR)

    def note(self, update: Json) -> None:
        match update["sessionUpdate"]:
            case "agent_message_chunk" if update["content"]["type"] == "text":
                text = well_formed(update["content"]["text"])
                self.answer = (self.answer + text)[-_ANSWER_CHARACTERS:]
                self._output.add(text)
            case "tool_call" | "tool_call_update":
                self.tool_call(update)
            case "session_info_update" if dialects.has_broken_off(update):
                self.answer, self._has_broken_off = "", True
            case "usage_update":
                self.reset_at = dialects.reset_time(update) or self.reset_at
                if (cost := update.get("cost")) and cost["currency"] == "USD":
                    self.cost_usd = float(cost["amount"])

    def tool_call(self, update: Json) -> Json:
        """All that is known of the call, since an update gives only what has changed."""
        call = self._open.setdefault(update["toolCallId"], {})
        # Each update has its own `_meta`, and only the first may say which tool this is.
        meta = {**(call.get("_meta") or {}), **(update.get("_meta") or {})}
        call |= {key: value for key, value in (update | {"_meta": meta or None}).items() if value is not None}
        if (status := call.get("status")) in ("completed", "failed"):
            del self._open[update["toolCallId"]]
            if not dialects.is_server_report(call):
                self.answer = ""
                self.calls["failed" if status == "failed" else "succeeded"] += 1
                self.calls["acted"] += status == "completed" and dialects.is_acting(call)
            if status == "failed" or not call.get(_SHOWN):
                self._show(call, " failed" * (status == "failed"))
        elif call.get("kind") == "execute" and call.get("rawInput") and not call.get(_SHOWN):
            self._show(call, "")  # It may run for a long time.
        return call

    def _show(self, call: Json, how: str) -> None:
        call[_SHOWN] = True
        title = " ".join(self._output.secrets.redact(well_formed(call.get("title", ""))).split())[:_TITLE_CHARACTERS]
        self._output.add(f"[{call.get('kind', 'other')}{how}] {title}\n", line=True)
