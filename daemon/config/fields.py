"""The kinds of value that settings are built from."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def not_a_boolean(value: Any) -> Any:
    """Refuse `true` and `false`, which pydantic would take for 1 and 0."""
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


Count = Annotated[int, Field(ge=1), BeforeValidator(not_a_boolean)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(not_a_boolean)]


class Section(BaseModel):
    """The base of every group of settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def means(description: str, **bounds: Any) -> Any:
    """A setting's field, with its meaning for the reference and any bounds on its value."""
    return Field(description=description, **bounds)
