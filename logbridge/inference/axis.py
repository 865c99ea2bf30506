"""The step of every training row. A run has one axis, so that training and evaluation overlay."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from logbridge.inference.arrays import changes, falls, interval, latest
from logbridge.inference.columns import Column
from logbridge.inference.loops import Loops
from logbridge.inference.runs import Launches
from logbridge.inference.thresholds import LARGEST_STEP
from logbridge.model import vocabulary
from logbridge.model.run import Bools, Floats, Ints


class Axis:
    def __init__(self, launches: Launches, single_run: bool) -> None:
        self.launches, self.loops, self.firsts = launches, launches.loops, launches.firsts
        self.positions, self.unit, self.counter = self.loops.positions, self.loops.unit, self.loops.counter
        self.lasts: Ints = np.append(self.firsts[1:], len(self.positions)) - 1
        resumed = np.zeros(len(self.positions), bool)
        resumed[self.firsts] = True
        starts = self.firsts[launches.begins_run]
        runs = pairwise([*starts.tolist(), len(self.positions)])
        self.steps: Ints = np.concatenate([_steps(self.loops.take(slice(a, b)), resumed[a + 1 : b]) for a, b in runs])
        self.begins_run = self.firsts == 0 if single_run else launches.begins_run
        if single_run:  # each run goes on from where the one before stopped
            gains = np.append(0, self.steps[starts[1:] - 1] + (self.steps[starts[1:]] <= 0))
            self.steps += np.repeat(np.cumsum(gains), np.diff(starts, append=len(self.steps)))
            self.steps = self.steps.clip(-1, LARGEST_STEP)

    @cached_property
    def offsets(self) -> Ints:
        """What each row's step adds to its printed count."""
        return self.steps - self.counter.values.astype(np.int64) if self.counter else self.steps

    @cached_property
    def interval(self) -> int:
        return int(interval(self.steps[:10_000]))

    @property
    def name(self) -> str:
        if self.counter is None:
            return "the order of the lines"
        name = self.counter.name if vocabulary.words(self.counter.name) - set(vocabulary.SPLITS) else ""
        if self.unit == "batch":
            return f"epoch and {vocabulary.counter_word(name) or 'batch'}"
        return name or ("the bar's count" if self.loops.on_bar else "an unnamed counter")

    def row_at(self, positions: Ints) -> Ints:
        """The training row that the log had reached at some positions, or else the first."""
        return latest(self.positions, positions).clip(0)


def _steps(run: Loops, resumed: Bools) -> Ints:
    """The counter, plus the lengths of the cycles that it has been through."""
    counter, in_batches = run.counter, run.unit == "batch"
    if counter is None:
        return np.arange(1, len(run.positions) + 1)
    is_new = falls(counter.values)
    if not in_batches:
        is_new &= ~resumed
    elif run.epoch:
        is_new |= changes(run.epoch.values)[1:]
    if not in_batches and not is_new.any():
        return counter.values.astype(np.int64)
    starts = np.append(0, np.flatnonzero(is_new) + 1)
    lengths = _lengths(counter, starts, in_batches)
    passed, before = 1.0 - resumed[starts[1:] - 1], 0.0
    if in_batches and run.epoch:
        epochs = run.epoch.values[starts]
        passed = np.where(passed, np.maximum(np.diff(epochs), 1), np.diff(epochs))
        before = max(epochs[0] - 1, 0) * lengths[0]
    offsets = before + np.append(0, np.cumsum(lengths[:-1] * passed))
    steps: Floats = counter.values + np.repeat(offsets, np.diff(starts, append=len(counter.values)))
    return steps.clip(-1, LARGEST_STEP).astype(np.int64)


def _lengths(counter: Column, starts: Ints, in_batches: bool) -> Floats:
    """Of each cycle of a counter. An epoch's length is its announced total, else the highest count."""
    highest = np.maximum.reduceat(counter.values, starts)
    lengths: Floats = highest + (counter.values.min() == 0)
    if not in_batches:
        return lengths
    total = np.full(len(starts), np.nan) if counter.total is None else counter.total[starts]
    return np.where((total >= highest) & (total < LARGEST_STEP), total, lengths.max())
