"""A request to Roost's own agent, in words as it goes."""

import json
import sys
from typing import Protocol

from ..peers.agent import events
from . import output

_SUBJECTS = ("command", "pattern", "path", "prompt", "action", "to")


class Page(Protocol):
    def text(self, piece: str) -> None:
        """More of the agent's own words."""

    def end_line(self) -> None: ...

    def aside(self, line: str) -> None:
        """Roost's words about it."""


class Streams:
    """The answer on stdout, and all else on stderr."""

    def __init__(self) -> None:
        self._is_mid_line = False

    def text(self, piece: str) -> None:
        output.write(output.harmless(piece))
        self._is_mid_line = not piece.endswith("\n") if piece else self._is_mid_line

    def end_line(self) -> None:
        if self._is_mid_line:
            self.text("\n")

    def aside(self, line: str) -> None:
        self.end_line()
        output.say(line, sys.stderr)


class Narrator:
    def __init__(self, page: Page, *, with_text: bool = True) -> None:
        self._page = page
        self._with_text = with_text
        self._said = ""

    def tell(self, event: events.Event) -> None:
        if isinstance(event, events.Done):
            self._finish(event.result)
        elif not isinstance(event, events.Text):
            if line := _activity(event):
                self._page.aside(f"  {event.agent}: {line}" if event.agent else f"  {line}")
        elif self._with_text and not event.agent:
            self._said += event.text
            self._page.text(event.text)

    def _finish(self, result: events.Result) -> None:
        self._page.end_line()
        # Roost's own report, as after three refusals, was never streamed.
        if self._with_text and result.text.strip() not in self._said:
            self._page.text(result.text)
            self._page.end_line()
        if result.status != "completed":
            self._page.aside(f"roost: {output.indented(_stop(result))}")


def _stop(result: events.Result) -> str:
    if result.status == "aborted":
        return "Interrupted."
    reason = (result.reason or result.status).rstrip(".")
    limit = f" ({result.limit})" if result.limit and result.limit not in reason else ""
    return f"{'Failed' if result.status == 'failed' else 'Stopped'}: {reason}{limit}."


def _activity(event: events.Event) -> str | None:
    match event:
        case events.ToolCall():
            return describe_call(event.name, event.arguments)
        case events.ToolResult(is_error=True):
            return f"{output.headline(event.name)} failed: {_cause(event.text)}"
        case events.SubAgent():
            return f"{event.peer} {event.state}"
        case events.Compaction():
            return f"summarised {event.messages} earlier messages to make room"
        case events.Retry():
            return f"starting that answer again: {output.indented(event.text)}"
    return None


def _cause(failure: str) -> str:
    """A refusal ends with its remedy, and a sub-agent's last words with why it stopped."""
    if failure.startswith("Permission denied: "):
        return output.indented(failure)
    _, stopped, why = failure.rpartition("[roost: the sub-agent stopped: ")
    return output.indented(why.removesuffix("]")) if stopped else output.headline(failure)


def describe_call(name: str, arguments: str) -> str:
    try:
        given = json.loads(arguments)
        subject = next(str(given[key]) for key in _SUBJECTS if key in given)
    except (ValueError, TypeError, StopIteration, RecursionError):
        subject = "" if arguments == "{}" else arguments
    return f"{output.headline(name)} {output.headline(subject)}".rstrip()
