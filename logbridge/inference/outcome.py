"""How a run ended, when it ran, and what happened on the way."""

import re
from typing import Any

import numpy as np

from logbridge.inference.arrays import interval
from logbridge.inference.axis import Axis
from logbridge.inference.columns import Column
from logbridge.inference.placing import Placer
from logbridge.knowledge.regexes import lazy
from logbridge.model.observations import Mark, Observations
from logbridge.model.run import Note, Run, Status
from logbridge.model.series import Series

_EPOCH_SETTINGS = lazy(r"(?i)(?:^|\.)(?:(?:num|n|max|total)_?)?(?:train_)?epoch(?:e?s)?(?:_num)?$")
_STEP_SETTINGS = lazy(r"(?i)(?:^|\.)(?:(?:max|total|train|num)_(?:steps|iters?|iterations)|iters)$")
_TRACEBACK = "Traceback (most"
_MOST_NAMES = 20
_LONGEST_NOTE = 1000
_LONGEST_SETUP = 86400  # seconds from a log's first timestamp to its first point


def describe(run: Run, launches: range, marks: list[Mark], placer: Placer, said: Observations) -> None:
    """Sets a run's status, notes and times."""
    axis, rows = placer.axis, slice(placer.axis.firsts[launches[-1]], placer.axis.lasts[launches[-1]] + 1)
    positions, steps = axis.positions[rows], axis.steps[rows]
    stop = positions[np.argmax(steps == steps[-1])]  # a bar is drawn once more after a crash
    # `Training done` after each epoch says nothing of the run's end.
    is_habit = any(mark.kind == "finished" and positions[0] < mark.position < stop for mark in marks)
    closing = [mark for mark in marks if mark.position >= stop and not (is_habit and mark.kind == "finished")]
    stated = said.status if launches[-1] == len(axis.firsts) - 1 else None
    run.status = stated or _status(closing, axis, rows.stop - 1, run.params)

    # The first cause says best why a run stopped, not the launcher's report of it.
    ends = [mark for mark in closing if mark.kind in ("error", "cancelled") and run.status in ("failed", "incomplete")]
    error = min(ends, key=lambda mark: _TRACEBACK in mark.text, default=None)
    marks = [mark for mark in marks if mark.kind in ("checkpoint", "resume") or mark is error]
    reached = placer.reached(np.array([one.position for one in marks], np.int64)).tolist()
    for mark, step in zip(marks, reached, strict=True):
        text = mark.text.strip()[:_LONGEST_NOTE]
        run.notes.append(Note("error" if mark is error else mark.kind, text, step, mark.line))
    if nonfinite := _first_nonfinite(run.series):
        run.notes = sorted([*run.notes, nonfinite], key=lambda note: (note.step or 0, note.line or 0))

    clocks = {id(curve.times): curve.times for curve in run.series.values() if curve.times is not None}
    if known := [times for times in clocks.values() if not np.isnan(times).all()]:
        run.start_time, run.end_time = float(min(map(np.nanmin, known))), float(max(map(np.nanmax, known)))
    began = said.start_time if launches[0] == 0 else None
    if began is not None and (0 <= (run.start_time or began) - began < _LONGEST_SETUP or not said.free_text):
        run.start_time = began


def _status(closing: list[Mark], axis: Axis, last: int, params: dict[str, Any]) -> Status:
    kinds = [mark.kind for mark in closing]
    if "cancelled" in kinds:  # a signal gives each process a traceback of its own
        errors = [mark for mark in closing[: kinds.index("cancelled")] if mark.kind == "error"]
        if len(errors) <= 1 or all(_TRACEBACK in mark.text for mark in errors):
            return "incomplete"
    if "error" in kinds and "finished" not in kinds[kinds.index("error") :]:
        return "failed"
    epochs = _is_at_end(axis.loops.epoch, last, params, _EPOCH_SETTINGS)
    steps = _is_at_end(axis.loops.step, last, {} if axis.unit == "batch" else params, _STEP_SETTINGS)
    has_ended = "finished" in kinds or (epochs if steps is None or (steps and axis.unit == "batch") else steps)
    return "unknown" if has_ended is None else "finished" if has_ended else "incomplete"


def _is_at_end(counter: Column | None, last: int, params: dict[str, Any], names: re.Pattern[str]) -> bool | None:
    """Whether a counter stopped within one print interval of its announced length. None where it has none."""
    lengths = {value for name, value in params.items() if type(value) in (int, float) and names.search(name)}
    if counter and counter.total is not None and not np.isnan(counter.total[last]):
        lengths = {counter.total[last]}
    if counter is None or len(lengths) != 1 or not 0 < (total := lengths.pop()) < 1e18:
        return None
    recent = counter.values[max(0, last - 1000) : last + 1]
    return bool(recent[-1] + interval(recent) > total - (counter.values[0] == 0 or recent.min() == 0))


def _first_nonfinite(series: dict[str, Series]) -> Note | None:
    nonfinite = ((name, np.flatnonzero(~np.isfinite(one.values))[:1]) for name, one in series.items())
    firsts = {name: series[name].take(row) for name, row in nonfinite if len(row)}
    if not firsts:
        return None
    step = min(int(point.steps[0]) for point in firsts.values())
    points = {name: point for name, point in firsts.items() if point.steps[0] == step}
    names = ", ".join(list(points)[:_MOST_NAMES])
    more = f" and {len(points) - _MOST_NAMES} more" if len(points) > _MOST_NAMES else ""
    became = " or ".join(sorted({"NaN" if np.isnan(point.values[0]) else "infinite" for point in points.values()}))
    lines = next(iter(points.values())).lines
    return Note("nonfinite", f"{names}{more} became {became}", step, None if lines is None else int(lines[0]))
