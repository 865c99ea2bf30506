"""Applies the user's corrections to runs that have been read: steps, which curves stay, their names, the clock."""

from dataclasses import replace

import numpy as np

from logbridge.model.errors import NoCurvesError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.transform.names import listed, select_names
from logbridge.transform.steps import restep


def correct(runs: list[Run], options: ReadOptions) -> list[Run]:
    """The runs with every correction applied that the readers and inference have not seen to."""
    brought_back = _brought_back(runs, options.include)
    kept = [_select(restep(run, options), options, brought_back) for run in runs]
    kept = [
        _rename(run, options.rename) for run, whole in zip(kept, runs, strict=True) if run.series or not whole.series
    ]
    if runs and not kept:
        reason = f"{runs[0].source}: --include and --exclude leave no curve; it has {listed(runs[0].series)}"
        raise NoCurvesError(reason, runs[0].notices, runs[0].plans)
    return kept if options.start_time is None else _start_at(kept, options.start_time)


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
