"""Lines a run up with a stored run by their values, since what is left of a source may count and name them otherwise.

A log without steps that has lost its first 100 lines counts from 1 again, and `rank1.log` alone calls its curve
`train/loss` where the stored run has `rank1/train/loss`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from logbridge.knowledge.vocabulary import is_result
from logbridge.loading.agreement import is_telling
from logbridge.model.precision import agree
from logbridge.model.run import Run
from logbridge.model.series import Bools, Floats, Ints, Series

_DISTINCT = 3  # values that two curves must share where their names or steps are no evidence
_OTHER_NAMES = 50  # stored curves that are tried for a curve whose own name does not fit
_OPENING = 8  # values by which the start of one curve is looked for in another
_Overlap = tuple[Ints, Ints]
"""The steps at which the stored curve and the new one have their shared points."""


@dataclass(frozen=True)
class Alignment:
    series: dict[str, Series]
    """The run's curves, at the stored run's steps."""
    stored_names: dict[str, str]
    """For each curve that shares points with a stored one, that one's name."""
    conflicts: list[str]
    """The curves that have other values than their stored namesakes."""

    @property
    def shares_points(self) -> bool:
        return any(_tells_runs_apart(name, self.series[name]) for name in self.stored_names)


def align(stored: Run, run: Run) -> Alignment:
    longest_first = sorted(run.series, key=lambda name: -len(run.series[name]))
    telling = [name for name in longest_first if _tells_runs_apart(name, run.series[name])]
    series = dict(run.series)
    for name in telling[:_OTHER_NAMES]:
        if found := _partner(name, stored.series, series):
            series = {name: _moved(curve, found[1]) for name, curve in series.items()}
            break
    stored_names, conflicts = {}, []
    for name in longest_first:
        if found := _partner(name, stored.series, series):
            stored_names[name], series[name] = found[0], _moved(series[name], found[1])
        elif name in telling and name in stored.series and np.isin(series[name].steps, stored.series[name].steps).any():
            conflicts += [] if name.startswith("superseded/") else [name]
    return Alignment(series, stored_names, conflicts)


def carries_on(stored: Run, run: Run) -> bool:
    """Whether the run has a stored run's curves and pace, and begins after its end, as a rotated log does."""
    names = [name for name in run.series if name in stored.series and is_telling(name)]
    if not names or stored.status == "finished":
        return False
    name = max(names, key=lambda name: len(run.series[name]))
    old, new = stored.series[name].steps, run.series[name].steps
    stride = np.median(np.diff(old if len(old) > 1 else np.append(0, old)))
    return bool(new[0] > old[-1] and np.median(np.diff(new if len(new) > 1 else np.append(old[-1], new))) == stride)


def redone(name: str, curve: Series, others: dict[str, Series]) -> Bools:
    """Which points of a curve another run has under `superseded/`, because it went over those steps again."""
    found = np.zeros(len(curve), bool)
    for launch in (one for other, one in others.items() if other != name and _base(other) == name):
        _, places, their_places = np.intersect1d(curve.steps, launch.steps, assume_unique=True, return_indices=True)
        found[places] |= _same(launch.values[their_places], curve.values[places])
    return found


def _tells_runs_apart(name: str, curve: Series) -> bool:
    """Unrelated runs can share an epoch count, a schedule or a constant."""
    return is_telling(name) and (is_result(name) or _is_varied(curve.values))


def _partner(name: str, stored: dict[str, Series], series: dict[str, Series]) -> tuple[str, _Overlap] | None:
    curve, is_superseded = series[name], name.startswith("superseded/")
    for other in _candidates(name, stored, series):
        _, old_places, places = np.intersect1d(
            stored[other].steps, curve.steps, assume_unique=True, return_indices=True
        )
        same = _same(stored[other].values[old_places], curve.values[places], len(curve) - 1 in places[-1:])
        if not (is_superseded or same.all()):
            same |= redone(other, curve, stored)[places] | redone(name, stored[other], series)[old_places]
        if len(same) and same.all() and (_base(other) == _base(name) or _is_varied(curve.values[places])):
            return other, (curve.steps[places], curve.steps[places])
        if not is_superseded and (overlap := _by_values(stored[other], curve)):
            return other, overlap
    return None


def _candidates(name: str, stored: dict[str, Series], series: dict[str, Series]) -> Iterator[str]:
    if name.startswith("superseded/"):
        yield from (other for other in stored if other.startswith("superseded/") and _base(other) == _base(name))
        return
    yield from [name] * (name in stored)
    others = (other for other in stored if other not in series and not other.startswith("superseded/"))
    yield from islice(sorted(others, key=lambda other: not other.endswith(name.rpartition("/")[2])), _OTHER_NAMES)


def _by_values(stored: Series, new: Series) -> _Overlap | None:
    """Where one curve begins inside the other, and they agree until either ends."""
    starts = [(at, 0) for at in _places_of(new, stored)] + [(0, at) for at in _places_of(stored, new)]
    for old_start, start in starts:
        length = min(len(stored) - old_start, len(new) - start)
        old, own = slice(old_start, old_start + length), slice(start, start + length)
        if _is_varied(new.values[own]) and _same(stored.values[old], new.values[own], own.stop == len(new)).all():
            return stored.steps[old], new.steps[own]
    return None


def _places_of(sought: Series, curve: Series) -> list[int]:
    """The first few places in `curve` at which the opening values of `sought` may stand."""
    places = np.arange(len(curve) - _DISTINCT + 1)
    for offset, value in enumerate(sought.values[: min(_OPENING, len(sought) - 1)]):
        inside = places + offset < len(curve)
        values = curve.values.take(places + offset, mode="clip")
        places = places[~inside | agree(values, np.full(len(values), value))]
    return [int(place) for place in places[:_OPENING]]


def _same(stored: Floats, new: Floats, ends_file: bool = False) -> Bools:
    same = agree(stored, new)
    if ends_file and len(same):  # a file may end in the middle of a number
        same[-1] |= f"{stored[-1]:.7g}".startswith(f"{new[-1]:.7g}")
    return same


def _moved(curve: Series, overlap: _Overlap) -> Series:
    """The curve at the stored steps. Beyond the shared points, the steps go on at the pace that they had there."""
    theirs, own = overlap
    if np.array_equal(theirs, own):
        return curve
    pace = np.median(np.diff(theirs) / np.diff(own))
    beyond = curve.steps - curve.steps.clip(own[0], own[-1])
    steps = np.rint(np.interp(curve.steps, own, theirs) + beyond * pace).astype(np.int64)
    return Series(steps, curve.values, curve.times, curve.lines).take(np.append(np.diff(steps) > 0, True))


def _is_varied(values: Floats) -> bool:
    return len(np.unique(values[:: 1 + len(values) // 1000])) >= _DISTINCT


def _base(name: str) -> str:
    return name.split("/", 2)[-1] if name.startswith("superseded/") else name
