"""Which of a model's earlier reasoning goes back to it.

Providers want their reasoning back with the results of the calls that it led to, and only their own. Anthropic also
binds each thinking block to all that came before it: the system prompt, the tools and the messages. It refuses a block
once any of those has changed, so each answer keeps a digest of them, and a block goes back only while that matches.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import NamedTuple, get_args

from ...protocol import Json
from ..messages import Message, Reasoning, ToolSchema, well_formed
from .endpoint import Demand, Endpoint

_ABOUT_REASONING = re.compile(r"thinking|reasoning|signature|encrypted.content|extra_content|\brs_\w", re.IGNORECASE)
_MISSING = re.compile(r"missing|absent|passed back|Expected `thinking`", re.IGNORECASE)
_UNWANTED = re.compile(r"unsupported|not permitted|not allowed|un(known|recognized|expected)|forbidden", re.IGNORECASE)


class Prompt(NamedTuple):
    """What a request holds, whatever its format."""

    system: str
    history: list[Message]
    tools: Sequence[ToolSchema]
    may_call_tools: bool


class Replay:
    """A prompt with only the reasoning that the endpoint can take, and the way to keep that of its answer."""

    def __init__(self, endpoint: Endpoint, prompt: Prompt, *, without_reasoning: bool) -> None:
        self._origin = f"{endpoint.api_format} {endpoint.label}"
        digest, usable = hashlib.sha256(json.dumps([prompt.system, prompt.tools]).encode()), dict[int, Reasoning]()
        for place, message in enumerate(prompt.history):
            kept = message.get("reasoning")
            is_valid = kept and (kept["prefix"] in (None, digest.hexdigest()) or endpoint.demanded_reasoning)
            if kept and is_valid and kept["origin"] == self._origin:
                usable[place] = kept
            digest.update(json.dumps([message["role"], message["text"], message.get("calls")]).encode())
        places = list(usable) if endpoint.takes_reasoning and not without_reasoning else []
        if places and not endpoint.demanded_reasoning:
            # What the latest answer was made without has been refused before, and must stay out.
            places = places[-1 - usable[places[-1]]["earlier"] :]
        self._prefix, self._sent = digest.hexdigest(), set(places)
        history = [each if place in self._sent else _bare(each) for place, each in enumerate(prompt.history)]
        self.prompt = prompt._replace(history=history)

    @property
    def has_reasoning(self) -> bool:
        return bool(self._sent)

    def keep(self, parts: dict[str, Json], *, is_bound: bool) -> Reasoning:
        storable = json.loads(well_formed(json.dumps(parts, ensure_ascii=False)))
        prefix = self._prefix if is_bound else None
        return Reasoning(origin=self._origin, prefix=prefix, earlier=len(self._sent), parts=storable)


def _bare(message: Message) -> Message:
    bare = message.copy()
    bare.pop("reasoning", None)
    return bare


def is_complaint(error: str) -> bool:
    return bool(_ABOUT_REASONING.search(error))


def is_unwanted(error: str) -> bool:
    """Whether the server knows no such field in a message, which is so for every later request too."""
    return "messages" in error and bool(_UNWANTED.search(error))


def demanded(error: str) -> Demand | None:
    """The field whose absence the server complains of, as it does when another model has made the earlier calls."""
    return next((field for field in get_args(Demand) if field in error), None) if _MISSING.search(error) else None
