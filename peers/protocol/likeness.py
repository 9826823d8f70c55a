"""Finds the valid words that a mistyped one may have meant. A word that is spelt alike may mean the very opposite."""

import difflib
import re
from collections.abc import Iterable

_PERMISSIONS = ("allow", "approve", "grant", "trust", "include", "enable", "paths", "unrestricted")
_REFUSALS = """ban blacklist block blocked blocklist decline denied deny denylist disable disallow disallowed disapprove
distrust exclude forbid forbidden never no not refuse reject restrict restricted revoke untrust""".split()  # noqa: SIM905
_NEGATIONS = ("un", "dis", "de", "in", "non", "no", "re")
_NEVER_GUESSED = ("unrestricted",)
_SPARE_GUESSES = 5


def _words(text: str) -> list[str]:
    """The words, in lower case, of an option or of a dotted key's last part: `a.denyList` gives `deny` and `list`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", text.rpartition(".")[2])]


def is_refusal(text: str) -> bool:
    """Whether a key or an option holds a word that forbids, such as `deny`, even if that word is slightly misspelt.

    Somebody who mistyped such a key must never be told to try one that permits.
    """
    nearest = (difflib.get_close_matches(word, [*_REFUSALS, *_PERMISSIONS], 1, 0.8) for word in _words(text))
    return any(match in _REFUSALS for matches in nearest for match in matches)


def reverses(typed: str, guess: str) -> bool:
    """Whether a suggested spelling is unsafe, since it may do the opposite of what was typed.

    `allow` reverses `disallow`, for example. A word in `_NEVER_GUESSED` is unsafe whatever was typed.
    """
    words = _words(guess)
    if any(word in _NEVER_GUESSED for word in words):
        return True
    if is_refusal(typed) and any(word in _PERMISSIONS for word in words):
        return True
    typed_words = _words(typed)
    return any(f"{prefix}{word}" in typed_words and word not in typed_words for word in words for prefix in _NEGATIONS)


def close_matches(typed: str, valid: Iterable[str], most: int, cutoff: float) -> list[str]:
    """The valid words that are most like the typed one, as difflib finds them, without any that mean its opposite."""
    matches = difflib.get_close_matches(typed, valid, most + _SPARE_GUESSES, cutoff)
    return [match for match in matches if not reverses(typed, match)][:most]
