"""The first pass: where each loop stood at every training row, by the row's own counters or by other lines'."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from logbridge.inference.arrays import changes, falls, latest, merged, positions_of, share
from logbridge.inference.columns import Column, Template
from logbridge.inference.counters import preference
from logbridge.inference.thresholds import MOST, RECURS
from logbridge.knowledge.vocabulary import BATCHES
from logbridge.model.series import Bools, Ints

Unit = Literal["step", "batch", "epoch", "row"]


@dataclass(frozen=True)
class Loops:
    """`unit` is what the axis counts: a printed global step, batches inside epochs, epochs, or else the rows."""

    positions: Ints
    epoch: Column | None
    step: Column | None
    on_bar: bool = False
    unit: Unit = "row"

    def take(self, rows: Ints | Bools | slice) -> Loops:
        epoch, step = (counter and counter.take(rows) for counter in (self.epoch, self.step))
        return replace(self, positions=self.positions[rows], epoch=epoch, step=step)

    @property
    def counter(self) -> Column | None:
        return {"epoch": self.epoch, "row": None}.get(self.unit, self.step)

    @property
    def outermost(self) -> Column | None:
        return (self.epoch if self.unit == "batch" else None) or self.step or self.epoch

    def gaps_with(self, positions: Ints | list[int]) -> Bools:
        """Which gaps between neighbouring rows hold one of some positions."""
        gaps = np.zeros(len(self.positions) + 1, bool)
        gaps[np.searchsorted(self.positions, positions)] = True
        return gaps[1:-1]


def find_loops(training: list[Template], templates: list[Template]) -> Loops:
    main, family = training[0], set(training)
    others = [one for one in templates if one not in family and one.rank is None and not one.is_echo]
    positions = main.positions if len(training) == 1 else positions_of(one.positions for one in training)
    epoch = _joined(training, 0) if main.epoch else _borrowed_epoch(positions, others)
    step = main.step and _joined(training, -1)
    epoch = epoch and _with_total(epoch, positions, others)
    step = _with_total(step, positions, others) if step and not epoch else step
    loops = Loops(positions, epoch, step, main.is_bar)
    # `80/80` at the end of every epoch counts nothing.
    if not step or (len(positions) > 1 and (not step.moves or (epoch and (step.values == step.total).all()))):
        loops = _with_borrowed_step(loops, training, others)
    return replace(loops, unit=_unit(loops, main))


def spread(counter: Column, stated: Ints, positions: Ints, ahead: bool = False) -> Column:
    """A counter's value at other positions: the next one stated if `ahead`, else the last."""
    rows = np.searchsorted(stated, positions) if ahead else latest(stated, positions)
    found = counter.take(rows.clip(0, len(stated) - 1))
    beyond = found.values + (rows >= len(stated)) - (rows < 0)
    return replace(found, values=np.maximum(beyond, min(counter.values.min(), 0)))


def _joined(training: list[Template], level: int) -> Column:
    counters = [(one.positions, one.counters[level]) for one in training]
    if len(counters) == 1:
        return counters[0][1]
    values = merged((at, one.values) for at, one in counters)[1]
    total = merged((at, one.values * np.nan if one.total is None else one.total) for at, one in counters)[1]
    return replace(counters[0][1], values=values, total=None if np.isnan(total).all() else total)


def _with_total(outer: Column, positions: Ints, others: list[Template]) -> Column:
    """The length of the outermost counter may be announced on other lines."""
    alike = ((one, c) for one in others for c in one.counters if len(one) > 1 and c.name.lower() == outer.name.lower())
    stated, totals = merged((one.positions, c.total) for one, c in alike if c.name and c.total is not None)
    total = totals[latest(stated, positions).clip(0)] if len(stated) and outer.total is None else None
    return replace(outer, total=total) if total is not None and (outer.values <= total).all() else outer


def _tells_apart(counter: Column, stated: Ints, positions: Ints) -> Bools:
    """Between which neighbouring positions a counter rises or falls."""
    values = np.append(counter.values, np.nan)[latest(stated, positions)]
    return np.where(np.isnan(values), False, changes(values))[1:]


def _borrowed_epoch(positions: Ints, others: list[Template]) -> Column | None:
    """From the kind of line that tells the most training rows apart."""

    def merit(epoch: Column, at: Ints) -> tuple[int, bool, int]:
        return _tells_apart(epoch, at, positions).sum() + (at[0] < positions[0]), epoch.total is not None, -at[0]

    stated = [(one, c) for one in others if (c := one.epoch) and (len(one) > 1 or c.total is not None or not c.loose)]
    if not stated:
        return None
    lender, epoch = max(stated, key=lambda one: merit(one[1], one[0].positions))
    # A line that sums an epoch up comes after its rows. An excerpt may begin and end between two headings.
    closes = lender.positions[-1] > positions[-1] and (epoch.total is None or epoch.values[0] <= 1)
    trails = lender.positions[0] > positions[0] and (closes or lender.measures)
    return spread(epoch, lender.positions, positions, ahead=bool(trails))


