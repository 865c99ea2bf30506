"""Works out what each column of a table is: a counter, the clock, a split, a param or a measurement."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from functools import partial
from typing import Any

import numpy as np

from logbridge.model.notices import Notice
from logbridge.model.observations import Field, Param, Role
from logbridge.model.run import Bools, Floats, Ints
from logbridge.model.vocabulary import split_in
from logbridge.readers.tabular import cells, vocabulary
from logbridge.readers.tabular.columns import Column, Table, some_of
from logbridge.readers.tabular.dialects import DIALECTS, Dialect
from logbridge.readers.tabular.vocabulary import key

SPLITS = (None, "train", "val", "test", "eval")
MOST_CANDIDATES = 50  # columns tried for one role, since each try is a pass over all the rows
_YEAR_2001 = 1e9
_LARGEST = 2.0**53


@dataclass(eq=False)
class Axes:
    """What places each row of a table. Arrays have a value for every row, NaN where it has none."""

    splits: Ints
    """Indexes into `SPLITS`."""
    counters: dict[Role, Field] = field(default_factory=dict)
    times: Floats | None = None
    ranks: Floats | None = None

    def only(self, keep: Bools) -> "Axes":
        counters = {role: counter.take(keep) for role, counter in self.counters.items()}
        return Axes(self.splits[keep], counters, *(None if c is None else c[keep] for c in (self.times, self.ranks)))


def dialect_of(table: Table) -> Dialect:
    names = [*table.numbers, *table.words]
    return next((one for one in DIALECTS if all(named(names, column) for column in one.columns.split())), Dialect())


def named(columns: Iterable[str], pattern: re.Pattern[str] | str | None) -> list[str]:
    """The columns whose name or key matches, those without a prefix first."""
    found = [name for name in columns if pattern and (re.fullmatch(pattern, key(name)) or re.fullmatch(pattern, name))]
    return sorted(found, key=len)


def take_axes(table: Table, dialect: Dialect, zone: tzinfo | None, start: float | None) -> Axes:
    """Take the counters, the clock and the split out of a table, along with its bookkeeping."""
    axes = Axes(_take_splits(table), times=_take_times(table, dialect, zone, start))
    _take_counters(table, dialect, axes)
    for values in (axes.times, *(counter.values for counter in axes.counters.values())):
        if values is not None:
            values[np.abs(values) > _LARGEST] = np.nan
    for name in named(table.numbers, vocabulary.RANK_COLUMN)[:1]:
        if not dialect.final and table.numbers[name].values.min() == 0:  # a LoRA's rank is never 0
            axes.ranks = table.numbers.pop(name).spread(table.size, 0)
    _mark_validation_rows(table, dialect, axes)
    _nest_counters(table, axes)
    for columns in (table.numbers, table.words):
        for name in {
            *named(columns, None if dialect.final else vocabulary.NOT_A_CURVE),
            *named(columns, dialect.ignore),
        }:
            del columns[name]
    for name in list(table.words):
        if "stamp" not in key(name) and (durations := _converted(table.words[name], cells.seconds)):
            table.numbers[name] = durations
            del table.words[name]
    return axes


def take_params(table: Table, dialect: Dialect) -> None:
    """Move the columns that state a setting into the table's params."""
    for columns in (table.numbers, table.words):
        for name, column in list(columns.items()):
            if dialect.settings and name.startswith(dialect.settings):
                table.params.append(as_param(name.removeprefix(dialect.settings).replace("/", "."), columns.pop(name)))
            elif column.is_constant() and (columns is table.words or vocabulary.SETTING.fullmatch(key(name))):
                stated_once_midway = len(column.rows) == 1 and column.rows[0] > 2
                if not stated_once_midway or columns is table.numbers:
                    table.params.append(as_param(name, column))
                del columns[name]
    if unused := [name for name in table.words if not vocabulary.SPLIT_COLUMN.fullmatch(key(name))]:
        table.notices.append(Notice("dropped", f"text in {some_of(unused)}", count=len(unused), code="text-columns"))


