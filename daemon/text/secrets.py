"""Hiding what looks like a secret in text that is kept or shown.

Only one plain word is ever hidden, and never a path or an option, so that no command passes unseen as a password.
"""

import re

from ...peers.protocol.secrets import REDACTED

_VALUE = r"[\w+/.~@%!*^#=-]"
_NAME = (
    r"(?:(?:(?<=[_-])|api|access)key|token|secret|passw(?:or)?d|passphrase|credentials?|(?<=_)(?:pat|pwd|pass))"
    r"(?:_\w{1,30})?"
)
_SECRET = re.compile(
    rf"""(?P<before>{_NAME}["']?(?:=|:[ ]?|[ ]=[ ])["']?
        | --[\w-]{{0,30}}{_NAME}[ ]["']?
        | \b(?:bearer|authorization:[ ](?:basic|token))[ ]
        | (?:[ ]-u|--user)[ ]["']?[\w.@-]+:
      )(?![/~.*-]){_VALUE}+
    | (?P<user>://[^\s/:@]*:)[\w+.~%!*^=-]+(?=@)
    | \b(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|(?-i:AKIA|AIza|eyJ))[\w.-]{{16,}}""",
    re.IGNORECASE | re.VERBOSE,
)


def redact(text: str) -> str:
    """Return the text with whatever looks like a key, a token or a password replaced by `REDACTED`."""
    return _SECRET.sub(lambda found: f"{found['before'] or found['user'] or ''}{REDACTED}", text)
