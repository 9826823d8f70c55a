"""Reading usage, and signs of an interrupt, from a product's own record of a conversation."""

import json

from .. import rpc
from ..long_lines import lines
from .adapter import HookAdapter


def read(path: str, offset: int, adapter: HookAdapter) -> rpc.Reading:
    """Read a transcript's whole lines from `offset` on. Of several entries for one model call, the last counts."""
    calls: dict[str, rpc.ModelCall] = {}
    was_interrupted = False
    with open(path, "rb") as transcript:
        transcript.seek(offset)
        for line, size in lines(transcript):
            if not line.endswith(b"\n"):
                break
            offset += size
            try:
                entry = json.loads(line)
                found = adapter.read_transcript_entry(entry)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                continue  # The format is the product's own, and an entry of another shape reports nothing.
            if found == "interrupted":
                was_interrupted = True
            elif found:
                # Some products' ids are distinct only within one transcript.
                id = f"{found['call']} in {path[-60:]}"
                calls[id] = {**found, "call": id, "at": entry.get("timestamp")}
    return {"calls": list(calls.values()), "read_to": offset, "interrupted": was_interrupted}
