"""Applies the user's corrections to runs that have been read: steps, which curves stay, their names, the clock."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from logbridge.model.errors import NoCurvesError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.series import Floats, Ints, Series

LAST_STEP = 2**62


def correct(runs: list[Run], options: ReadOptions) -> list[Run]:
    """The runs with every correction applied that the readers and inference have not seen to."""
    brought_back = _brought_back(runs, options.include)
    kept = [_select(_restep(run, options), options, brought_back) for run in runs]
    kept = [
        _rename(run, options.rename) for run, whole in zip(kept, runs, strict=True) if run.series or not whole.series
    ]
    if runs and not kept:
        reason = f"{runs[0].source}: --include and --exclude leave no curve; it has {listed(runs[0].series)}"
        raise NoCurvesError(reason, runs[0].notices, runs[0].plans)
    return kept if options.start_time is None else _start_at(kept, options.start_time)


def select_names(names: Iterable[str], glob: str) -> list[str]:
    """The names that a glob matches, in whole or after a slash: `loss` selects `train/loss` and `val/loss`."""
    return [
        name
        for name in names
        if f"/{name}".endswith(f"/{glob}") or fnmatchcase(name, glob) or fnmatchcase(name, f"*/{glob}")
    ]


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short if there are many."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _restep(run: Run, options: ReadOptions) -> Run:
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


def _brought_back(runs: list[Run], include: tuple[str, ...]) -> dict[str, set[str]]:
    """The `--include` names that ask only for columns which would have been left out, with those columns' curves."""
    if not include:
        return {}
    added, usual = [], set()
    for run in runs:
        columns = [one for plan in run.plans.values() for one in plan.columns if one.rule == "included"]
        added += columns
        usual |= run.series.keys() - {curve for one in columns for curve in one.curves}
    found = {}
    for name in include:
        asked = [one for one in added if one.name.lower() == name.lower() or select_names(one.curves, name)]
        if asked and not select_names(usual, name):
            found[name] = {curve for one in asked for curve in one.curves}
    return found


def _select(run: Run, options: ReadOptions, brought_back: dict[str, set[str]]) -> Run:
    if not (options.include or options.exclude):
        return run
    selected = {glob: select_names(run.series, glob) for glob in (*options.include, *options.exclude)}
    selected |= {glob: [name for name in run.series if name in names] for glob, names in brought_back.items()}
    restricts = any(glob not in brought_back for glob in options.include)
    wanted = {name for glob in options.include for name in selected[glob]} if restricts else set(run.series)
    wanted -= {name for glob in options.exclude for name in selected[glob]}
    notices = [
        Notice("info", f"no curve matches '{glob}'", code="no-such-curve")
        for glob, names in selected.items()
        if not names
    ]
    if left_out := [name for name in run.series if name not in wanted]:
        notices.append(Notice("dropped", f"as asked: {listed(left_out)}", count=len(left_out), code="excluded-curves"))
    series = {name: curve for name, curve in run.series.items() if name in wanted}
    return replace(run, series=series, notices=run.notices + notices)


def _rename(run: Run, rules: dict[str, str]) -> Run:
    if not rules:
        return run
    old_names: dict[str, str] = {}
    for name in run.series:
        new = next(filter(None, (_renamed(name, *rule) for rule in rules.items())), name)
        if old_names.setdefault(new, name) != name:
            raise SourceError(f"{run.source}: --rename would give both {old_names[new]} and {name} the name {new}")
    notices = [
        Notice("info", f"no curve to rename is called '{old}'", code="no-such-curve")
        for old, new in rules.items()
        if not any(_renamed(name, old, new) for name in run.series)
    ]
    if changes := [f"{old} to {new}" for new, old in old_names.items() if old != new]:
        notices.append(Notice("renamed", f"as asked: {listed(changes)}", count=len(changes), code="renamed-curves"))
    return replace(
        run,
        series={new: run.series[old] for new, old in old_names.items()},
        origins={new: run.origins[old] for new, old in old_names.items() if old in run.origins},
        notices=run.notices + notices,
    )


def _renamed(name: str, old: str, new: str) -> str | None:
    """The new name if the rule applies. A `*` in `old` stands for any text, which a `*` in `new` repeats."""
    before, star, after = old.partition("*")
    if not star:
        return new if name == old else None
    rest = name.removeprefix(before)
    return new.replace("*", rest.removesuffix(after)) if name.startswith(before) and rest.endswith(after) else None


def _start_at(runs: list[Run], start: float) -> list[Run]:
    """Moves the source's clock as a whole, so that its first run starts at `start`."""
    first = min((time for run in runs if (time := _first_time(run)) is not None), default=start)
    return [_shifted(run, start - first, start) for run in runs]


def _first_time(run: Run) -> float | None:
    if run.start_time is not None:
        return run.start_time
    timed = (curve.times[np.isfinite(curve.times)] for curve in run.series.values() if curve.times is not None)
    return min((float(times.min()) for times in timed if len(times)), default=None)


def _shifted(run: Run, seconds: float, untimed_start: float) -> Run:
    first = _first_time(run)
    return replace(
        run,
        series={
            name: curve
            if curve.times is None
            else Series(curve.steps, curve.values, curve.times + seconds, curve.lines)
            for name, curve in run.series.items()
        },
        start_time=untimed_start if first is None else first + seconds,
        end_time=None if run.end_time is None or first is None else run.end_time + seconds,
    )