def as_param(name: str, column: Column) -> Param:
    value: Any = column.values[:1].tolist()[0]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return Param(name, {"True": True, "False": False}.get(value, value), 0)


def _converted(column: Column, convert: Callable[[str], Any]) -> Column | None:
    """The column's words as numbers, if nearly all of them convert."""
    if convert(str(column.values[0])) is None:
        return None
    values = [convert(str(text)) for text in column.values]
    good = np.array([value is not None for value in values])
    kept = np.array([value for value in values if value is not None], np.float64)
    return Column(column.rows[good], kept) if good.mean() > 0.9 else None


def _take_splits(table: Table) -> Ints:
    splits = np.zeros(table.size, np.int64)
    for name in named(table.words, vocabulary.SPLIT_COLUMN):
        column = table.words[name]
        codes = {text: SPLITS.index(split_in(key(str(text)))) for text in set(column.values)}
        stated = [code for code in codes.values() if code]
        if stated and len(codes) <= 32:
            splits[column.rows] = [codes[text] for text in column.values]
            if len(stated) == len(set(stated)):  # else `val_clean` and `val_noisy` have more to say
                del table.words[name]
            break
    return splits


def _take_times(table: Table, dialect: Dialect, zone: tzinfo | None, start: float | None) -> Floats | None:
    clocks = []
    for name in named(table.numbers, vocabulary.CLOCK):
        column = table.numbers[name]
        if column.values.min() > _YEAR_2001 and np.isfinite(column.values).all():
            unit = 1000.0 ** (np.log10(column.values[0] / _YEAR_2001) // 3)  # seconds, milliseconds, …
            clocks.append(Column(table.numbers.pop(name).rows, column.values / unit))
        elif re.search("date|stamp", key(name)) and ((column.values > 36_000) & (column.values < 73_000)).all():
            origin = datetime(2000, 1, 1, tzinfo=zone).timestamp()  # a spreadsheet's day 36,526
            clocks.append(Column(table.numbers.pop(name).rows, (origin + (column.values - 36_526) * 86_400).round()))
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
    month_first = _converted(column, partial(cells.unix_time, zone=zone))
    if not (month_first and (short := re.match(r"\d\d?([-./])\d", sample := str(column.values[0])))):
        return month_first
    day_first = _converted(column, partial(cells.unix_time, zone=zone, day_first=True)) or month_first
    saving = np.ptp(month_first.values) - np.ptp(day_first.values)
    if abs(saving) > 7200 or month_first.values[0] == day_first.values[0]:
        return day_first if saving > 0 else month_first
    order = "month" if short[1] == "/" else "day"
    table.notices.append(Notice("guessed", f"{sample} in {name} was read with the {order} first", code="date-order"))
    return month_first if order == "month" else day_first


def _take_counters(table: Table, dialect: Dialect, axes: Axes) -> None:
    if not dialect.final and (epoch := _take_counter(table, [vocabulary.EPOCH], vocabulary.EPOCHS, "epoch")):
        axes.counters["epoch"] = epoch
    patterns = [re.compile(dialect.step)] if dialect.step else vocabulary.STEPS
    step = _take_counter(table, patterns, vocabulary.LENGTH, "step", sure=bool(dialect.step))
    for name in named(table.numbers, dialect.step_sums):
        step = Field(f"sum of {name}", np.nancumsum(table.numbers[name].spread(table.size)), "step")
    indexes = named(table.numbers, vocabulary.INDEX)
    if step is None and indexes and not axes.counters and (np.diff(table.numbers[indexes[0]].values) > 0).all():
        step = Field("row", table.numbers[indexes[0]].spread(table.size), "step")
    for name in indexes:
        del table.numbers[name]
    if step is None:
        return
    axes.counters["step"] = step
    for name in [] if dialect.final else [name for pattern in patterns for name in named(table.numbers, pattern)]:
        other = table.numbers[name]
        own = np.isnan(step.values[other.rows])
        same = (other.values == step.values[other.rows])[~own].all()
        if (same or key(name).startswith("batch")) and _counts(name, other, "step"):
            step.values[other.rows[own]] = other.values[own]  # `step` on some rows and `iter` on the rest
            del table.numbers[name]


def _take_counter(
    table: Table, patterns: list[re.Pattern[str]], length: re.Pattern[str], role: Role, *, sure: bool = False
) -> Field | None:
    totals = [name for name in named(table.numbers, length) if table.numbers[name].is_constant()]
    announced = np.full(table.size, table.numbers[totals[0]].values[0]) if totals else None
    found = []
    names = [name for pattern in patterns for name in named([*table.numbers, *table.words], pattern)]
    for name in names[:MOST_CANDIDATES]:
        if name in table.words and (pairs := _converted(table.words[name], cells.count)):
            counts, lengths = (Column(pairs.rows, values).spread(table.size) for values in pairs.values.T)
            found.append(Field(name, counts, role, announced if np.isnan(lengths).all() else lengths))
        elif name in table.numbers and name not in totals and (sure or _counts(name, table.numbers[name], role)):
            found.append(Field(name, table.numbers[name].spread(table.size), role, announced))
    # A better name does not make up for being on a closing row alone.
    filled = [np.count_nonzero(~np.isnan(counter.values)) for counter in found]
    best = next((counter for counter, count in zip(found, filled, strict=True) if 4 * count > max(filled)), None)
    if best:
        del (table.numbers if best.name in table.numbers else table.words)[best.name]
    return best


def _counts(name: str, column: Column, role: Role) -> bool:
    """Whether a column behaves like a counter. `steps` is as often an episode's length, and `batch` a setting."""
    values = column.values[np.isfinite(column.values)]
    if not len(values) or np.abs(values).max() > _LARGEST or (role == "step" and (values % 1).any()):
        return False
    changes = np.diff(values)
    if not changes.any():
        return len(values) == 1 or key(name).endswith(("step", "epoch", "iter", "iteration"))
    stumbles = ((changes < 0) & (values[1:] > values.min())).sum()
    return bool(
        2 * stumbles <= (changes > 0).sum() + 1 or (changes <= 0).all() or key(name) in ("epoch", "global_step")
    )


def _mark_validation_rows(table: Table, dialect: Dialect, axes: Axes) -> None:
    for name in named(table.numbers, dialect.validation_lacks):
        axes.splits[~table.numbers[name].mask(table.size) & (axes.splits == 0)] = SPLITS.index("val")
    step, rows = axes.counters.get("step"), axes.splits > SPLITS.index("train")
    if not (dialect.validation_step and step and rows.any()):
        return
    if dialect.validation_step == "epoch":
        reached = np.fmax.accumulate(np.where(rows, np.nan, step.values))
        if not (step.values < reached)[rows].any():
            return
        if epoch := axes.counters.get("epoch"):
            epoch.values[rows] = step.values[rows]
    step.values[rows] = np.nan


def _nest_counters(table: Table, axes: Axes) -> None:
    """A counter that starts again whenever another advances counts batches within it."""
    step, epoch = axes.counters.get("step"), axes.counters.get("epoch")
    outer = named(table.numbers, vocabulary.OUTER)
    if step and not epoch and outer:
        epoch = Field(outer[0], table.numbers[outer[0]].spread(table.size), "epoch")
    if not (step and epoch):
        return
    training = axes.splits <= SPLITS.index("train")
    rounds_of_epochs = vocabulary.OUTER.fullmatch(key(step.name))
    for inner, around in [(epoch, step), (step, epoch)] if rounds_of_epochs else [(step, epoch)]:
        rows = ~np.isnan(inner.values) & ~np.isnan(around.values) & training
        advances = np.diff(np.floor(around.values[rows])) > 0
        if advances.any() and (np.diff(inner.values[rows])[advances] <= 0).mean() > 0.5:
            axes.counters = {"epoch": replace(around, role="epoch"), "batch": replace(inner, role="batch")}
            table.numbers.pop(around.name, None)
            return
