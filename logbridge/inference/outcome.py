"""How a run ended, and what happened on the way."""

import re
from typing import Any

import numpy as np

from logbridge.inference.arrays import interval
from logbridge.inference.axis import Axis
from logbridge.model.observations import Field, Mark
from logbridge.model.run import Note, Series, Status

_EPOCH_SETTINGS = re.compile(r"(?i)(?:^|\.)(?:(?:num|n|max|total)_?)?(?:train_)?epoch(?:e?s)?(?:_num)?$")
_STEP_SETTINGS = re.compile(r"(?i)(?:^|\.)(?:(?:max|total|train|num)_(?:steps|iters?|iterations)|iters)$")
_MOST_NAMES = 20


def closing_marks(marks: list[Mark], axis: Axis, launch: int) -> list[Mark]:
    """Of a run's marks, those after its last launch stopped advancing."""
    rows = slice(axis.firsts[launch], axis.lasts[launch] + 1)
    positions, steps = axis.positions[rows], axis.steps[rows]
    stop = positions[np.argmax(steps == steps[-1])]  # a bar is drawn once more after a crash
    # `Training done` after each epoch says nothing of the run's end.
    is_habit = any(mark.kind == "finished" and positions[0] < mark.position < stop for mark in marks)
    return [mark for mark in marks if mark.position >= stop and not (is_habit and mark.kind == "finished")]


def status_of(closing: list[Mark], axis: Axis, launch: int, params: dict[str, Any]) -> Status:
    kinds = [mark.kind for mark in closing]
    if "cancelled" in kinds:  # a signal gives each process a traceback of its own
        errors = [mark for mark in closing[: kinds.index("cancelled")] if mark.kind == "error"]
        if len(errors) <= 1 or all("Traceback (most" in mark.text for mark in errors):
            return "incomplete"
    if "error" in kinds and "finished" not in kinds[kinds.index("error") :]:
        return "failed"
    has_ended = "finished" in kinds or _has_run_its_length(axis, int(axis.lasts[launch]), params)
    return "unknown" if has_ended is None else "finished" if has_ended else "incomplete"


def _has_run_its_length(axis: Axis, last: int, params: dict[str, Any]) -> bool | None:
    """None where no length was announced."""
    epochs = _is_at_end(axis.loops.epoch, last, _setting(params, _EPOCH_SETTINGS))
    if axis.unit != "batch":
        steps = _is_at_end(axis.loops.step, last, _setting(params, _STEP_SETTINGS))
        return epochs if steps is None else steps
    stopped_in_epoch = _is_at_end(axis.loops.step, last, None) is False
    return False if stopped_in_epoch else epochs


def _setting(params: dict[str, Any], names: re.Pattern[str]) -> float | None:
    lengths = {value for name, value in params.items() if type(value) in (int, float) and names.search(name)}
    return length if len(lengths) == 1 and 0 < (length := lengths.pop()) < 1e18 else None


def _is_at_end(counter: Field | None, last: int, setting: float | None) -> bool | None:
    """Whether a counter stopped within one print interval of its announced length."""
    if counter is None:
        return None
    total = setting if counter.total is None or np.isnan(counter.total[last]) else counter.total[last]
    if total is None:
        return None
    recent = counter.values[max(0, last - 1000) : last + 1]
    counts_from_zero = counter.values[0] == 0 or recent.min() == 0
    return bool(recent[-1] + interval(recent) > total - counts_from_zero)


def final_error(closing: list[Mark]) -> Mark | None:
    """The line that best says why a run stopped: the first cause, not the launcher's report of it."""
    ends = [mark for mark in closing if mark.kind in ("error", "cancelled")]
    return min(ends, key=lambda mark: "Traceback (most" in mark.text, default=None)


def first_nonfinite(series: dict[str, Series]) -> Note | None:
    firsts = {
        name: one.take(bad) for name, one in series.items() if len(bad := np.flatnonzero(~np.isfinite(one.values))[:1])
    }
    if not firsts:
        return None
    step = min(int(point.steps[0]) for point in firsts.values())
    points = {name: point for name, point in firsts.items() if point.steps[0] == step}
    names = ", ".join(list(points)[:_MOST_NAMES])
    more = f" and {len(points) - _MOST_NAMES} more" if len(points) > _MOST_NAMES else ""
    became = " or ".join(sorted({"NaN" if np.isnan(point.values[0]) else "infinite" for point in points.values()}))
    lines = next(iter(points.values())).lines
    return Note("nonfinite", f"{names}{more} became {became}", step, None if lines is None else int(lines[0]))
