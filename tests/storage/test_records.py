import importlib
import pkgutil

import roost.storage
from roost.storage import database, pruning, records


def statements():
    for module in pkgutil.iter_modules(roost.storage.__path__):
        for value in vars(importlib.import_module(f"roost.storage.{module.name}")).values():
            yield from (
                each for each in (value if type(value) is list else [value]) if isinstance(each, database.Statement)
            )
    for rule in pruning.rules():
        yield from (rule.last_id, rule.page)


def test_each_query_selects_the_fields_of_its_record_in_order():
    queries = [each for each in statements() if isinstance(each, database.Query)]

    assert len(queries) > 100
    for query in queries:
        assert tuple(query.statement.selected_columns.keys()) == query.record_type._fields, query.sql


def test_each_value_selects_one_column():
    assert {len(each.statement.selected_columns) for each in statements() if isinstance(each, database.Value)} == {1}


def test_each_table_is_read_by_id_with_its_joined_fields():
    for table in records.metadata.tables.values():
        assert tuple(table.select_records.selected_columns.keys()) == table.record_type._fields
