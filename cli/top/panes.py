"""A pane: its selection, its share of the screen, and its lines. Only the rows in sight are laid out."""

from rich.cells import cell_len, set_cell_size

from .. import output
from .rows import Cell, Listing, Row

Line = list[Cell]

_WIDEST_CELL = 26
_GAP = "  "
_BEFORE_NOTE = " · "


def one_line(text: str) -> str:
    return " ".join(output.harmless(text).replace("\t", " ").splitlines())


def clip(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def fit(line: Line, width: int, fill: Cell = (" ", "")) -> Line:
    """Exactly this wide, and harmless. All that is drawn passes through here."""
    fitted = []
    for text, style in line:
        fitted.append((shown := clip(one_line(text), width), style))
        width -= cell_len(shown)
    return [*fitted, (fill[0] * width, fill[1])]


def share(wants: list[int], favoured: int | None, room: int) -> list[int]:
    """Lines for each pane's rows, dealt out in turn, and two a turn to the favoured one.

    The last pane otherwise has one line until the others have all that they want, and then what is left.
    """
    heights = [0] * len(wants)
    if favoured != len(wants) - 1:
        wants = [*wants[:-1], min(1, wants[-1])]
    everyone = list(range(len(wants)))
    turn = everyone if favoured is None else [favoured, *everyone]
    while room > 0 and heights != wants:
        for index in turn:
            if room and heights[index] < wants[index]:
                heights[index] += 1
                room -= 1
    heights[-1] += max(0, room)
    return heights


class Pane:
    def __init__(self, number: int, title: str) -> None:
        self.title = f"{number} {title}"
        self.rows: list[Row] = []
        self.index = 0
        self.top = 0
        self.height = 1
        self.filter = ""
        self._listing = Listing([], "")
        self._with_project = False
        self._widths: list[int] = []

    @property
    def selected(self) -> Row | None:
        return self.rows[self.index] if self.rows else None

    def show(self, listing: Listing, *, with_project: bool, follow: bool) -> None:
        """The selection keeps to its row. With `follow` false, it keeps to the top if it is there."""
        before = self.selected if follow or self.index else None
        self._listing, self._with_project, self.rows = listing, with_project, listing.rows
        if wanted := self.filter.casefold():
            self.rows = [row for row in self.rows if wanted in self._words(row).casefold()]
        columns = zip(*map(self._cells, self.rows), strict=True)
        self._widths = [min(_WIDEST_CELL, max(cell_len(text) for text, _ in column)) for column in columns]
        keys = [row.key for row in self.rows]
        if before and before.key not in keys and (parent := before.key.partition("/")[0]) in keys:
            self.select(keys.index(parent))
        else:
            self.select(keys.index(before.key) if before and before.key in keys else self.index)

    def narrow(self, filter: str) -> None:
        self.filter = filter
        self.show(self._listing, with_project=self._with_project, follow=True)

    def select(self, index: int) -> None:
        self.index = max(0, min(index, len(self.rows) - 1))

    def _cells(self, row: Row) -> list[Cell]:
        return [(row.project or "", "blue"), *row.cells] if self._with_project else row.cells

    def _words(self, row: Row) -> str:
        return " ".join([*(text for text, _ in self._cells(row)), row.detail])

    def lines(self, width: int, height: int, *, focused: bool) -> list[Line]:
        """Its title, and then `height` lines."""
        self.height = height
        kept = 0 if self._listing.newest_first and not focused else self.index
        self.top = max(0, min(max(self.top, kept - height + 1), kept, len(self.rows) - height))
        shown = self.rows[self.top : self.top + height]
        body = [self._line(row, width) for row in shown]
        if focused and shown:
            chosen = self.index - self.top
            body[chosen] = [(text, "reverse") for text, _ in body[chosen]]
        return [self._heading(width, focused=focused), *body, *[fit([], width)] * (height - len(body))]

    def _heading(self, width: int, *, focused: bool) -> Line:
        rule = "cyan" if focused else "dim"
        place = f" {self.index + 1}/{len(self.rows)} ─" if len(self.rows) > self.height else ""
        summary = f"/{self.filter}: {len(self.rows)} found" if self.filter else self._listing.summary
        line = [("─ ", rule), (self.title, "bold cyan" if focused else "bold"), (f"  {summary} ", "dim")]
        return [*fit(line, max(0, width - len(place)), ("─", rule)), (place, rule)]

    def _line(self, row: Row, width: int) -> Line:
        line: Line = [(" ", "")]
        for (text, style), most in zip(self._cells(row), self._widths, strict=True):
            if most := min(most, width // 4):
                line.append((set_cell_size(clip(one_line(text), most), most) + _GAP, style))
        room = width - sum(cell_len(text) for text, _ in line)
        text, note = one_line(row.text[: 2 * width]), one_line(row.note[0])
        if text and note:
            text = clip(text, max(room // 2, room - cell_len(note) - len(_BEFORE_NOTE))) + _BEFORE_NOTE
        return fit([*line, (text, ""), (note, row.note[1])], width)
