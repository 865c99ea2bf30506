"""Finds the columns that place each row of a table: the counters, the clock, the split and the rank."""

import re
from dataclasses import dataclass, field, replace
from datetime import tzinfo

import numpy as np

from logbridge.knowledge.vocabulary import EPOCHS, Role, counter_word, split_in
from logbridge.model.observations import Field
from logbridge.model.series import Bools, Floats, Ints
from logbridge.readers.tabular import cells, vocabulary
from logbridge.readers.tabular.bookkeeping import set_bookkeeping_aside
from logbridge.readers.tabular.clock import take_times
from logbridge.readers.tabular.columns import Column, Table
from logbridge.readers.tabular.dialects import Dialect
from logbridge.readers.tabular.vocabulary import key, named

SPLITS = (None, "train", "val", "test", "eval")
MOST_CANDIDATES = 50  # columns tried for one role, since each try is a pass over all the rows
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


def take_axes(table: Table, dialect: Dialect, zone: tzinfo | None, start: float | None) -> Axes:
    """Take the counters, the clock and the split out of a table, along with its bookkeeping."""
    axes = Axes(_take_splits(table), times=take_times(table, dialect, zone, start))
    _take_counters(table, dialect, axes)
    for values in (axes.times, *(counter.values for counter in axes.counters.values())):
        if values is not None:
            values[np.abs(values) > _LARGEST] = np.nan
    for name in named(table.numbers, vocabulary.RANK_COLUMN)[:1]:
        if not dialect.final and table.numbers[name].values.min() == 0:  # a LoRA's rank is never 0
            axes.ranks = table.set_aside(name, "label").spread(table.size, 0)
    _mark_validation_rows(table, dialect, axes)
    _nest_counters(table, axes)
    set_bookkeeping_aside(table, dialect)
    for name in list(table.words):
        if "stamp" not in key(name) and (durations := table.words[name].converted(cells.seconds)):
            table.numbers[name] = durations
            del table.words[name]
    return axes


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


def _take_counters(table: Table, dialect: Dialect, axes: Axes) -> None:
    if not dialect.final and (epoch := _take_counter(table, [vocabulary.EPOCH], vocabulary.EPOCHS, "epoch")):
        axes.counters["epoch"] = epoch
    patterns = [re.compile(dialect.step)] if dialect.step else vocabulary.STEPS
    step = _take_counter(table, patterns, vocabulary.LENGTH, "step", sure=bool(dialect.step))
    for name in named(table.numbers, dialect.step_sums):
        step = Field(f"sum of {name}", np.nancumsum(table.numbers[name].spread(table.size)), "step")
    indexes = named(table.numbers, vocabulary.INDEX)
    if step is None and not axes.counters and (first := _take_first_column(table, indexes)):
        axes.counters[first.role or "step"] = first
    if step is None and indexes and not axes.counters and (np.diff(table.numbers[indexes[0]].values) > 0).all():
        step = Field("row", table.numbers.pop(indexes.pop(0)).spread(table.size), "step")
    for name in indexes:
        table.set_aside(name, "ignored")
    if step is None:
        return
    axes.counters["step"] = step
    for name in [] if dialect.final else [name for pattern in patterns for name in named(table.numbers, pattern)]:
        other = table.numbers[name]
        own = np.isnan(step.values[other.rows])
        same = (other.values == step.values[other.rows])[~own].all()
        if (same or key(name).startswith("batch")) and _counts(name, other, "step"):
            step.values[other.rows[own]] = other.values[own]  # `step` on some rows and `iter` on the rest
            table.set_aside(name, "ignored")


def _take_first_column(table: Table, indexes: list[str]) -> Field | None:
    """`num_steps`, `tokens` or `gen` may be an amount. As a first column of rising whole numbers, it is the counter."""
    name = next((name for name in table.numbers if name not in indexes), "")
    word = counter_word(name)
    if not (word or vocabulary.FIRST_COUNTER.fullmatch(key(name))):
        return None
    values = table.numbers[name].spread(table.size)
    if not (_counts(name, table.numbers[name], "step") and np.isfinite(values).all() and (np.diff(values) > 0).all()):
        return None
    del table.numbers[name]
    return Field(name, values, "epoch" if word in EPOCHS else "step")


def _take_counter(
    table: Table, patterns: list[re.Pattern[str]], length: re.Pattern[str], role: Role, *, sure: bool = False
) -> Field | None:
    totals = [name for name in named(table.numbers, length) if table.numbers[name].is_constant()]
    announced = np.full(table.size, table.numbers[totals[0]].values[0]) if totals else None
    found = []
    names = [name for pattern in patterns for name in named([*table.numbers, *table.words], pattern)]
    for name in names[:MOST_CANDIDATES]:
        if name in table.words and (pairs := table.words[name].converted(cells.count)):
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
