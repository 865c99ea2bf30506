"""Lines whose numbers wait to be filed by shape. Filing has a cost for each shape, however few its lines."""

from collections.abc import Iterator

import numpy as np

from logbridge.model.series import Floats, Ints
from logbridge.readers.text.kinds import Lines
from logbridge.readers.text.templates import Known

_LINES_A_SHAPE = 200  # from which the cost for each shape no longer shows
_MOST_BYTES = 12_000_000


class Backlog:
    def __init__(self, first: int) -> None:
        self._first = first
        self._codes: dict[Known, int] = {}
        self._batches: list[tuple[Ints, Ints, Floats]] = []

    def add(self, shapes: list[Known], which: Ints, numbers: Ints, values: Floats) -> None:
        """Takes a batch: its shapes, each line's shape and number, and all its values."""
        codes = np.array([self._codes.setdefault(known, len(self._codes)) for known in shapes])
        self._batches.append((codes.take(which), numbers, values))

    @property
    def is_due(self) -> bool:
        lines = sum(len(numbers) for _, numbers, _ in self._batches)
        size = sum(column.nbytes for batch in self._batches for column in batch)
        return lines >= _LINES_A_SHAPE * len(self._codes) or size >= _MOST_BYTES

    def by_shape(self) -> Iterator[tuple[Known, Lines]]:
        if not self._batches:
            return
        which, numbers, values = map(np.concatenate, zip(*self._batches, strict=True))
        self._batches = []
        counts = np.array([known.count for known in self._codes]).take(which)
        firsts = np.cumsum(counts) - counts
        for known, rows in zip(self._codes, rows_of_each(which, len(self._codes)), strict=True):
            yield known, Lines(2 * (self._first + rows), numbers[rows], values, firsts[rows], known.places)

    @property
    def has_values(self) -> bool:
        return any(part.statement.slots for known in self._codes for part in known.shape.parts)


def rows_of_each(which: Ints, count: int) -> list[Ints]:
    """The rising rows that hold each number below `count`."""
    order = np.argsort(which.astype(np.min_scalar_type(count)), kind="stable")
    ends = np.cumsum(np.bincount(which, minlength=count)).tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]
