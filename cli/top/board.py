"""The whole screen, as one widget that repaints only the lines that differ."""

import textwrap
import time

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from . import listings
from . import team_tree as trees
from .feed import Feed
from .panes import Line, Pane, fit, one_line, share
from .rows import Action, Cell, bar

_TITLES = ("Needs you", "Peers", "Goals", "Teams", "Resources", "Messages")
_GOALS = _TITLES.index("Goals")
_TWO_COLUMNS_FROM = 150
_GUTTER = 2
_DETAIL_LINES = 2


class Board(Widget):
    ALLOW_SELECT = False

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.panes = [Pane(number, title) for number, title in enumerate(_TITLES, 1)]
        self.current = 0
        self.zoomed = False
        self.said: Cell | None = None
        """The outcome of the last action, until the next key."""
        self._feed = feed
        self._is_new = True
        self._lines: list[Line] = []
        self._places: list[tuple[int, Region]] = []

    @property
    def pane(self) -> Pane:
        return self.panes[self.current]

    @property
    def actions(self) -> dict[str, Action]:
        row = self.pane.selected
        return row.actions if row else listings.ADD_GOAL if self.current == _GOALS else {}

    def take_snapshot(self) -> None:
        if snapshot := self._feed.snapshot:
            each = (
                listings.notices(snapshot),
                listings.peers(snapshot),
                listings.goals(snapshot),
                trees.teams(snapshot, self._feed.pages),
                listings.resources(snapshot),
                listings.messages(snapshot),
            )
            for pane, listing in zip(self.panes, each, strict=True):
                pane.show(listing, with_project=self._feed.machine, follow=pane is self.pane)
            if self._is_new and (filled := [index for index, pane in enumerate(self.panes) if pane.rows]):
                self._is_new = False
                self.current = self.current or filled[0]
        self.draw()

    def draw(self) -> None:
        width, height = self.size
        body = self._body(width, max(1, height - _DETAIL_LINES - 3))
        lines = [self._header(width), *body, *self._detail(width), self._keys(width)]
        if self._feed.stale:
            lines[1:-1] = [[(text, "dim") for text, _ in line] for line in lines[1:-1]]
        before, self._lines = self._lines, lines
        if changed := [Region(0, y, width, 1) for y, line in enumerate(lines) if before[y : y + 1] != [line]]:
            self.refresh(*changed)

    def render_line(self, y: int) -> Strip:
        line, base = self._lines[y] if y < len(self._lines) else [], self.rich_style
        return Strip([Segment(text, base + Style.parse(style)) for text, style in line if text])

    def _header(self, width: int) -> Line:
        feed, snapshot = self._feed, self._feed.snapshot
        if feed.stale:
            since = time.strftime("%H:%M:%S", time.localtime(feed.stale_since))
            return fit([(f" STALE since {since}: {feed.stale}", "bold reverse red")], width, (" ", "reverse red"))
        if not snapshot:
            return fit([(" roost", "bold")], width)
        used, most = snapshot["threads"]["in_use"], snapshot["threads"]["limit"]
        line = [
            (" roost  ", "bold"),
            ("all projects" if feed.machine else snapshot["project"], "bold blue"),
            (f"  as {snapshot['peer']}", ""),
            (f", {snapshot['unread']} unread" if snapshot["unread"] else "", "cyan"),
        ]
        threads = f" threads {bar(used / most)} {used}/{most} "
        return [*fit(line, max(0, width - len(threads))), (threads, "")]

    def _body(self, width: int, height: int) -> list[Line]:
        self._places = []
        if self.zoomed or height < 2 * len(self.panes):
            return self._column([self.current], Region(0, 1, width, height))
        if width < _TWO_COLUMNS_FROM:
            return self._column(list(range(len(self.panes))), Region(0, 1, width, height))
        is_favoured = self.current == 0
        first = 1 + min(len(self.panes[0].rows), height // (2 if is_favoured else 4))
        half, rest = (width - _GUTTER) // 2, height - first
        left = self._column([1, 2, 4], Region(0, 1 + first, half, rest))
        right = self._column([3, 5], Region(half + _GUTTER, 1 + first, width - half - _GUTTER, rest))
        both = [[*one, (" " * _GUTTER, ""), *other] for one, other in zip(left, right, strict=False)]
        return self._column([0], Region(0, 1, width, first)) + both

    def _column(self, indexes: list[int], area: Region) -> list[Line]:
        favoured = indexes.index(self.current) if self.current in indexes else None
        heights = share([len(self.panes[index].rows) for index in indexes], favoured, area.height - len(indexes))
        lines: list[Line] = []
        for index, height in zip(indexes, heights, strict=True):
            self._places.append((index, Region(area.x, area.y + len(lines), area.width, height + 1)))
            lines += self.panes[index].lines(area.width, height, focused=index == self.current)
        return lines

    def _detail(self, width: int) -> list[Line]:
        row = self.pane.selected
        text, style = self.said or (row.detail[: 3 * width].replace("\n", " · ") if row else "", "")
        wrapped = textwrap.wrap(one_line(text), max(8, width - 2), max_lines=_DETAIL_LINES, placeholder="…")
        wrapped += [""] * (_DETAIL_LINES - len(wrapped))
        return [fit([], width, ("─", "dim")), *(fit([(f" {line}", style)], width) for line in wrapped)]

    def _keys(self, width: int) -> Line:
        """The selection's own keys, then as many of the others as fit, and always the way to help and out."""
        keys = [(key, action.label) for key, action in self.actions.items()]
        keys += [("m", "project" if self._feed.machine else "machine"), ("tab", "pane"), ("enter", "details")]
        keys += [("z", "zoom"), ("/", "filter")]
        last = [("?", "help"), ("q", "quit")]
        while keys and sum(len(key) + len(label) + 3 for key, label in keys + last) > width:
            keys.pop()
        return fit(
            [cell for key, label in keys + last for cell in ((f" {key}", "bold cyan"), (f" {label} ", ""))], width
        )

    def on_resize(self) -> None:
        self.draw()

    def _point_at(self, event: events.MouseEvent) -> int | None:
        """Choose the pane under the mouse, and say which of its lines that is on. The title is -1."""
        for index, area in self._places:
            if area.contains(event.x, event.y):
                self.current = index
                return event.y - area.y - 1
        return None

    def on_click(self, event: events.Click) -> None:
        if (line := self._point_at(event)) is not None and line >= 0:
            self.pane.select(self.pane.top + line)
        self.draw()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def _wheel(self, event: events.MouseEvent, step: int) -> None:
        self._point_at(event)
        self.pane.select(self.pane.index + step)
        self.draw()
