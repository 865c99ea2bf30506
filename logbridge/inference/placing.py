"""Puts every row on the axis: by its own counter where that agrees with training's, else at the step reached."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logbridge.inference.arrays import START, changes, falls, latest, merged, share
from logbridge.inference.axis import Axis
from logbridge.inference.columns import Column, Template
from logbridge.inference.thresholds import NEXT_LINE, RECURS
from logbridge.model.observations import Mark
from logbridge.model.run import Bools, Ints
from logbridge.model.vocabulary import LOSSES


@dataclass(frozen=True, eq=False)
class Placed:
    template: Template
    steps: Ints
    is_training: bool
    in_steps: bool
    """The rows count steps or batches, or are a phase of a training that does."""
    is_counted: bool = False
    """The steps come from the rows' own counter."""
    is_dump: bool = False
    """The values were dumped at a NaN abort."""
    leads: bool = False
    """Each row comes before the line that states its step."""

    def take(self, rows: Bools | slice) -> "Placed":
        return replace(self, template=self.template.take(rows), steps=self.steps[rows])


class Placer:
    def __init__(self, axis: Axis, templates: list[Template], training: list[Template], marks: list[Mark]) -> None:
        self.axis = axis
        self.starts = _launch_starts(axis, templates)
        """The position from which rows belong to each launch."""
        self.training = training
        self._family = set(training)
        self._errors = np.array([mark.position for mark in marks if mark.kind == "error"], np.int64)
        self._counted = {one: steps for one in templates if (steps := self._own_steps(one)) is not None}
        # Every position at which a line tells the step, and that step.
        self._positions, self._steps = axis.positions, axis.steps
        if telling := [one for one in self._counted if one.tells_progress and one not in self._family]:
            stated = ((one.positions[_has_begun(one)], self._counted[one][_has_begun(one)]) for one in telling)
            self._positions, told = merged([*stated, (axis.positions, axis.steps)])
            self._steps = told.astype(np.int64)

    @cached_property
    def first_step(self) -> int:
        """The position of the first recurring line that states a step, such as the heading `Epoch 0`."""
        return int(min([self.axis.positions[0], *(one.positions[0] for one in self._counted if one.moving_counters)]))

    def launch_of(self, positions: Ints) -> Ints:
        return latest(self.starts, positions)

    def place(self, template: Template) -> Placed:
        is_training = template in self._family
        in_steps = (self.training[0] if is_training else template).step is not None
        if template in self._counted:
            return Placed(template, self._counted[template], is_training, in_steps, is_counted=self.axis.unit != "row")
        if self._is_own_phase(template):
            steps = self.reached(template.positions[:1]) + template.counters[0].values.astype(np.int64)
            return Placed(template, steps, is_training, in_steps, is_counted=True)
        is_dump, leads = self._follows_errors(template), self._leads(template)
        steps = self.reached(template.positions, ahead=leads) + is_dump
        return Placed(template, steps, is_training, in_steps, is_dump=is_dump, leads=leads)

    def reached(self, positions: Ints, ahead: bool = False) -> Ints:
        """The step that the log had reached at some positions, or was about to state."""
        launch = self.launch_of(positions)
        row = np.searchsorted(self._positions, positions) if ahead else latest(self._positions, positions)
        row = row.clip(0, len(self._steps) - 1)
        stated = self._positions[row]
        is_early = (stated < self.starts[launch]) | ((stated > positions) & (not ahead))
        first = self.axis.steps[self.axis.firsts]
        before_first = np.where(first > 2 * self.axis.interval, first - 1, np.minimum(first, 0))
        return np.where(is_early, before_first[launch], self._steps[row])

    @cached_property
    def _stated_count(self) -> int:
        return int(np.count_nonzero(changes(self._steps)))

    def _is_own_phase(self, template: Template) -> bool:
        """Whether rows count a loss down before or after the main training, as a warm-up does."""
        at, counters = template.positions, template.counters
        is_outside = at[-1] < self.axis.positions[0] or at[0] > self.axis.positions[-1]
        has_loss = not template.is_eval and not template.training_words.isdisjoint(LOSSES)
        return (
            is_outside
            and has_loss
            and len(counters) == 1
            and counters[0].is_regular
            and not (template.records.bar or falls(counters[0].values).any())
        )

    def _leads(self, template: Template) -> bool:
        positions = template.positions
        if template in self._family and self.axis.loops.on_bar and len(template) >= RECURS:
            # A fast bar is behind until the print makes it draw again, and prints come at even steps.
            behind, ahead = (np.ptp(np.diff(self.reached(positions, ahead))) for ahead in (False, True))
            if ahead == 0 < behind:
                return True
        is_before = positions[0] <= self._positions[0] and positions[-1] <= self._positions[-1]
        if not is_before or not 1 < len(template) == self._stated_count:
            return False
        return len(np.unique(self.reached(positions, ahead=True))) > len(template) / len(self.starts) - 1

    def _follows_errors(self, template: Template) -> bool:
        if len(template) > len(self._errors):
            return False
        error = np.append(START, self._errors)[np.searchsorted(self._errors, template.positions)]
        return bool((template.positions - error <= NEXT_LINE).all())

    def _own_steps(self, template: Template) -> Ints | None:
        """None where the rows have no counter, or it counts something else."""
        axis = self.axis
        if template.positions is axis.positions:
            return axis.steps
        counter = {"epoch": template.epoch, "row": None}.get(axis.unit, template.step)
        is_same = counter is not None and axis.counter is not None and counter.name == axis.counter.name
        if template in self._family:
            row = axis.row_at(template.positions)
            if share(axis.positions[row] == template.positions) > 0.5:
                return axis.offsets[row] + counter.values.astype(np.int64) if counter else axis.steps[row]
        if counter is None or not counter.is_whole or not self._may_agree(counter, template):
            return None
        steps, agrees = self._nearest(template, counter)
        is_other_rank = template.rank is not None and is_same and not template.is_eval
        if is_other_rank or (counter.role == "step" and axis.unit == "step"):
            return steps
        return np.where(agrees, steps, axis.steps[axis.row_at(template.positions)]) if share(agrees) >= 0.7 else None

    def _may_agree(self, counter: Column, template: Template) -> bool:
        """A count out of another total, or of something unnamed, is another loop's."""
        axis, main = self.axis, self.axis.counter
        if main is None or axis.unit == "epoch":
            return main is not None
        if counter.total is None or main.total is None:
            is_alike = counter.total is None and counter.name in (main.name, "") and bool(template.measures)
            return (is_alike and (counter.name == main.name or counter.is_regular)) or counter.word == "counter"
        in_bursts = share(~changes(axis.row_at(template.positions))) > 0.3
        is_pass = template.is_eval and axis.unit == "batch" and in_bursts
        return counter.total[0] in main.total and counter.total[-1] in main.total and not is_pass

    def _nearest(self, template: Template, counter: Column) -> tuple[Ints, Bools]:
        """The steps that a counter would stand for, and whether they lie between those of the training rows around."""
        axis, launch = self.axis, self.launch_of(template.positions)
        first, last = axis.firsts[launch], axis.lasts[launch]
        row = latest(axis.positions, template.positions)
        before, after = row.clip(first, last), (row + 1).clip(first, last)
        slack = 1 if axis.unit == "batch" else axis.interval
        # A named counter is believed further past the last training row than a bare number.
        beyond = axis.steps[last] * (2 if counter.name else 1) + 10 * axis.interval
        low = np.where(row < first, axis.steps[first] - 2 * axis.interval, axis.steps[before] - slack)
        high = np.where(row >= last, beyond, axis.steps[after] + slack)
        counts = counter.values.astype(np.int64)
        candidates = [counts + axis.offsets[before], counts + axis.offsets[after], counts]
        fits = [(steps >= low) & (steps <= high) for steps in candidates]
        return np.select(fits, candidates, candidates[0]), np.any(fits, axis=0)


