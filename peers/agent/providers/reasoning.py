"""Choosing which of a model's earlier reasoning is sent back to it.

Providers want their reasoning back with the results of the calls that it led to, and only their own. Anthropic also
binds each thinking block to all that came before it: the system prompt, the tools and the messages. It refuses a block
once any of those has changed, so each answer keeps a digest of them, and a block goes back only while that matches.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import NamedTuple, get_args

from ... import rpc
from ...protocol import Json
from ..messages import Message, Reasoning, strip_reasoning, well_formed
from .endpoint import Endpoint, ReasoningField

_ABOUT_REASONING = re.compile(r"thinking|reasoning|signature|encrypted.content|extra_content|\brs_\w", re.IGNORECASE)
_MISSING = re.compile(r"missing|absent|passed back|Expected `thinking`", re.IGNORECASE)
_UNKNOWN = re.compile(r"unsupported|not permitted|not allowed|un(known|recognized|expected)|forbidden", re.IGNORECASE)


class Prompt(NamedTuple):
    """What a request to a model holds, whatever its wire format."""

    system: str
    history: list[Message]
    tools: Sequence[rpc.ToolSchema]
    may_call_tools: bool


class Replay:
    """A prompt that holds only the earlier reasoning which one endpoint will accept."""

    def __init__(self, endpoint: Endpoint, prompt: Prompt, *, without_reasoning: bool) -> None:
        """Copy the prompt, and drop each earlier answer's reasoning unless the endpoint will accept it.

        Reasoning is kept if this same model wrote it (`origin`), and the conversation before it is unchanged, where the
        provider checks that (`prefix`). `without_reasoning` drops all of it, for a retry after a refusal.
        """
        self._origin = f"{endpoint.api_format} {endpoint.label}"
        usable: dict[int, Reasoning] = {}  # By the position of its message.
        digest = hashlib.sha256(json.dumps([prompt.system, prompt.tools]).encode())
        for position, message in enumerate(prompt.history):
            reasoning = message.get("reasoning")
            if reasoning and reasoning["origin"] == self._origin:
                is_still_valid = reasoning["prefix"] in (None, digest.hexdigest())
                if is_still_valid or endpoint.required_reasoning:
                    usable[position] = reasoning
            digest.update(json.dumps([message["role"], message["text"], message.get("calls")]).encode())
        self._digest = digest.hexdigest()

        positions = list(usable) if endpoint.accepts_reasoning and not without_reasoning else []
        if positions and not endpoint.required_reasoning:
            # Reasoning that the latest answer was made without has been refused before, and must stay out.
            accepted_count = usable[positions[-1]]["earlier"] + 1
            positions = positions[-accepted_count:]
        self._sent_positions = set(positions)
        history = [
            message if position in self._sent_positions else strip_reasoning(message)
            for position, message in enumerate(prompt.history)
        ]
        self.prompt = prompt._replace(history=history)

    @property
    def has_reasoning(self) -> bool:
        return bool(self._sent_positions)

    def reasoning_to_store(self, parts: dict[str, Json], *, is_bound: bool) -> Reasoning:
        """Wrap an answer's reasoning with what later decides whether it can be sent back to the model.

        `is_bound` means that the provider accepts it only after this very conversation, whose digest is then stored.
        """
        storable = json.loads(well_formed(json.dumps(parts, ensure_ascii=False)))
        prefix = self._digest if is_bound else None
        return Reasoning(origin=self._origin, prefix=prefix, earlier=len(self._sent_positions), parts=storable)


def is_about_reasoning(error: str) -> bool:
    """Whether a provider's error message seems to object to the earlier reasoning in a request, or to its absence."""
    return bool(_ABOUT_REASONING.search(error))


def is_unknown_field(error: str) -> bool:
    """Whether an error says that the server knows no such field in a message, so that it will never accept one."""
    return "messages" in error and bool(_UNKNOWN.search(error))


def missing_field(error: str) -> ReasoningField | None:
    """Return the reasoning field that a provider's error says the request lacks, if it names one.

    That happens when the conversation holds tool calls that another model made.
    """
    if not _MISSING.search(error):
        return None
    return next((field for field in get_args(ReasoningField) if field in error), None)
