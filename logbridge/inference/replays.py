"""Rows that say again what earlier ones did, and would pass for a counter going back."""

import numpy as np

from logbridge.inference.arrays import changes, falls, share
from logbridge.inference.columns import Column, Template
from logbridge.inference.thresholds import COMPARED, FEW, NEARBY, RECURS, SAMPLED
from logbridge.model.precision import equal
from logbridge.model.series import Bools, Ints


def without_replays(template: Template) -> Template:
    counter = template.step or template.epoch
    if counter is None or not template.measures or not (fell := np.append(False, falls(counter.values))).any():
        return template
    if template.is_bar:
        return template.take(~_stale_redraws(template, counter))
    columns = [one.values for one in (*template.counters, *template.measures)]
    counts, at, is_replay = counter.values, template.positions, np.zeros(len(template), bool)
    # Processes with no label print the same lines, and not always in turn.
    for lag in range(1, COMPARED) if share(template.repeats() & ~changes(counts)) >= FEW else []:
        rows = lag + np.flatnonzero(counts[lag:] == counts[:-lag])
        is_replay[rows] |= np.all([equal(column[rows], column[rows - lag]) for column in columns], axis=0)
    # After early stopping come a heading and one row that goes back part of the way, to the best iteration.
    follows_heading = fell & (np.diff(at, prepend=0) > 2) & (np.diff(at, prepend=0) <= NEARBY)
    is_best = follows_heading & (counts > max(counts[0], 1)) & np.append(fell[1:], True)
    is_replay |= is_best & (len(template.counters) == 1 and any(one.is_evaluation for one in template.measures))
    # A summary may list the run's rows again, under a heading.
    start = np.flatnonzero(fell)[-1]
    if follows_heading[start] and (length := len(at) - start) <= min(start, SAMPLED) and _is_unbroken(at[start:]):
        is_replay[start:] |= all(equal(column[start:], column[start - length : start]).all() for column in columns)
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
    is_new = changes(values[drawn])[: len(drawn)][is_full[drawn]]
    if len(opening) > 1 and len(is_new) and not is_new.any() and changes(values)[opening].all():
        is_stale |= is_full
        is_stale[opening] = False
    return is_stale


def closing_tables(templates: list[Template]) -> list[Template]:
    """The tables that list, in another layout, values that earlier lines gave."""
    longest = sorted((one for one in templates if len(one) >= RECURS), key=len, reverse=True)[:COMPARED]
    tables = [one for one in longest if len(one.columns) > 1 and _is_unbroken(one.positions)]
    return [table for table in tables if any(_lists_again(table, other) for other in longest)]


def _is_unbroken(positions: Ints) -> bool:
    return bool(positions[-1] - positions[0] <= 2 * len(positions))


def _lists_again(table: Template, other: Template) -> bool:
    is_rerun = table.counters and [one.name for one in table.measures] == [one.name for one in other.measures]
    if other.positions[-1] > table.positions[0] or len(other) != len(table) or is_rerun:
        return False
    results = [one.values for one in table.measures if one.word == "result" and one.moves][:RECURS]
    return any(np.allclose(values, one.values, rtol=0.002) for values in results for one in other.measures)
