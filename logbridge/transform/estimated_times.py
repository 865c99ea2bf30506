"""Gives every point a time, for destinations that need one. It is never the time of import."""

from dataclasses import replace

import numpy as np

from logbridge.knowledge.regexes import lazy
from logbridge.model.frames import frames
from logbridge.model.notices import Notice
from logbridge.model.origin import TIME_TAG
from logbridge.model.run import Run
from logbridge.model.series import Floats, Ints, Series, Sharing

UNKNOWN_DATE = 946_684_800.0  # 2000-01-01: plainly a placeholder, where trackers would take 0 to mean "now"

_SECONDS = {"ms": 1e-3, "s": 1, "sec": 1, "secs": 1, "seconds": 1, "min": 60, "mins": 60, "minutes": 60, "h": 3600}
_UNIT = "|".join(_SECONDS)
_STEP = "step|it|iter|iteration|batch"
# By the last part of a curve's name, most telling first.
_SO_FAR = lazy(rf"(?:(?:total_|time_)?elapsed(?:_time)?|(?:total|wall|run|train_run)_?time|wall|time)(?:_({_UNIT}))?")
_PER_ROW = lazy(rf"(?:epoch_(?:time|duration)|time_per_epoch|total_time|duration|took|elapsed|time)(?:_({_UNIT}))?")
_PER_STEP = lazy(rf"(?:(?:{_STEP})_time|time_per_(?:{_STEP})|dt)(?:_({_UNIT}))?|({_UNIT})_per_(?:{_STEP})")
_STEP_RATE = lazy(rf"(?:{_STEP})s?_per_(?:s|sec|second)")
_LONGEST_RUN = 2 * 365 * 86_400

Track = tuple[Ints, Floats]
"""Rising steps, and the time at each."""


def with_times(run: Run) -> Run:
    """A copy in which the run and all of its points have times."""
    run = _with_timed_curves(run) if run.series else _with_ends(run)
    if all(one.time is not None for one in run.media):
        return run
    steps, times = _printed_track(run) if run.series else ([0], [run.start_time])
    at = np.interp([steps[-1] if one.step is None else one.step for one in run.media], steps, np.array(times, float))
    timed = zip(run.media, at.tolist(), strict=True)
    return replace(run, media=[replace(one, time=time) if one.time is None else one for one, time in timed])


def _with_ends(run: Run) -> Run:
    """For a run without curves."""
    known = [time for time in (run.start_time, run.end_time, *(one.time for one in run.media)) if time is not None]
    if not known:
        known = [max((source.modified for source in run.files if source.modified), default=UNKNOWN_DATE)]
        notice = Notice("guessed", "times are estimated: the run has none", code="estimated-times")
        run = replace(run, tags=run.tags | {TIME_TAG: "estimated"}, notices=[*run.notices, notice])
    return replace(run, start_time=run.start_time or min(known), end_time=run.end_time or max(known))


def _with_timed_curves(run: Run) -> Run:
    missing = sum(len(curve) - _timed_points(curve) for curve in run.series.values())
    track = _printed_track(run)
    if missing and len(track[0]) < 2:
        track, basis = _estimate(run, track)
        start, end = float(track[1][0]), float(track[1][-1])
        run = replace(
            run,
            tags=run.tags | {TIME_TAG: "estimated"},
            notices=[*run.notices, Notice("guessed", f"times are estimated from {basis}", code="estimated-times")],
            start_time=min(start, run.start_time or start),
            end_time=max(end, run.end_time or end),
        )
    elif missing:
        notice = Notice("guessed", "points with no time took that of their step", count=missing, code="borrowed-times")
        run = replace(run, notices=[*run.notices, notice])
    series = _filled(run.series, track) if missing else run.series
    columns = {id(curve.times): curve.times for curve in series.values() if curve.times is not None}.values()
    start = min(float(times.min()) for times in columns) if run.start_time is None else run.start_time
    end = max(start, *(float(times.max()) for times in columns)) if run.end_time is None else run.end_time
    return replace(run, series=series, start_time=start, end_time=end)


