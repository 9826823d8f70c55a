"""Validation failures as sentences that name the place, the cause and the nearest valid word."""

import typing
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ...peers.protocol.likeness import close_matches

_MAX_PROBLEMS = 5
_MAX_EXAMINED = 100_000
_MAX_QUOTED_CHARACTERS = 80
_VALID = " Valid: "


def nearest(word: str, valid: Iterable[str], most: int = 1, cutoff: float = 0.5) -> list[str]:
    """Return up to `most` valid words that resemble `word`, best first, ignoring case."""
    by_lower = {each.lower(): each for each in valid}
    matches = close_matches(word[:_MAX_QUOTED_CHARACTERS].lower(), by_lower, most, cutoff)
    return [by_lower[match] for match in matches]


def suggestion(word: str, valid: Iterable[str], most: int = 1, cutoff: float = 0.5) -> str:
    """Return " Did you mean ...?" to append to a sentence, or "" if no valid word is close."""
    matches = nearest(word, valid, most, cutoff)
    return f" Did you mean {' or '.join(matches)}?" if matches else ""


def quoted(value: str) -> str:
    """Quote a user's text for an error message, cutting it short if it is long."""
    return repr(value[:_MAX_QUOTED_CHARACTERS])


def dotted(location: Sequence[int | str]) -> str:
    """Write a location in a document as `a.0.b`."""
    return ".".join(str(part)[:_MAX_QUOTED_CHARACTERS] for part in location)


def explain(error: ValidationError, shape: Any, place: Callable[[Sequence[int | str]], str] = dotted) -> str:
    """Describe the first few problems of a failed validation, in a sentence each.

    `shape` is the type that was validated, and `place` names a location in it.
    """
    if error.error_count() > _MAX_EXAMINED:
        return f"{error.error_count():,} keys or values are wrong."
    # An unknown key comes first: it is often why another is missing.
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    sentences = [
        f"{place(problem['loc'])}: {_cause(problem, shape)}".removeprefix(": ") for problem in problems[:_MAX_PROBLEMS]
    ]
    # If several sentences end with the same list of valid keys, only the last keeps it.
    for number, (start, _, valid) in enumerate([each.partition(_VALID) for each in sentences]):
        if valid and any(later.endswith(_VALID + valid) for later in sentences[number + 1 :]):
            sentences[number] = start
    if len(problems) > _MAX_PROBLEMS:
        sentences.append(f"And {len(problems) - _MAX_PROBLEMS} more.")
    return " ".join(sentences)


def _cause(problem: ErrorDetails, shape: Any) -> str:
    """Reword one of pydantic's errors for a user, suggesting a valid key or value where one is close."""
    kind, value, location = problem["type"], problem["input"], problem["loc"]
    if kind == "extra_forbidden":
        keys = list(_model_at(shape, location[:-1]).model_fields)
        guess = suggestion(str(location[-1]), keys, cutoff=0.6)
        if guess:
            return f"unknown key.{guess}"
        return f"unknown key.{_VALID}{', '.join(keys) or 'none'}."
    if kind == "missing":
        return "missing."
    if kind == "model_type":
        return "should be a set of keys and values."
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ").removeprefix("String ")
    cause = cause.removeprefix("List ").replace(" after validation", "")
    if kind == "value_error" or not isinstance(value, str | int | float):
        return cause if cause.endswith("?") else f"{cause}."
    cause = f"{cause}; got {quoted(str(value))}."
    if kind == "literal_error":
        expected = problem.get("ctx", {})["expected"]  # Such as "'a', 'b' or 'c'".
        return cause + suggestion(str(value), expected.split("'")[1::2])
    return cause


def _model_at(shape: Any, location: Sequence[int | str]) -> type[BaseModel]:
    """Return the model at a location in `shape`, following fields, lists, dicts and optional types."""
    while not (isinstance(shape, type) and issubclass(shape, BaseModel)):
        if typing.get_origin(shape) in (list, dict):
            shape, location = typing.get_args(shape)[-1], location[1:]
        else:
            shape = typing.get_args(shape)[0]
    return _model_at(shape.model_fields[str(location[0])].annotation, location[1:]) if location else shape
