"""The canonical event stream, which `schemas/events.schema.json` defines."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from logbridge.model.frames import Frame, frames

if TYPE_CHECKING:
    from logbridge.model.run import Floats, Run

SCHEMA = 1
Event = dict[str, Any]
T = TypeVar("T")


def events(run: Run) -> Iterator[Event]:
    """The run as events that strict JSON can hold: `run`, `params`, `metrics` by step, notes, and `end`."""
    return stream(run, lambda event: event, _metrics_events)


def stream(run: Run, single: Callable[[Event], T], rows: Callable[[Frame], Iterable[T]]) -> Iterator[T]:
    """The events in order, rendered: `metrics` events in bulk by `rows`, and each of the others by `single`."""
    yield single(
        {
            "type": "run",
            "schema": SCHEMA,
            "id": run.id,
            "name": run.name,
            "source": run.source,
            "format": run.format,
            "start_time": run.start_time,
            "tags": dict(run.tags),
            "step_from": run.step_from,
            "group": run.group,
            "roles": run.roles,
        }
    )
    if run.params:
        yield single({"type": "params", "values": strict(run.params)})
    yield from map(itemgetter(2), heapq.merge(*(_placed(frame, rows) for frame in frames(run.series)), key=_PLACE))
    for note in run.notes:
        yield single({"type": "note", "kind": note.kind, "step": note.step, "line": note.line, "text": note.text})
    yield single({"type": "end", "status": run.status, "end_time": run.end_time, "summary": strict(run.summary)})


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


def _metrics_events(frame: Frame) -> Iterator[Event]:
    columns = [listed(column, strict) for column in frame.values.values()]
    for step, time, line, *row in zip(*positions(frame, None), *columns, strict=False):
        values = dict(zip(frame.values, row, strict=True))
        yield {"type": "metrics", "step": step, "time": time, "line": line, "values": values}
