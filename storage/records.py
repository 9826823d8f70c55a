"""Records, and the tables that are declared from them. A column is written once, as a field of its table's record.

A field's annotation gives its column's type, and `| None` makes the column nullable. Lists, dicts and TypedDicts are
stored as JSON. At run time a record is the tuple that the driver gave, so reading a row converts nothing: a JSON or
`bool` field is decoded each time it is used.
"""

import collections
import functools
import json
import types
import typing
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Generic, Literal, NamedTuple, ParamSpec, Self, TypeAlias, TypeVar, dataclass_transform

import pydantic_core
import sqlalchemy

metadata = sqlalchemy.MetaData()

AnySelect: TypeAlias = "sqlalchemy.Select[*tuple[Any, ...]]"


class JsonFormat(NamedTuple):
    """How a column's JSON is written and read."""

    encode: Callable[[Any], str]
    decode: Callable[[str], Any]


PLAIN_JSON = JsonFormat(json.dumps, json.loads)
SORTED_JSON = JsonFormat(functools.partial(json.dumps, sort_keys=True), json.loads)
"""Equal values give equal text, so SQL can compare them."""
COMPACT_JSON = JsonFormat(lambda value: pydantic_core.to_json(value).decode(), pydantic_core.from_json)

_SQL_TYPES = {
    int: sqlalchemy.Integer,
    bool: sqlalchemy.Integer,
    float: sqlalchemy.Float,
    bytes: sqlalchemy.LargeBinary,
}
"""Every other type is stored as text."""


class _ColumnOptions(NamedTuple):
    references: str | None = None
    on_delete: str | None = None
    primary_key: bool = False
    ignore_case: bool = False
    null_is_empty: bool = False
    json_format: JsonFormat = PLAIN_JSON
    stored_as: str | None = None


def column(
    references: str | None = None,
    *,
    on_delete: str | None = None,
    primary_key: bool = False,
    ignore_case: bool = False,
    null_is_empty: bool = False,
    json_format: JsonFormat = PLAIN_JSON,
    stored_as: str | None = None,
) -> Any:
    """Declare a field that is a column of the record's table. `references` makes it a foreign key, as in "peers.id".

    With `null_is_empty` the column is nullable but the field is never None: null reads as False, `[]` or `{}`, and an
    empty list or dict is written as null. `stored_as` is the column's name in the database, if that is not the field's.
    """
    return _ColumnOptions(references, on_delete, primary_key, ignore_case, null_is_empty, json_format, stored_as)


def joined(*, init: Literal[False] = False) -> Any:
    """Declare a field that a query adds to the table's columns. `init` tells the type checker to refuse writes."""
    return None


class _Field(NamedTuple):
    """One declared field of a record: its name, its type, and how it is stored."""

    name: str
    base_type: type
    """The annotation without None, literal values or item types: `str`, `list`, `dict` and so on."""
    is_optional: bool
    options: _ColumnOptions | None
    """None for a joined field."""

    @classmethod
    def read(cls, name: str, annotation: Any, options: _ColumnOptions | None) -> Self:
        """Describe a field from its type annotation and the options that `column()` gave it."""
        is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
        choices = typing.get_args(annotation) if is_union else (annotation,)
        declared = choices[0]
        if typing.get_origin(declared) is Literal:
            base_type = str
        elif typing.is_typeddict(declared):
            base_type = dict
        else:
            base_type = typing.get_origin(declared) or declared
        return cls(name, base_type, types.NoneType in choices, options)

    @property
    def json_format(self) -> JsonFormat | None:
        if self.base_type not in (list, dict):
            return None
        return self.options.json_format if self.options else PLAIN_JSON

    def decoder(self, place: int) -> property | None:
        """The property that decodes this field from its place in the tuple, or None if it needs no decoding."""
        decode = self.json_format.decode if self.json_format else bool if self.base_type is bool else None
        if decode is None:
            return None
        make_empty = types.NoneType if self.is_optional else self.base_type

        def get(record: tuple[Any, ...]) -> object:
            stored = record[place]
            return make_empty() if stored is None else decode(stored)

        return property(get)

    def encoder(self) -> Callable[[Any], str | None] | None:
        """The function that gives a value's JSON text, or None if the driver takes the value as it is."""
        if self.json_format is None:
            return None
        encode = self.json_format.encode
        if self.options and self.options.null_is_empty:
            return lambda value: encode(value) if value else None
        return lambda value: None if value is None else encode(value)

    def sql_column(self, options: _ColumnOptions) -> sqlalchemy.Column[Any]:
        """Build the SQLAlchemy column that stores this field."""
        if options.references:
            kind = sqlalchemy.ForeignKey(options.references, ondelete=options.on_delete)
        elif options.ignore_case:
            kind = sqlalchemy.Text(collation="NOCASE")
        else:
            kind = _SQL_TYPES.get(self.base_type, sqlalchemy.Text)
        nullable = self.is_optional or options.null_is_empty
        return sqlalchemy.Column(
            options.stored_as or self.name, kind, key=self.name, primary_key=options.primary_key, nullable=nullable
        )


