"""Applies the user's corrections to runs that have been read: scales, steps, names, params and the clock."""

from dataclasses import replace

import numpy as np

from logbridge.model.errors import NoCurvesError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.transform.names import listed, new_names, renamed, select_names, with_common_names, with_names
from logbridge.transform.params import correct_params
from logbridge.transform.scales import as_fractions, scaled
from logbridge.transform.steps import restep


def correct(runs: list[Run], options: ReadOptions) -> list[Run]:
    """The runs with every correction applied that the readers and inference have not seen to."""
    brought_back = _brought_back(runs, options.include)
    runs = correct_params(runs, options)
    kept = [_select(restep(_comparable(run, options), options), options, brought_back) for run in runs]
    kept = [
        _rename(run, options.rename) for run, whole in zip(kept, runs, strict=True) if run.series or not whole.series
    ]
    if runs and not kept:
        reason = f"{runs[0].source}: --include and --exclude leave no curve; it has {listed(runs[0].series)}"
        raise NoCurvesError(reason, runs[0].notices, runs[0].plans)
    return kept if options.start_time is None else _start_at(kept, options.start_time)


def _comparable(run: Run, options: ReadOptions) -> Run:
    """`--scale` and `--names common`. A glob of `--scale` may use a curve's name from before or after any renaming."""
    is_common = options.names == "common"
    if not (is_common or options.scale):
        return run
    named = with_common_names(run) if is_common else run
    known_as = {
        old: [old, new, *filter(None, (renamed(new, *rule) for rule in options.rename.items()))]
        for old, new in zip(run.series, named.series, strict=True)
    }
    matched = {glob: [old for old in run.series if select_names(known_as[old], glob)] for glob in options.scale}
    factors = {old: options.scale[glob] for glob in reversed(matched) for old in matched[glob]}
    unmatched = [
        Notice("info", f"no curve matches '{glob}'", code="no-such-curve") for glob in matched if not matched[glob]
    ]
    run = scaled(replace(run, notices=run.notices + unmatched), factors)
    return with_common_names(as_fractions(run, left_alone=factors)) if is_common else run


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
    names = new_names(run.series, rules, "--rename", run.source)
    notices = [
        Notice("info", f"no curve to rename is called '{old}'", code="no-such-curve")
        for old, new in rules.items()
        if not any(renamed(name, old, new) for name in run.series)
    ]
    if changes := [f"{old} to {new}" for old, new in names.items() if old != new]:
        notices.append(Notice("renamed", f"as asked: {listed(changes)}", count=len(changes), code="renamed-curves"))
    return with_names(run, names, notices)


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
        media=[one if one.time is None else replace(one, time=one.time + seconds) for one in run.media],
        start_time=untimed_start if first is None else first + seconds,
        end_time=None if run.end_time is None or first is None else run.end_time + seconds,
    )
