"""Goal templates: Markdown with front matter, filled in when the goal starts and not when it is queued."""

import glob
import os
import re
import shlex
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from ...peers.protocol.durations import parse_duration
from ..config import files
from ..config.contributions import CONTRIBUTED_FILES
from ..config.keys import BadSetting
from ..config.resolver import RESOLVER
from ..core.table import Params
from ..core.transaction import Transaction
from ..text import documents, front_matter
from ..text.documents import UnreadableDocument
from ..text.explain import explain, quoted, suggestion
from ..text.shell_lines import placeholders
from ..text.shell_lines.placeholders import PLACEHOLDER
from .models import CheckLine, Criteria, Objective

_QUOTED_OR_NOT = re.compile(r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|(?:[^'"\\]|\\.)++""", re.DOTALL)


class BrokenTemplate(Exception):
    """Its text names the file and the cause."""


class FrontMatter(Params):
    description: str = ""
    arguments: dict[str, str | None] = {}
    criteria: Criteria = []
    verify: CheckLine | None = None
    tokens: Annotated[int | None, Field(ge=1, lt=2**62)] = None
    time: Annotated[float | None, Field(gt=0), BeforeValidator(lambda text: text and parse_duration(str(text)))] = None


def _paths(folder: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(folder)}/*.md"))


def digests(folder: str) -> dict[str, str]:
    """One that cannot be read cannot be trusted either, and says so when it is used."""
    found = {}
    for path in _paths(folder):
        try:
            found[path] = files.digest_of(files.read_bytes(path))
        except BadSetting:
            continue
    return found


class _Place(NamedTuple):
    project_id: int
    workspace: str
    overrides: str = ""


def locate(tx: Transaction, project_id: int, workspace: str, name: str) -> tuple[str, bytes | None]:
    """The workspace's, or else the user's, or else an extension's, which comes with its content."""
    folders = (f"{tx.engine.home.path}/goals", f"{files.project_folder(workspace)}/goals")
    known: dict[str, tuple[str, bytes | None]] = {
        **CONTRIBUTED_FILES.of(tx.engine)(tx.engine, _Place(project_id, workspace), "goals"),
        **{os.path.basename(path).removesuffix(".md"): (path, None) for folder in folders for path in _paths(folder)},
    }
    if name not in known:
        raise BrokenTemplate(f"there is no template {quoted(name)} in {' or '.join(folders)}.{suggestion(name, known)}")
    return known[name]


def check(content: bytes) -> None:
    """What can be known to be wrong before there are arguments."""
    try:
        matter, body = _split(content)
    except ValidationError as error:
        raise UnreadableDocument(explain(error, FrontMatter)) from None
    if not body.strip():
        raise UnreadableDocument("it has no objective")
    if matter.verify:
        _check(matter.verify, dict.fromkeys(PLACEHOLDER.findall(matter.verify), ""))


def has_verify(content: bytes) -> bool:
    return bool(_split(content)[0].verify)


def _split(content: bytes) -> tuple[FrontMatter, str]:
    front, body = front_matter.split(content)
    return FrontMatter.model_validate(documents.parse(front, ".yaml") or {}), body


def _trusted_content(tx: Transaction, project_id: int, path: str) -> bytes:
    content = files.read_bytes(path)
    is_users = os.path.realpath(os.path.dirname(path)) == os.path.realpath(f"{tx.engine.home.path}/goals")
    if not is_users and not RESOLVER.of(tx.engine).is_trusted(project_id, files.digest_of(content)):
        raise UnreadableDocument("it is not trusted; read it, then run `roost trust`")
    return content


def fill_in(tx: Transaction, goal: Any) -> dict[str, Any]:
    """The goal's columns. What was given with the goal wins over the template."""
    use = goal.template
    path, content = locate(tx, goal.project_id, use["workspace"], use["name"])
    try:
        content = content or _trusted_content(tx, goal.project_id, path)
        columns = _render(content, use["arguments"])
    except BadSetting as error:
        raise BrokenTemplate(str(error)) from None
    except UnreadableDocument as error:
        raise BrokenTemplate(f"{path}: {error}") from None
    except ValidationError as error:
        raise BrokenTemplate(f"{path}: {explain(error, FrontMatter)}") from None
    kept = {name: getattr(goal, name) for name in columns if name != "objective" and getattr(goal, name)}
    return {**columns, **kept, "template": None}


def _render(content: bytes, given: dict[str, str]) -> dict[str, Any]:
    matter, body = _split(content)
    values = {name: value for name, value in matter.arguments.items() if value is not None} | given
    used = set(PLACEHOLDER.findall("\n".join([body, *matter.criteria, matter.verify or ""])))
    if unknown := sorted(given.keys() - used - matter.arguments.keys()):
        raise UnreadableDocument(f"it has no argument {quoted(unknown[0])}.{suggestion(unknown[0], used)}")
    if missing := sorted(used - values.keys()):
        raise UnreadableDocument(f"it needs {', '.join(f'{name}=VALUE' for name in missing)}")

    def filled(template: str) -> str:
        return placeholders.filled(template, values.__getitem__)

    whole = FrontMatter(
        criteria=[filled(each) for each in matter.criteria], verify=matter.verify and _check(matter.verify, values)
    )
    return {
        "objective": TypeAdapter(Objective).validate_python(filled(body).strip()),
        "criteria": whole.criteria,
        "verify": whole.verify,
        "token_budget": matter.tokens,
        "time_budget": matter.time,
    }


def _check(line: str, values: dict[str, str]) -> str:
    """Each value goes through a variable, so that it stays one word inside quotes too."""
    if danger := placeholders.danger(line, only_bare=False):
        raise UnreadableDocument(f"verify: {danger}")
    names = {name: f"ARG_{number}" for number, name in enumerate(dict.fromkeys(PLACEHOLDER.findall(line)), 1)}

    def refer(span: re.Match[str]) -> str:
        quote = span[0][0] if span[0][0] in "'\"" else ""
        return PLACEHOLDER.sub(lambda match: f'{quote}"${{{names[match[1]]}}}"{quote}', span[0])

    assignments = "".join(f"{variable}={shlex.quote(values[name])}; " for name, variable in names.items())
    return assignments + _QUOTED_OR_NOT.sub(refer, line)
