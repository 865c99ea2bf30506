"""Finds the resets: where the outermost counter goes back, or the job is launched again."""

import numpy as np

from logbridge.inference.arrays import falls, interval, latest, share
from logbridge.inference.columns import Template
from logbridge.inference.loops import Loops
from logbridge.inference.thresholds import FEW
from logbridge.knowledge.vocabulary import is_result
from logbridge.model.series import Bools, Ints


def find_resets(loops: Loops, interruptions: Ints, training: list[Template]) -> tuple[Loops, Ints]:
    """The loops less the rows that only look like a launch, and the row after each reset."""
    if (is_reset := _resets(loops, interruptions)).any() and loops.outermost:
        loops = loops.take(~_stragglers(loops, is_reset & ~loops.gaps_with(interruptions)))
        # The bar of a download or of the closing test also counts from 0.
        launch = np.append(0, np.cumsum(_resets(loops, interruptions)))
        trained = [launch[latest(loops.positions, one.positions).clip(0)] for one in training]
        loops = loops.take(np.isin(launch, np.concatenate(trained)))
        is_reset = _resets(loops, interruptions)
    return loops, np.flatnonzero(is_reset) + 1


def reopenings(loops: Loops, headings: dict[str, Ints]) -> list[Ints]:
    """Where lines that opened the log come again, if they never do as training moves on: `Loading the data`."""
    moves_on = np.atleast_1d(np.any([np.diff(one.values) > 0 for one in (loops.epoch, loops.step) if one], axis=0))
    # A table's header comes again with each phase of one training.
    opening = (at for text, at in headings.items() if at[0] < loops.positions[0] < at[-1] and not is_result(text))
    return [at for at in opening if share(moves_on[loops.gaps_with(at)]) <= FEW] if share(moves_on) > 0.5 else []


def _resets(loops: Loops, interruptions: Ints) -> Bools:
    """A counter that stands still is reset only across an interruption. A bar is drawn once more after a crash."""
    interrupted, change = loops.gaps_with(interruptions), np.diff(loops.epoch.values) if loops.epoch else None
    if loops.step is None:
        return interrupted if change is None else np.where(change, change < 0, interrupted & (share(change != 0) > 0.5))
    fell: Bools = falls(loops.step.values) | (interrupted & (np.diff(loops.step.values) == 0) & (not loops.on_bar))
    if loops.unit != "batch" or change is None:
        return fell & (interrupted if loops.unit == "batch" else True if change is None else change <= 0)
    # Batches that start again within most epochs are phases of it.
    again = fell & (change == 0)
    has_phases = np.count_nonzero(again & ~interrupted) >= max(2, np.count_nonzero(change > 0) / 2)
    return np.where(change < 0, True, again & interrupted if has_phases else again)


def _stragglers(loops: Loops, is_reset: Bools) -> Bools:
    """Some rows go back with no launch behind them: a slow rank's line, or one that quotes an earlier step."""
    counter = loops.step or loops.epoch
    assert counter
    counts = loops.epoch.values if loops.epoch and falls(loops.epoch.values)[is_reset].all() else counter.values
    change = np.diff(counter.values)
    has_ranks = loops.step is not None and not loops.on_bar and share(change == 0) > 0.3
    is_passed = (np.append(counts[2:], np.inf) >= counts[:-1]) & (counts[:-1] > counts[1:] + 1)
    is_passed[-1] = True
    is_late = (has_ranks & (-change <= 2 * interval(counter.values))) | (is_passed & (counts[1:] > max(counts[0], 1)))
    return np.append(False, is_reset & is_late)
