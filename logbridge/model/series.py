"""A curve, and the kinds of array that curves are made of."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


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
