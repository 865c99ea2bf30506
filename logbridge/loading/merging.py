"""Merges two runs that were read from different files. Each function changes `run` in place."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from logbridge.loading.agreement import Match, is_telling, matches, rescaled
from logbridge.loading.rules import Rule
from logbridge.model.media import Media
from logbridge.model.notices import Notice
from logbridge.model.plan import Grouping
from logbridge.model.run import Note, Run, Status
from logbridge.model.series import Ints, Series, concatenated
from logbridge.model.source import Source
from logbridge.model.superseded import purge, purged_media
from logbridge.sources.layout import path_of

# An earlier checkpoint says `incomplete` of a run that went on to finish, and only the console sees a crash.
_STATUS_PRECEDENCE: list[Status] = ["unknown", "incomplete", "finished", "failed"]


def precedence(run: Run) -> tuple[float, bool, int]:
    """Return a sort key that is highest for the run whose steps the merged run should use."""
    longest = max(map(len, run.series.values()))
    return longest * run.traits.weight, not run.traits.is_single_precision, sum(map(len, run.series.values()))


def record(run: Run, file: Source, rule: Rule, evidence: dict[str, Any] | None = None) -> None:
    """Note on a run which rule made a file a part of it, or kept it apart."""
    verdict: Literal["apart", "joined"] = "apart" if rule.action == "apart" else "joined"
    run.groupings.append(Grouping(file.location, verdict, rule.name, rule.reason, evidence or {}))


def merge(run: Run, other: Run, found: dict[str, Match], prefixes: bool = False) -> None:
    """Add the curves and facts that only `other` has. `found` lists the curves that both have.

    With `prefixes`, a curve whose name is taken is named after its file, as in `cout/loss`.
    """
    axis = max((match for match in found.values() if is_telling(match.name)), key=lambda m: len(m.steps), default=None)
    moved = {name: one for name, series in other.series.items() if (one := _on_axis(series, axis)) is not None}
    found = matches(run, Run(series={name: moved[name] for name in moved if name not in found})) | found
    added = False
    for name, series in other.series.items():
        if name in found:
            added |= (
                name in moved
                and found[name].name in run.series
                and _keep_better_copy(run, found[name], moved[name], other)
            )
        elif name not in run.series or is_telling(name):
            _copy_curve(run, _free_name(run, name, other, prefixes), moved.get(name, series), other, name)
            added = True
            if name not in moved:
                run.notices.append(
                    Notice(
                        "info",
                        f"{name} is from {other.files[0].name}, whose steps count otherwise",
                        code="other-step-axis",
                    )
                )
    _merge_facts(run, replace(other, media=[_media_on_axis(one, axis) for one in other.media]))
    run.notices += [n for n in other.notices if n not in run.notices and (added or n.kind in ("damaged", "dropped"))]


def merge_final_values(run: Run, other: Run) -> None:
    """Add the values of a file such as `all_results.json`, except those that already end a curve of `run`."""
    # Not `agree`: one value shows no precision, and an accuracy of 0.5 must not pass for a loss of 0.504.
    last = {float(np.float32(series.values[-1])) for series in run.series.values() if abs(series.values[-1]) < 1e38}
    for name, series in other.series.items():
        if abs(series.values[0]) < 1e38 and float(np.float32(series.values[0])) in last:
            continue
        if name not in run.series:
            _copy_curve(run, name, series, other, name)
        elif is_telling(name) and not np.isclose(run.series[name].values, series.values[0], 1e-3).any():
            _copy_curve(run, _free_name(run, name, other, prefixes=True), series, other, name)
    _merge_facts(run, other)


def merge_curveless(run: Run, other: Run) -> None:
    """Add a tracker's file that has only media or params."""
    _merge_facts(run, other)
    run.notices += [notice for notice in other.notices if notice not in run.notices]


def merge_rank(run: Run, other: Run, rank: int) -> None:
    """Add the curves of another process as `rank1/loss` and so on, where they differ from those of `run`."""
    found = matches(run, other)
    for name, series in other.series.items():
        if name not in found:
            _copy_curve(run, f"rank{rank}/{name}" if name in run.series else name, series, other, name)
    _merge_facts(run, other)


