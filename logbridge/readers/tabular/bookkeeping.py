"""Sets aside the columns of a table that are no curves: forecasts, a framework's own records, and settings."""

from collections.abc import Collection
from typing import Any

from logbridge.model.notices import Notice
from logbridge.model.observations import Param
from logbridge.readers.tabular import vocabulary
from logbridge.readers.tabular.columns import Column, Table, some_of
from logbridge.readers.tabular.dialects import Dialect
from logbridge.readers.tabular.vocabulary import key, named


def set_bookkeeping_aside(table: Table, dialect: Dialect) -> None:
    for pattern in (None if dialect.final else vocabulary.NOT_A_CURVE, dialect.ignore):
        for name in named(table.numbers, pattern):
            table.set_aside(name, "ignored")
        for name in named(table.words, pattern):
            del table.words[name]


def take_params(table: Table, dialect: Dialect, run_columns: Collection[str]) -> None:
    """Make params of the columns that state a setting, and of those, such as `fold`, that told this run from others."""
    for name, column in (table.numbers | table.words).items():
        is_text = name in table.words
        if dialect.settings and name.startswith(dialect.settings):
            table.params.append(as_param(name.removeprefix(dialect.settings).replace("/", "."), column))
        elif name in run_columns or (column.is_constant() and (is_text or vocabulary.SETTING.fullmatch(key(name)))):
            is_remark = is_text and len(column.rows) == 1 and column.rows[0] > 2
            if not is_remark:
                table.params.append(as_param(name, column))
        else:
            continue
        if is_text:
            del table.words[name]
        else:
            table.set_aside(name, "param")
    if unused := [name for name in table.words if not vocabulary.SPLIT_COLUMN.fullmatch(key(name))]:
        table.notices.append(Notice("dropped", f"text in {some_of(unused)}", count=len(unused), code="text-columns"))


def as_param(name: str, column: Column) -> Param:
    value: Any = column.values[:1].tolist()[0]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return Param(name, {"True": True, "False": False}.get(value, value), 0)
