"""Decides whether two files record the same run, and which of their curves are the same measurements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from logbridge.knowledge.regexes import lazy
from logbridge.knowledge.vocabulary import is_result, split_in
from logbridge.model.precision import agree, shared_digits
from logbridge.model.run import Run
from logbridge.model.series import Ints, Series

_SAME_WORD = dict.fromkeys(["eval", "valid", "validation", "evaluation"], "val") | {"accuracy": "acc"}
_FILLER = {"train", "training", "learn", "epoch", "step", "batch", "metrics", "ray", "tune"}
# Runs of one sweep share these curves, and ranks of one run differ in those, so they prove nothing.
_UNTELLING = lazy(
    r"(?<![a-z])(lr|it|n|num)(?![a-z])|learning|momentum|scale|token|sample|(?<!h)param|flo(?!w)|count|total_|^(\w+/)?(epoch|step)s?$"
    r"|iter(ation)?s?$|global_step|time|mem|sec|speed|throughput|fps|_per_|gpu",
    re.IGNORECASE,
)
_EVIDENCE_POINTS = 3
_SAMPLE_POINTS = 200
TELLING_DIGITS = 8  # that two files must share for it to be more than chance


@dataclass(frozen=True)
class Match:
    """A curve that two runs both hold, with its name in each and the steps of the shared points in each."""

    name: str
    other_name: str
    steps: Ints
    other_steps: Ints
    digits: int
    """The significant digits that a sample of those points has in common."""
    factor: float = 1
    """What brings the other curve to this one's scale: 100 or 0.01 if only one of them is in percent."""


@lru_cache(maxsize=65536)
def meaning(name: str) -> frozenset[str]:
    """Return the words that matter in a curve's name: `val_acc` and `eval/accuracy` both give `val` and `acc`."""
    name = re.sub(r"^metrics/(?=precision|recall|mAP)", "val/", name)  # as YOLO's tables are read
    words = {_SAME_WORD.get(word, word) for word in re.findall(r"[^\W_]+", name.casefold())}
    return frozenset(words - _FILLER or words - {"train"})


def is_telling(name: str) -> bool:
    """Return whether equal values on this curve are evidence of one run. True for `loss`, False for `lr`."""
    return not _UNTELLING.search(name)


def is_held_out(name: str) -> bool:
    """Return whether a curve is a result on validation or test data."""
    return is_result(name) and split_in(name) not in (None, "train")


def rescaled(series: Series, factor: float) -> Series:
    """Return a curve multiplied by a `Match.factor`, without the digits that floating point would add."""
    return series if factor == 1 else Series(series.steps, (series.values * factor).round(12), series.times)


def matches(run: Run, other: Run) -> dict[str, Match]:
    """Return the curves of `other` that `run` also holds, at printed precision, by their names in `other`."""
    found: dict[str, Match] = {}
    for name, other_name, alike in _candidates(run, other):
        mine, theirs = run.series[name], other.series[other_name]
        for factor in _factors(mine, theirs) if alike and is_result(name) else [1]:
            if other_name not in found and (shared := _align(mine, rescaled(theirs, factor), alike and factor == 1)):
                found[other_name] = Match(name, other_name, *shared, factor)
    return found


def prove_one_run(run: Run, other: Run, found: dict[str, Match]) -> bool:
    """Return whether the matches show one run. A shared constant, NaN or learning-rate schedule does not."""
    shared = [name for name in found if is_telling(name) and not _is_constant(other.series[name])]
    return any(map(is_result, shared)) or (bool(shared) and not contradict(run, other, found))


def differ_in_validation(run: Run, other: Run, found: dict[str, Match]) -> bool:
    """Return whether the runs share no held-out result and disagree on one, as seeded runs with and without EMA do."""
    shared = (match for name, match in found.items() if not _is_constant(other.series[name]))
    if any(is_held_out(match.name) or is_held_out(match.other_name) for match in shared):
        return False
    names = disagreements(run, other, found)
    return any(is_held_out(name) and same_pace(run.series[mine], other.series[name]) for mine, name in names)


