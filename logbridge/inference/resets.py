"""Finds the resets: where the outermost counter goes back, or the job is launched again."""

from collections import defaultdict

import numpy as np

from logbridge.inference.arrays import equal, falls, interval, latest, share
from logbridge.inference.columns import Template
from logbridge.inference.loops import Loops
from logbridge.inference.thresholds import RECURS
from logbridge.model.observations import Param
from logbridge.model.run import Bools, Ints


def restated_settings(params: list[Param], positions: Ints) -> Ints:
    """Where settings from before the first training row begin to be stated again."""
    opening = {param.name for param in params if param.position < positions[0]}
    again = [param for param in params if param.position > positions[0] and param.name in opening]
    by_gap: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for param, gap in zip(again, np.searchsorted(positions, [param.position for param in again]).tolist(), strict=True):
        by_gap[gap][param.name] = param.position
    enough = max(2, min(RECURS, len(opening)))
    found = sorted(min(names.values()) for names in by_gap.values() if len(names) >= enough)
    # What comes back every few rows is a report.
    return np.array(found if len(found) <= max(2, len(positions) / 4) else [], np.int64)


def gaps_with(loops: Loops, positions: Ints | list[int]) -> Bools:
    """Which gaps between neighbouring training rows hold one of some positions."""
    gaps = np.zeros(len(loops.positions) + 1, bool)
    gaps[np.searchsorted(loops.positions, positions)] = True
    return gaps[1:-1]


def find_resets(loops: Loops, interruptions: Ints, training: list[Template]) -> tuple[Loops, Ints]:
    """The loops less the rows that only look like a launch, and the row after each reset."""
    is_reset = _resets(loops, gaps_with(loops, interruptions))
    for real_rows in (_without_stragglers, _in_launches_that_train):
        if is_reset.any() and not (rows := real_rows(loops, is_reset, interruptions, training)).all():
            loops = loops.take(rows)
            is_reset = _resets(loops, gaps_with(loops, interruptions))
    return loops, np.flatnonzero(is_reset) + 1


def _resets(loops: Loops, interrupted: Bools) -> Bools:
    """A counter that stands still is reset only across an interruption."""
    change = np.diff(loops.epoch.values) if loops.epoch else None
    if loops.step is None:
        if change is None:
            return interrupted
        return np.where(change == 0, interrupted & (share(change != 0) > 0.5), change < 0)
    # A bar is drawn once more after a crash.
    fell: Bools = falls(loops.step.values) | (interrupted & (np.diff(loops.step.values) == 0) & (not loops.on_bar))
    if change is None:
        return fell & interrupted if loops.unit == "batch" else fell
    if loops.unit != "batch":
        return fell & (change <= 0)
    # Batches that start again within most epochs are phases of it.
    again = fell & (change == 0)
    has_phases = np.count_nonzero(again & ~interrupted) >= max(2, np.count_nonzero(change > 0) / 2)
    return np.where(change < 0, True, again & interrupted if has_phases else again)


def _without_stragglers(loops: Loops, is_reset: Bools, interruptions: Ints, training: list[Template]) -> Bools:
    """Some rows go back with no launch behind them: a slow rank's line, or a replay of the best one."""
    is_late = np.zeros(len(loops.positions), bool)
    if (counter := loops.step or loops.epoch) is None:
        return ~is_late
    counts = loops.epoch.values if loops.epoch and falls(loops.epoch.values)[is_reset].all() else counter.values
    change, lag = np.diff(counter.values), 2 * interval(counter.values)
    has_ranks = loops.step is not None and not training[0].records.bar and share(change == 0) > 0.3
    for row in (np.flatnonzero(is_reset & ~gaps_with(loops, interruptions)) + 1).tolist():
        if has_ranks and -change[row - 1] <= lag:
            is_late[row] = True
        elif row == len(counts) - 1 or counts[row + 1] >= counts[row - 1] > counts[row] + 1:
            is_late[row] = counts[row] > max(counts[0], 1) or _is_replay(loops.positions[row], training)
    return ~is_late


def _is_replay(position: int, training: list[Template]) -> bool:
    for template in training:
        row = int(np.searchsorted(template.positions, position))
        if row < len(template) and template.positions[row] == position and template.counters:
            same = [equal(one.values[:row], one.values[row : row + 1]) for one in template.measures]
            return bool(np.all(same, axis=0).any())
    return False


def _in_launches_that_train(loops: Loops, is_reset: Bools, _: Ints, training: list[Template]) -> Bools:
    """The bar of a download or of the closing test also counts from 0."""
    launch = np.append(0, np.cumsum(is_reset))
    trained = [launch[latest(loops.positions, one.positions).clip(0)] for one in training]
    return np.isin(launch, np.concatenate(trained))
