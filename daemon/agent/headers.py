"""The front matter of definitions and skills, as other products write it."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from ..text import documents, front_matter
from ..text.documents import UnreadableDocument
from ..text.explain import explain

MAX_LISTED_CHARACTERS = 1024
_KNOWN_KEYS = (
    r"name|(dis)?allowed.?tools|tools|model|(permission.?)?mode|max.?turns|skills|hooks|mcp.?servers"
    r"|colou?r|memory|background|isolation|effort|license|metadata|disable.?model.?invocation"
)
_PROSE_DESCRIPTION = re.compile(
    rf"^description:(.*?)(?=^({_KNOWN_KEYS})\s*:|\Z)", re.DOTALL | re.MULTILINE | re.IGNORECASE
)


class Header(BaseModel):
    """The front matter that definitions and skills have in common."""

    model_config = ConfigDict(defer_build=True)

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)] | None = None
    description: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


H = TypeVar("H", bound=Header)


def read(content: bytes, shape: type[H]) -> tuple[H, str]:
    """Split a Markdown file into its validated header and its body.

    A key may be in any case, with `-` or `_` or neither. Unknown keys are ignored.
    """
    front, body = front_matter.split(content)
    if not isinstance(given := _parse_front_matter(front), dict):
        raise UnreadableDocument("it needs front matter between two lines of ---, with a description")
    fields = {_normalized_key(name): name for name in shape.model_fields}
    known = [(fields[_normalized_key(key)], value) for key, value in given.items() if _normalized_key(key) in fields]
    try:
        return shape.model_validate(documents.without_duplicates(known)), body.strip()
    except ValidationError as error:
        raise UnreadableDocument(explain(error, shape)) from None
    except ValueError as error:
        raise UnreadableDocument(str(error)) from None


def _normalized_key(key: Any) -> str:
    """Reduce a key to lower case without separators, so that `maxTurns` and `max-turns` compare equal."""
    return re.sub(r"[-_\s]", "", str(key)).lower()


def _parse_front_matter(front: str) -> Any:
    """Parse front matter as YAML, allowing a description that is not valid YAML."""
    try:
        # The blank line stands for the opening `---`, so that an error's line number is the file's.
        return documents.parse(f"\n{front}", ".yaml")
    except UnreadableDocument:
        # Claude Code writes descriptions as bare prose, colons and all, which is not YAML.
        if not (prose := _PROSE_DESCRIPTION.search(front)):
            raise
    # The rest is parsed with blank lines in the description's place, which keeps the line numbers.
    blanked = "\n" + front[: prose.start()] + "\n" * prose[0].count("\n") + front[prose.end() :]
    rest = documents.parse(blanked, ".yaml") or {}
    return {**rest, "description": prose[1]} if isinstance(rest, dict) else rest


def one_line(description: str) -> str:
    """Put a description on one line of bounded length, for a list in a prompt."""
    line = " ".join(description.replace("\\n", " ").split())
    return line if len(line) <= MAX_LISTED_CHARACTERS else f"{line[:MAX_LISTED_CHARACTERS]} [cut]"
