"""One point a step: the last of several redraws counts, a pass gives one point, and colliding guesses move up."""

from dataclasses import dataclass

import numpy as np

from logbridge.inference.arrays import changes, falls, share
from logbridge.inference.axis import Axis
from logbridge.inference.columns import Template
from logbridge.inference.headings import Headings
from logbridge.inference.placing import Placed
from logbridge.inference.thresholds import MOST
from logbridge.knowledge.vocabulary import AMOUNTS, GLOBAL_STEPS
from logbridge.model.precision import equal
from logbridge.model.series import Bools, Floats, Ints

LAUNCH = 2**48  # a key is a step plus this for each earlier launch, so that keys rise where steps fall back
_MOST_TURNS = 4


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows at strictly rising keys."""

    origin: Placed
    template: Template
    keys: Ints
    is_stepwise: bool  # they come at training's own pace, not once an epoch
    is_pass: bool  # each is the last of a pass over some data
    moved: int = 0  # how many gave way to a row before them
    heading: str = ""  # what tells them from other rows of their template


def settle(origin: Placed, template: Template, keys: Ints, axis: Axis, headings: Headings) -> list[Rows]:
    """The rows that a template has in one run."""
    step, has_own_step = template.step, origin.is_counted and axis.unit != "epoch"
    counts_data = step is not None and (step.total is not None or step.counter_word not in AMOUNTS | GLOBAL_STEPS)
    is_pass = counts_data and not has_own_step and (template.is_eval or template.is_bar)
    is_stepwise = origin.is_dump or (origin.in_steps and not is_pass and not template.is_eval)
    if (keys[1:] > keys[:-1]).all():
        return [Rows(origin, template, keys, is_stepwise, is_pass)]
    template, keys = _last_prints(template, keys, False, True) if is_pass else (template, keys)
    found = []
    is_crowded = share(~changes(keys) & ~template.repeats()) >= MOST / 2
    for heading, rows in (is_crowded and headings.parting(template.positions, keys)) or [("", slice(None))]:
        part, own = template.take(rows), keys[rows]
        part, own = (part, own) if is_pass else _last_prints(part, own, has_own_step, False)
        is_told_apart = part.step or (part.epoch and (changes(part.epoch.values) & ~changes(own)).any())
        for turn in [slice(None)] if is_told_apart else _turns(changes(own)):
            ordinals = np.arange(len(own[turn]))
            moved_up, moved = np.maximum.accumulate(own[turn] - ordinals) + ordinals, np.sum(np.diff(own[turn]) <= 0)
            found.append(Rows(origin, part.take(turn), moved_up, is_stepwise, is_pass, int(moved), heading))
    return found


def _last_prints(template: Template, keys: Ints, has_own_step: bool, is_pass: bool) -> tuple[Template, Ints]:
    """Without the redraws of a step, the rows of a pass before its last, and rows that are printed twice."""
    if has_own_step and falls(keys).any():  # ranks out of turn
        template, keys = template.take(np.argsort(keys, kind="stable")), np.sort(keys)
    if counter := template.step if is_pass or has_own_step else template.epoch if template.is_bar else None:
        change = np.diff(counter.values)
        is_last = np.append((np.diff(keys) != 0) | (change < 0 if is_pass else change != 0), True)
        template, keys = template.take(is_last), keys[is_last]
    is_fresh = changes(keys) | ~template.repeats()
    is_fresh |= share(is_fresh) > 0.5 and not any(one.is_decimal for one in template.measures)  # whole scores do recur
    return template.take(is_fresh), keys[is_fresh]


def _turns(is_new: Bools) -> list[Bools | slice]:
    """A line printed two or three times at nearly every step reports that many different things."""
    firsts = np.flatnonzero(is_new)
    counts = np.diff(firsts, append=len(is_new))
    if len(counts) < 2 or not 1 < counts.max() <= _MOST_TURNS or share(counts == counts.max()) < MOST:
        return [slice(None)]
    return [np.arange(len(is_new)) - np.repeat(firsts, counts) == turn for turn in range(counts.max())]


def fresh_on_bar(values: Floats, positions: Ints, axis: Axis) -> Bools:
    """An evaluation stays on a training bar until the next. It counts when it changes, and at least once an epoch."""
    is_fresh, row = np.append(True, ~equal(values[1:], values[:-1])), axis.row_at(positions)
    firsts = np.flatnonzero(changes(axis.offsets(row) if axis.unit in ("batch", "step") else axis.steps[row]))
    lasts = np.append(firsts[1:], len(values)) - 1
    is_unchanged = ~np.logical_or.reduceat(is_fresh, firsts)
    if (step := axis.loops.step) and step.total is not None:
        is_unchanged &= step.values[row[lasts]] >= step.total[row[lasts]]
    is_fresh[lasts[is_unchanged]] = True
    return is_fresh
