"""The first pass: where each loop stood at every training row, by the row's own counters or by other lines'."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from logbridge.inference.arrays import changes, falls, latest, merged, share
from logbridge.inference.columns import Column, Template
from logbridge.inference.counters import preference
from logbridge.inference.thresholds import MOST, RECURS
from logbridge.model import vocabulary
from logbridge.model.run import Bools, Floats, Ints

Unit = Literal["step", "batch", "epoch", "row"]
_SAYS_DONE = vocabulary.word_set("done finished complete completed end ended")


@dataclass(frozen=True)
class Loops:
    positions: Ints
    epoch: Column | None
    step: Column | None
    on_bar: bool = False
    unit: Unit = "row"
    """What the axis counts: a printed global step, batches inside epochs, epochs, or else the rows."""

    def take(self, rows: Ints | Bools | slice) -> Loops:
        epoch, step = (counter and counter.take(rows) for counter in (self.epoch, self.step))
        return replace(self, positions=self.positions[rows], epoch=epoch, step=step)

    @property
    def counter(self) -> Column | None:
        """The one that the axis counts."""
        return {"epoch": self.epoch, "row": None}.get(self.unit, self.step)

    @property
    def outermost(self) -> Column | None:
        return (self.epoch if self.unit == "batch" else None) or self.step or self.epoch


def find_loops(training: list[Template], templates: list[Template]) -> Loops:
    family = set(training)
    others = [one for one in templates if one not in family and one.tells_progress]
    loops = _own(training)
    loops = _with_total(replace(loops, epoch=loops.epoch or _borrowed_epoch(loops.positions, others)), others)
    if not loops.step or _stands_still(loops.step, loops):
        loops = _with_borrowed_step(loops, training, others)
    return replace(loops, unit=_unit(loops, training[0]))


def spread(counter: Column, stated: Ints, positions: Ints, ahead: bool = False) -> Column:
    """A counter's value at other positions: the next one stated if `ahead`, else the last."""
    rows = np.searchsorted(stated, positions) if ahead else latest(stated, positions)
    found = counter.take(rows.clip(0, len(stated) - 1))
    beyond = found.values + (rows >= len(stated)) - (rows < 0)
    return replace(found, values=np.maximum(beyond, min(counter.values.min(), 0)))


def _own(training: list[Template]) -> Loops:
    main = training[0]
    if len(training) == 1:
        return Loops(main.positions, main.epoch, main.step, main.records.bar)

    def joined(level: int) -> Column:
        counters = [(one.positions, one.counters[level]) for one in training]
        values = merged((at, one.values) for at, one in counters)[1]
        total = merged((at, one.values * np.nan if one.total is None else one.total) for at, one in counters)[1]
        return replace(main.counters[level], values=values, total=None if np.isnan(total).all() else total)

    positions = np.sort(np.concatenate([one.positions for one in training]), kind="stable")
    return Loops(positions, main.epoch and joined(0), main.step and joined(-1), main.records.bar)


def _with_total(loops: Loops, others: list[Template]) -> Loops:
    """The length of the outermost counter may be announced on other lines."""
    outer = loops.epoch or loops.step
    if outer is None or outer.total is not None or not outer.name:
        return loops
    alike = [(one.positions, one.epoch if loops.epoch else one.step) for one in others if len(one) > 1]
    name = outer.name.lower()
    stated, totals = merged((at, c.total) for at, c in alike if c and c.total is not None and c.name.lower() == name)
    if not len(stated) or not (outer.values <= (total := totals[latest(stated, loops.positions).clip(0)])).all():
        return loops
    outer = replace(outer, total=total)
    return replace(loops, epoch=outer) if loops.epoch else replace(loops, step=outer)


def _stands_still(step: Column, loops: Loops) -> bool:
    """As `80/80` does, at the end of every epoch."""
    is_full = loops.epoch is not None and step.total is not None and bool((step.values == step.total).all())
    return step.role != "step" and len(step.values) > 1 and (is_full or not step.moves)


def _tells_apart(counter: Column, stated: Ints, positions: Ints) -> Bools:
    """Between which neighbouring positions a counter rises or falls."""
    values = np.append(counter.values, np.nan)[latest(stated, positions)]
    return np.where(np.isnan(values), False, changes(values))[1:]


def _borrowed_epoch(positions: Ints, others: list[Template]) -> Column | None:
    """From the kind of line that tells the most training rows apart."""

    def merit(lender: tuple[Template, Column]) -> tuple[int, bool, int]:
        first, epoch = lender[0].positions[0], lender[1]
        told_apart = _tells_apart(epoch, lender[0].positions, positions).sum() + (first < positions[0])
        return int(told_apart), epoch.total is not None, -int(first)

    stating = [(one, one.epoch) for one in others if one.epoch]
    lenders = [(one, epoch) for one, epoch in stating if len(one) > 1 or epoch.total is not None or not epoch.loose]
    if not lenders:
        return None
    lender, epoch = max(lenders, key=merit)
    # A line that sums an epoch up comes after its rows.
    is_heading = epoch.total is not None and not vocabulary.has_word(lender.records.sample, _SAYS_DONE)
    closes = lender.positions[-1] > positions[-1] and not (is_heading and epoch.values[0] > 1)
    trails = lender.positions[0] > positions[0] and (closes or lender.measures)
    return spread(epoch, lender.positions, positions, ahead=bool(trails))


