"""Gathers the points of an event file into curves, whether they come one at a time or in batches."""

import struct
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from logbridge.model import limits
from logbridge.model.run import Run
from logbridge.model.series import Bools, Series
from logbridge.model.superseded import purge
from logbridge.readers.tensorboard.batches import Batch

_pack = struct.Struct("=qqqdd").pack
_POINT = np.dtype([("record", "i8"), ("curve", "i8"), ("step", "i8"), ("value", "f8"), ("time", "f8")])


@dataclass
class _Curve:
    steps: bytearray = field(default_factory=bytearray)
    values: bytearray = field(default_factory=bytearray)
    times: bytearray = field(default_factory=bytearray)
    counts: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    """How many points each launch gave, by the number of restarts before it."""

    def series(self) -> Series:
        times = np.frombuffer(self.times)
        steps, values = np.frombuffer(self.steps, np.int64), np.frombuffer(self.values)
        return Series(steps, values, None if np.isnan(times).all() else times)


class Curves:
    """`record` is always an index into the current block."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._curves: list[_Curve] = []
        self._restart_steps: list[int] = []
        self._restart_records: list[int] = []
        self._single_points = bytearray()

    def add(self, record: int, tag: str, step: int, value: float, time: float) -> int:
        """Returns the number of the curve."""
        if (number := self._numbers.get(tag)) is None:
            limits.check_curves(len(self._curves) + 1)
            number = self._numbers[tag] = len(self._curves)
            self._curves.append(_Curve())
        self._single_points += _pack(record, number, step, value, time)
        return number

    def restart(self, record: int, step: int) -> None:
        """`SessionLog.START`: whatever was logged before it, from this step on, was abandoned."""
        self._restart_records.append(record)
        self._restart_steps.append(step)

    def end_block(self, batches: list[Batch], shapes: dict[bytes, list[int]], in_bulk: Bools) -> None:
        """Append the block's points in the file's order: those from `add`, and those of the records `in_bulk`."""
        singles = np.frombuffer(self._single_points, _POINT)
        parts = [[singles[name] for name in _POINT.names or ()]]
        for batch in batches:
            wanted = slice(None) if in_bulk[batch.records].all() else in_bulk[batch.records]
            unwanted = [0] * len(batch.values)
            numbers = np.array([shapes.get(key, unwanted) for key in batch.firsts]).T
            for curves, values in zip(numbers.take(batch.shapes, axis=1), batch.values, strict=True):
                parts.append([column[wanted] for column in (batch.records, curves, batch.steps, values, batch.times)])
        records, curves, *columns = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(curves << 32 | records, kind="stable")
        launches = np.searchsorted(self._restart_records, records[order])
        launches += len(self._restart_steps) - len(self._restart_records)
        curves = curves[order]
        steps, values, times = (column[order] for column in columns)
        cuts = np.flatnonzero((curves[1:] != curves[:-1]) | (launches[1:] != launches[:-1])) + 1
        for start, end in pairwise([0, *cuts.tolist(), len(order)] if len(order) else []):
            curve = self._curves[curves.item(start)]
            curve.steps += steps[start:end].data
            curve.values += values[start:end].data
            curve.times += times[start:end].data
            curve.counts[launches.item(start)] += end - start
        self._single_points, self._restart_records = bytearray(), []

    def hand_over(self, run: Run) -> None:
        curves = dict(zip(self._numbers, self._curves, strict=True))
        run.series = {tag: curve.series() for tag, curve in curves.items()}
        if self._restart_steps:
            run.restart_step = min(self._restart_steps)
            purge(run, self._restart_steps, {tag: curve.counts for tag, curve in curves.items()})
