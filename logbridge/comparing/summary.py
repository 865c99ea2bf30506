"""What comparing needs to know of a run. It is small, so that it can be cached and sent between processes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logbridge.knowledge.metrics import Direction, direction, parsed
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.transform.names import select_names
from logbridge.transform.scales import Scale, scales_of

_SELECTABLE = 6  # curves of a run by which `--select` can choose without reading the run again
_DRAWN_POINTS = 500
_SPLIT_ORDER = ("val", "eval", "test", None, "train")

Point = tuple[int, float]


@dataclass(frozen=True)
class Question:
    """The names or globs for which a summary must hold more than a curve's extremes."""

    select: str | None = None
    drawn: tuple[str, ...] | None = None
    """None if nothing is drawn. Empty for the metrics that may be chosen by default."""


@dataclass(frozen=True)
class CurveFigures:
    last: float
    extremes: dict[Direction, Point]
    """The first step of the lowest and of the highest finite value. Empty if no value is finite."""
    at: list[Point | None]
    """The point that counts at each of the run's `steps`."""
    drawn: tuple[list[float], list[float]] | None = None
    """Steps and values for a figure."""


@dataclass(frozen=True)
class Summary:
    name: str
    status: str
    step_from: str | None
    params: dict[str, Any]
    tags: dict[str, str]
    curves: dict[str, CurveFigures]
    steps: list[int]
    """Those that `--select` may choose."""
    scales: dict[str, Scale]
    printed: dict[str, str]
    """The names that curves had before `--names common`."""
    percentages: list[str]
    """The curves that it divided by 100, by those names."""
    unmatched: list[tuple[str, str]]
    """The code and message of each notice that a correction matched nothing."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Summary":
        curves = {name: CurveFigures(**one) for name, one in fields["curves"].items()}
        return replace(cls(**fields), curves=curves)

    def answers(self, question: Question) -> bool:
        selected = select_names(self.curves, question.select) if question.select else []
        steps = {step for name in selected for step, _ in self.curves[name].extremes.values()}
        return steps <= {*self.steps} and all(self.curves[name].drawn for name in _drawn([*self.curves], question))


def summarise(run: Run, question: Question) -> Summary:
    extremes = {name: _extremes(curve) for name, curve in run.series.items()}
    selectable = sorted(filter(direction, run.series), key=preference)[:_SELECTABLE]
    selectable += select_names(run.series, question.select) if question.select else []
    steps = sorted({step for name in selectable for step, _ in extremes[name].values()})
    drawn = _drawn([*run.series], question)
    curves = {
        name: CurveFigures(
            float(curve.values[-1]),
            extremes[name],
            _points_at(curve, steps, is_exact=split_of(name) in ("val", "eval", "test")),
            _line(curve) if name in drawn else None,
        )
        for name, curve in run.series.items()
    }
    reported = {notice.code: (notice.sample or "").split("\n") for notice in run.notices}
    printed = {new: old for old, _, new in (pair.partition("\t") for pair in reported.get("common-names", ()))}
    facts = (run.name, run.status, run.step_from, run.params, run.tags)
    percentages = reported.get("percentages-to-fractions", [])
    unmatched = [(one.code, one.message) for one in run.notices if one.code in ("no-such-curve", "no-such-param")]
    return Summary(*facts, curves, steps, scales_of(run), printed, percentages, unmatched)


def split_of(name: str) -> str | None:
    return parsed(name).split


def preference(name: str) -> tuple[int, float]:
    """Sorts validation metrics first, and among them the well-known ones."""
    parts = parsed(name)
    is_plain = parts.metric and parts.rest == parts.metric.name
    return _SPLIT_ORDER.index(parts.split), parts.metric.rank if parts.metric and is_plain else np.inf


def _drawn(names: list[str], question: Question) -> set[str]:
    if question.drawn is None:
        return set()
    globs = [*question.drawn, *filter(None, [question.select])]
    named = {name for glob in globs for name in select_names(names, glob)}
    return named if question.drawn else named | {*filter(direction, names)}


def _extremes(curve: Series) -> dict[Direction, Point]:
    finite = curve.take(np.isfinite(curve.values))
    places: dict[Direction, Any] = {"min": finite.values.argmin(), "max": finite.values.argmax()} if len(finite) else {}
    return {which: (int(finite.steps[at]), float(finite.values[at])) for which, at in places.items()}


def _points_at(curve: Series, steps: list[int], is_exact: bool) -> list[Point | None]:
    """A training curve counts with its latest point. An evaluation of another step is of another checkpoint."""
    rows = (np.searchsorted(curve.steps, steps, "right") - 1).tolist()
    points = [(int(curve.steps[row]), float(curve.values[row])) for row in rows]
    return [
        point if row >= 0 and np.isfinite(point[1]) and (point[0] == step or not is_exact) else None
        for step, row, point in zip(steps, rows, points, strict=True)
    ]


@np.errstate(over="ignore", invalid="ignore")
def _line(curve: Series) -> tuple[list[float], list[float]]:
    """A long curve as the means of equal stretches."""
    starts = np.arange(0, len(curve), -(-len(curve) // _DRAWN_POINTS))
    counts = np.diff(starts, append=len(curve))
    steps, values = (np.add.reduceat(column.astype(float), starts) / counts for column in (curve.steps, curve.values))
    return steps.tolist(), values.tolist()