def _with_borrowed_step(own: Loops, training: list[Template], others: list[Template]) -> Loops:
    """On the rows of the best counter that has moved on by nearly every training row."""
    main = own if len(training) == 1 else own.take(np.isin(own.positions, training[0].positions))
    fits = [(one, one.step, fit) for one in others if one.step and (fit := _fit(one, one.step, main)) >= MOST]
    if fits:
        lender, step, _ = min(fits, key=lambda one: (preference(one[1]), -one[2], -len(one[0])))
        epoch = spread(own.epoch, own.positions, lender.positions) if own.epoch and own.epoch.is_whole else None
        return Loops(lender.positions, lender.epoch or epoch, step, lender.records.bar)
    is_fractional = own.epoch is not None and not own.epoch.is_whole
    return replace(own, step=_steps_from_epochs(own.epoch, training + others) if own.epoch and is_fractional else None)


def _fit(lender: Template, step: Column, training: Loops) -> float:
    """The share of training rows that another line's counter tells apart."""
    is_named = step.word == "counter"
    is_counter = is_named or step.total is not None or bool(lender.measures and lender.measures[0].name)
    if not is_counter or (lender.is_eval and step.total is not None) or not step.moves:
        return 0
    if training.epoch and training.epoch.is_whole and share(changes(epochs := training.epoch.values)) > 0.6:
        # The epoch already tells them apart, so only a global step does better.
        reached = step.values[latest(lender.positions, training.positions).clip(0)]
        if not is_named or falls(reached).sum() > max(0.1 * len(reached), falls(epochs).sum()):
            return 0
    return share(_tells_apart(step, lender.positions, training.positions))


def _steps_from_epochs(epoch: Column, templates: list[Template]) -> Column | None:
    """Buffered prints come in lumps, long after the bar has passed their step. Their fractional epochs still tell it.

    The last print of a lump is on time, which gives the steps in an epoch.
    """
    stated, epochs = merged(
        (one.positions, one.epoch.values) for one in templates if one.epoch and one.epoch.name == epoch.name
    )
    is_late = epochs > max(epochs.max() / 2, 0)  # early epochs are rounded too coarsely
    if len(epoch.values) < RECURS or not is_late.any() or falls(epoch.values).any():
        return None
    bars = [(one.positions, one.step) for one in templates if one.step and one.records.bar and not one.is_eval]
    for drawn, count in sorted(bars, key=lambda bar: (bar[0][0] > stated[is_late][0], -bar[0][-1]))[:RECURS]:
        reached = spread(count, drawn, stated[is_late])
        if (steps := _even_steps(epoch.values, np.min(reached.values / epochs[is_late]))) is not None:
            total = None if reached.total is None else np.full(len(steps), reached.total[-1])
            return Column("the epoch's fraction", steps, total=total)
    return None


def _even_steps(epochs: Floats, length: float) -> Floats | None:
    """The evenly spaced steps at which these would be the epochs, if there are any. Step 1 may be printed too."""
    interval = max(1, round(length * (epochs[-1] - epochs[1]) / (len(epochs) - 2)))
    steps = np.round(epochs * length / interval) * interval
    steps[0] = steps[0] or 1
    if not (np.diff(steps) > 0).all():
        steps = steps[-1] - interval * np.arange(len(steps))[::-1]
    return steps if length > 0 and steps[0] > 0 and np.allclose(steps / length, epochs, rtol=0.01, atol=0.011) else None


def _unit(loops: Loops, main: Template) -> Unit:
    step, epoch = loops.step, loops.epoch if loops.epoch and loops.epoch.is_whole else None
    if step is None:
        if epoch is None:
            return "row"
        # Several different rows an epoch are its batches, though none says so.
        is_redrawn = main.records.bar and (epoch.moves or main.step is None or main.step.moves)
        has_batches = np.count_nonzero(~main.repeats()) > 1.5 * np.count_nonzero(changes(epoch.values))
        return "row" if has_batches and not is_redrawn else "epoch"
    word = vocabulary.counter_word(step.name)
    may_cycle = step.role == "batch" or word in vocabulary.BATCHES or (not word and step.total is not None)
    if epoch is None:  # batches fall from much the same height at the end of each epoch
        peaks = step.values[:-1][falls(step.values)]
        length = step.values.max() if step.total is None else np.nanmax(step.total, initial=0)
        return "batch" if may_cycle and not loops.epoch and len(peaks) and np.median(peaks) >= length / 2 else "step"
    if (is_new := np.diff(epoch.values) > 0).any():
        return "batch" if share(np.diff(step.values)[is_new] <= 0) >= 0.5 else "step"
    return "batch" if may_cycle and step.role != "step" else "step"
