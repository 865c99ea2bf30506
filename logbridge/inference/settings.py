"""Which of a log's settings apply to each of its runs."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar

import numpy as np

from logbridge.inference.arrays import END, START, latest, positions_of
from logbridge.inference.columns import Template
from logbridge.inference.thresholds import BLOCK, COMPARED, RECURS
from logbridge.knowledge.vocabulary import is_result
from logbridge.model.observations import Mark, Param
from logbridge.model.series import Ints

_Stated = TypeVar("_Stated", Mark, Param)
position_of = attrgetter("position")


def between(stated: Sequence[_Stated], start: int, end: int) -> list[_Stated]:
    return list(stated[bisect_left(stated, start, key=position_of) : bisect_left(stated, end, key=position_of)])


def reports_progress(template: Template) -> bool:
    """Whether lines recur with a counter or a changing result. `epochs: 20` may rise from launch to launch too."""
    counters = (one for one in template.counters if one.base not in ("epochs", "steps", "iterations"))
    if len(template) >= RECURS and any(one.moves for one in counters):
        return template.has_score or not template.measures
    return any(one.moves and (template.rank or (len(template) > BLOCK and one.is_result)) for one in template.measures)


def off_lines(params: list[Param], templates: list[Template]) -> list[Param]:
    """The settings that stand on none of some kinds of line. `loss: 0.5` reads as either."""
    stated = np.array([param.position for param in params], np.int64)
    rows = positions_of(one.positions[: latest(one.positions, stated.max(initial=START)) + 1] for one in templates)
    return [param for param, taken in zip(params, np.isin(stated, rows).tolist(), strict=True) if not taken]


def restated_settings(params: list[Param], training: Ints) -> Ints:
    """Where settings from before the first training row begin to be stated again. A report comes back more often."""
    opening = {param.name for param in params if param.position < training[0] and not is_result(param.name)}
    by_gap: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for param in (param for param in params if param.position > training[0] and param.name in opening):
        by_gap[int(np.searchsorted(training, param.position))][param.name] = param.position
    found = sorted(min(names.values()) for names in by_gap.values() if len(names) >= max(2, min(RECURS, len(opening))))
    # Only the first lines of a kind are read as settings, so a report may seem to end long before training does.
    rows = np.searchsorted(training, found[-1]) if len(found) > COMPARED else len(training)
    return np.array(found if len(found) <= max(2, rows / 4) else [], np.int64)


def settings_by_launch(params: list[Param], firsts: Ints, lasts: Ints, restated: Ints) -> list[list[Param]]:
    """Those stated between each launch's first training row and the last of the launch before."""
    params = sorted(params, key=position_of)
    found = [between(params, START, firsts[0])]
    # What is stated after the last launch, and was not before the first, sums each launch up.
    summing_up = {one.name for one in between(params, lasts[-1], END)} - {one.name for one in found[0]}
    for start, end in zip(lasts[:-1] + 1, firsts[1:], strict=True):
        # What comes well before the settings are stated again is the last launch's summary or crash report.
        start = (restated[(restated > start) & (restated < end)] - BLOCK).max(initial=start)
        found.append([one for one in between(params, start, end) if one.name not in summing_up])
    return found