def _with_borrowed_step(own: Loops, training: list[Template], others: list[Template]) -> Loops:
    """On the rows of the best counter that has moved on by nearly every training row."""
    main = own if len(training) == 1 else own.take(np.isin(own.positions, training[0].positions))
    whole = own.epoch if own.epoch and own.epoch.is_whole else None
    if fits := [(one, one.step, fit) for one in others if one.step and (fit := _fit(one, one.step, main)) >= MOST]:
        lender, step, _ = min(fits, key=lambda one: (preference(one[1]), -one[2], -len(one[0])))
        is_heading = bool(lender.positions[0] < own.positions[0] and len(lender) <= len(own.positions))
        epoch = whole and spread(whole, own.positions, lender.positions, is_heading)
        return Loops(lender.positions, lender.epoch or epoch, step, lender.is_bar)
    return replace(own, step=_from_fractions(own.epoch, training + others) if own.epoch and not whole else None)


def _fit(lender: Template, step: Column, training: Loops) -> float:
    """The share of training rows that another line's counter tells apart."""
    is_counter = step.word == "counter" or step.total is not None or any(one.name for one in lender.measures)
    if training.epoch and training.epoch.is_whole and share(changes(epochs := training.epoch.values)) > 0.6:
        # The epoch already tells them apart, so only a global step does better.
        reached = step.values[latest(lender.positions, training.positions).clip(0)]
        is_counter = step.word == "counter" and falls(reached).sum() <= max(0.1 * len(reached), falls(epochs).sum())
    if not is_counter or not step.moves or (lender.is_eval and step.total is not None):  # the last is a pass
        return 0
    return share(_tells_apart(step, lender.positions, training.positions))


def _from_fractions(epoch: Column, templates: list[Template]) -> Column | None:
    """Buffered prints come in lumps, long after the bar has passed their step. Their fractional epochs still tell it.

    The last print of a lump is on time, which gives the steps in an epoch. Prints come at even steps, and at step 1.
    """
    stated, fractions = merged((one.positions, one.epoch.values) for one in templates if one.epoch)
    epochs, is_late = epoch.values, fractions > max(fractions.max() / 2, 0)  # early ones are rounded too coarsely
    if len(epochs) < RECURS or not is_late.any() or falls(epochs).any():
        return None
    bars = [(one.positions, one.step) for one in templates if one.step and one.is_bar and not one.is_eval]
    for drawn, count in sorted(bars, key=lambda bar: (bar[0][0] > stated[is_late][0], -bar[0][-1]))[:RECURS]:
        reached = spread(count, drawn, stated[is_late])
        length = np.min(reached.values / fractions[is_late])
        interval = max(1, round(length * (epochs[-1] - epochs[1]) / (len(epochs) - 2)))
        steps = np.maximum(np.round(epochs * length / interval) * interval, 1)
        steps = steps if (np.diff(steps) > 0).all() else steps[-1] - interval * np.arange(len(steps))[::-1]
        if length > 0 and steps[0] > 0 and np.allclose(steps / length, epochs, rtol=0.01, atol=0.011):
            total = None if reached.total is None else np.full(len(steps), reached.total[-1])
            return Column("the epoch's fraction", steps, total=total)
    return None


def _unit(loops: Loops, main: Template) -> Unit:
    step, epoch = loops.step, loops.epoch if loops.epoch and loops.epoch.is_whole else None
    if step is None:  # several different rows an epoch are its batches, though none says so
        rows = np.count_nonzero(~main.repeats())
        is_paced = epoch and ((main.is_bar and epoch.moves) or rows <= 1.5 * changes(epoch.values).sum())
        return "epoch" if is_paced else "row"
    is_out_of_total = step.word != "counter" and step.total is not None
    may_cycle = step.role == "batch" or step.counter_word in BATCHES or is_out_of_total
    if epoch is None:  # batches fall from much the same height at the end of each epoch
        peaks = step.values[:-1][falls(step.values)]
        length = step.values.max() if step.total is None else np.nanmax(step.total, initial=0)
        return "batch" if may_cycle and not loops.epoch and len(peaks) and np.median(peaks) >= length / 2 else "step"
    is_new = np.diff(epoch.values) > 0
    return "batch" if (share(np.diff(step.values)[is_new] <= 0) >= 0.5 if is_new.any() else may_cycle) else "step"
