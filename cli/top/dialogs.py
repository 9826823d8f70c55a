"""What opens over the board. Each holds its own subject, so no update can change what a key agrees to."""

from collections.abc import Awaitable, Callable

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Log, Static, TextArea

from ...peers import async_flow
from ...peers.link import Link
from ...peers.protocol import RoostError
from .. import output
from .panes import one_line

_KEPT_LINES = 5000
_SCROLL_KEYS = [Binding("j", "scroll(1)"), Binding("k", "scroll(-1)")]


def _box(title: str, keys: str, classes: str = "") -> Vertical:
    box = Vertical(classes=f"box {classes}")
    box.border_title, box.border_subtitle = Content(one_line(title)), Content(keys)
    return box


class Reader(ModalScreen[bool]):
    """Text to read, or with `asks`, to agree to."""

    BINDINGS = [
        Binding("escape,q,n", "dismiss(False)"),
        Binding("y", "agree"),
        Binding("enter", "leave"),
        *_SCROLL_KEYS,
    ]

    def __init__(self, title: str, text: str, *, asks: bool = False) -> None:
        super().__init__()
        self._heading, self._text, self._asks = title, text, asks

    def compose(self) -> ComposeResult:
        with _box(self._heading, "y yes  n no" if self._asks else "esc close"), VerticalScroll():
            yield Static(Content(output.harmless(self._text).expandtabs()))

    def action_agree(self) -> None:
        if self._asks:
            self.dismiss(True)

    def action_leave(self) -> None:
        if not self._asks:
            self.dismiss(False)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)


class Writer(ModalScreen[str]):
    """Gives back the draft that is left. `submit` gives an error, and then the text stays to be put right."""

    def __init__(self, title: str, draft: str, submit: Callable[[str], Awaitable[str | None]]) -> None:
        super().__init__()
        self._heading, self._submit = title, submit
        self._area = _Area(draft, highlight_cursor_line=False)
        self._area.cursor_blink = False
        self._area.move_cursor(self._area.document.end)
        self._problem = Static(classes="problem")

    def compose(self) -> ComposeResult:
        with _box(self._heading, "enter done  ctrl+j new line  esc later"):
            yield self._area
            yield self._problem

    def on_mount(self) -> None:
        self.set_focus(self._area)

    def on_key(self, event: events.Key) -> None:
        if event.key == "escape":
            event.stop()
            self.dismiss(self._area.text)
        elif event.key == "enter" and not self._area.read_only:
            self._area.read_only = True
            self.run_worker(self._finish())

    async def _finish(self) -> None:
        if problem := await self._submit(self._area.text):
            self._problem.update(Content(output.harmless(problem)))
            self._area.read_only = False
        elif self.is_active:
            self.dismiss("")


class _Area(TextArea):
    def on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "ctrl+j"):
            event.prevent_default()
        if event.key == "ctrl+j":
            self.insert("\n")

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        self.insert(output.harmless(event.text.replace("\r\n", "\n").replace("\r", "\n")))


class LogReader(ModalScreen[None]):
    BINDINGS = [Binding("escape,q,l", "dismiss"), *_SCROLL_KEYS]

    def __init__(self, title: str, link: Link, run: str) -> None:
        super().__init__()
        self._link, self._run = link, run
        self._box = _box(f"Log of {title} ({run})", "following  esc close", "full")
        self._log_lines = Log(max_lines=_KEPT_LINES)

    def compose(self) -> ComposeResult:
        with self._box:
            yield self._log_lines

    def on_mount(self) -> None:
        self.run_worker(self._follow())

    def action_scroll(self, lines: int) -> None:
        self._log_lines.scroll_relative(y=lines, animate=False)

    async def _follow(self) -> None:
        offset, unshown = 0, ""
        try:
            while True:
                asked = {"run": self._run, "offset": offset, "wait": 0 if unshown else None}
                page = await async_flow.run(self._link.call("runs.log", asked))
                offset = page["offset"]
                unshown = "\n".join((unshown + page["text"]).rsplit("\n", _KEPT_LINES)[-_KEPT_LINES:])
                if not page["more"]:
                    self._log_lines.write(output.plain_log(unshown))
                    unshown = ""
                    if page["run"]["ended_at"]:
                        break
            ending = page["run"]["outcome"] or page["run"]["state"]
        except RoostError as error:
            ending = error.message
        self._box.border_subtitle = Content(f"{one_line(ending)}  esc close")
