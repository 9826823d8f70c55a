"""How a rule is written: `all`, `edits`, `KIND:GLOB`, or the words that begin a command."""

import shlex
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import AfterValidator, Field

Mode = Literal["plan", "restricted", "interactive", "unrestricted"]
MODES: tuple[Mode, ...] = get_args(Mode)
"""Narrowest first."""
MAX_RULE_CHARACTERS = 4096
"""The time that `shlex.split` takes grows with the square of a word."""
_PREFIXES = ("read", "edit", "fetch", "tool")


class Rule(NamedTuple):
    text: str
    kind: str
    """`all`, or the kind of action that it is about."""
    pattern: str


def parse(text: str) -> Rule:
    kind, colon, pattern = text.partition(":")
    if text in ("all", "edits"):
        return Rule(text, "all" if text == "all" else "edit", "*")
    return Rule(text, kind, pattern) if colon and kind in _PREFIXES else Rule(text, "command", text)


def _checked(text: str) -> str:
    rule = parse(text)
    if text.lower() in ("edit", "edits") and rule.kind == "command":
        raise ValueError(f"{text!r} would name a command. Did you mean edits?")
    if rule.kind == "command" and "\xa0" in text:
        raise ValueError(f"{text!r} has a no-break space, and so would match no command")
    try:
        if not (shlex.split(text) if rule.kind == "command" else rule.pattern):
            raise ValueError("it is blank")
    except ValueError as error:
        raise ValueError(f"{text!r} is not a rule: {str(error).lower()}") from None
    return text


RuleText = Annotated[str, Field(max_length=MAX_RULE_CHARACTERS), AfterValidator(_checked)]
