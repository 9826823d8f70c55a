"""Team files: their shape, and everything that is refused before a task runs."""

import graphlib
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ...peers.protocol import RoostError
from ...peers.protocol.durations import parse_duration
from ...storage.runs import OWN_RUNNER
from ..config.fields import not_a_boolean
from ..core.table import Params
from ..runs.models import executable
from ..text import documents
from ..text.documents import UnreadableDocument
from ..text.explain import dotted, explain, quoted, suggestion
from ..text.resource_names import ResourceName

MAX_FILE_CHARACTERS = 8 * 1024 * 1024
MAX_TASKS = 50_000
MAX_LINKS = 250_000
MAX_VALUES = 1_000_000
_MAX_ID_CHARACTERS = 128


def _task_id(id: str) -> str:
    if not (0 < len(id) <= _MAX_ID_CHARACTERS and id.isprintable() and " " not in id):
        raise ValueError(f"{quoted(id)} is not a task id; an id is 1 to {_MAX_ID_CHARACTERS} characters with no spaces")
    return id


def _as_list(value: Any) -> Any:
    """Accept one id or name, or none, where a list belongs."""
    if value is None:
        return []
    return [value] if isinstance(value, str | int) else value


def _as_units(value: Any) -> Any:
    """Accept a list of resources as one unit of each."""
    return value if isinstance(value, dict) else {str(name): 1 for name in _as_list(value)}


def _duration(value: Any) -> Any:
    """Accept a duration such as `10m` beside a number of seconds."""
    return parse_duration(value) if isinstance(value, str) else not_a_boolean(value)


class TaskPlan(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Annotated[str, AfterValidator(_task_id)]
    run: Annotated[str, Field(min_length=1), AfterValidator(executable)] | None = None
    prompt: Annotated[str, Field(min_length=1, max_length=1 << 20)] | None = None
    runner: str | None = None
    agent: Annotated[str | None, Field(description="The name of a definition for Roost's own agent.")] = None
    verify: Annotated[str, Field(min_length=1), AfterValidator(executable)] | None = None
    after: Annotated[list[str], BeforeValidator(_as_list)] = []
    resources: Annotated[
        dict[ResourceName, Annotated[int, Field(ge=1, le=10**9)]], BeforeValidator(_as_units), Field(max_length=32)
    ] = {}
    retries: Annotated[int, Field(ge=0, le=100), BeforeValidator(not_a_boolean)] = 0
    timeout: Annotated[float | None, Field(gt=0, le=1e10), BeforeValidator(_duration)] = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if bool(self.run) == bool(self.prompt):
            raise ValueError("a task needs `run` or `prompt`, and only one of them")
        if self.run and self.runner:
            raise ValueError("`runner` goes with `prompt`, not with `run`")
        if self.agent and (self.run or self.runner not in (None, OWN_RUNNER)):
            raise ValueError(f"`agent` goes with `prompt`, and with no `runner` but {OWN_RUNNER}")
        if self.agent:
            self.runner = OWN_RUNNER
        return self


class Plan(Params):
    tasks: Annotated[list[TaskPlan], Field(min_length=1, max_length=MAX_TASKS)]


def read(file: str, text: str) -> Plan:
    """Parse and check a team file, whose name gives its format. An error names the file, the task and the cause."""
    document = None
    try:
        if len(text) > MAX_FILE_CHARACTERS:
            raise RoostError("TOO_LARGE", f"{file} is over {MAX_FILE_CHARACTERS >> 20} MiB. Split it.")
        document = documents.parse(text.removeprefix("\ufeff"), documents.suffix_of(file), MAX_VALUES)
        if not isinstance(document, dict):
            raise UnreadableDocument(
                "it should hold `tasks`, a list of tasks that each have an `id` and a `run` or a `prompt`"
            )
        _check_size(file, document.get("tasks"))
        # As in Compose files, `x-` keys hold what YAML anchors refer to.
        plan = Plan.model_validate({key: value for key, value in document.items() if not str(key).startswith("x-")})
        _check_graph(plan.tasks)
    except documents.TooManyValues as error:
        raise RoostError("TOO_LARGE", f"{file}: {error}. Split it.") from None
    except UnreadableDocument as error:
        raise RoostError("INVALID_PARAMS", f"{file}: {error}. Nothing was run.") from None
    except ValidationError as error:
        causes = explain(error, Plan, lambda location: _place(document, location))
        raise RoostError("INVALID_PARAMS", f"{file}: {causes} Nothing was run.") from None
    return plan


def has_agents_side_by_side(tasks: list[TaskPlan]) -> bool:
    """Whether two agents' tasks could run at once, as they can unless one chain of dependencies holds them all."""
    by_id, agents_in_chain = {task.id: task for task in tasks}, dict[str, int]()
    for id in graphlib.TopologicalSorter({task.id: task.after for task in tasks}).static_order():
        # Count the most agents' tasks on any one chain that ends with this task.
        agents_before = max((agents_in_chain[each] for each in by_id[id].after), default=0)
        agents_in_chain[id] = agents_before + 1 if by_id[id].prompt else agents_before
    return max(agents_in_chain.values()) < sum(bool(task.prompt) for task in tasks)


def _check_size(file: str, tasks: Any) -> None:
    """Refuse too many tasks or links. This comes before validation, which copies a list for each YAML alias of it."""
    if isinstance(tasks, list):
        lists = (task.get("after") for task in tasks if isinstance(task, dict))
        if len(tasks) > MAX_TASKS or sum(len(after) for after in lists if isinstance(after, list)) > MAX_LINKS:
            raise RoostError("TOO_LARGE", f"{file}: a team has at most {MAX_TASKS:,} tasks and {MAX_LINKS:,} links.")


def _place(document: Any, location: Sequence[int | str]) -> str:
    """Name the place of a validation error by its task's id, where pydantic has only the task's index."""
    if len(location) < 2 or not isinstance(index := location[1], int):
        return dotted(location)
    task = document["tasks"][index]
    named = isinstance(task, dict) and isinstance(task.get("id"), str)
    return f"task {quoted(task['id']) if named else index + 1}, {dotted(location[2:])}".removesuffix(", ")


def _check_graph(tasks: list[TaskPlan]) -> None:
    """Refuse an id that is used twice, an `after` that names no task, and a cycle."""
    graph: dict[str, list[str]] = {}
    for task in tasks:
        if task.id in graph:
            raise UnreadableDocument(f"two tasks have the id {task.id!r}")
        graph[task.id] = task.after
    for task in tasks:
        if unknown := [id for id in task.after if id not in graph]:
            hint = suggestion(unknown[0], graph.keys() - {task.id}).strip()
            problem = f"task {task.id!r} comes after {quoted(unknown[0])}, but no task has that id"
            raise UnreadableDocument(f"{problem} ({hint})" if hint else problem)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        raise UnreadableDocument(f"these tasks form a cycle: {' after '.join(error.args[1][::-1][:20])}") from None
