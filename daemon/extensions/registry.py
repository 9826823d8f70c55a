"""Which packages are in force where.

Nothing watches them. A look costs a `stat` for each of their files, and a package is read again only if one changed.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from ...peers.protocol.home import Home
from ...storage import extensions as stored
from ...storage import trust
from ...storage.database import Database, Row
from ..config import files
from ..config.layers import Layer
from ..config.resolver import Contributed, Standpoint
from ..core.engine import Engine
from ..core.wiring import Slot
from . import contents, declarations, packages
from .contents import Broken, Contents
from .manifest import Kind
from .packages import Item, Package

Scope = Literal["user", "project"]
Status = Literal["active", "disabled", "untrusted", "replaced", "broken"]
_MAX_PACKAGES = 100


@dataclass
class Installed:
    id: str
    scope: Scope
    path: str
    package: Package | None = None
    status: Status = "active"
    problem: str | None = None
    layer: Layer = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=dict)
    """What it contributes, by kind."""

    @property
    def needs_own_trust(self) -> bool:
        """A link's source may be a repository's or a model's to change. In a project, `roost trust` covers that."""
        if not self.package:
            return False
        is_exposed = self.scope == "user" and self.package.has_checks and os.path.islink(self.path)
        return is_exposed or bool(self.package.items["runtime"])

    def refuse(self, status: Status, problem: str | None = None) -> "Installed":
        self.status, self.problem = status, problem
        return self


def clash(names: dict[str, list[str]], id: str, others: Iterable[Installed]) -> str | None:
    for other in (each for each in others if each.status == "active" and each.id != id):
        for kind in names.keys() - {"runtime"}:
            if shared := sorted(set(names[kind]) & set(other.names.get(kind, ()))):
                return f"{shared[0]} is already among the {kind} of {other.id}."
    return None


def names_in(package: Package) -> dict[str, list[str]]:
    return {kind: list(items) for kind, items in package.items.items() if items}


def owner(standpoint: Standpoint, scope: Scope) -> int:
    return standpoint.project_id if scope == "project" else stored.USER


class _Reading:
    """A folder at one time. It is parsed only on demand, so that a repository's costs little until it is trusted."""

    def __init__(self, read: Contents) -> None:
        self._contents, self.digest = read, read.digest

    @functools.cached_property
    def package(self) -> Package | str:
        """Or what is wrong with it."""
        try:
            return packages.parse(self._contents)
        except Broken as error:
            return str(error)


class _Folder:
    def __init__(self, path: str) -> None:
        self._path = path
        self._stamp: object = None
        self._found: _Reading | str = ""

    def look(self) -> _Reading | str:
        """Or why it cannot be read."""
        try:
            listed = contents.listing(self._path)
        except Broken as error:
            return str(error)
        if (stamp := contents.stamp(listed)) != self._stamp:
            try:
                self._found = _Reading(contents.read(self._path, listed))
            except Broken as error:
                self._found = str(error)
            self._stamp = stamp
        return self._found


