"""Moves a run's points to other steps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.series import Floats, Ints, Series
from logbridge.transform.names import listed, select_names

LAST_STEP = 2**62


def restep(run: Run, options: ReadOptions) -> Run:
    other_counter = options.step_from if options.step_from != run.step_from else None
    if other_counter is None and options.step_scale == 1 and options.step_offset == 0:
        return run
    count = _counter(run, other_counter) if other_counter else None

    def unrounded(steps: Ints) -> Floats:
        return (count(steps) if count else steps.astype(np.float64)) * options.step_scale

    def move(steps: Ints) -> Ints:
        scaled = np.floor(unrounded(steps) + 0.5)
        if (np.abs(scaled) + abs(options.step_offset) > LAST_STEP).any():
            raise SourceError(f"{run.source}: the corrected steps are too large to store")
        return (scaled.astype(np.int64) if count or options.step_scale != 1 else steps) + options.step_offset

    series = {name: _last_at_each(move(curve.steps), curve) for name, curve in run.series.items()}
    notes = [n if n.step is None else replace(n, step=int(move(np.array([n.step]))[0])) for n in run.notes]
    notices = list(run.notices)
    if lost := sum(map(len, run.series.values())) - sum(map(len, series.values())):
        rounded = any((unrounded(curve.steps) % 1).any() for curve in run.series.values())
        message = f"{lost:,} points that share a step with a later one" + "; try a larger --step-scale" * rounded
        notices.append(Notice("dropped", message, count=lost, code="merged-steps"))
    scale = f" × {options.step_scale:g}" if options.step_scale != 1 else ""
    offset = f" {options.step_offset:+}" if options.step_offset else ""
    step_from = f"{other_counter or run.step_from or 'step'}{scale}{offset}"
    return replace(run, series=series, notes=notes, notices=notices, step_from=step_from)


def _counter(run: Run, name: str) -> Callable[[Ints], Floats]:
    """Maps steps to the value that the curve `name` had reached by then."""
    found = [name] if name in run.series else select_names(run.series, name)
    if not found:
        raise SourceError(f"{run.source}: --step-from {name} names no counter or curve; it has {listed(run.series)}")
    curve = max((run.series[name] for name in found), key=len)
    if not np.isfinite(curve.values).all() or (np.diff(curve.values) < 0).any():
        raise SourceError(f"{run.source}: --step-from {name} names a curve that does not keep rising")
    return lambda steps: curve.values[np.maximum(np.searchsorted(curve.steps, steps, "right") - 1, 0)]


def _last_at_each(steps: Ints, curve: Series) -> Series:
    moved = Series(steps, curve.values, curve.times, curve.lines)
    repeated = steps[1:] == steps[:-1]
    return moved.take(np.append(~repeated, True)) if repeated.any() else moved
