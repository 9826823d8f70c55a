"""A permission rule, once its spelling has been read."""

from typing import Literal, NamedTuple

Kind = Literal["all", "command", "read", "search", "edit", "fetch", "host", "tool"]
"""`search` is a read of a whole folder, and `host` is a fetch that is matched by its host's name."""
Dialect = Literal["roost", "claude", "autohand"]
ANY = "*"
OWN_SERVER = "roost"
OWN_TOOLS = (
    "coordinate_resource",
    "delegate",
    "describe_self",
    "files",
    "goals",
    "list_peers",
    "peer_messages",
    "send_peer_message",
    "team",
)


class Rule(NamedTuple):
    text: str
    """As it was written. One text may give several rules."""
    kind: Kind
    pattern: str = ANY
    dialect: Dialect = "roost"
    """Whose wildcards the pattern has."""


class NeverMatches(Exception):
    """Its text says why the rule could never match, and what to write instead."""