class Registry:
    def __init__(self, home: Home, db: Database) -> None:
        self._home, self._db = home, db
        self._folder = functools.lru_cache(2 * _MAX_PACKAGES)(_Folder)
        self._runtimes: dict[str, Row] | None = None

    def changed(self) -> None:
        self._runtimes = None

    @property
    def runtimes(self) -> dict[str, Row]:
        if self._runtimes is None:
            self._runtimes = {row.path: row for row in self._db.all(stored.RUNTIMES)}
        return self._runtimes

    def folders(self, standpoint: Standpoint) -> dict[Scope, str]:
        project = files.project_folder(standpoint.workspace)
        found: dict[Scope, str] = {"user": f"{self._home.path}/extensions"}
        if os.path.realpath(project) != self._home.path:
            found["project"] = f"{project}/extensions"
        return found

    def every(self, standpoint: Standpoint, *, explained: bool = True) -> list[Installed]:
        """The user's, then the project's."""
        return self._survey(standpoint, _listed, explained)

    def _with_settings(self) -> set[str]:
        rows = self.runtimes.values()
        return {os.path.basename(row.path) for row in rows if declarations.parse(row.declared)[0]}

    def _survey(
        self, standpoint: Standpoint, names: Callable[[str], Iterable[str]], explained: bool
    ) -> list[Installed]:
        """Of two that give one name, the earlier keeps it. Those with settings rank first, so no other sways them."""
        folders, first = self.folders(standpoint), self._with_settings()
        if not (explained or self._db.one(trust.ANY, project_id=standpoint.project_id)):
            folders.pop("project", None)
        found = [
            self._examine(standpoint, Installed(name, scope, f"{folder}/{name}"), place, explained)
            for scope, folder in folders.items()
            for place, name in enumerate(sorted(_present(folder, names(folder)), key=lambda id: (id not in first, id)))
        ]
        projects = {each.id for each in found if each.scope == "project" and each.status == "active"}
        ranked = sorted(found, key=lambda each: each.id not in first)
        for place, each in enumerate(ranked):
            if each.status == "active" and each.scope == "user" and each.id in projects:
                each.refuse("replaced")
            elif each.status == "active" and (problem := clash(each.names, each.id, ranked[:place])):
                each.refuse("broken", problem)
        return found

    def _examine(self, standpoint: Standpoint, each: Installed, place: int, explained: bool) -> Installed:
        if place >= _MAX_PACKAGES:
            return each.refuse("broken", f"Its folder has over {_MAX_PACKAGES} packages.")
        reading = self._folder(each.path).look()
        is_trusted = each.scope == "user" or (
            isinstance(reading, _Reading)
            and self._db.one(trust.FIND, project_id=standpoint.project_id, digest=reading.digest)
        )
        is_disabled = self._db.one(stored.IS_DISABLED, owner=owner(standpoint, each.scope), extension=each.id)
        if not (is_trusted or explained):
            return each.refuse("disabled" if is_disabled else "untrusted")
        package = reading if isinstance(reading, str) else reading.package
        if isinstance(package, Package):
            each.package, each.names = package, names_in(package)
        if is_disabled:
            return each.refuse("disabled")
        if isinstance(package, str):
            return each.refuse("broken", package)
        if package.manifest.id != each.id:
            return each.refuse("broken", f"Its folder must be named {package.manifest.id}, as its id is.")
        if not is_trusted:
            return each.refuse("untrusted", "Its content is not trusted. Read it, then run `roost trust`.")
        if not each.needs_own_trust:
            return each
        row = self.runtimes.get(each.path)
        if not row or row.digest != package.digest:
            cause = "It has changed since its code was trusted" if row else "Its code is not trusted"
            return each.refuse("untrusted", f"{cause}. Read it, then run `roost extensions enable {each.id} --trust`.")
        each.layer, names, problem = declarations.parse(row.declared)
        each.names |= {kind: given for kind, given in names.items() if given}
        return each.refuse("broken", problem) if problem else each

    def active(self, standpoint: Standpoint) -> list[Installed]:
        return [each for each in self.every(standpoint, explained=False) if each.status == "active"]

    def contributed(self, standpoint: Standpoint, kind: Kind) -> dict[str, Item]:
        """By name, each with its whole path."""
        return {
            name: Item(f"{each.path}/{item.path}", item.content)
            for each in self.active(standpoint)
            if each.package
            for name, item in each.package.items[kind].items()
        }

    def layers(self, standpoint: Standpoint) -> list[tuple[str, Layer]]:
        """Nearly every request asks, so only the packages that have declared settings are looked at."""
        ids = self._with_settings()
        found = self._survey(standpoint, lambda _: ids, explained=False) if ids else []
        given = (
            (each.id, each.layer if each.status == "active" else declarations.only_denials(self._lapsed_layer(each)))
            for each in found
        )
        return [(f"extension {id}", layer) for id, layer in given if layer]

    def _lapsed_layer(self, each: Installed) -> Layer:
        """The settings that it was trusted with, if it is out of force and the person did not choose that."""
        row = self.runtimes.get(each.path)
        return declarations.parse(row.declared)[0] if row and each.status in ("untrusted", "broken") else {}

    def lapses(self, standpoint: Standpoint) -> dict[str, str | None]:
        """For each package here that was trusted with settings, by its path: what to tell the person, if anything."""
        ids = self._with_settings()
        found = {path: None for path in self.runtimes if os.path.dirname(path) in self.folders(standpoint).values()}
        return found | {
            each.path: f"The extension {each.id} is out of force, and its hooks do not run. Its deny rules still hold, "
            "and calls that its pre-tool hooks would check are denied. "
            f"{each.problem or 'It has changed. Read it, then run `roost trust`.'}"
            for each in (self._survey(standpoint, lambda _: ids, explained=False) if ids else ())
            if self._lapsed_layer(each)
        }

    def digests(self, standpoint: Standpoint) -> dict[str, str]:
        """Of the project's packages, by path."""
        found = self.every(standpoint)
        return {each.path: each.package.digest for each in found if each.scope == "project" and each.package}


def _listed(folder: str) -> list[str]:
    with contextlib.suppress(OSError):
        return [name for name in os.listdir(folder) if name.isprintable() and not name.startswith(".")]
    return []


def _present(folder: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if os.path.lexists(path := f"{folder}/{name}") and not os.path.isfile(path)]


REGISTRY = Slot(lambda engine: Registry(engine.home, engine.db))


def contributed_layers(engine: Engine, standpoint: Standpoint) -> Contributed:
    return REGISTRY.of(engine).layers(standpoint)


def contributed_files(engine: Engine, standpoint: Standpoint, kind: Kind) -> dict[str, Item]:
    return REGISTRY.of(engine).contributed(standpoint, kind)


def any_runtime_is_trusted(engine: Engine) -> bool:
    return bool(REGISTRY.of(engine).runtimes)
