"""Finds one training in two groups of files, such as a notebook's table and a W&B run in another folder.

Only groups of different kinds of file are compared, since two of one kind with the same values are seeded repeats.
The decision rests on a few values of each run, which the scan cache keeps, so that no file has to be read for it.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from logbridge.knowledge.vocabulary import is_result
from logbridge.loading import merging
from logbridge.loading.agreement import is_held_out, is_telling, matches, meaning
from logbridge.loading.continuation import stable_params
from logbridge.loading.rules import TWIN
from logbridge.model.digests import digest
from logbridge.model.origin import ORIGIN_TAG
from logbridge.model.precision import last_place, shared_digits
from logbridge.model.run import Run
from logbridge.model.series import Floats

Key = TypeVar("Key", bound=Hashable)
_SAMPLED = np.array(sorted({int(1.5**power) - 1 for power in range(32)}))  # the first values, then ever fewer
_CURVES = 12
_PROVING_DIGITS = 16
_EXACT_LENGTH = 9  # characters of a value that was not rounded for printing
_PROVING_FINALS = 3
_FLOAT32_ERROR = 1e-6
# Each record has its own name and version, and the Trainer's state holds these as it worked them out.
_RESTATED = re.compile(r"(^|[._/])(name|version|id)$|(logging|eval|save)_steps|num_train_epochs")


@dataclass(frozen=True)
class Sketch:
    """Enough of a run to recognise its values in another file. The scan cache stores it as JSON."""

    curves: list[list[float]]
    paces: list[str]
    """For each of those, a hash of what its name means and of the steps between its first points."""
    rank: list[float]
    """Of two records of one training, the one with the higher rank gives the run its name and steps."""
    origin: str
    """A hash of its id in a tracker."""
    ends: list[str]
    """Hashes of its curves' last points with their exact times, which even a thinned download of a curve keeps."""
    finals: list[str]
    """Hashes of its results' last values, if exact. These tell a training that has too few points to sample."""
    held_out: list[int]
    """The indexes of the curves that are validation or test results."""
    settings: dict[str, str]
    """Hashes of the params that two records of one training would state alike."""


def sketch_of(run: Run) -> Sketch:
    names = sorted(filter(is_telling, run.series), key=lambda name: not is_result(name))
    samples = {
        name: run.series[name].values[_SAMPLED[: _SAMPLED.searchsorted(len(run.series[name]))]] for name in names
    }
    varied = [name for name, one in samples.items() if np.isfinite(one).all() and len(set(one.tolist())) > 1][:_CURVES]
    paces = [digest(sorted(meaning(name)), np.diff(run.series[name].steps[:2]).tolist())[:8] for name in varied]
    origin = run.tags.get(ORIGIN_TAG)
    rank = [bool(origin), not run.files[0].name.endswith(".ipynb"), *merging.precedence(run)] if run.series else []
    timed = [run.series[name] for name in names[: 4 * _CURVES]]
    lasts = [(one.times[-1], one.values[-1]) for one in timed if one.times is not None and one.times[-1] % 1 > 0]
    ends = sorted({digest(f"{time:.3f} {value:.4g}")[:12] for time, value in lasts})
    exact = [name for name in filter(is_result, names) if len(repr(float(run.series[name].values[-1]))) > _EXACT_LENGTH]
    finals = sorted({digest(f"{run.series[name].values[-1]:.6g}")[:12] for name in exact[:_CURVES]})
    if run.traits.is_export:
        return Sketch([], [], rank, "", [], [], [], {})
    curves = [samples[name].tolist() for name in varied]
    held_out = [index for index, name in enumerate(varied) if is_held_out(name)]
    stated = {
        name: text for name, value in run.params.items() if not _RESTATED.search(name) and (text := _plain(value))
    }
    return Sketch(curves, paces, rank, digest(origin) if origin else "", ends, finals, held_out, stable_params(stated))


def _plain(value: object) -> str:
    """Return a number or a word as any format would spell it. Empty for other values, and for "not set" (-1, None)."""
    text = str(value).casefold()
    with suppress(ValueError):
        number = float({"true": "1", "false": "0"}.get(text, text))
        return f"{number:.6g}" if number >= 0 else ""
    return text if re.fullmatch(r"[\w-]+", text) and text not in ("none", "null", "auto") else ""


