"""Tells the points, params and artifacts that logbridge wrote to an MLflow run from those that people added."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from logbridge.codecs.mlflow.tags import MARK, RECORD, unpack
from logbridge.model.outline import Outline
from logbridge.model.series import Bools, Floats, Ints, Series

_STORED = ("curves", "their_points", "params", "their_params", "files", "lengths")
BEING_UPLOADED, INHERITED = -2, -3
"""In place of a file's size. An inherited file was in a run of release 0.1, and may be anyone's."""


def milliseconds(curve: Series) -> Ints:
    return np.zeros(len(curve), np.int64) if curve.times is None else np.rint(curve.times * 1000).astype(np.int64)


@dataclass(frozen=True)
class Ownership:
    """Stored under `own` in the run's record. Everything is named by its key in MLflow."""

    curves: dict[str, list[int]] = field(default_factory=dict)
    """Each curve's last step, and its latest time in milliseconds."""
    their_points: dict[str, list[list[int]]] = field(default_factory=dict)
    """The step and time of each point that people added within those bounds."""
    params: list[str] | None = None
    """The params that the source states. Release 0.1 kept no list."""
    their_params: dict[str, str] = field(default_factory=dict)
    """The source's value of each that a person had set first."""
    files: dict[str, int] | None = None
    """The size of each attachment. Release 0.1 kept no list."""
    lengths: dict[str, int] = field(default_factory=dict)
    """How many points each curve has, once the run is complete."""
    outline: Outline | None = None
    """In a run of release 0.1, only this says how long each curve was."""
    renamed: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, tags: Mapping[str, str]) -> "Ownership":
        record = unpack(RECORD, tags)
        if own := record.get("own"):
            return cls(**{name: own[name] for name in _STORED if name in own})
        points = unpack(MARK, tags).get("points")
        return cls(outline=Outline.parse(points) if points else None, renamed=record.get("curves", {}))

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _STORED}

    def own_points(self, key: str, curve: Series, likely: Bools | None = None) -> Bools:
        """If more points could be logbridge's than it wrote, it has the `likely` ones, and then the best timed."""
        times, own = milliseconds(curve), np.full(len(curve), key in self.curves or bool(self.outline))
        if key in self.curves:
            own = (curve.steps <= self.curves[key][0]) & (times <= self.curves[key][1])
        if theirs := {(step, time) for step, time in self.their_points.get(key, ())}:
            own &= [point not in theirs for point in zip(curve.steps.tolist(), times.tolist(), strict=True)]
        length = self.outline.length_of(self.renamed.get(key, key)) if self.outline else self.lengths.get(key)
        if length is not None and own.sum() > length:
            places = np.flatnonzero(own)
            places = places[np.argsort(curve.steps[places], kind="stable")]
            # Release 0.1 kept no bounds, and there people's points are the latest.
            doubts = [times[places] if self.outline else _distance_from_neighbours(times[places])]
            own[places[np.lexsort(doubts if likely is None else [*doubts, ~likely[places]])[length:]]] = False
        return own


def _distance_from_neighbours(times: Ints) -> Floats:
    usual = np.median(sliding_window_view(np.pad(times, 2, "reflect"), 5), axis=1)
    distances: Floats = np.abs(times - usual)
    return distances
