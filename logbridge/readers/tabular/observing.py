"""From a table's columns to what inference takes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logbridge.knowledge.vocabulary import INDEXES
from logbridge.model import limits
from logbridge.model.notices import Notice
from logbridge.model.observations import Field, Observations, Records
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.series import Floats, Ints, Series
from logbridge.readers.tabular import vocabulary
from logbridge.readers.tabular.axes import MOST_CANDIDATES, SPLITS, Axes, take_axes
from logbridge.readers.tabular.bookkeeping import as_param, take_params
from logbridge.readers.tabular.columns import Column, Table
from logbridge.readers.tabular.dialects import Dialect, dialect_of
from logbridge.readers.tabular.vocabulary import key, named


@dataclass(frozen=True)
class Context:
    """What is known about a table from outside its cells."""

    name: str = ""
    split: str | None = None
    start_time: float | None = None
    dialect: Dialect | None = None


def observe_table(table: Table, options: ReadOptions, context: Context) -> Iterator[Observations | Run]:
    """The observations of each run in a table. A table that is not about training gives none."""
    _widen(table)
    dialect = context.dialect or dialect_of([*table.numbers, *table.words])
    profiles = (dialect.name,) if dialect.name else ()
    elapsed = next((table.numbers[name] for name in named(table.numbers, dialect.since_start)), None)
    axes = take_axes(table, dialect, options.tz, context.start_time)
    if context.split and not axes.splits.any():
        axes.splits[:] = SPLITS.index(context.split)
    if not _is_training(table, axes, dialect):
        yield Observations(params=table.params, notices=table.notices, profiles=profiles)
        return
    start = context.start_time
    if start is None and elapsed and axes.times is not None:
        start = float(axes.times[elapsed.rows[0]] - elapsed.values[0])
        start = start if np.isfinite(start) else None
    for labels, part, part_axes in _runs(table, axes):
        name = "_".join(filter(None, (context.name, *labels.values())))
        if dialect.final and "step" in part_axes.counters:
            yield Run(name, _series(part, part_axes), start_time=start, step_from=dialect.step, notices=part.notices)
            continue
        _separate_kinds(part, part_axes)
        _take_header_rows(part, part_axes)
        take_params(part, dialect, labels)
        records = _records(part, part_axes, dialect)
        yield Observations(records, part.params, notices=part.notices, name=name, start_time=start, profiles=profiles)


def _widen(table: Table) -> None:
    """Give each name of a long `step,name,value` table a column of its own."""
    values = named(table.numbers, vocabulary.VALUE_COLUMN)
    names = named(table.words, vocabulary.NAME_COLUMN)
    if values and names:
        # In `name,metric,value`, the name is the run's.
        labels = table.words.pop(min(names, key=lambda name: key(name) == "name")).spread(table.size, "")
        column = table.numbers.pop(values[0])
        table.numbers |= {name: part for name, part in _by_label(column, labels[column.rows]).items() if name}


def _by_label(column: Column, labels: NDArray[Any]) -> dict[str, Column]:
    places = defaultdict(list)
    for index, label in enumerate(labels.tolist()):
        places[label].append(index)
    limits.check_curves(len(places))
    return {str(label): Column(column.rows[some], column.values[some]) for label, some in places.items()}


def _is_training(table: Table, axes: Axes, dialect: Dialect) -> bool:
    """Data sets, predictions and comparisons of final scores are tables of numbers too."""
    speaks = bool(dialect.name) or any(map(vocabulary.names_metric, table.numbers))
    counters = [
        one.values
        for one in axes.counters.values()
        if (vocabulary.is_counter(one.name) or dialect.name) and key(one.name) not in ("row", "list_index", "epochs")
    ]
    if counters:
        changes = [np.diff(values[~np.isnan(values)]) for values in counters]
        in_order = any((change > 0).all() or (change < 0).all() for change in changes)
        if not in_order and _tell_rows_apart(table, named(table.words, vocabulary.RUN_COLUMN)[:1]):
            return False  # a row for each model, with its best epoch
        return speaks or any((change > 0).sum() > (change <= 0).sum() for change in changes)
    # Without a counter, rows that each have a label or a setting of their own are not moments of one run.
    labelled = any(len(set(column.values)) > max(1, table.size / 2) for column in table.words.values())
    labelled = labelled or _tell_rows_apart(table, [*table.words, *named(table.numbers, vocabulary.ITEM)])
    swept = any(not table.numbers[name].is_constant() for name in named(table.numbers, vocabulary.SETTING))
    return speaks and table.size > 1 and not labelled and (not swept or bool(named(table.numbers, "fold|seed")))


def _tell_rows_apart(table: Table, names: list[str]) -> bool:
    """Whether no two rows agree in all of these columns."""
    columns = table.words | table.numbers
    rows = zip(*(columns[name].spread(table.size, 0).tolist() for name in names[:MOST_CANDIDATES]), strict=True)
    return len(set(rows)) == table.size


def _position(axes: Axes) -> Floats | None:
    """A number for each row that is equal where the counters are."""
    counters = [np.nan_to_num(counter.values, nan=-1) for counter in axes.counters.values()]
    return np.unique(counters, axis=1, return_inverse=True)[1].ravel().astype(np.float64) if counters else None


def _repeats(table: Table, axes: Axes, labels: Ints) -> int:
    """How many values share their counters, split and label with another of their column."""
    position = _position(axes)
    if position is None:
        return 0
    place = (position * len(SPLITS) + axes.splits) * (labels.max() + 1) + labels
    return sum(len(column.rows) - len(np.unique(place[column.rows])) for column in list(table.numbers.values())[:20])


def _labels(name: str, column: Column, size: int) -> tuple[list[str], Ints]:
    """A column's distinct values as text, in order, and each row's index among them. Empty cells are the first."""
    texts = [value if isinstance(value, str) else f"{name}{value:g}" for value in column.values.tolist()]
    codes = {text: code for code, text in enumerate(dict.fromkeys(["", *texts]))}
    return list(codes), Column(column.rows, np.array([codes[text] for text in texts])).spread(size, 0)


def _runs(table: Table, axes: Axes) -> Iterator[tuple[dict[str, str], Table, Axes]]:
    """The table, divided by the columns that name a run, such as `model` and `fold`, with their labels."""
    columns = table.words | table.numbers
    for name in named(columns, vocabulary.RUN_COLUMN):
        column = columns[name]
        if len(column.rows) < 0.9 * table.size or not 1 < len(set(column.values.tolist())) <= table.size / 2:
            continue
        labels, codes = _labels(name, column, table.size)
        if axes.counters and _repeats(table, axes, codes) >= _repeats(table, axes, codes * 0):
            continue
        limits.check_runs(len(labels) - 1)
        for code, some, some_axes in _divided(table, axes, codes):
            for inner, part, part_axes in _runs(some, some_axes):
                yield {name: labels[code]} | inner, part, part_axes
        return
    yield {}, table, axes


def _divided(table: Table, axes: Axes, codes: Ints) -> Iterator[tuple[int, Table, Axes]]:
    """The rows of each code. Halving keeps thousands of runs from each costing a pass over the whole table."""
    low, high = int(codes.min()), int(codes.max())
    if low == high:
        yield low, table, axes
        return
    for half in (codes <= (low + high) // 2, codes > (low + high) // 2):
        yield from _divided(table.only(half), axes.only(half), codes[half])


def _separate_kinds(table: Table, axes: Axes) -> None:
    """Where a column such as `dataset` or `client` is all that tells rows apart, it becomes part of the names."""
    indexes = {name: column for name, column in table.numbers.items() if key(name).removesuffix("_id") in INDEXES}
    most = min(200, table.size / 2)
    varied = (item for item in (table.words | indexes).items() if 1 < len(set(item[1].values.tolist())) <= most)
    for name, column in islice(varied, MOST_CANDIDATES):
        labels, codes = _labels(name, column, table.size)
        if 2 * _repeats(table, axes, codes) >= _repeats(table, axes, codes * 0):
            continue
        if table.words.pop(name, None) is None and name in table.numbers:
            table.set_aside(name, "label")
        prefixes = np.array([label and f"{label}/" for label in labels], object)[codes]
        parts = {name: _by_label(column, prefixes[column.rows]) for name, column in table.numbers.items()}
        table.numbers = {
            (prefix if len(some) > 1 else "") + name: part
            for name, some in parts.items()
            for prefix, part in some.items()
        }


def _take_header_rows(table: Table, axes: Axes) -> None:
    """A number stated once, on a row without counters, is a setting; but a score after training is a point."""
    if not axes.counters:
        return
    counted = np.any([~np.isnan(counter.values) for counter in axes.counters.values()], axis=0)
    first = int(counted.argmax())
    for name, column in list(table.numbers.items()):
        header = (column.rows < first) & ~counted[column.rows]
        lone = len(column.rows) == 1 and not counted[column.rows[0]] and not vocabulary.names_metric(name)
        if lone or (header.sum() == 1 and first <= 5 and ("lr" in name or len(column.rows) == 1)):
            table.params.append(as_param(name, column))
            table.aside.append((name, "param", Column(column.rows[:1], column.values[:1])))
            table.numbers[name] = Column(column.rows[1:], column.values[1:])
    table.numbers = {name: column for name, column in table.numbers.items() if len(column.rows)}


def _records(table: Table, axes: Axes, dialect: Dialect) -> list[Records]:
    """One `Records` for each set of rows that fill the same columns. Columns that were set aside divide no rows."""
    random = np.random.default_rng(0)
    filled = [column.rows for column in table.numbers.values()]
    filled += [np.flatnonzero(~np.isnan(counter.values)) for counter in axes.counters.values()]
    signatures = axes.splits.copy()
    for rows in filled:
        signatures[rows] ^= random.integers(2**62)
    kinds = np.unique(signatures, return_inverse=True)[1]
    fields: dict[int, list[Field]] = defaultdict(list)
    rows_of = {}
    for name, column in table.numbers.items():
        for kind, part in _by_kind(column, kinds):
            rows_of[kind] = part.rows
            fields[kind].append(_field(name, part.values, dialect))
    positions = _positions(table, axes)
    records, apart = [], []
    for name, role, column in table.aside:
        rest = []
        for kind, part in _by_kind(column, kinds):
            if len(part.rows) == len(rows_of.get(kind, ())):
                fields[kind].append(Field(name, part.values, role))
            else:
                rest.append(kind)
        if rest:  # with no counters, these rows cannot move the axis
            part = column.where(np.isin(kinds[column.rows], rest))
            lines = None if table.lines is None else table.lines[part.rows]
            alone = Records(positions[part.rows], [Field(name, part.values, role)], lines)
            apart.append(alone.take(np.argsort(alone.positions)))
    for kind, rows in sorted(rows_of.items(), key=lambda item: positions[item[1][0]]):
        order = np.argsort(positions[rows])
        rows, measured = rows[order], [field.take(order) for field in fields[kind]]
        counters = [counter.take(rows) for counter in axes.counters.values() if not np.isnan(counter.values[rows[0]])]
        lines = None if table.lines is None else table.lines[rows]
        times, ranks = (None if column is None else column[rows] for column in (axes.times, axes.ranks))
        split = SPLITS[axes.splits[rows[0]]]
        records.append(Records(positions[rows], counters + measured, lines, times, split, ranks))
    return records + apart


def _by_kind(column: Column, kinds: Ints) -> Iterator[tuple[int, Column]]:
    own = kinds[column.rows]
    order = np.argsort(own, kind="stable")
    for part in np.split(order, np.flatnonzero(np.diff(own[order])) + 1):
        yield int(own[part[0]]), Column(column.rows[part], column.values[part])


def _field(name: str, values: Floats, dialect: Dialect) -> Field:
    for pattern, final in dialect.rename.items():
        if match := re.fullmatch(pattern, name):
            return Field(match.expand(final), values, "metric", verbatim=True)
    validated = dialect.validation_columns and re.fullmatch(dialect.validation_columns, key(name))
    return Field(name, values, "metric", split="val" if validated else None)


def _positions(table: Table, axes: Axes) -> Ints:
    """The rows' own order; or the order of a counter, if the table gives one curve or split after another."""
    for counter in (axes.counters[role].values for role in ("step", "epoch") if role in axes.counters):
        if np.isnan(counter).any() or (np.diff(counter) >= 0).all():
            continue
        if (np.diff(counter) <= 0).all() and table.size > 2:  # sorted with the latest first
            return np.arange(table.size)[::-1]
        curves = (
            counter[column.rows[axes.splits[column.rows] == split]]
            for column in table.numbers.values()
            for split in np.unique(axes.splits[column.rows])
        )
        if all((np.diff(steps) >= 0).all() for steps in curves):
            return np.argsort(np.argsort(counter, kind="stable"))
    return np.arange(table.size)


def _series(table: Table, axes: Axes) -> dict[str, Series]:
    steps = axes.counters["step"].values
    series = {}
    for name, column in table.numbers.items():
        placed = column.where(np.isfinite(steps[column.rows]))
        times = None if axes.times is None else axes.times[placed.rows]
        if len(placed.rows):
            lines = None if table.lines is None else table.lines[placed.rows]
            series[name] = Series(steps[placed.rows], placed.values, times, lines)
        if unplaced := len(column.rows) - len(placed.rows):
            table.notices.append(
                Notice("dropped", f"values of {name} without a step", count=unplaced, code="values-without-step")
            )
    return series
