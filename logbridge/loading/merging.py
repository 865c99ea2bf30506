"""Making one run of two that come from different files."""

from dataclasses import replace

import numpy as np

from logbridge.loading.agreement import Match, is_telling, matches
from logbridge.model.notices import Notice
from logbridge.model.run import Note, Run, Status
from logbridge.model.series import Ints, Series

# An earlier checkpoint says `incomplete` of a run that went on to finish, and only the console sees a crash.
_TELLING_STATUS: list[Status] = ["unknown", "incomplete", "finished", "failed"]


def merge(run: Run, other: Run, found: dict[str, Match]) -> None:
    """Add to `run` what only `other` has. `found` holds the curves that both have."""
    axis = max((match for match in found.values() if is_telling(match.name)), key=lambda m: len(m.steps), default=None)
    moved = {name: one for name, series in other.series.items() if (one := _on_axis(series, axis)) is not None}
    found = matches(run, Run(series={name: moved[name] for name in moved if name not in found})) | found
    added = False
    for name, series in other.series.items():
        if name in found:
            added |= (
                name in moved
                and found[name].name in run.series
                and _keep_richer(run, found[name].name, moved[name], other, name)
            )
        elif name not in run.series or is_telling(name):
            _take(run, _free_name(run, name, other), moved.get(name, series), other, name)
            added = True
            if name not in moved:
                run.notices.append(
                    Notice(
                        "info",
                        f"{name} is from {other.files[0].name}, whose steps count otherwise",
                        code="other-step-axis",
                    )
                )
    _merge_facts(run, other)
    run.notices += [n for n in other.notices if n not in run.notices and (added or n.kind in ("damaged", "dropped"))]


def merge_final_values(run: Run, other: Run) -> None:
    """Add the final values that are not the end of any curve of `run`."""
    # Not `agree`: one value shows no precision, and an accuracy of 0.5 must not pass for a loss of 0.504.
    last = {float(np.float32(series.values[-1])) for series in run.series.values() if abs(series.values[-1]) < 1e38}
    for name, series in other.series.items():
        if name not in run.series and not (
            abs(series.values[0]) < 1e38 and float(np.float32(series.values[0])) in last
        ):
            _take(run, name, series, other, name)
    _merge_facts(run, other)


def merge_rank(run: Run, other: Run, rank: int) -> None:
    """Add the curves in which a process differs from the first."""
    found = matches(run, other)
    for name, series in other.series.items():
        if name not in found:
            _take(run, f"rank{rank}/{name}" if name in run.series else name, series, other, name)
    _merge_facts(run, other)


def append(run: Run, later: Run) -> None:
    """Continue `run` with the file of its resumption. The steps that both have are left to `resolve_overlaps`."""
    for name, new in later.series.items():
        run.series[name] = _concatenate(run.series[name], new) if name in run.series else new
    first = min(int(new.steps[0]) for new in later.series.values())
    run.notes.append(Note("resume", f"continued in {later.files[0].name}", first))
    run.status = "unknown"
    _merge_facts(run, later)
    run.notices += [notice for notice in later.notices if notice not in run.notices]


def _concatenate(*parts: Series) -> Series:
    """Without lines, since they would count in different files."""
    times = np.concatenate([np.full(len(part), np.nan) if part.times is None else part.times for part in parts])
    steps, values = np.concatenate([part.steps for part in parts]), np.concatenate([part.values for part in parts])
    return Series(steps, values, None if np.isnan(times).all() else times)


def _on_axis(series: Series, axis: Match | None) -> Series | None:
    """A curve at the steps that the richer file counts; None if the shared points do not tell them."""
    if axis is None:
        return series
    shifts = axis.steps - axis.other_steps
    steps: Ints = series.steps + shifts[0]
    if (shifts != shifts[0]).any():
        places = np.searchsorted(axis.other_steps, series.steps).clip(max=len(axis.steps) - 1)
        if (axis.other_steps[places] != series.steps).any():
            return None
        steps = axis.steps[places]
    return Series(steps, series.values, series.times, series.lines)


def _keep_richer(run: Run, name: str, series: Series, other: Run, other_name: str) -> bool:
    """Replace a curve by a longer or more precise copy, and complete it from the other. True if it was replaced."""
    held = run.series[name]
    more_precise = run.traits.is_console and not other.traits.is_console and name not in run.origins
    replaced = len(series) > len(held) or (len(series) == len(held) and more_precise)
    if replaced:
        if more_precise and other_name not in run.series:  # a framework's own name beats a printed heading
            run.series = {other_name if old == name else old: one for old, one in run.series.items()}
            name = other_name
        _take(run, name, series, other, other_name)
        held, series = series, held
    if held.times is None and np.array_equal(held.steps, series.steps):
        held = Series(held.steps, held.values, series.times, held.lines)
    # The console goes on past the last checkpoint, and a resumed job's file lacks the beginning.
    before, after = series.take(series.steps < held.steps[0]), series.take(series.steps > held.steps[-1])
    run.series[name] = _concatenate(before, held, after) if len(before) or len(after) else held
    return replaced


def _take(run: Run, name: str, series: Series, other: Run, other_name: str) -> None:
    run.series[name] = series
    run.origins[name] = other.origins.get(other_name, other.files[0])


def _free_name(run: Run, name: str, other: Run) -> str:
    free, number = name, 1
    while free in run.series:
        number += 1
        free = f"{name}_{number}"
    if free != name:
        run.notices.append(
            Notice(
                "renamed",
                f"{name} has other values in {other.files[0].name}; those are {free}",
                code="conflicting-curve",
            )
        )
    return free


def _merge_facts(run: Run, other: Run) -> None:
    run.name = run.name or other.name
    run.params = other.params | run.params
    run.tags = other.tags | run.tags
    run.group = run.group or other.group
    run.plans = other.plans | run.plans
    told = {(note.kind, note.text) for note in run.notes}
    run.notes += [replace(note, line=None) for note in other.notes if (note.kind, note.text) not in told]
    run.status = max(run.status, other.status, key=_TELLING_STATUS.index)
    run.start_time = min(filter(None, (run.start_time, other.start_time)), default=None)
    run.end_time = max(filter(None, (run.end_time, other.end_time)), default=None)
    run.files += [file for file in other.files if file not in run.files]
