"""Cuts the rows into runs, each with its curves, params, notes, outcome and plan."""

from collections.abc import Iterator
from itertools import compress, pairwise
from typing import Any

import numpy as np

from logbridge.inference.arrays import END
from logbridge.inference.columns import Column
from logbridge.inference.curves import Curve, gather
from logbridge.inference.headings import Headings
from logbridge.inference.names import name_curves
from logbridge.inference.outcome import describe
from logbridge.inference.overlaps import resolve_overlaps
from logbridge.inference.placing import Placer
from logbridge.inference.points import LAUNCH, Rows, settle
from logbridge.inference.reporting import Decided, column_decisions, notices_of
from logbridge.inference.settings import between, off_lines, position_of, settings_by_launch
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.plan import Plan
from logbridge.model.run import Run
from logbridge.model.series import Series


class RunBuilder:
    def __init__(self, decided: list[Decided], placer: Placer, said: Observations, options: ReadOptions) -> None:
        self._decided, self._placer, self._axis, self._said, self._options = decided, placer, placer.axis, said, options
        axis, templates = placer.axis, [one.placed.template for one in decided]
        measured = [one.placed for one in decided if one.metrics]
        params = off_lines(said.params, [one.template for one in measured])
        ends = axis.positions[axis.firsts], axis.positions[axis.lasts]
        self._settings = settings_by_launch(params, *ends, axis.launches.restated) if said.free_text else None
        self._headings, self._marks = Headings(said.headings, templates), sorted(said.marks, key=position_of)
        self._spans = np.array([[one.positions[edge] for one in templates] for edge in (0, -1)])
        # The epoch is a curve on the training rows, else on the richest rows that state it.
        richest = sorted((one for one in measured if one.template.epoch), key=lambda one: len(one.steps))[-1:]
        self._with_epoch = {one for one in measured if one.is_training and axis.loops.epoch} or set(richest)

    def runs(self) -> Iterator[Run]:
        axis, starts = self._axis, [*self._placer.starts.tolist(), END]
        settings: dict[str, Any] = {}
        for first, last in pairwise([*np.flatnonzero(axis.begins_run).tolist(), len(starts) - 1]):
            start, end, rows = starts[first], starts[last], slice(axis.firsts[first], axis.lasts[last - 1] + 1)
            stated = self._settings[first:last] if self._settings else [self._said.params]
            own = {param.name: param.value for some in stated for param in some}
            # A fold that prints few settings keeps those printed before it.
            settings = own if len(own.keys() & settings.keys()) > len(settings) / 2 else settings | own
            near = compress(self._decided, ((self._spans[0] < end) & (self._spans[1] >= start)).tolist())
            spans = {one: slice(*np.searchsorted(one.placed.template.positions, [start, end]).tolist()) for one in near}
            spans = {one: span for one, span in spans.items() if span.start < span.stop}
            found = list(self._rows(spans, axis.positions[rows.stop - 1], end, is_resumed=last - first > 1))
            curves = gather(found, axis, self._said.free_text)
            named, numbered = name_curves(curves, self._headings, self._options.names == "printed")
            if named.keys() - {"epoch"}:
                repeats = {k: int(v[rows.start]) for k, v in axis.launches.repeats.items() if not np.ptp(v[rows])}
                run = Run(self._said.name, resolve_overlaps(_series(named)), _constants(spans) | settings | repeats)
                if self._options.step_from == "epoch" and axis.unit == "batch" and "epoch" not in run.series:
                    # No epoch is printed, but the batches start again with each.
                    run.series |= resolve_overlaps({"epoch": Series(axis.steps[rows], axis.cycles(rows))})
                is_chosen = axis.counter and axis.counter.name == self._options.step_from
                run.step_from = self._options.step_from if is_chosen else axis.name
                run.notices = notices_of(run, named, numbered, sum(one.moved for one, _ in found))
                resets = [one for row, one in axis.launches.decisions.items() if rows.start <= row < rows.stop]
                run.plans[""] = Plan(list(column_decisions(spans, named)), resets, self._said.profiles)
                describe(run, range(first, last), between(self._marks, start, end), self._placer, self._said)
                yield run

    def _rows(
        self, spans: dict[Decided, slice], last: int, end: int, is_resumed: bool
    ) -> Iterator[tuple[Rows, list[Column]]]:
        done = next((mark.position for mark in between(self._marks, last, end) if mark.kind == "finished"), end)
        for one, span in spans.items():
            placed, at, axis = one.placed, one.placed.template.positions, self._axis
            # What is measured once training has finished, of the best checkpoint say, is not one more epoch.
            cut = span.stop if placed.is_counted else max(span.start, int(np.searchsorted(at, done)))
            for part in (slice(a, b) for a, b in pairwise((span.start, cut, span.stop)) if one.metrics and a < b):
                keys = placed.steps[part]
                keys = keys + self._placer.launch_of(at[part]) * LAUNCH if is_resumed else keys
                for rows in settle(placed, placed.template.take(part), keys, axis, self._headings):
                    columns, own = [rows.template.columns[slot] for slot in one.metrics], rows.template.epoch
                    if placed in self._with_epoch and (epoch := own or axis.loops.epoch):
                        values = epoch.values if own else epoch.values[axis.row_at(rows.template.positions)]
                        columns.append(Column("epoch", values, "epoch", verbatim=True, slot=own.slot if own else -1))
                    yield rows, columns


def _series(named: dict[str, Curve]) -> dict[str, Series]:
    """Curves that share their keys go on sharing their steps. These may still fall, where a run was resumed."""
    keyed = {name: curve.series for name, curve in named.items()}
    keys = {id(one.steps): one.steps for one in keyed.values()}
    half = LAUNCH // 2
    steps = {key: (one + half) % LAUNCH - half if one[-1] >= half else one for key, one in keys.items()}
    return {name: Series(steps[id(one.steps)], one.values, one.times, one.lines) for name, one in keyed.items()}


def _constants(spans: dict[Decided, slice]) -> dict[str, int]:
    """The settings that the training line repeats, such as `batch_size 32`."""
    return {column.base: int(column.values[span.start]) for one, span in spans.items() for column in one.constants}