class Twins(Generic[Key]):
    """The sketches of the groups seen so far. A run is known by its group's key and its index there."""

    def __init__(self) -> None:
        self._sketches: dict[tuple[Key, int], Sketch] = {}
        self._facts: dict[Key, tuple[str, dict[str, object]]] = {}
        self._by_kind: dict[str, _Curves[Key]] = defaultdict(_Curves)
        self._by_end: dict[str, dict[str, tuple[Key, int]]] = defaultdict(dict)
        self._by_final: dict[str, dict[str, tuple[Key, int]]] = defaultdict(dict)
        self._pairs: list[tuple[float, tuple[Key, int], tuple[Key, int]]] = []

    def add(self, key: Key, kind: str, params: dict[str, object], sketches: list[Sketch]) -> bool:
        """Add a group, with the params of its path. Return whether an earlier one may hold one of its trainings."""
        before = len(self._pairs)
        self._facts[key] = kind, params
        for index, sketch in enumerate(sketches if kind else ()):
            self._sketches[key, index] = sketch
            for other in (curves for other_kind, curves in self._by_kind.items() if other_kind != kind):
                for run, (count, digits) in other.like(sketch).items():
                    fewest = min(len(sketch.curves), len(self._sketches[run].curves))
                    # Curves of one name and pace must agree, or what is shared is only a schedule or a baseline.
                    namesakes = len({*sketch.paces} & {*self._sketches[run].paces})
                    is_enough = digits >= _PROVING_DIGITS and 4 * count >= max(fewest, 3 * namesakes)
                    if is_enough and not _differ_in_validation(sketch, self._sketches[run]):
                        self._pairs.append((digits, run, (key, index)))
            self._pairs += [
                (math.inf, run, (key, index)) for run in _holders(self._by_end, sketch.ends, kind, (key, index))
            ]
            finals = _holders(self._by_final, sketch.finals, kind, (key, index))
            self._pairs += [(count, run, (key, index)) for run, count in finals.items() if count >= _PROVING_FINALS]
            self._by_kind[kind].add((key, index), sketch)
        return len(self._pairs) > before

    def leaders(self, order: Iterable[Key]) -> dict[tuple[Key, int], tuple[Key, int]]:
        """Map each run that is a second record of a training to the run that it joins, among the groups in `order`."""
        places = {key: place for place, key in enumerate(order)}
        pairs = [(-digits, sorted((places[key], index) for key, index in runs), runs)
                 for digits, *runs in self._pairs if all(key in places for key, _ in runs)]  # fmt: skip
        sets: dict[tuple[Key, int], list[tuple[Key, int]]] = {}
        for doubt, _, (one, other) in sorted(pairs, key=lambda pair: pair[:2]):
            together = [*sets.get(one, [one]), *sets.get(other, [other])]
            if self._may_be_one(together, is_certain=doubt == -math.inf):
                sets |= dict.fromkeys(together, together)
        found = {
            run: max(runs, key=lambda one: (self._sketches[one].rank, -places[one[0]])) for run, runs in sets.items()
        }
        return {run: found[run] for run in sorted(found, key=lambda run: (places[run[0]], run[1])) if found[run] != run}

    def _may_be_one(self, runs: list[tuple[Key, int]], is_certain: bool) -> bool:
        """A training has one id in a tracker, one value for each param, and mostly one record of a kind."""
        if len({key for key, _ in runs}) < len(runs):  # the rules have told the runs of one group apart
            return False
        facts = [self._facts[key] for key, _ in runs]
        params = {(name, repr(value)) for _, stated in facts for name, value in stated.items()}
        origins = {self._sketches[run].origin for run in runs} - {""}
        kinds_fit = is_certain or len({kind for kind, _ in facts}) == len(runs)
        settings = set() if is_certain else {one for run in runs for one in self._sketches[run].settings.items()}
        return (
            kinds_fit and len(origins) < 2 and len(dict(params)) == len(params) and len(dict(settings)) == len(settings)
        )


def _differ_in_validation(sketch: Sketch, other: Sketch) -> bool:
    """Return whether both have a held-out result of one name and pace, and `other` has the values of none."""
    if not any(sketch.paces[index] in other.paces for index in sketch.held_out):
        return False
    curves = _Curves[int]()
    curves.add((0, 0), other)
    return not curves.like(replace(sketch, curves=[sketch.curves[index] for index in sketch.held_out]))


def _holders(
    index: dict[str, dict[str, tuple[Key, int]]], values: list[str], kind: str, run: tuple[Key, int]
) -> Counter[tuple[Key, int]]:
    """Enter a run under each of its values, and count how many of them the first runs of other kinds have."""
    for value in values:
        index[value].setdefault(kind, run)
    return Counter(other for value in values for other_kind, other in index[value].items() if other_kind != kind)


class _Curves(Generic[Key]):
    """The sampled curves of one kind of group, as a table that a curve is compared with at once."""

    def __init__(self) -> None:
        self._runs: list[tuple[Key, int]] = []
        self._curves: list[list[float]] = []
        self._values = self._units = np.zeros((0, len(_SAMPLED)))

    def add(self, run: tuple[Key, int], sketch: Sketch) -> None:
        self._runs += [run] * len(sketch.curves)
        self._curves += sketch.curves

    def like(self, sketch: Sketch) -> dict[tuple[Key, int], tuple[int, float]]:
        """Return how many curves and digits each run shares with the sketch."""
        if new := [_padded(curve) for curve in self._curves[len(self._values) :]]:
            self._values = np.vstack([self._values, *(values for values, _ in new)])
            self._units = np.vstack([self._units, *(units for _, units in new)])
        found: dict[tuple[Key, int], tuple[int, float]] = {}
        for curve in {tuple(one): one for one in sketch.curves}.values():
            values, units = _padded(curve)
            rows = np.arange(len(self._values))
            for part in (slice(1, 2), slice(None)):  # one value rules out nearly all
                allowed = np.maximum(self._units[rows, part], units[part]) / 2 + _FLOAT32_ERROR * np.abs(values[part])
                rows = rows[~(np.abs(self._values[rows, part] - values[part]) > allowed).any(axis=1)]
            for run, row in {self._runs[row]: row for row in rows}.items():
                length = min(len(curve), len(self._curves[row]))
                count, digits = found.get(run, (0, 0))
                found[run] = count + 1, digits + shared_digits(values[:length], self._values[row, :length])
        return found


def _padded(curve: list[float]) -> tuple[Floats, Floats]:
    """Return a curve's values and the units of their last digits, each filled up with NaN."""
    values, padding = np.array(curve), np.full(len(_SAMPLED) - len(curve), np.nan)
    return np.append(values, padding), np.append(last_place(values), padding)


@np.errstate(all="ignore")
def absorb(run: Run, twin: Run) -> None:
    """Add to a run what only its second record has. The run keeps its id and name."""
    assert run.identity and twin.identity
    found = matches(run, twin)
    merging.record(run, twin.files[0], TWIN, {"shared_curves": len(found)})
    merging.merge(run, twin, found, prefixes=True)
    # The other runs of the twin's files are no earlier readings of this one.
    run.identity = replace(run.identity, siblings=run.identity.siblings | (twin.identity.siblings - {twin.id}))
