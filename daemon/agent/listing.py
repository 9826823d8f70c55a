"""What definitions and skills there are."""

from typing import Annotated

from pydantic import Field

from ..config.contributions import CONTRIBUTED_FILES
from ..core.call import Call
from ..core.table import Params, Result, method
from ..text.documents import UnreadableDocument
from . import definitions, skills, sources, tool_names


class Definitions(Result):
    definitions: list[definitions.Definition]
    skills: list[skills.Skill]
    problems: Annotated[list[str], Field(description="Each file or tool's name that is not in force, with the cause.")]


@method("agents.definitions", "reads")
def listed(call: Call, _: Params) -> Definitions:
    """The agent definitions and skills in force here."""
    tx, caller = call.tx, call.caller
    loaded = (
        *sources.load(tx, caller, "agents", definitions.parse),
        *sources.load(tx, caller, "skills", skills.parse),
    )
    in_force = definitions.usable(tx, caller)
    problems = [sources.problem(path, each) for path, each in loaded if isinstance(each, UnreadableDocument)]
    more = list(CONTRIBUTED_FILES.of(tx.engine)(tx.engine, caller, "tools"))
    problems += [f"{each.source}: {fault}" for each in in_force for fault in tool_names.unmatched(each.tools, more)]
    return Definitions(
        definitions=in_force,
        skills=skills.in_force(tx, caller),
        problems=problems,
    )
