"""A curve, and the kinds of array that curves are made of."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
_Column = TypeVar("_Column", bound=NDArray[Any])
_FEWEST_SHARED = 256  # rows; shorter columns take less memory than it is worth comparing them for


class Sharing:
    """Gives equal columns as one array. Each line of a block has the steps and times of the others."""

    def __init__(self) -> None:
        self._columns: dict[tuple[str, int, bytes], Any] = {}

    def __call__(self, column: _Column) -> _Column:
        if len(column) < _FEWEST_SHARED:
            return column
        sample = column[:: len(column) // 16].tobytes()
        known: _Column = self._columns.setdefault((column.dtype.char, len(column), sample), column)
        bits = f"u{column.itemsize}"  # so that NaN equals NaN
        return known if known is column or (known.view(bits) == column.view(bits)).all() else column


class Series:
    """One curve, as arrays of equal length that other curves may share: never change them in place.

    `times` are Unix seconds (NaN where a point has none) and `lines` count as `grep -n` does.
    """

    __slots__ = ("lines", "steps", "times", "values")

    def __init__(
        self, steps: ArrayLike, values: ArrayLike, times: ArrayLike | None = None, lines: ArrayLike | None = None
    ) -> None:
        self.steps: Ints = np.asarray(steps, np.int64)
        self.values: Floats = np.asarray(values, np.float64)
        self.times: Floats | None = None if times is None else np.asarray(times, np.float64)
        self.lines: Ints | None = None if lines is None else np.asarray(lines, np.int64)

    def __len__(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        if not len(self):
            return "<Series: empty>"
        first, last = (f"{self.values[i]:g} at step {self.steps[i]}" for i in (0, -1))
        return f"<Series: {first}>" if len(self) == 1 else f"<Series: {len(self):,} points, from {first} to {last}>"

    def take(self, index: Ints | Bools | slice) -> Series:
        """The points that `index` selects."""
        times = None if self.times is None else self.times[index]
        lines = None if self.lines is None else self.lines[index]
        return Series(self.steps[index], self.values[index], times, lines)


def times_or_nan(curve: Series) -> Floats:
    return np.full(len(curve), np.nan) if curve.times is None else curve.times


def concatenated(*parts: Series) -> Series:
    """Line numbers are dropped, since they may refer to different files."""
    times = np.concatenate([times_or_nan(part) for part in parts])
    steps, values = np.concatenate([part.steps for part in parts]), np.concatenate([part.values for part in parts])
    return Series(steps, values, None if np.isnan(times).all() else times)
