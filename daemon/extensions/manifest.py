"""The manifest, and the reading of a package's JSON files."""

import json
import posixpath
import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from ..text import documents
from ..text.documents import UnreadableDocument
from ..text.explain import explain, quoted

Kind = Literal["tools", "agents", "skills", "goals", "teams", "runtime"]


class Strict(BaseModel):
    """The base of the models for a package's JSON files, which refuse unknown keys and convert no types."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


def matching(pattern: str, description: str) -> AfterValidator:
    """Make a validator that requires a regular expression to match. `description` says it in words, for the error."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"should be {description}, not {quoted(text)}")
        return text

    return AfterValidator(check)


def _path_inside_package(path: str) -> str:
    if re.match(r"[/~]|[A-Za-z]:", path):
        raise ValueError(f"{quoted(path)} is an absolute path")
    if "\\" in path:
        raise ValueError(f"{quoted(path)} has a backslash; write /")
    if ".." in path.split("/"):
        raise ValueError(f"{quoted(path)} has .., which could leave the package")
    return posixpath.normpath(path)


def _known_version(version: int) -> int:
    if version != 1:
        raise ValueError(f"this Roost knows only 1, not {version}")
    return version


Paths = list[Annotated[str, AfterValidator(_path_inside_package)]]
Version = Annotated[int, AfterValidator(_known_version)]
Id = Annotated[str, matching(r"[a-z0-9]([a-z0-9._-]{0,98}[a-z0-9])?", "in lower case, such as acme.release-notes")]


class Contributes(Strict):
    """The paths of what a package contributes, by kind."""

    tools: Paths = []
    agents: Paths = []
    skills: Paths = []
    goals: Paths = []
    teams: Paths = []
    runtime: Paths = []


class Manifest(Strict):
    schemaVersion: Version
    extensionApi: Version
    id: Id
    name: Annotated[str, Field(min_length=1, max_length=100)]
    version: Annotated[str, matching(r"\d+\.\d+\.\d+([-+][\w.+-]+)?", "three numbers, such as 1.0.0")]
    description: Annotated[str, Field(max_length=1024)] = ""
    license: str = ""
    repository: str = ""
    contributes: Contributes


Shape = TypeVar("Shape", bound=Strict)


def read_json(content: bytes, shape: type[Shape]) -> Shape:
    """Parse a JSON file into a model. Raises UnreadableDocument with the cause."""
    document: Any = documents.parse(documents.decode(content), ".json")
    try:
        json.dumps(document, allow_nan=False)
    except ValueError:
        raise UnreadableDocument("it is not valid JSON: it has NaN or an infinity") from None
    if isinstance(document, dict):
        document.pop("$schema", None)  # It is for editors.
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        raise UnreadableDocument(explain(error, shape)) from None
