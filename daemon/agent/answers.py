"""Answers that must be JSON."""

import json
import re
from typing import Any

from ...peers.protocol import RoostError

_FENCED = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_FAULT_CHARACTERS = 500


def document(answer: str) -> str:
    """Models like to put words or a fence around it."""
    text = next(reversed(_FENCED.findall(answer)), answer)
    return text[max(text.find("{"), 0) : text.rfind("}") + 1 or None]


def _validator(schema: str, called: str = "The output schema") -> Any:
    import jsonschema.validators
    import referencing

    parsed = json.loads(schema)
    if isinstance(parsed, dict) and not isinstance(parsed.get("$schema", ""), str):
        raise RoostError("INVALID_PARAMS", f"{called} is no JSON Schema: its $schema is not a string.")
    kind = jsonschema.validators.validator_for(parsed)
    try:
        kind.check_schema(parsed)
    except jsonschema.SchemaError as error:
        raise RoostError("INVALID_PARAMS", f"{called} is no JSON Schema: {error.message}.") from None
    # With a registry of its own it fetches nothing.
    return kind(parsed, registry=referencing.Registry())


def check_schema(schema: str, called: str = "The output schema") -> None:
    _validator(schema, called)


def misfit(schema: str, value: Any) -> str | None:
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    try:
        error = best_match(_validator(schema).iter_errors(value))
    except Unresolvable as problem:
        raise RoostError("INVALID_PARAMS", f"the schema refers to {problem.ref}, which is outside it") from None
    except RecursionError:
        raise RoostError("INVALID_PARAMS", "the schema refers to itself without end") from None
    return f"at {error.json_path}, {error.message}"[:_FAULT_CHARACTERS] if error else None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def read(schema: str, answer: str) -> str:
    """The JSON in an answer, if it fits the schema."""
    fault = ""
    for text in dict.fromkeys([answer, *reversed(_FENCED.findall(answer)), document(answer)]):
        try:
            fault = misfit(schema, json.loads(text, parse_constant=_refuse_constant))
        except (ValueError, RecursionError) as problem:
            fault = f"it is not JSON ({problem})"
            continue
        if not fault:
            return text
        break
    raise RoostError("INVALID_PARAMS", fault[:_FAULT_CHARACTERS])
