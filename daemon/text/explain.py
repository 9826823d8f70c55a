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
    by_lower = {each.lower(): each for each in valid}
    matches = close_matches(word[:_MAX_QUOTED_CHARACTERS].lower(), by_lower, most, cutoff)
    return [by_lower[match] for match in matches]


def suggestion(word: str, valid: Iterable[str], most: int = 1, cutoff: float = 0.5) -> str:
    """A question to put after a sentence, or nothing."""
    matches = nearest(word, valid, most, cutoff)
    return f" Did you mean {' or '.join(matches)}?" if matches else ""


def quoted(value: str) -> str:
    return repr(value[:_MAX_QUOTED_CHARACTERS])


def dotted(location: Sequence[int | str]) -> str:
    return ".".join(str(part)[:_MAX_QUOTED_CHARACTERS] for part in location)


def explain(error: ValidationError, shape: Any, place: Callable[[Sequence[int | str]], str] = dotted) -> str:
    """`shape` is the type that was validated, and `place` names a location in it."""
    if error.error_count() > _MAX_EXAMINED:
        return f"{error.error_count():,} keys or values are wrong."
    # An unknown key comes first: it is often why another is missing.
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    sentences = [
        f"{place(problem['loc'])}: {_cause(problem, shape)}".removeprefix(": ") for problem in problems[:_MAX_PROBLEMS]
    ]
    # The same valid keys are listed once, the last time.
    for number, (start, _, valid) in enumerate([each.partition(_VALID) for each in sentences]):
        if valid and any(later.endswith(_VALID + valid) for later in sentences[number + 1 :]):
            sentences[number] = start
    if len(problems) > _MAX_PROBLEMS:
        sentences.append(f"And {len(problems) - _MAX_PROBLEMS} more.")
    return " ".join(sentences)


def _cause(problem: ErrorDetails, shape: Any) -> str:
    kind, value, location = problem["type"], problem["input"], problem["loc"]
    if kind == "extra_forbidden":
        keys = list(_at(shape, location[:-1]).model_fields)
        guess = suggestion(str(location[-1]), keys, cutoff=0.6)
        return f"unknown key.{guess or _VALID + (', '.join(keys) or 'none') + '.'}"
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
        return cause + suggestion(str(value), problem.get("ctx", {})["expected"].split("'")[1::2])
    return cause


def _at(shape: Any, location: Sequence[int | str]) -> type[BaseModel]:
    """The model that is found by following a location through fields and containers."""
    while not (isinstance(shape, type) and issubclass(shape, BaseModel)):
        if typing.get_origin(shape) in (list, dict):
            shape, location = typing.get_args(shape)[-1], location[1:]
        else:
            shape = typing.get_args(shape)[0]
    return _at(shape.model_fields[str(location[0])].annotation, location[1:]) if location else shape