def append(run: Run, later: Run) -> None:
    """Append the points of a resumed launch. Steps that both have are left for `resolve_overlaps`."""
    if later.restart_step is not None:
        purge(run, [later.restart_step])
        run.media = purged_media(run.media, later.restart_step)
    for name, new in later.series.items():
        run.series[name] = concatenated(run.series[name], new) if name in run.series else new
    first = min(int(new.steps[0]) for new in later.series.values())
    run.notes.append(Note("resume", f"continued in {later.files[0].name}", first))
    run.status = "unknown"
    _merge_facts(run, later)
    run.notices += [notice for notice in later.notices if notice not in run.notices]


def _on_axis(series: Series, axis: Match | None) -> Series | None:
    """Move a curve to the leading file's steps, using the points that both files share. None if that fails."""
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


def _media_on_axis(media: Media, axis: Match | None) -> Media:
    """Move it as the last shared point before it is moved."""
    if axis is None or media.step is None:
        return media
    place = max(0, int(np.searchsorted(axis.other_steps, media.step, "right")) - 1)
    return replace(media, step=media.step + int(axis.steps[place] - axis.other_steps[place]))


def _keep_better_copy(run: Run, match: Match, series: Series, other: Run) -> bool:
    """Keep the longer or more precise of two copies of a curve, and extend it with the other's ends.

    Return True if `series` took the place of the curve in `run`.
    """
    name, other_name = match.name, match.other_name
    held = run.series[name]
    more_precise = run.traits.is_console and not other.traits.is_console and name not in run.origins
    replaced = len(series) > len(held) or (len(series) == len(held) and more_precise)
    if replaced:
        if more_precise and other_name not in run.series:  # a framework's own name beats a printed heading
            run.series = {other_name if old == name else old: one for old, one in run.series.items()}
            name = other_name
        _copy_curve(run, name, series, other, other_name)
        held, series = series, held
    series = rescaled(series, 1 / match.factor if replaced else match.factor)
    if held.times is None and np.array_equal(held.steps, series.steps):
        held = Series(held.steps, held.values, series.times, held.lines)
    # The console goes on past the last checkpoint, and a resumed job's file lacks the beginning.
    before, after = series.take(series.steps < held.steps[0]), series.take(series.steps > held.steps[-1])
    run.series[name] = concatenated(before, held, after) if len(before) or len(after) else held
    return replaced


def _copy_curve(run: Run, name: str, series: Series, other: Run, other_name: str) -> None:
    run.series[name] = series
    run.origins[name] = other.origins.get(other_name, other.files[0])


def _free_name(run: Run, name: str, other: Run, prefixes: bool) -> str:
    """Return `name`, or with a notice `name_2` or `file/name` if `run` has other values under that name."""
    path = path_of(other.files[0])
    prefix = path.parent.name if other.traits.splits_by_folder else path.stem
    free, number = f"{prefix}/{name}" if prefixes and name in run.series else name, 1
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
    """Merge everything but the curves. Where both runs have a value, that of `run` stays."""
    run.name = run.name or other.name
    run.params = other.params | run.params
    run.tags = other.tags | run.tags
    run.group = run.group or other.group
    run.plans = other.plans | run.plans
    run.groupings += [one for one in other.groupings if one.verdict == "joined"]
    told = {(note.kind, note.text) for note in run.notes}
    run.notes += [replace(note, line=None) for note in other.notes if (note.kind, note.text) not in told]
    run.status = max(run.status, other.status, key=_STATUS_PRECEDENCE.index)
    run.start_time = min(filter(None, (run.start_time, other.start_time)), default=None)
    run.end_time = max(filter(None, (run.end_time, other.end_time)), default=None)
    # W&B copies what it finds in event files, so both records may hold one picture.
    held = {(one.name, one.step, one.content) for one in (run.media if other.media else ())}
    run.media = run.media + [one for one in other.media if (one.name, one.step, one.content) not in held]
    run.artifacts = other.artifacts | run.artifacts
    run.files += [file for file in other.files if file not in run.files]
