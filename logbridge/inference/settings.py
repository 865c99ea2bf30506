"""Which of a log's settings apply to each of its runs."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from logbridge.inference.arrays import END, START, latest
from logbridge.inference.axis import Axis
from logbridge.inference.columns import Template
from logbridge.inference.thresholds import BLOCK, RECURS
from logbridge.model.observations import Mark, Param

_Stated = TypeVar("_Stated", Mark, Param)
position_of = attrgetter("position")


def between(stated: Sequence[_Stated], start: int, end: int) -> list[_Stated]:
    return list(stated[bisect_left(stated, start, key=position_of) : bisect_left(stated, end, key=position_of)])


def reports_progress(template: Template) -> bool:
    """Whether lines recur with a counter or a changing result. `epochs: 20` may rise from launch to launch too."""
    is_counted = any(one.name.lower() not in ("epochs", "steps", "iterations") for one in template.moving_counters)
    if len(template) >= RECURS and is_counted:
        return template.has_score or not template.measures
    is_ranked = template.rank is not None and any(one.moves for one in template.measures)
    return is_ranked or (len(template) > BLOCK and any(one.is_result and one.moves for one in template.measures))


def off_lines(params: list[Param], templates: list[Template]) -> list[Param]:
    """The settings that stand on none of some kinds of line. `loss: 0.5` reads as either."""
    stated = np.array([param.position for param in params], np.int64)
    end = stated.max(initial=START)
    rows = np.concatenate([stated[:0], *(one.positions[: latest(one.positions, end) + 1] for one in templates)])
    return [param for param, taken in zip(params, np.isin(stated, rows).tolist(), strict=True) if not taken]


class Settings:
    """Hands out each run's params, in order. A fold that prints few settings keeps those printed before it."""

    def __init__(self, params: list[Param], axis: Axis, free_text: bool) -> None:
        self._params, self._axis, self._free_text = sorted(params, key=position_of), axis, free_text
        self._earlier: dict[str, Any] = {}
        # What is stated after the last launch, and was not before the first, sums each launch up.
        self._summary_names = {one.name for one in between(self._params, axis.positions[-1], END)}
        self._summary_names -= {one.name for one in between(self._params, START, axis.positions[0])}

    def of_run(self, launches: range) -> dict[str, Any]:
        if not self._free_text:
            return {param.name: param.value for param in self._params}
        own = {param.name: param.value for launch in launches for param in self._of_launch(launch)}
        is_restated = len(own.keys() & self._earlier.keys()) > len(self._earlier) / 2
        self._earlier = own if is_restated else self._earlier | own
        rows = slice(self._axis.firsts[launches[0]], self._axis.lasts[launches[-1]] + 1)
        repeats = self._axis.launches.repeats.items()
        return self._earlier | {name: int(values[rows][0]) for name, values in repeats if np.ptp(values[rows]) == 0}

    def _of_launch(self, launch: int) -> list[Param]:
        """Those stated between the launch before and this one's first training row."""
        axis, restated = self._axis, self._axis.launches.restated
        start = axis.positions[axis.lasts[launch - 1]] + 1 if launch else START
        end = axis.positions[axis.firsts[launch]]
        # What comes well before the settings are stated again is the last launch's summary or crash report.
        start = (restated[(restated > start) & (restated < end)] - BLOCK).max(initial=start)
        return [one for one in between(self._params, start, end) if not launch or one.name not in self._summary_names]
