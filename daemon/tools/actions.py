"""How a tool is made from methods: its schema from their parameters, and its text from their results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field, ValidationError
from pydantic_core import from_json

from ...peers.protocol import RoostError
from ...storage import keys
from ..core import request_keys
from ..core.call import Call
from ..core.table import METHODS, Method, Params, Result
from ..messaging.for_models import quote
from ..text.explain import explain, quoted, suggestion

_EMPTY = (None, "", [], {})
_MOST_ITEMS = 100
"""Of a list. A long queue would otherwise fill a model's context."""
_SCHEMA_KEYS = ("type", "enum", "items", "properties", "required")


class ToolSchema(Result):
    name: str
    description: str
    input_schema: Annotated[dict[str, Any], Field(serialization_alias="inputSchema")]


class Errand(Result):
    name: Annotated[str, Field(description="What only the caller's process can do, such as running a check.")]
    params: dict[str, Any]


class Outcome(Result):
    text: str = ""
    ack: Annotated[list[str], Field(description="The messages in it, to acknowledge once it is passed on.")] = []
    errand: Annotated[Errand | None, Field(description="Do this, and call again with what it gave as `done`.")] = None
    session: Annotated[str | None, Field(description="With an errand: the token to do it under.")] = None


@dataclass
class Use:
    """One call of a tool."""

    call: Call
    arguments: dict[str, Any]
    readers: list[str]
    done: Any
    kept: dict[str, Any]
    """For its next run, if it has to wait."""

    @property
    def is_retry(self) -> bool:
        """Whether its change has been made already."""
        return bool(self.call.db.one(keys.BY_KEY, key=self.call.key))

    def invoke(self, name: str, /, **given: Any) -> Any:
        """A method's result as it is on the wire. A retry of this call gets the same."""
        method = METHODS.of(self.call.tx.engine)[name]
        params = validated(method.params, {key: value for key, value in given.items() if value is not None})
        return from_json(request_keys.carry_out(self.call, method, params) or b"null")


def validated(model: type[Params], given: dict[str, Any]) -> Any:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise RoostError("INVALID_PARAMS", explain(error, model)) from None


def shown(result: Any, fields: str) -> Outcome:
    """Only these fields, and of them only those that say something. `a.b` is a field of each item of `a`."""

    def kept(value: Any, names: list[str]) -> Any:
        if isinstance(value, list):
            rest = [f"and {len(value) - _MOST_ITEMS:,} more"] if len(value) > _MOST_ITEMS else []
            return [*(kept(each, names) for each in value[:_MOST_ITEMS]), *rest]
        if not (names and isinstance(value, dict)):
            return value
        inner = {name.partition(".")[0]: [] for name in names}
        for outer, _, rest in (name.partition(".") for name in names if "." in name):
            inner[outer].append(rest)
        return {name: kept(value[name], rest) for name, rest in inner.items() if value.get(name) not in _EMPTY}

    return Outcome(text=quote(kept(result, fields.split())))


@dataclass(frozen=True)
class Action:
    method: str
    takes: str = ""
    """The method's parameters that are offered. `content=text` offers `text` under another name."""
    shows: str = ""
    run: Callable[[Use, dict[str, Any]], Outcome] | None = None
    """Instead of just calling the method."""

    @property
    def only_looks(self) -> bool:
        return self.method.rpartition(".")[2] in ("list", "show", "status", "check", "inbox")

    @property
    def names(self) -> dict[str, str]:
        return {word.partition("=")[0]: word.rpartition("=")[2] for word in self.takes.split()}

    def carry_out(self, use: Use) -> Outcome:
        given = {own: use.arguments[name] for name, own in self.names.items() if name in use.arguments}
        return self.run(use, given) if self.run else shown(use.invoke(self.method, **given), self.shows)


@dataclass(frozen=True)
class Tool:
    description: str
    actions: dict[str, Action]
    """With just one, the tool has no `action` argument."""
    extras: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The schemas of arguments that are no method's parameter."""
    required: tuple[str, ...] = ()

    @property
    def only_changes(self) -> bool:
        return not any(action.only_looks for action in self.actions.values())

    def schema(self, methods: Mapping[str, Method]) -> dict[str, Any]:
        has_choice = len(self.actions) > 1
        properties: dict[str, Any] = {"action": {"type": "string", "enum": list(self.actions)}} if has_choice else {}
        for action in self.actions.values():
            whole = methods[action.method].params.model_json_schema(by_alias=False)
            for name, own in action.names.items():
                properties.setdefault(name, _plain(whole["properties"][own], whole.get("$defs", {})))
        required = ["action"] if has_choice else list(self.required)
        return {"type": "object", "properties": properties | self.extras, "required": required}

    def use(self, use: Use, *, may_change: bool) -> Outcome:
        # Some models fill every argument, with an empty value for those that they do not mean.
        use.arguments = {name: value for name, value in use.arguments.items() if value not in _EMPTY}
        name = use.arguments.pop("action", None) if len(self.actions) > 1 else next(iter(self.actions))
        if not isinstance(name, str) or name not in self.actions:
            raise RoostError("INVALID_PARAMS", f"action must be one of {', '.join(self.actions)}.")
        if not (may_change or self.actions[name].only_looks):
            raise RoostError("NOT_ALLOWED", f"Plan mode only reads, and {name} would change something.")
        known = [*(each for action in self.actions.values() for each in action.names), *self.extras]
        if unknown := next((each for each in use.arguments if each not in known), None):
            raise RoostError("INVALID_PARAMS", f"There is no argument {quoted(unknown)}.{suggestion(unknown, known)}")
        if missing := [each for each in self.required if each not in use.arguments]:
            raise RoostError("INVALID_PARAMS", f"Give {' and '.join(missing)}.")
        return self.actions[name].carry_out(use)


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The part of a schema that every provider accepts. Models pay for each word, and limits are checked anyway."""
    if "anyOf" in schema:
        return _plain(schema["anyOf"][0], definitions)
    if "$ref" in schema:
        return _plain(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    plain = {key: schema[key] for key in _SCHEMA_KEYS if key in schema}
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    if "properties" in plain:
        plain["properties"] = {name: _plain(each, definitions) for name, each in plain["properties"].items()}
    return plain
