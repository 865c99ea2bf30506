"""Curves that were measured together, as the columns of one table, so that writers can work row by row in bulk."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logbridge.model.series import Floats, Ints, Series

_POINTS_PER_CHUNK = 2**16


@dataclass(frozen=True, eq=False)
class Frame:
    """Curves with the same steps, times and lines."""

    steps: Ints
    times: Floats | None
    lines: Ints | None
    values: dict[str, Floats]

    def chunks(self) -> Iterator[Frame]:
        """The rows in pieces of bounded size."""
        size = max(1, _POINTS_PER_CHUNK // len(self.values))
        for start in range(0, len(self.steps), size):
            rows = slice(start, start + size)
            yield Frame(
                self.steps[rows],
                None if self.times is None else self.times[rows],
                None if self.lines is None else self.lines[rows],
                {name: column[rows] for name, column in self.values.items()},
            )


def frames(series: dict[str, Series], widest: int | None = None) -> Iterator[Frame]:
    """Group the curves, at most `widest` to a frame."""
    digests: dict[int, bytes] = {id(None): b""}

    def digest(column: Ints | Floats | None) -> bytes:
        if id(column) not in digests:
            digests[id(column)] = hashlib.sha256(np.ascontiguousarray(column).data).digest()
        return digests[id(column)]

    groups = defaultdict(list)
    for name, curve in series.items():
        groups[digest(curve.steps), digest(curve.times), digest(curve.lines)].append(name)
    for names in groups.values():
        first, width = series[names[0]], widest or len(names)
        for start in range(0, len(names), width):
            values = {name: series[name].values for name in names[start : start + width]}
            yield Frame(first.steps, first.times, first.lines, values)