def same_pace(series: Series, other: Series) -> bool:
    """Return whether two curves have as many points, or as many steps between their first points."""
    return len(series) == len(other) or np.array_equal(np.diff(series.steps[:3]), np.diff(other.steps[:3]))


def contradict(run: Run, other: Run, found: dict[str, Match]) -> bool:
    """Return whether the runs have different values for a curve such as `val/acc`, under any spelling."""
    return any(disagreements(run, other, found))


def disagreements(run: Run, other: Run, found: dict[str, Match]) -> Iterator[tuple[str, str]]:
    """Yield the name in each run of the curves that `contradict` looks for."""
    return ((mine, name) for mine, name in _namesakes(run, other) if is_telling(name) and name not in found)


def _is_constant(series: Series) -> bool:
    values = series.values
    return bool(np.isnan(values).all() or (len(values) > 1 and (values == values[0]).all()))


def _namesakes(run: Run, other: Run) -> Iterator[tuple[str, str]]:
    """Yield the pairs of curves whose names mean the same, starting with equal names."""
    yield from ((name, name) for name in other.series if name in run.series)
    names = defaultdict(list)
    for name in run.series:
        names[meaning(name)].append(name)
    yield from ((name, theirs) for theirs in other.series for name in names[meaning(theirs)][:8] if name != theirs)


def _candidates(run: Run, other: Run) -> Iterator[tuple[str, str, bool]]:
    """Yield the pairs of curves that may match, and whether that is for their names or only their first values."""
    yield from ((name, other_name, True) for name, other_name in _namesakes(run, other))
    names = list(run.series)
    firsts = np.array([series.values[0] for series in run.series.values()])
    for other_name, series in other.series.items():
        near = np.abs(firsts - series.values[0]) <= 0.05 * np.abs(firsts) + 0.005
        yield from ((names[index], other_name, False) for index in np.flatnonzero(near)[:32])


def _factors(series: Series, other: Series) -> list[float]:
    """Return 1, and 100 or 0.01 if one curve may be the other in percent."""
    mine, theirs = (np.fmax.reduce(np.abs(one.values)) for one in (series, other))
    return [1, 100] if mine / 10 > theirs else [1, 0.01] if theirs / 10 > mine else [1]


def _align(series: Series, other: Series, alike: bool) -> tuple[Ints, Ints, int] | None:
    """Return each curve's steps for the points that they share, and their shared digits. None if values disagree."""
    needed = min(len(series), len(other), _EVIDENCE_POINTS)
    for mine, theirs in _pairings(series, other):
        if len(mine) < needed:
            continue
        sample = slice(None, None, 1 + len(mine) // _SAMPLE_POINTS)
        values, other_values = series.values[mine[sample]], other.values[theirs[sample]]
        same = agree(values, other_values)
        # A closing validation of the best weights may take the place of the last point in one of the files.
        if same.mean() < 0.95 and not (len(same) >= _EVIDENCE_POINTS and same[:-1].all()):
            continue
        digits = shared_digits(values[same], other_values[same])
        distinct = min(len(np.unique(values)), len(np.unique(other_values)))
        is_varied = alike or distinct >= _EVIDENCE_POINTS
        if (is_varied and same.mean() >= 0.95) or (distinct > 1 and digits >= TELLING_DIGITS):
            return series.steps[mine], other.steps[theirs], digits
    return None


def _pairings(series: Series, other: Series) -> Iterator[tuple[Ints, Ints]]:
    """Yield ways to pair up points: at equal steps, one step apart, and in order."""
    for shift in (0, 1, -1):
        places = np.searchsorted(series.steps, other.steps + shift).clip(max=len(series) - 1)
        shared = np.flatnonzero(series.steps[places] == other.steps + shift)
        yield places[shared], shared
    in_order = np.arange(min(len(series), len(other)))
    yield in_order, in_order
