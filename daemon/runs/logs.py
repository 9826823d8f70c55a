"""Reading the logs that hosts write."""

import codecs
import os

from ...peers.protocol import OUTPUT_BYTES
from ...peers.protocol.home import Home
from .models import IDS

_PAGE_BYTES = 1024 * 1024


def read(home: Home, run_id: int, offset: int, *, ended: bool) -> tuple[str, int, bool]:
    """A page of text, the offset after it, and whether more follows. A character is never split."""
    try:
        with open(home.run_log(IDS.show(run_id)), "rb") as log:
            log.seek(offset)
            data = log.read(_PAGE_BYTES)
    except FileNotFoundError:
        data = b""
    more = len(data) == _PAGE_BYTES
    text, used = codecs.utf_8_decode(data, "replace", ended and not more)
    return text, offset + used, more


def tail(home: Home, run_id: int) -> str:
    try:
        size = os.path.getsize(home.run_log(IDS.show(run_id)))
    except FileNotFoundError:
        return ""
    return read(home, run_id, max(0, size - OUTPUT_BYTES), ended=False)[0]
