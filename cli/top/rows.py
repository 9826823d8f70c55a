"""What a pane lists: rows, and what the keys do to each."""

from dataclasses import dataclass, field
from typing import Any, Literal

Cell = tuple[str, str]
"""Text and its style. The text may be anyone's: it is made harmless when drawn, and is never read as markup."""

STYLES = {
    **dict.fromkeys(("working", "active", "running", "granted"), "green"),
    **dict.fromkeys(("waiting", "paused", "cancelling", "accepted"), "yellow"),
    **dict.fromkeys(("blocked", "failed", "interrupted", "expired"), "red"),
    **dict.fromkeys(("offline", "cancelled", "skipped", "completed", "consumed", "replied"), "dim"),
}


@dataclass(frozen=True)
class Action:
    label: str
    kind: Literal["call", "confirm", "write", "log", "page"]
    method: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    title: str = ""
    """The question, or for `call` what to say afterwards."""
    written: str = ""
    """The parameter that takes what is written."""


@dataclass
class Row:
    key: str
    """The same in every snapshot, so that the selection follows it."""
    project: str | None
    cells: list[Cell]
    """In columns."""
    text: str = ""
    note: Cell = ("", "")
    """After the text, and sure of half the room."""
    more: str = ""
    """Shown only with the selection."""
    actions: dict[str, Action] = field(default_factory=dict)

    @property
    def detail(self) -> str:
        return "\n".join(filter(None, (self.text, self.note[0], self.more)))


@dataclass
class Listing:
    rows: list[Row]
    summary: str
    newest_first: bool = False
    """Its top is then in sight while another pane has the focus, wherever the selection is."""


def state(word: str) -> Cell:
    return word, STYLES.get(word, "")


def waiting(what: str | None, lead: str = "waits for ") -> Cell:
    return (f"{lead}{what}", "yellow") if what else ("", "")


def bar(part: float, width: int = 6) -> str:
    filled = min(width, max(round(part * width), part > 0))
    return "━" * filled + "┄" * (width - filled)


def send(to: str) -> dict[str, Action]:
    return {"s": Action("send", "write", "messages.send", {"to": to}, f"Message to {to}", "text")}


def log(run: str | None, title: str) -> dict[str, Action]:
    return {"l": Action("log", "log", params={"run": run}, title=title)} if run else {}


def cancel(method: str, what: str, **params: Any) -> dict[str, Action]:
    return {"x": Action("cancel", "confirm", method, params, f"Cancel {what}?")}
