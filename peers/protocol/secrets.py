"""Which environment variables hold secrets, and the mark that is shown in place of one."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

REDACTED = "[redacted]"
SECRET_NAMES = (
    "*_KEY",
    "*TOKEN*",
    "*SECRET*",
    "*PASSW*",
    "*PASSPHRASE*",
    "*_PASS",
    "*DBPASS",
    "SSHPASS",
    "*_PWD",
    "*_PW",
    "*_PAT",
    "*_PAT_*",
    "*APIKEY*",
    "*API_KEY*",
    "*ACCESS_KEY*",
    "*PRIVATE_KEY*",
    "*CREDENTIAL*",
    "*_AUTH",
    "*_AUTH_CONFIG",
    "*AUTHORIZATION*",
    "*_JWT",
    "*_COOKIE",
    "*_DSN",
    "*CONNECTION_STRING*",
    "*WEBHOOK*",
)
"""Globs of variables' names, in any letter case."""

_EMBEDDED_PASSWORD = re.compile(
    r"""://[^\s/:]{0,256}:(?P<in_address>[^\s/]{1,4096})(?=@)
    | https?://(?P<token_as_user>[\w.~-]{20,4096})(?=@)
    | (?:(?:^|[?&;\s])(?:password|pwd|(?:access_|auth_?)?token|api_?key|secret)|[?&](?:key|sig))
      =(?P<in_parameter>[^\s&;]+)""",
    re.IGNORECASE | re.VERBOSE,
)


def is_among(name: str, globs: Iterable[str]) -> bool:
    """Whether a variable's name matches one of the globs, in any letter case."""
    return any(fnmatchcase(name.upper(), glob.upper()) for glob in globs)


def embedded_passwords(value: str) -> list[str]:
    """The passwords in a URL or a connection string, which make a variable secret whatever its name is."""
    return [found[found.lastgroup or 0] for found in _EMBEDDED_PASSWORD.finditer(value)]
