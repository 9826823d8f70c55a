"""Settings as they are listed, with their secrets hidden."""

import itertools
from typing import Any

from ...peers.protocol.secrets import REDACTED, embedded_passwords, is_among
from ..text.secrets import redact
from .keys import Path

_SECTIONS_OF_VARIABLES = {"env", "set", "headers", "extra_body"}
"""The user names the keys in these. Roost's own keys, such as `token_env`, hold no secret."""


def without_secrets(path: Path, value: Any, secret_names: list[str]) -> Any:
    """A setting's value with its secrets redacted. `secret_names` are globs of the names of secret variables."""
    if isinstance(value, list):
        # In a command's arguments, an option such as `--api-key` comes before its value.
        return [
            REDACTED
            if _follows_secret_option(before, item, secret_names)
            else without_secrets(path, item, secret_names)
            for before, item in itertools.pairwise(["", *value])
        ]
    if not (value and isinstance(value, str)):
        return value
    if _SECTIONS_OF_VARIABLES.intersection(path[:-1]) and _is_secret_name(path[-1], secret_names):
        return REDACTED
    name, equals, assigned = value.partition("=")
    if equals and len(value.split()) == 1 and assigned and "/" not in name and _is_secret_name(name, secret_names):
        return f"{name}={REDACTED}"
    for password in embedded_passwords(value):
        for context in (":{}@", "/{}@", "={}"):
            value = value.replace(context.format(password), context.format(REDACTED))
    return redact(value)


def _is_secret_name(name: str, secret_names: list[str]) -> bool:
    """Whether the name of a variable, header or option is that of a secret. `api-key` matches `*_API_KEY`."""
    plain = name.replace("-", "_")
    return is_among(plain, secret_names) or is_among(f"_{plain}", secret_names)


def _follows_secret_option(before: Any, item: Any, secret_names: list[str]) -> bool:
    """Whether an argument is the value of an option such as `--api-key`, which comes just before it."""
    is_option = isinstance(before, str) and before.startswith("--") and "=" not in before
    return is_option and _is_secret_name(before, secret_names) and not str(item).startswith("-")
