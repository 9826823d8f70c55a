"""Lines from another program, which may be of any length."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from .protocol import MAX_LINE_BYTES

_END_BYTES = 512


class Line(NamedTuple):
    content: bytes
    """Of one that is too long, only its two ends."""
    size: int

    @property
    def is_too_long(self) -> bool:
        return self.size > MAX_LINE_BYTES


def lines(stream: BinaryIO) -> Iterator[Line]:
    while content := stream.readline(MAX_LINE_BYTES + 1):
        if (size := len(content)) > MAX_LINE_BYTES:
            start, end = content[:_END_BYTES], content[-_END_BYTES:]
            while not end.endswith(b"\n") and (more := stream.readline(MAX_LINE_BYTES)):
                end, size = (end + more[-_END_BYTES:])[-_END_BYTES:], size + len(more)
            content = start + end
        yield Line(content, size)
