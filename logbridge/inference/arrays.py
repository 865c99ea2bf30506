"""Small operations on columns of numbers, and on positions in a log."""

from collections.abc import Iterable

import numpy as np

from logbridge.model.precision import equal
from logbridge.model.series import Bools, Floats, Ints

START, END = -9, 2**62
"""Positions before and after every row."""


def moves(values: Floats) -> bool:
    return len(values) > 1 and not equal(values, values[:1]).all()


def falls(values: Floats | Ints) -> Bools:
    """Between which neighbours the numbers fall."""
    return values[1:] < values[:-1]


def changes(values: Floats | Ints) -> Bools:
    """Which rows differ from the row before. The first does."""
    return np.append(True, values[1:] != values[:-1])


def share(rows: Bools) -> float:
    return np.count_nonzero(rows) / max(len(rows), 1)


def is_whole(values: Floats) -> bool:
    return all((np.floor(part) == part).all() and np.isfinite(part).all() for part in (values[:64], values))


def interval(counts: Floats | Ints) -> float:
    """By how much a counter usually rises."""
    change = np.diff(counts)
    return float(np.median(change[change > 0])) if (change > 0).any() else 1


def latest(stated: Ints, positions: Ints) -> Ints:
    """For each position, the last of `stated` that is not after it; -1 if there is none."""
    return np.searchsorted(stated, positions, "right") - 1


def merged(parts: Iterable[tuple[Ints, Floats | Ints]]) -> tuple[Ints, Floats]:
    """The positions and values of several columns as one, in the order of the log."""
    empty = np.empty(0, np.int64), np.empty(0)
    positions, values = (np.concatenate(part) for part in zip(empty, *parts, strict=True))
    order = np.argsort(positions, kind="stable")
    return positions[order], values[order]


def positions_of(parts: Iterable[Ints]) -> Ints:
    return np.sort(np.concatenate([np.empty(0, np.int64), *parts]), kind="stable")
