"""Rows that say again what earlier ones did, and would pass for a counter going back."""

import numpy as np

from logbridge.inference.arrays import equal, falls, share
from logbridge.inference.columns import Column, Template, is_evaluation
from logbridge.inference.thresholds import COMPARED, FEW, NEARBY, RECURS, SAMPLED
from logbridge.model.run import Bools, Floats, Ints


def without_replays(template: Template) -> Template:
    counter = template.step or template.epoch
    if counter is None or not template.measures or not falls(counter.values).any():
        return template
    columns = [one.values for one in (*template.counters, *template.measures)]
    if template.records.bar:
        is_replay = _stale_redraws(template, counter)
    elif share(np.all([column[1:] == column[:-1] for column in columns], axis=0)) >= FEW:
        is_replay = _unlabelled_ranks(counter.values, columns)
    else:
        is_replay = _best_rows(template, counter.values) | _closing_list(template.positions, counter.values, columns)
    return template.take(~is_replay) if is_replay.any() else template


def _stale_redraws(template: Template, counter: Column) -> Bools:
    """A bar at 0 shows the values that the one before it ended on."""
    counts, values = counter.values, template.measures[0].values
    is_full = counts >= (np.inf if counter.total is None else counter.total)
    is_stale: Bools = (counts == 0) & (template.repeats() | np.append(False, is_full[:-1]))
    is_stale &= ~np.append(False, falls(template.epoch.values)) if template.epoch else True
    # Where values are set before the count moves on, it is the full bar that repeats one, and the empty bar is new.
    is_last = np.append(np.diff(counts) != 0, True)
    opening, drawn = np.flatnonzero(is_last & (counts == 0)), np.flatnonzero(is_last & (counts != 0))
    repeats = np.append(False, equal(values[drawn[1:]], values[drawn[:-1]]))[: len(drawn)][is_full[drawn]]
    if (
        len(opening) > 1
        and len(repeats)
        and repeats.all()
        and not equal(values[opening[1:]], values[opening[1:] - 1]).any()
    ):
        is_stale |= is_full
        is_stale[opening] = False
    return is_stale


def _unlabelled_ranks(counts: Floats, columns: list[Floats]) -> Bools:
    """Processes with no label print the same lines, and not always in turn."""
    is_copy = np.zeros(len(counts), bool)
    for lag in range(1, min(COMPARED, len(counts))):
        rows = lag + np.flatnonzero(counts[lag:] == counts[:-lag])
        is_copy[rows] |= np.all([equal(column[rows], column[rows - lag]) for column in columns], axis=0)
    return is_copy


def _best_rows(template: Template, counts: Floats) -> Bools:
    """After early stopping, a heading and then one row that goes back part of the way, to the best iteration."""
    fell, gaps = np.append(False, falls(counts)), np.diff(template.positions, prepend=0)
    goes_back = fell & (counts > max(counts[0], 1))
    is_best: Bools = goes_back & np.append(fell[1:], True) & (gaps > 2) & (gaps <= NEARBY)
    # A resumed run gives other values for a step than it did before.
    values, row = template.measures[0].values, np.argmax(is_best)
    is_same = (values[:row][counts[:row] == counts[row]] == values[row]).all()
    is_evaluated = len(template.counters) == 1 and any(is_evaluation(one.split) for one in template.measures)
    return is_best & (is_evaluated and is_same and (is_best == goes_back).all())


def _closing_list(positions: Ints, counts: Floats, columns: list[Floats]) -> Bools:
    """A summary may list the run's rows again, under a heading."""
    start = np.flatnonzero(falls(counts))[-1] + 1
    earlier = slice(2 * start - len(counts), start)
    is_list = (
        earlier.start >= 0
        and len(counts) - start <= SAMPLED
        and 2 < positions[start] - positions[start - 1] <= NEARBY
        and _is_unbroken(positions[start:])
    )
    is_replay = is_list and all(equal(column[start:], column[earlier]).all() for column in columns)
    rows: Bools = (np.arange(len(counts)) >= start) & is_replay
    return rows


def closing_tables(templates: list[Template]) -> list[Template]:
    """The tables that list, in another layout, values that earlier lines gave."""
    longest = sorted((one for one in templates if len(one) >= RECURS), key=len, reverse=True)[:COMPARED]
    tables = [one for one in longest if len(one.columns) > 1 and _is_unbroken(one.positions)]
    return [table for table in tables if any(_lists_again(table, other) for other in longest)]


def _is_unbroken(positions: Ints) -> bool:
    return bool(positions[-1] - positions[0] <= 2 * len(positions))


def _lists_again(table: Template, other: Template) -> bool:
    is_same_print = table.counters and [one.name for one in table.measures] == [
        one.name for one in other.measures
    ]  # a rerun
    if other.positions[-1] > table.positions[0] or len(other) != len(table) or is_same_print:
        return False
    results = [one.values for one in table.measures if one.word == "result" and one.moves][:RECURS]
    return any(np.allclose(values, one.values, rtol=0.002) for values in results for one in other.measures)
