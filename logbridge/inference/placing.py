"""Puts every row on the axis: by its own counter where that agrees with training's, else at the step reached."""

from dataclasses import dataclass

import numpy as np

from logbridge.inference.arrays import START, changes, falls, latest, merged_ends, positions_of, share
from logbridge.inference.axis import Axis
from logbridge.inference.columns import Column, Template
from logbridge.inference.thresholds import NEXT_LINE, RECURS
from logbridge.knowledge.vocabulary import LOSSES
from logbridge.model.observations import Mark
from logbridge.model.series import Bools, Ints, Sharing


@dataclass(eq=False)
class Placed:
    template: Template
    steps: Ints
    is_training: bool
    in_steps: bool  # the rows count steps or batches, or are a phase of a training that does
    is_counted: bool = False  # the steps come from the rows' own counter
    is_dump: bool = False  # the values were dumped at a NaN abort
    leads: bool = False  # each row comes before the line that states its step


class Placer:
    def __init__(self, axis: Axis, templates: list[Template], training: list[Template], marks: list[Mark]) -> None:
        self.axis, self.training, self._family = axis, training, set(training)
        self.starts = _launch_starts(axis, templates)  # the position from which rows belong to each launch
        self._errors = np.array([START, *(mark.position for mark in marks if mark.kind == "error")])
        self._shared = shared = Sharing()
        self._counted = {one: shared(steps) for one in templates if (steps := self._own_steps(one)) is not None}
        # Where a recurring line, such as the heading `Epoch 0`, first states a step.
        self.first_step = min([axis.positions[0], *(one.positions[0] for one in self._counted if one.is_counting)])
        # The positions at which lines tell the step, and that step.
        others = (one for one in self._counted if not (one.is_echo or one in self._family))
        telling = {one: _has_begun(one) for one in others if one.positions is not axis.positions}
        stated = [(one.positions[rows], self._counted[one][rows]) for one, rows in telling.items()]
        own = axis.positions, axis.steps
        self._positions, self._steps = merged_ends([*stated, own], self.starts) if stated else own
        self._stated_count = np.count_nonzero(changes(self._steps))

    def launch_of(self, positions: Ints) -> Ints:
        return latest(self.starts, positions)

    def place(self, template: Template) -> Placed:
        at, counters, is_training = template.positions, template.counters, template in self._family
        in_steps = (self.training[0] if is_training else template).step is not None
        if template in self._counted:
            return Placed(template, self._counted[template], is_training, in_steps, self.axis.unit != "row")
        is_outside = at[-1] < self.axis.positions[0] or at[0] > self.axis.positions[-1]
        if is_outside and LOSSES & template.training_words and len(counters) == 1 and counters[0].is_regular:
            steps = self.reached(at[:1]) + np.maximum.accumulate(counters[0].values).astype(np.int64)
            return Placed(template, steps, is_training, in_steps, is_counted=True)  # a phase of its own, a warm-up say
        is_dump = len(at) < len(self._errors) and bool((at - self._errors[latest(self._errors, at)] <= NEXT_LINE).all())
        leads = self._leads(template)
        steps = self._shared(self.reached(at, leads) + is_dump)
        return Placed(template, steps, is_training, in_steps, False, is_dump, leads)

    def reached(self, positions: Ints, ahead: bool = False) -> Ints:
        """The step that the log had reached at some positions, or was about to state."""
        row = np.searchsorted(self._positions, positions) if ahead else latest(self._positions, positions)
        launch, row = self.launch_of(positions), row.clip(0, len(self._steps) - 1)
        is_early = (self._positions[row] < self.starts[launch]) | ((self._positions[row] > positions) & (not ahead))
        first = self.axis.steps[self.axis.firsts]
        before_first = np.where(first > 2 * self.axis.interval, first - 1, np.minimum(first, 0))
        return np.where(is_early, before_first[launch], self._steps[row])

    def _leads(self, template: Template) -> bool:
        at = template.positions
        # A fast bar is behind until the print makes it draw again, and prints come at even steps.
        is_on_bar = template in self._family and self.axis.loops.on_bar and len(at) >= RECURS
        if is_on_bar and np.ptp(np.diff(self.reached(at, True))) == 0 < np.ptp(np.diff(self.reached(at))):
            return True
        is_before = at[0] <= self._positions[0] and 1 < len(at) == self._stated_count
        return bool(is_before) and len(np.unique(self.reached(at, ahead=True))) > len(at) / len(self.starts) - 1

    def _own_steps(self, template: Template) -> Ints | None:
        """None where the rows have no counter, or it counts something else."""
        axis = self.axis
        if template.positions is axis.positions:
            return axis.steps
        counter = {"epoch": template.epoch, "row": None}.get(axis.unit, template.step)
        if template in self._family:
            row = axis.row_at(template.positions)
            if share(axis.positions[row] == template.positions) > 0.5:
                return axis.offsets(row) + counter.values.astype(np.int64) if counter else axis.steps[row]
        if not (counter and axis.counter and counter.is_whole and _may_agree(counter, axis.counter, template)):
            return None
        steps, agrees = self._nearest(template, counter)
        # Buffered prints may all come after the bar has ended, the last of them at its last step.
        is_late = counter.word == "counter" and counter.values[-1] == axis.steps[-1] and not falls(counter.values).any()
        if axis.unit == "step" and (counter.role == "step" or (is_late and len(axis.firsts) == 1)):
            return steps
        return np.where(agrees, steps, axis.steps[axis.row_at(template.positions)]) if share(agrees) >= 0.7 else None

    def _nearest(self, template: Template, counter: Column) -> tuple[Ints, Bools]:
        """The steps that a counter would stand for, and whether they lie between those of the training rows around."""
        axis, launch = self.axis, self.launch_of(template.positions)
        first, last, row = axis.firsts[launch], axis.lasts[launch], latest(axis.positions, template.positions)
        before, after = row.clip(first, last), (row + 1).clip(first, last)
        slack = 1 if axis.unit == "batch" else axis.interval
        # A named counter is believed further past the last training row than a bare number.
        beyond = axis.steps[last] * (2 if counter.name else 1) + 10 * axis.interval
        low = np.where(row < first, axis.steps[first] - 2 * axis.interval, axis.steps[before] - slack)
        high = np.where(row >= last, beyond, axis.steps[after] + slack)
        counts = counter.values.astype(np.int64)
        candidates = [counts + axis.offsets(before), counts + axis.offsets(after), counts]
        fits = [(steps >= low) & (steps <= high) for steps in candidates]
        return np.select(fits, candidates, candidates[0]), np.any(fits, axis=0)