def _has_begun(template: Template) -> Bools | slice:
    """An empty bar is often drawn before the last epoch's prints have come through."""
    return template.step.values > 0 if template.records.bar and template.step and template.epoch else slice(None)


def _launch_starts(axis: Axis, templates: list[Template]) -> Ints:
    """Where each launch first shows: in its settings, a counter that has gone back, or its first training row."""
    ends, starts = axis.positions[axis.firsts[1:] - 1], axis.positions[axis.firsts[1:]]
    signs = [axis.launches.restated, starts]
    for one in templates if len(starts) else []:
        at = one.positions
        if not one.step and one.has_score and at[0] < axis.positions[0] and len(one) > RECURS * len(axis.firsts):
            # A line that comes just before the first launch trains, an evaluation say, does so in the others too.
            first, end = np.searchsorted(at, ends), np.searchsorted(at, starts)
            signs.append(at[end[end - first > (at[-1] > axis.positions[-1])] - 1])
        if one.epoch and axis.loops.epoch and not one.is_echo:
            signs.append(_gone_back(at, one.epoch, axis.loops.epoch, axis))
        is_global = one.step and one.step.word == "counter" and falls(one.step.values).sum() <= len(starts)
        if one.step and axis.counter and axis.unit == "step" and is_global and not one.is_echo:
            signs.append(_gone_back(at, one.step, axis.counter, axis))
    found = np.sort(np.concatenate(signs))
    return np.append(START, found[np.searchsorted(found, ends, "right")])


def _gone_back(positions: Ints, counter: Column, training: Column, axis: Axis) -> Ints:
    """The rows between launches whose counter is the next launch's."""
    following = np.searchsorted(axis.positions, positions).clip(1, len(axis.positions) - 1)
    is_between = np.isin(following, axis.firsts) & (positions > axis.positions[following - 1])
    has_fallen = (counter.values <= training.values[following]) & (counter.values < training.values[following - 1])
    rows: Ints = positions[is_between & has_fallen & (positions < axis.positions[following])]
    return rows
