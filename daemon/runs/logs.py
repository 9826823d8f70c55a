"""Reading the logs that hosts write, one for each run."""

import codecs
import os
from typing import NamedTuple

from ...peers.protocol import OUTPUT_BYTES
from ...peers.protocol.home import Home
from .models import IDS

_PAGE_BYTES = 1024 * 1024


class Page(NamedTuple):
    text: str
    next_offset: int
    has_more: bool


def read(home: Home, run_id: int, offset: int, *, ended: bool) -> Page:
    """Read one page of a run's log. Until the run has ended, half a character is left for the next page."""
    try:
        with open(home.run_log(IDS.show(run_id)), "rb") as log:
            log.seek(offset)
            data = log.read(_PAGE_BYTES)
    except FileNotFoundError:
        data = b""
    has_more = len(data) == _PAGE_BYTES
    text, used_bytes = codecs.utf_8_decode(data, "replace", ended and not has_more)
    return Page(text, offset + used_bytes, has_more)


def tail(home: Home, run_id: int) -> str:
    """The last `OUTPUT_BYTES` of a run's log, or nothing if the run has no log."""
    try:
        size = os.path.getsize(home.run_log(IDS.show(run_id)))
    except FileNotFoundError:
        return ""
    return read(home, run_id, max(0, size - OUTPUT_BYTES), ended=False).text
