"""The segments of the session's status line."""

from collections.abc import Callable
from typing import Any

Segment = Callable[[dict[str, Any]], str | None]
"""Gets the result of `overview.get`, with the session's name as `me`, and gives a few words or None.

It is called off the prompt's thread after each change in the project. One that raises shows nothing.
"""

SEGMENTS: list[Segment] = []
"""From left to right. Extensions append theirs."""