def _printed_track(run: Run) -> Track:
    """That of the curve with the most times."""
    curve = max(run.series.values(), key=_timed_points)
    if curve.times is None:
        return curve.steps[:0], np.zeros(0)
    known = ~np.isnan(curve.times)
    return (curve.steps, curve.times) if known.all() else (curve.steps[known], curve.times[known])


def _filled(series: dict[str, Series], track: Track) -> dict[str, Series]:
    filled, shared = dict(series), Sharing()
    for frame in frames(series):
        times = np.interp(frame.steps, *track)
        if frame.times is not None:
            np.copyto(times, frame.times, where=~np.isnan(frame.times))
        times = shared(times)
        filled.update({name: Series(frame.steps, values, times, frame.lines) for name, values in frame.values.items()})
    return filled


def _timed_points(curve: Series) -> int:
    return 0 if curve.times is None else len(curve) - int(np.isnan(curve.times).sum())


def _estimate(run: Run, printed: Track) -> tuple[Track, str]:
    """The track of a run with one printed time or none, and in words what it rests on."""
    ends = np.array([pick(pick(one.steps[[0, -1]]) for one in run.series.values()) for pick in (min, max)])
    if run.start_time is not None and run.end_time is not None and run.start_time < run.end_time:
        return (ends, np.array([run.start_time, run.end_time])), "the run's start and end"
    name, (steps, elapsed) = _durations(run) or ("", (ends, np.zeros(2)))
    if len(steps) == 1 and ends[0] < steps[0]:
        steps, elapsed = np.append(ends[0], steps), np.append(0, elapsed)
    modified = max((source.modified for source in run.files if source.modified), default=None)
    if len(printed[0]):
        start, anchor = printed[1][0] - np.interp(printed[0][0], steps, elapsed), "the one time that is printed"
    elif run.start_time is not None:
        start, anchor = run.start_time, "the run's start"
    elif run.end_time is not None:
        start, anchor = run.end_time - elapsed[-1], "the run's end"
    elif modified is not None:
        start, anchor = modified - elapsed[-1], "the file's modification time"
    else:
        start, anchor = UNKNOWN_DATE, "a placeholder date, 2000-01-01 (--start-time sets the real one)"
    return (steps, max(start, 0) + elapsed), f"the curve {name} and {anchor}" if name else anchor


def _durations(run: Run) -> tuple[str, Track] | None:
    """The curve that best tells how long the run had been going at each step. Of equals, the longest misses least."""
    found = []
    for name, curve in run.series.items():
        if not name.startswith(("val/", "eval/", "test/", "superseded/")) and (told := _elapsed(name, curve)):
            rank, elapsed = told
            if 0 < elapsed[-1] < _LONGEST_RUN:
                found.append((rank, -elapsed[-1], name, (curve.steps, elapsed)))
    return min(found, key=lambda one: one[:3])[2:] if found else None


def _elapsed(name: str, curve: Series) -> tuple[int, Floats] | None:
    """How directly the curve tells the time (0 is best), and the seconds from the start to each of its points."""
    word, values = name.rpartition("/")[2].lower(), curve.values
    match = _SO_FAR.fullmatch(word) or _PER_ROW.fullmatch(word) or _PER_STEP.fullmatch(word)
    if not (match or _STEP_RATE.fullmatch(word)) or not np.all((values >= 0) & (values < 1e12)):
        return None
    strides = np.diff(curve.steps.astype(np.float64), prepend=float(min(0, curve.steps[0])))
    strides[0] = min(strides[:2])  # a resumed run did not spend the steps before its first here
    if not match:
        return (3, np.cumsum(strides / values)) if values.min() > 1e-9 else None
    seconds = values * _SECONDS[match[match.lastindex] if match.lastindex else "s"]
    accumulates = np.all(np.diff(values) >= 0) and (values[-1] >= 1.5 * values[0] or "runtime" in word)
    if _SO_FAR.fullmatch(word) and accumulates:
        return 0, seconds
    if _PER_STEP.fullmatch(word):
        return 1, np.cumsum(seconds * strides)
    return (2, np.cumsum(seconds)) if _PER_ROW.fullmatch(word) else None
