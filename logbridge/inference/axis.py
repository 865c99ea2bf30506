"""The step of every training row. A run has one axis, so that training and evaluation overlay."""

from itertools import pairwise

import numpy as np

from logbridge.inference.arrays import changes, falls, interval, latest
from logbridge.inference.loops import Loops
from logbridge.inference.runs import Launches
from logbridge.inference.thresholds import LARGEST_STEP
from logbridge.model.series import Bools, Floats, Ints


class Axis:
    def __init__(self, launches: Launches, single_run: bool) -> None:
        self.launches, self.loops, self.firsts = launches, launches.loops, launches.firsts
        self.positions, self.unit, self.counter = self.loops.positions, self.loops.unit, self.loops.counter
        self.lasts: Ints = np.append(self.firsts[1:], len(self.positions)) - 1
        self.begins_run = self.firsts == 0 if single_run else launches.begins_run
        starts, resumed = self.firsts[launches.begins_run], self.loops.gaps_with(self.positions[self.firsts])
        runs = [
            _steps(self.loops.take(slice(a, b)), resumed[a : b - 1]) for a, b in pairwise([*starts, len(resumed) + 1])
        ]
        for before, run in pairwise(runs) if single_run else []:  # each goes on from where the one before stopped
            run += min(before[-1] + (run[0] <= 0), LARGEST_STEP - run.max())
        self.steps: Ints = np.concatenate(runs)
        self.interval = int(interval(self.steps[:10_000]))

    def offsets(self, rows: Ints) -> Ints:
        """What some rows' steps add to their printed counts."""
        return self.steps[rows] - (self.counter.values[rows].astype(np.int64) if self.counter else 0)

    def cycles(self, rows: slice) -> Ints:
        """How many times the counter has started, by each of some rows."""
        assert self.counter
        return np.cumsum(np.append(True, falls(self.counter.values[rows])), dtype=np.int64)

    def row_at(self, positions: Ints) -> Ints:
        """The training row that the log had reached at some positions, or else the first."""
        return latest(self.positions, positions).clip(0)

    @property
    def name(self) -> str:
        if self.counter is None:
            return "the order of the lines"
        if self.unit == "batch":
            return f"epoch and {self.counter.counter_word or 'batch'}"
        unnamed = "the bar's count" if self.loops.on_bar else "an unnamed counter"
        return self.counter.name if self.counter.base else unnamed


def _steps(run: Loops, resumed: Bools) -> Ints:
    """The counter, plus the lengths of the cycles that it has been through."""
    counter, in_batches = run.counter, run.unit == "batch"
    if counter is None:
        return np.arange(1, len(run.positions) + 1)
    is_new = falls(counter.values) & (in_batches or ~resumed)
    is_new |= changes(run.epoch.values)[1:] if in_batches and run.epoch else False
    if not in_batches and not is_new.any():
        return counter.values.astype(np.int64)
    starts = np.append(0, np.flatnonzero(is_new) + 1)
    highest = np.maximum.reduceat(counter.values, starts)
    lengths = highest + (counter.values.min() == 0)
    passed, before = 1.0 - resumed[starts[1:] - 1], 0.0
    if in_batches:  # an epoch's length is its announced total, else the highest count
        total = highest * np.nan if counter.total is None else counter.total[starts]
        lengths = np.where((total >= highest) & (total < LARGEST_STEP), total, lengths.max())
    if in_batches and run.epoch:
        epochs = run.epoch.values[starts]
        passed = np.where(passed, np.maximum(np.diff(epochs), 1), np.diff(epochs))
        before = max(epochs[0] - 1, 0) * lengths[0]
    offsets = before + np.append(0, np.cumsum(lengths[:-1] * passed))
    steps: Floats = counter.values + np.repeat(offsets, np.diff(starts, append=len(counter.values)))
    return steps.clip(-1, LARGEST_STEP).astype(np.int64)
