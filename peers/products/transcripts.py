"""Reading usage, and signs of an interrupt, from a product's own record of a conversation."""

import json
from collections.abc import Callable
from typing import Any

from ..long_lines import lines


def read(path: str, offset: int, notice: Callable[[Any], dict[str, Any] | None]) -> dict[str, Any]:
    """`notice` turns an entry into a model call, or into flags of the reading. A call's last entry counts."""
    calls, flags = {}, {}
    with open(path, "rb") as transcript:
        transcript.seek(offset)
        for line, size in lines(transcript):
            if not line.endswith(b"\n"):
                break
            offset += size
            try:
                entry = json.loads(line)
                found = notice(entry) or {}
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                continue  # The format is the product's own, and an entry of another shape reports nothing.
            if "call" in found:
                # Some products' ids are distinct only within one transcript.
                id = f"{found['call']} in {path[-60:]}"
                calls[id] = found | {"call": id, "at": entry.get("timestamp")}
            else:
                flags |= found
    return {"calls": list(calls.values()), "read_to": offset, **flags}
