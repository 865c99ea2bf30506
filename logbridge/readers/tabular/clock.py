"""Finds the column that gives the time of each row of a table."""

import re
from datetime import datetime, tzinfo
from functools import partial

import numpy as np

from logbridge.model.notices import Notice
from logbridge.model.series import Floats
from logbridge.readers.tabular import cells, vocabulary
from logbridge.readers.tabular.columns import Column, Table
from logbridge.readers.tabular.dialects import Dialect
from logbridge.readers.tabular.vocabulary import key, named

_YEAR_2001 = 1e9


def take_times(table: Table, dialect: Dialect, zone: tzinfo | None, start: float | None) -> Floats | None:
    clocks = []
    for name in named(table.numbers, vocabulary.CLOCK):
        column = table.numbers[name]
        if column.values.min() > _YEAR_2001 and np.isfinite(column.values).all():
            unit = 1000.0 ** (np.log10(column.values[0] / _YEAR_2001) // 3)  # seconds, milliseconds, …
            clocks.append(Column(column.rows, column.values / unit))
        elif re.search("date|stamp", key(name)) and ((column.values > 36_000) & (column.values < 73_000)).all():
            origin = datetime(2000, 1, 1, tzinfo=zone).timestamp()  # a spreadsheet's day 36,526
            clocks.append(Column(column.rows, (origin + (column.values - 36_526) * 86_400).round()))
        else:
            continue
        if len(clocks) == 1:
            del table.numbers[name]
        else:
            table.set_aside(name, "ignored")
    for name in named(table.words, vocabulary.CLOCK):
        if dates := _dates(table, name, zone):
            clocks.append(dates)
            del table.words[name]
    if start is not None:
        elapsed = [table.numbers[name] for name in named(table.numbers, dialect.since_start)]
        clocks += [Column(column.rows, column.values + start) for column in elapsed]
    return clocks[0].spread(table.size) if clocks else None


def _dates(table: Table, name: str, zone: tzinfo | None) -> Column | None:
    """`03/04/2024` is read in the order that keeps the column's dates close together."""
    column = table.words[name]
    month_first = column.converted(partial(cells.unix_time, zone=zone))
    if not (month_first and (short := re.match(r"\d\d?([-./])\d", sample := str(column.values[0])))):
        return month_first
    day_first = column.converted(partial(cells.unix_time, zone=zone, day_first=True)) or month_first
    saving = np.ptp(month_first.values) - np.ptp(day_first.values)
    if abs(saving) > 7200 or month_first.values[0] == day_first.values[0]:
        return day_first if saving > 0 else month_first
    order = "month" if short[1] == "/" else "day"
    table.notices.append(Notice("guessed", f"{sample} in {name} was read with the {order} first", code="date-order"))
    return month_first if order == "month" else day_first
