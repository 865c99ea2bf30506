"""Curves as the `metrics` events that `schemas/events.schema.json` defines."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from logbridge.model.frames import Frame, frames
from logbridge.model.series import Floats, Series

SCHEMA = 1
Event = dict[str, Any]
T = TypeVar("T")


def by_step(series: dict[str, Series], rows: Callable[[Frame], Iterable[T]]) -> Iterator[T]:
    """The `metrics` events in order of step. `rows` renders those of one frame in bulk."""
    return map(itemgetter(2), heapq.merge(*(_placed(frame, rows) for frame in frames(series)), key=_PLACE))


def strict(value: Any) -> Any:
    """The value with each non-finite number in it spelled as a string."""
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return value


def listed(column: Floats, nonfinite: Callable[[float], Any]) -> list[Any]:
    """The column as a list, with `nonfinite(value)` in place of each NaN and infinity."""
    items: list[Any] = column.tolist()
    for index in np.flatnonzero(~np.isfinite(column)).tolist():
        items[index] = nonfinite(items[index])
    return items


def positions(frame: Frame, missing: Any) -> list[Iterable[Any]]:
    """The frame's steps, times and lines, with `missing` where a row has none."""
    times = repeat(missing) if frame.times is None else listed(frame.times, lambda _: missing)
    lines = repeat(missing) if frame.lines is None else [line if line > 0 else missing for line in frame.lines.tolist()]
    return [frame.steps.tolist(), times, lines]


_PLACE = itemgetter(0, 1)


def _placed(frame: Frame, rows: Callable[[Frame], Iterable[T]]) -> Iterator[tuple[int, int, T]]:
    for chunk in frame.chunks():
        lines = repeat(0) if chunk.lines is None else chunk.lines.tolist()
        yield from zip(chunk.steps.tolist(), lines, rows(chunk), strict=False)


def metrics_events(frame: Frame) -> Iterator[Event]:
    columns = [listed(column, strict) for column in frame.values.values()]
    for step, time, line, *row in zip(*positions(frame, None), *columns, strict=False):
        values = dict(zip(frame.values, row, strict=True))
        yield {"type": "metrics", "step": step, "time": time, "line": line, "values": values}
