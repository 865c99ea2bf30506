"""Collects a tracker's points, one at a time, without keeping an object for each."""

import struct

import numpy as np

from logbridge.model import limits
from logbridge.model.series import Series

_pack = struct.Struct("=qddq").pack
_POINT = np.dtype([("step", "i8"), ("value", "f8"), ("time", "f8"), ("line", "i8")])


class Points:
    def __init__(self) -> None:
        self._curves: dict[str, bytearray] = {}

    def add(self, name: str, step: int, value: float, time: float, line: int = 0) -> None:
        """`time` is NaN and `line` is 0 where there is none. Raises `struct.error` for what is not such a number."""
        point = _pack(step, value, time, line)
        try:
            self._curves[name] += point
        except KeyError:
            limits.check_curves(len(self._curves) + 1)
            self._curves[name] = bytearray(point)

    def series(self) -> dict[str, Series]:
        """Hand over the curves, with their points in the order that they came."""
        return {name: _series(self._curves.pop(name)) for name in list(self._curves)}


def _series(packed: bytearray) -> Series:
    steps, values, times, lines = (np.frombuffer(packed, _POINT)[name].copy() for name in _POINT.names or ())
    return Series(steps, values, None if np.isnan(times).all() else times, lines if lines.any() else None)
