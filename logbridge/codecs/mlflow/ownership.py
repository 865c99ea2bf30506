"""Tells the points, params and artifacts that logbridge wrote to an MLflow run from those that people added."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from logbridge.codecs.mlflow.tags import MARK, RECORD, unpack
from logbridge.model.outline import Outline
from logbridge.model.series import Bools, Ints, Series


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
    their_params: list[str] = field(default_factory=list)
    """Those of them that a person had set first."""
    files: dict[str, int] | None = None
    """The size of each attachment. Release 0.1 kept no list."""
    outline: Outline | None = None
    """In a run of release 0.1, only this says how long each curve was."""
    renamed: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, tags: Mapping[str, str]) -> "Ownership":
        record = unpack(RECORD, tags)
        if own := record.get("own"):
            return cls(own["curves"], own["their_points"], own["params"], own["their_params"], own["files"])
        points = unpack(MARK, tags).get("points")
        return cls(outline=Outline.parse(points) if points else None, renamed=record.get("curves", {}))

    def to_json(self) -> dict[str, Any]:
        theirs = {"their_points": self.their_points, "their_params": self.their_params}
        return {"curves": self.curves, "params": self.params, "files": self.files, **theirs}

    def own_points(self, key: str, curve: Series) -> Bools:
        times = milliseconds(curve)
        if self.outline:  # people's points are the latest
            length = self.outline.length_of(self.renamed.get(key, key))
            own: Bools = np.argsort(np.argsort(times, kind="stable")) < (len(curve) if length is None else length)
            return own
        if key not in self.curves:
            return np.zeros(len(curve), bool)
        own = (curve.steps <= self.curves[key][0]) & (times <= self.curves[key][1])
        if theirs := {(step, time) for step, time in self.their_points.get(key, ())}:
            own &= [point not in theirs for point in zip(curve.steps.tolist(), times.tolist(), strict=True)]
        return own
