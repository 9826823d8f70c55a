"""The application: keys, and the actions that they start."""

import asyncio

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding

from ...peers.link import Link
from ...peers.protocol import RoostError
from .. import output
from .board import Board
from .dialogs import LogReader, Reader, Writer
from .feed import Feed
from .rows import Action, Cell

_SIGNALS = ("ctrl+c", "ctrl+z")
_PATIENCE_SECONDS = 5
_HELP = """\
j k ↑ ↓      move            tab ← → 1-6  choose a pane
g G          first, last     z            zoom the pane
pgup pgdn    by a page       /            filter the pane
enter        the whole row   m            this project, or the machine
esc          clear           q            quit

Needs you    a approve or acknowledge, A approve while the work lasts,
             r refuse, l log
Peers        s send
Goals        p pause or resume, e edit, K J reorder, n new,
             x cancel, l log, s send to its owner
Teams        space all tasks, [ ] turn the page, l log, r retry,
             x cancel, s send
Resources    x release or cancel, s send
Messages     s send"""


class Top(App[None]):
    TITLE = "roost top"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [Binding("ctrl+c", "quit", priority=True), Binding("ctrl+z", "suspend_process")]
    CSS = """
    Board { width: 100%; height: 100%; }
    ModalScreen { align: center middle; background: transparent; }
    .box { width: 78; max-width: 100%; height: auto; padding: 0 1; border: round ansi_cyan; background: $background; }
    .box VerticalScroll { height: auto; max-height: 75vh; }
    .box TextArea, .box TextArea:focus { height: auto; min-height: 2; max-height: 50vh; border: none; padding: 0; }
    .problem { color: ansi_red; }
    .full { width: 100%; height: 100%; }
    .full Log { overflow: auto auto; background: $background; }
    """

    def __init__(self, link: Link, *, machine: bool = False) -> None:
        # Told only by the theme, Textual would answer NO_COLOR by turning the terminal's own colours black.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self.feed = Feed(link, self._changed, machine=machine)
        self.board = Board(self.feed)
        self._drafts: dict[tuple[str | None, str], str] = {}
        self._outage: Cell | None = None

    def compose(self) -> ComposeResult:
        yield self.board

    def on_mount(self) -> None:
        self.run_worker(self.feed.run())

    def _changed(self) -> None:
        if self.board.said is self._outage and not self.feed.stale:
            self.board.said = None
        self.board.take_snapshot()

    def _complain(self, message: str, *, outage: bool) -> None:
        """A complaint about an outage ends with it."""
        self.board.said = (message, "red")
        self._outage = self.board.said if outage else None

    async def on_event(self, event: events.Event) -> None:
        # The board's keys are taken before they are routed, so that what is typed ahead reaches the dialog they open.
        on_board = len(self.screen_stack) == 1
        if on_board and isinstance(event, events.Key) and not event.is_forwarded and event.key not in _SIGNALS:
            await self._press(event)
        else:
            await super().on_event(event)

    async def _press(self, event: events.Key) -> None:
        key = event.character if event.is_printable and event.character and event.key != "space" else event.key
        self.board.said = None
        if action := self.board.actions.get(key):
            await self._begin(action)
        elif not self._move(key):
            await self._command(key)
        self.board.draw()

    def _move(self, key: str) -> bool:
        board, pane = self.board, self.board.pane
        steps = {"j": 1, "down": 1, "k": -1, "up": -1, "pagedown": pane.height, "pageup": -pane.height}
        steps |= dict.fromkeys(("G", "end"), len(pane.rows)) | dict.fromkeys(("g", "home"), -len(pane.rows))
        turns = {"tab": 1, "right": 1, "shift+tab": -1, "left": -1}
        turns |= {str(index + 1): index - board.current for index in range(len(board.panes))}
        pane.select(pane.index + steps.get(key, 0))
        board.current = (board.current + turns.get(key, 0)) % len(board.panes)
        return key in steps or key in turns

    async def _command(self, key: str) -> None:
        board, pane = self.board, self.board.pane
        match key:
            case "q":
                self.exit()
            case "?":
                await self.push_screen(Reader("Keys", _HELP))
            case "m":
                self.feed.machine = not self.feed.machine
                self.feed.want()
            case "z":
                board.zoomed = not board.zoomed
            case "escape":
                board.zoomed = False
                pane.narrow("")
            case "enter" if pane.selected:
                title = "  ".join(text for text, _ in pane.selected.cells if text)
                await self.push_screen(Reader(title, pane.selected.detail))
            case "/":
                await self.push_screen(Writer("Show only rows with", pane.filter, self._filter))

    async def _filter(self, text: str) -> None:
        self.board.pane.narrow(text.strip())
        self.board.draw()

    async def _begin(self, action: Action) -> None:
        row = self.board.pane.selected
        project = row.project if row else None
        try:
            match action.kind:
                case "call":
                    self.run_worker(self._call(project, action, action.title))
                case "confirm":
                    done = f"Done: {action.title.removesuffix('?')}"
                    await self.push_screen(
                        Reader(action.title, row.detail if row else "", asks=True),
                        lambda yes: self._agreed(project, action, done) if yes else None,
                    )
                case "write":
                    await self._write(project, action)
                case "log":
                    await self.push_screen(LogReader(action.title, self.feed.link(None), action.params["run"]))
                case "page":
                    self.feed.pages[action.params["team"]] = action.params["skip"]
                    self.feed.pages = {team: skip for team, skip in self.feed.pages.items() if skip is not None}
                    self.feed.want()
        except RoostError as error:
            self._complain(error.message, outage=error.code == "DAEMON_STOPPED")
        except TimeoutError:
            self._complain("The daemon does not answer.", outage=True)

    def _agreed(self, project: str | None, action: Action, done: str) -> None:
        self.run_worker(self._call(project, action, done))

    async def _call(self, project: str | None, action: Action, done: str, **more: str) -> str | None:
        """Gives the error, if any."""
        problem = None
        try:
            await self.feed.call(project, action.method, action.params | more)
            self.board.said = (done, "green")
        except RoostError as error:
            problem = error.message
            self._complain(problem, outage=error.code == "DAEMON_STOPPED")
        self.board.draw()
        return problem

    async def _write(self, project: str | None, action: Action) -> None:
        subject, original = (project, action.title), ""
        if action.method == "goals.edit":
            # A snapshot has only the beginning of an objective.
            async with asyncio.timeout(_PATIENCE_SECONDS):
                original = output.harmless((await self.feed.call(project, "goals.show", action.params))["objective"])

        async def submit(text: str) -> str | None:
            if text == original:
                return None
            return await self._call(project, action, f"Done: {action.title}", **{action.written: text})

        def keep(draft: str | None) -> None:
            self._drafts[subject] = draft if draft and draft != original else ""

        elsewhere = f" in {project}" if self.feed.machine and project else ""
        await self.push_screen(Writer(action.title + elsewhere, self._drafts.get(subject) or original, submit), keep)