def _may_agree(counter: Column, main: Column, template: Template) -> bool:
    """A count out of another total, or of something unnamed, is another loop's."""
    if counter.total is not None and main.total is not None and counter.loop != "epoch":
        return counter.total[0] in main.total and counter.total[-1] in main.total
    is_alike = counter.total is None and (counter.name == main.name or counter.is_regular) and bool(template.measures)
    return is_alike or counter.word == "counter" or counter.loop == "epoch"


def _has_begun(template: Template) -> Bools | slice:
    """An empty bar is often drawn before the last epoch's prints have come through."""
    return template.step.values > 0 if template.is_bar and template.step and template.epoch else slice(None)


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
        is_global = one.step and axis.unit == "step" and falls(one.step.values).sum() <= len(starts)
        for own, main in (one.epoch, axis.loops.epoch), (one.step if is_global else None, axis.counter):
            if own and main and not one.is_echo and (own.word == "counter" or own.loop == "epoch"):
                row = np.searchsorted(axis.positions, at).clip(1, len(axis.positions) - 1)
                has_fallen = (own.values <= main.values[row]) & (own.values < main.values[row - 1])
                signs.append(at[has_fallen & np.isin(row, axis.firsts)])
    found = positions_of(signs)
    return np.append(START, found[np.searchsorted(found, ends, "right")])
