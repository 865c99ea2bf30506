"""Small operations on columns of numbers, and on positions in a log."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from logbridge.model.precision import equal
from logbridge.model.series import Bools, Floats, Ints

START, END = -9, 2**62
"""Positions before and after every row."""
_ROWS_AT_ONCE = 2**18


def moves(values: Floats) -> bool:
    return len(values) > 1 and (bool(abs(values[0] - values[1]) > 0) or not equal(values, values[:1]).all())


def falls(values: Floats | Ints) -> Bools:
    """Between which neighbours the numbers fall."""
    return values[1:] < values[:-1]


def changes(values: Floats | Ints) -> Bools:
    """Which rows differ from the row before. The first does."""
    return np.concatenate(([True], values[1:] != values[:-1]))


def share(rows: Bools) -> float:
    return np.count_nonzero(rows) / max(len(rows), 1)


def is_whole(values: Floats) -> bool:
    begins_whole = all(value % 1 == 0 for value in values[:8].tolist())  # which settles most columns
    return begins_whole and (len(values) <= 8 or bool((np.floor(values) == values).all() and np.isfinite(values).all()))


def interval(counts: Floats | Ints) -> float:
    """By how much a counter usually rises."""
    change = np.diff(counts)
    return float(np.median(change[change > 0])) if (change > 0).any() else 1


def latest(stated: Ints, positions: Ints) -> Ints:
    """For each position, the last of `stated` that is not after it; -1 if there is none."""
    return stated.searchsorted(positions, "right") - 1


def merged(parts: Iterable[tuple[Ints, Floats | Ints]]) -> tuple[Ints, Floats]:
    """The positions and values of several columns as one, in the order of the log."""
    empty = np.empty(0, np.int64), np.empty(0)
    positions, values = (np.concatenate(part) for part in zip(empty, *parts, strict=True))
    order = np.argsort(positions, kind="stable")
    return positions[order], values[order]


def merged_ends(parts: list[tuple[Ints, Ints]], starts: Ints) -> tuple[Ints, Ints]:
    """`merged` in windows, with only the ends of each stretch of one value. A stretch also ends at each of `starts`."""
    windows, found = 1 + sum(len(at) for at, _ in parts) // _ROWS_AT_ONCE, []
    edges = np.linspace(START, max(at.max(initial=0) for at, _ in parts) + 1, windows + 1).astype(np.int64)
    for window in pairwise(edges):
        at, values = merged((at[rows], own[rows]) for at, own in parts for rows in [slice(*at.searchsorted(window))])
        is_first = changes(values) | changes(latest(starts, at))
        found += [(at[rows], values[rows].astype(np.int64)) for rows in [is_first | np.roll(is_first, -1)] if len(at)]
    return np.concatenate([at for at, _ in found]), np.concatenate([values for _, values in found])


def positions_of(parts: Iterable[Ints]) -> Ints:
    return np.sort(np.concatenate([np.empty(0, np.int64), *parts]), kind="stable")
