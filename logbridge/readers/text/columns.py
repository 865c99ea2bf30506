"""Columns of numbers that grow by a block of rows at a time."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
_SMALLEST_MAPPED = 2**17  # bytes


class Columns:
    """The first holds positions."""

    def __init__(self) -> None:
        self._columns: list[Column] = []
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def add(self, *columns: Column) -> None:
        start, self._length = self._length, self._length + len(columns[0])
        if not start:
            self._columns = [column.copy() for column in columns]
            return
        for at, (held, column) in enumerate(zip(self._columns, columns, strict=True)):
            if len(held) < self._length:
                self._columns[at] = _roomier(held[:start], self._length)
            self._columns[at][start : self._length] = column

    def add_zeros(self, dtype: type[np.generic]) -> None:
        """A further column, for the rows so far."""
        self._columns.append(np.zeros(self._length, dtype))

    def count_since(self, position: int) -> int:
        """Rows are in order only from block to block, so `position` must be where a backlog began."""
        return self._length and self._length - int(self._columns[0][: self._length].searchsorted(position))

    def since(self, position: int) -> "Columns":
        part, rows = Columns(), slice(self._length - self.count_since(position), self._length)
        if self._columns:
            part.add(*(column[rows] for column in self._columns))
        return part

    def collect(self) -> list[Column]:
        """Hands the columns over, in order of position."""
        columns = [column[: self._length] for column in self._columns]
        self._columns, self._length = [], 0
        if len(columns[0]) > 1 and (columns[0][1:] < columns[0][:-1]).any():
            order = np.argsort(columns[0], kind="stable")
            for column in columns:
                column[:] = column[order]
        return columns


def _roomier(column: Column, length: int) -> Column:
    """Mapped memory counts only once it is written, and is given back when it is outgrown. The heap's is not."""
    size = length * column.itemsize
    if size < _SMALLEST_MAPPED:
        roomier = np.empty(length + length // 8, column.dtype)
    else:
        roomier = np.frombuffer(mmap.mmap(-1, 2 * size, access=mmap.ACCESS_COPY), column.dtype)
    roomier[: len(column)] = column
    return roomier