class _WithoutInstanceDict(type):
    """A metaclass that gives every record class empty `__slots__`, so that a record is as small as a tuple."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> type:
        return super().__new__(cls, name, bases, {**namespace, "__slots__": ()})


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(joined,))
class Record(tuple[Any, ...], metaclass=_WithoutInstanceDict):
    """A named tuple of one row's fields. A subclass of a record adds joined fields after its parent's.

    The type checker takes a record for a dataclass whose constructor has an optional keyword for each column.
    `Table` borrows that signature to check inserts and updates. Only storage makes records.
    """

    _fields: ClassVar[tuple[str, ...]] = ()
    _declared: ClassVar[tuple[_Field, ...]] = ()

    def __init_subclass__(cls) -> None:
        """Turn a subclass's annotated fields into getters for positions in the tuple, after its parent's fields."""
        own = [_Field.read(name, annotation, vars(cls)[name]) for name, annotation in cls.__annotations__.items()]
        first_place = len(cls._declared)
        cls._declared += tuple(own)
        cls._fields = tuple(field.name for field in cls._declared)
        # A named tuple's own getters are the fastest that Python has.
        named_tuple = collections.namedtuple("Getters", cls._fields)
        for place, field in enumerate(own, first_place):
            setattr(cls, field.name, field.decoder(place) or getattr(named_tuple, field.name))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._asdict()})"

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def _replace(self, **values: Any) -> Self:
        """Return a copy with some fields changed, as a named tuple does. Nothing is written to the database.

        A record holds its JSON fields as text, so new values for those are encoded first.
        """
        for field in self._declared:
            if field.name in values and (encode := field.encoder()):
                values[field.name] = encode(values[field.name])
        return changed(self, values)


R = TypeVar("R", bound=Record)
P = ParamSpec("P")


def from_stored(record_type: type[R], stored: dict[str, Any]) -> R:
    """Make a record from values in their database form (JSON as text), by field name. Missing fields are null."""
    return tuple.__new__(record_type, map(stored.get, record_type._fields))


def changed(record: R, stored: dict[str, Any]) -> R:
    """Copy a record with some fields replaced. The new values must be in their database form (JSON as text)."""
    return tuple.__new__(type(record), map(stored.get, record._fields, record))


class Values(dict[str, Any], Generic[R]):
    """Values for some columns of one table, made and type-checked by `Table.values`."""


class Table(sqlalchemy.Table, Generic[P, R]):
    """A SQLAlchemy table that knows its record. `P` is the keywords that may be written to it."""

    inherit_cache = True
    record_type: type[R]
    encoders: dict[str, Callable[[Any], str | None]]
    """By JSON column."""
    select_records: AnySelect
    """Selects every field of the record. A table whose record has joined fields sets this with `join_records`."""

    def values(self, *_: P.args, **values: P.kwargs) -> Values[R]:
        """Check values for these columns now, to pass on to an insert or an update later."""
        return Values(values)

    def join_records(self, select: AnySelect) -> AnySelect:
        """Register `select` as the query for this table's records with their joined fields, and return it.

        `Database.get` and `Database.require` use it.
        """
        self.select_records = select
        return select


def table(name: str, record: Callable[P, R], *constraints: sqlalchemy.schema.SchemaItem, **options: Any) -> Table[P, R]:
    """Declare the table that holds a record's columns. `options` are SQLAlchemy's."""
    record_type = typing.cast(type[R], record)  # No annotation can name both a class and its constructor's keywords.
    fields: Iterable[_Field] = record_type._declared
    columns = [field.sql_column(field.options) for field in fields if field.options]
    made = Table(name, metadata, *columns, *constraints, **options)
    made.record_type = record_type
    made.encoders = {field.name: encode for field in fields if (encode := field.encoder())}
    made.select_records = made.select()
    return made
