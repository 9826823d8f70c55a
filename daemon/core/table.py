"""The one table of methods. The protocol reference and the Python client's typed calls are generated from it."""

from __future__ import annotations

import functools
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from .wiring import Slot

if TYPE_CHECKING:
    from .call import Call


class Params(BaseModel):
    """The base of every method's parameters. An unknown parameter is refused."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class Result(BaseModel):
    """The base of the models that methods return."""

    model_config = ConfigDict(defer_build=True, serialize_by_alias=True)


Seconds = Annotated[float, Field(ge=0, le=1e10, allow_inf_nan=False)]
Wait = Annotated[Seconds | None, Field(description="Seconds to wait for it; null waits without limit.")]

Effect = Literal["reads", "changes", "repeatable"]
"""`changes` is carried out once per request key. `repeatable` changes state, but harmlessly the second time."""


@dataclass(frozen=True)
class Method:
    """One method of the protocol, as `method` declares it."""

    name: str
    handler: Callable[[Call, Any], Any]
    params: type[Params]
    result: Any
    effect: Effect
    needs_hello: bool
    in_client: bool
    stores_work: bool

    @functools.cached_property
    def serialize(self) -> Callable[[Any], bytes]:
        """The function that writes a result as JSON. It is built at first use, which keeps the daemon's start quick."""
        adapter = TypeAdapter(self.result)
        adapter.rebuild()
        return adapter.serializer.to_json

    @functools.cached_property
    def validate(self) -> Callable[[Any], Any]:
        """The function that checks a request's parameters, and makes their model."""
        self.params.model_rebuild()
        return self.params.__pydantic_validator__.validate_python


METHODS = Slot[Mapping[str, Method]]()
"""Every method that the daemon serves, by name."""

Handler = TypeVar("Handler", bound=Callable[..., Any])


def method(
    name: str, effect: Effect, *, needs_hello: bool = True, in_client: bool = False, stores_work: bool = False
) -> Callable[[Handler], Handler]:
    """Declare `handler(call, params)`. With `in_client`, the Python client gets it under the handler's name.

    Give `stores_work` if the method stores a goal, a task or a prompt. Clients then take providers' keys out of its
    parameters before they send them; see peers/provider_keys.py.
    """

    def declare(handler: Handler) -> Handler:
        _, params, result = typing.get_type_hints(handler).values()
        vars(handler)["method"] = Method(name, handler, params, result, effect, needs_hello, in_client, stores_work)
        return handler

    return declare


def declared_in(module: ModuleType) -> list[Method]:
    """The methods whose handlers a module defines, in their order there."""
    functions = (each for each in vars(module).values() if isinstance(each, FunctionType))
    return [vars(each)["method"] for each in functions if each.__module__ == module.__name__ and "method" in vars(each)]
