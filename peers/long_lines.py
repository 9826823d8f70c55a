"""Reads another program's lines, which may be of any length, in bounded memory."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from .protocol import MAX_LINE_BYTES

_END_BYTES = 512


class Line(NamedTuple):
    content: bytes
    """The line's bytes. Of a line that is too long, only the two ends are kept."""
    size: int
    """The length of the whole line, in bytes."""

    @property
    def is_too_long(self) -> bool:
        return self.size > MAX_LINE_BYTES


def lines(stream: BinaryIO) -> Iterator[Line]:
    """Give each line of a stream. The middle of a line that is over `MAX_LINE_BYTES` is read and dropped."""
    while content := stream.readline(MAX_LINE_BYTES + 1):
        size = len(content)
        if size > MAX_LINE_BYTES:
            start, end = content[:_END_BYTES], content[-_END_BYTES:]
            while not end.endswith(b"\n") and (more := stream.readline(MAX_LINE_BYTES)):
                end = (end + more[-_END_BYTES:])[-_END_BYTES:]
                size += len(more)
            content = start + end
        yield Line(content, size)
