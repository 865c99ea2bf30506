"""Compares two readings of a growing log, and carries new points from one to the other."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from logbridge.model.series import Series, times_or_nan

Curves = dict[str, Series]
Key = TypeVar("Key", bound=Hashable)

_COMPARED = 3  # last points that show which curve is which


@dataclass(frozen=True)
class Link(Generic[Key]):
    """The curve of another reading that a curve is, and what is added to its steps."""

    key: Key
    offset: int

    def carried(self, points: Series) -> Series:
        return Series(points.steps + self.offset, points.values, points.times, points.lines)


def begins(curve: Series | None, start: Series) -> bool:
    if curve is None or not np.array_equal(start.steps, curve.steps[: len(start)]):
        return False
    return np.array_equal(start.values, curve.values[: len(start)], equal_nan=True)


def new_points(before: Curves, after: Curves) -> Curves | None:
    """What `after` adds to `before`. None if it has changed or dropped a point."""
    if not all(begins(after.get(name), old) for name, old in before.items()):
        return None
    rest = {name: curve.take(slice(len(before.get(name, ())), None)) for name, curve in after.items()}
    return {name: curve for name, curve in rest.items() if len(curve)}


def links(targets: Curves, sources: Mapping[Key, tuple[str, Series]]) -> dict[str, Link[Key]]:
    """Which of the named sources ends as each target does. A namesake comes first, and each source is used once."""
    found: dict[str, Link[Key]] = {}
    free = dict(sources)
    for by_name in (True, False):
        for name in [name for name in targets if name not in found]:
            for key in [key for key, (own, _) in free.items() if (own == name) == by_name]:
                if (offset := _offset(free[key][1], targets[name])) is not None:
                    found[name] = Link(key, offset)
                    del free[key]
                    break
    return found


def extended(curves: Curves, points: Curves, most: int | None = None) -> Curves:
    """The curves with the points at their ends. With `most`, those that change keep only so many."""
    return curves | {name: _joined(curves.get(name), one, most) for name, one in points.items()}


def without_open_line(curve: Series, open_line: int | None) -> Series:
    """The last point of a line that is still being redrawn may yet change."""
    is_open = open_line and curve.lines is not None and curve.lines[-1] >= open_line
    return curve.take(slice(-1)) if is_open else curve


def _joined(old: Series | None, new: Series, most: int | None) -> Series:
    kept = slice(most and -most, None)
    parts = [one.take(kept) for one in (old, new) if one is not None]
    times = [times_or_nan(one) for one in parts]
    lines = [np.zeros(len(one), np.int64) if one.lines is None else one.lines for one in parts]
    columns = ([one.steps for one in parts], [one.values for one in parts], times, lines)
    return Series(*(np.concatenate(column)[kept] for column in columns))


@np.errstate(all="ignore")
def _offset(source: Series, target: Series) -> int | None:
    count = min(len(source), len(target), _COMPARED)
    offsets = target.steps[-count:] - source.steps[-count:]
    mine, theirs = (one.values[-count:].astype(np.float32) for one in (source, target))  # as TensorBoard keeps them
    return int(offsets[0]) if not np.ptp(offsets) and np.array_equal(mine, theirs, equal_nan=True) else None
