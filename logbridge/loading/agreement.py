"""Whether two files tell of the same run, and which of their curves are the same measurements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from logbridge.knowledge.vocabulary import is_result
from logbridge.model.precision import agree
from logbridge.model.run import Run
from logbridge.model.series import Ints, Series

_SAME_WORD = dict.fromkeys(["eval", "valid", "validation", "evaluation"], "val") | {"accuracy": "acc"}
_FILLER = {"train", "training", "learn", "epoch", "step", "batch", "metrics", "ray", "tune"}
# Runs of one sweep share these curves, and ranks of one run differ in those, so they prove nothing.
_UNTELLING = re.compile(
    r"(?<![a-z])(lr|it|n|num)(?![a-z])|learning|momentum|scale|token|sample|param|flo|count|total_|^(\w+/)?(epoch|step)s?$"
    r"|iter(ation)?s?$|global_step|time|mem|sec|speed|throughput|fps|_per_|gpu",
    re.IGNORECASE,
)
_EVIDENCE_POINTS = 3
_SAMPLE_POINTS = 200


@dataclass(frozen=True)
class Match:
    """A curve of one run that another holds too, and the steps at which each has their shared points."""

    name: str
    other_name: str
    steps: Ints
    other_steps: Ints


@lru_cache(maxsize=65536)
def meaning(name: str) -> frozenset[str]:
    """What `val_acc`, `eval/accuracy` and `val/epoch_accuracy` have in common."""
    words = {_SAME_WORD.get(word, word) for word in re.findall(r"[^\W_]+", name.casefold())}
    return frozenset(words - _FILLER or words - {"train"})


def is_telling(name: str) -> bool:
    """Whether agreement on this curve shows that two files are of one run."""
    return not _UNTELLING.search(name)


def matches(run: Run, other: Run) -> dict[str, Match]:
    """The curves of `other` that `run` holds too, to the precision that either printed, by their name in `other`."""
    found: dict[str, Match] = {}
    for name, other_name, alike in _candidates(run, other):
        if other_name not in found and (steps := _align(run.series[name], other.series[other_name], alike)):
            found[other_name] = Match(name, other_name, *steps)
    return found


def prove_one_run(run: Run, other: Run, found: dict[str, Match]) -> bool:
    """Whether the shared curves are more than a constant, or than a schedule that two runs have in common."""
    shared = [name for name in found if is_telling(name) and not _is_constant(other.series[name])]
    return any(map(is_result, shared)) or (bool(shared) and not contradict(run, other, found))


def contradict(run: Run, other: Run, found: dict[str, Match]) -> bool:
    """Whether the runs give different values for one measurement."""
    return any(is_telling(name) and name not in found for _, name in _namesakes(run, other))


def _is_constant(series: Series) -> bool:
    return len(series) > 1 and bool((series.values == series.values[0]).all())


def _namesakes(run: Run, other: Run) -> Iterator[tuple[str, str]]:
    """The pairs of curves whose names mean the same, those with equal names first."""
    yield from ((name, name) for name in other.series if name in run.series)
    names = defaultdict(list)
    for name in run.series:
        names[meaning(name)].append(name)
    yield from ((name, theirs) for theirs in other.series for name in names[meaning(theirs)][:8] if name != theirs)


def _candidates(run: Run, other: Run) -> Iterator[tuple[str, str, bool]]:
    yield from ((name, other_name, True) for name, other_name in _namesakes(run, other))
    names = list(run.series)
    firsts = np.array([series.values[0] for series in run.series.values()])
    for other_name, series in other.series.items():
        near = np.abs(firsts - series.values[0]) <= 0.05 * np.abs(firsts) + 0.005
        yield from ((names[index], other_name, False) for index in np.flatnonzero(near)[:32])


def _align(series: Series, other: Series, alike: bool) -> tuple[Ints, Ints] | None:
    """The steps of the points that two curves share: at equal steps, one step apart, or in order on another axis."""
    shorter = min(len(series), len(other))
    needed = min(shorter, _EVIDENCE_POINTS) if alike else _EVIDENCE_POINTS
    for mine, theirs in _pairings(series, other):
        if len(mine) < needed:
            continue
        sample = slice(None, None, 1 + len(mine) // _SAMPLE_POINTS)
        values, other_values = series.values[mine[sample]], other.values[theirs[sample]]
        varied = alike or min(len(np.unique(values)), len(np.unique(other_values))) >= _EVIDENCE_POINTS
        if varied and agree(values, other_values).mean() >= 0.95:
            return series.steps[mine], other.steps[theirs]
    return None


def _pairings(series: Series, other: Series) -> Iterator[tuple[Ints, Ints]]:
    for shift in (0, 1, -1):
        places = np.searchsorted(series.steps, other.steps + shift).clip(max=len(series) - 1)
        shared = np.flatnonzero(series.steps[places] == other.steps + shift)
        yield places[shared], shared
    in_order = np.arange(min(len(series), len(other)))
    yield in_order, in_order
