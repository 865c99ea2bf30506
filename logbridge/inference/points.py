"""One point a step: the last of several redraws counts, a pass gives one point, and colliding guesses move up."""

from dataclasses import dataclass

import numpy as np

from logbridge.inference.arrays import changes, equal, falls, share
from logbridge.inference.axis import Axis
from logbridge.inference.columns import Template
from logbridge.inference.headings import Headings
from logbridge.inference.placing import Placed
from logbridge.inference.thresholds import COMPARED, FEW, MOST
from logbridge.model.run import Bools, Floats, Ints
from logbridge.model.vocabulary import AMOUNTS, GLOBAL_STEPS, counter_word

_LAUNCH = 2**48  # a key is a step plus this for each earlier launch, so that keys rise where steps fall back
_MOST_TURNS = 4
_NO_PASS = AMOUNTS | GLOBAL_STEPS


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows at strictly rising keys."""

    origin: Placed
    template: Template
    keys: Ints
    is_stepwise: bool
    """They come at training's own pace, not once an epoch."""
    is_pass: bool
    """Each is the last of a pass over some data."""
    moved: int = 0
    """How many gave way to a row before them."""
    heading: str = ""
    """What tells them from other rows of their template."""


def steps_of(keys: Ints) -> Ints:
    return keys if keys[-1] < _LAUNCH // 2 else (keys + _LAUNCH // 2) % _LAUNCH - _LAUNCH // 2


def settle(origin: Placed, span: slice, launches: Ints | None, axis: Axis, headings: Headings) -> list[Rows]:
    """The rows of one run. `launches` numbers each row's launch, where the run has several."""
    template, keys = origin.template.take(span), origin.steps[span]
    keys = keys if launches is None else keys + launches * _LAUNCH
    has_own_step = origin.is_counted and axis.unit != "epoch"
    counts_data = template.step and (
        template.step.total is not None or counter_word(template.step.name) not in _NO_PASS
    )
    is_pass = bool(counts_data) and not has_own_step and (template.is_eval or template.records.bar)
    is_stepwise = origin.is_dump or (origin.in_steps and not is_pass and not template.is_eval)
    if (keys[1:] > keys[:-1]).all():
        return [Rows(origin, template, keys, is_stepwise, is_pass)]
    if is_pass:
        template, keys = _last_prints(template, keys, has_own_step, is_pass)
    found = []
    for heading, rows in _by_heading(template, keys, headings).items():
        part, own = template.take(rows), keys[rows]
        part, own = (part, own) if is_pass else _last_prints(part, own, has_own_step, is_pass)
        is_told_apart = part.step or (part.epoch and (changes(part.epoch.values) & ~changes(own)).any())
        for turn in [slice(None)] if is_told_apart else _turns(changes(own)):
            ordinals = np.arange(len(own[turn]))
            moved_up = np.maximum.accumulate(own[turn] - ordinals) + ordinals
            moved = int(np.sum(np.diff(own[turn]) <= 0))
            found.append(Rows(origin, part.take(turn), moved_up, is_stepwise, is_pass, moved, heading))
    return found


def _by_heading(template: Template, keys: Ints, headings: Headings) -> dict[str, Bools | slice]:
    """Lines that share a step are about different things if they stand under `On CIFAR` and `On SVHN` in turn."""
    if (
        template.records.bar
        or share(~changes(keys)) < MOST / 2
        or (template.epoch and changes(template.epoch.values).all())
    ):
        return {"": slice(None)}
    above = headings.telling_apart(template.positions)
    codes, sizes = np.unique(above, return_counts=True)
    is_resolved = share(changes(np.sort(np.cumsum(changes(keys)) * len(headings.texts) + above))) > 1 - FEW / 2
    if not is_resolved or share(above > 0) < MOST or len(codes) > COMPARED or (sizes.min() == 1 < sizes.max()):
        return {"": slice(None)}
    return {headings.texts[code]: above == code for code in codes}


def _last_prints(template: Template, keys: Ints, has_own_step: bool, is_pass: bool) -> tuple[Template, Ints]:
    """Without the redraws of a step, the rows of a pass before its last, and rows that are printed twice."""
    if has_own_step and falls(keys).any():  # ranks out of turn
        order = np.argsort(keys, kind="stable")
        template, keys = template.take(order), keys[order]
    if counter := template.step if is_pass or has_own_step else template.epoch if template.records.bar else None:
        change = np.diff(counter.values)
        is_last = np.append((np.diff(keys) != 0) | (change < 0 if is_pass else change != 0), True)
        template, keys = template.take(is_last), keys[is_last]
    is_fresh = changes(keys) | ~template.repeats()
    is_fresh |= share(is_fresh) > 0.5 and not any(one.is_decimal for one in template.measures)  # whole scores do recur
    return (template, keys) if is_fresh.all() else (template.take(is_fresh), keys[is_fresh])


def _turns(is_new: Bools) -> list[Bools | slice]:
    """A line printed two or three times at nearly every step reports that many different things."""
    firsts = np.flatnonzero(is_new)
    counts = np.diff(firsts, append=len(is_new))
    usual = int(counts.max())
    if len(counts) < 2 or not 1 < usual <= _MOST_TURNS or share(counts == usual) < MOST:
        return [slice(None)]
    turn = np.arange(len(is_new)) - np.repeat(firsts, counts)
    return [turn == number for number in range(usual)]


def fresh_on_bar(values: Floats, positions: Ints, axis: Axis) -> Bools:
    """An evaluation stays on a training bar until the next. It counts when it changes, and at least once an epoch."""
    is_fresh = np.append(True, ~equal(values[1:], values[:-1]))
    if axis.unit == "step":
        return is_fresh
    row = axis.row_at(positions)
    firsts = np.flatnonzero(changes((axis.offsets if axis.unit == "batch" else axis.steps)[row]))
    lasts = np.append(firsts[1:], len(values)) - 1
    is_unchanged = ~np.logical_or.reduceat(is_fresh, firsts)
    if (step := axis.loops.step) and step.total is not None:
        is_unchanged &= step.values[row[lasts]] >= step.total[row[lasts]]
    is_fresh[lasts[is_unchanged]] = True
    return is_fresh
