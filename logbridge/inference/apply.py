"""Cuts the rows into runs, each with its curves, params, notes, outcome and plan."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any

import numpy as np

from logbridge.inference import outcome
from logbridge.inference.arrays import END
from logbridge.inference.columns import Column
from logbridge.inference.curves import Curve, gather
from logbridge.inference.evidence import Evidence
from logbridge.inference.headings import Headings
from logbridge.inference.names import name_curves
from logbridge.inference.overlaps import resolve_overlaps
from logbridge.inference.placing import Placed, Placer
from logbridge.inference.points import Rows, settle, steps_of
from logbridge.inference.reporting import decision
from logbridge.inference.roles import SAME_POINTS, Rule
from logbridge.inference.settings import Settings, between, off_lines, position_of
from logbridge.model.notices import Notice
from logbridge.model.observations import Mark, Observations
from logbridge.model.options import ReadOptions
from logbridge.model.plan import ColumnDecision, Plan
from logbridge.model.run import Note, Run, Series, curve_role

_LONGEST_NOTE = 1000
_LONGEST_SETUP = 86400  # seconds from a log's first timestamp to its first point


@dataclass(frozen=True, eq=False)
class Decided:
    """A template's rows, with the evidence and the rule for each column."""

    placed: Placed
    evidence: list[Evidence]
    rules: list[Rule]

    def slots(self, role: str) -> list[int]:
        return [slot for slot, rule in enumerate(self.rules) if rule.role == role]


class RunBuilder:
    def __init__(self, decided: list[Decided], placer: Placer, said: Observations, options: ReadOptions) -> None:
        self._decided, self._placer, self._axis, self._said, self._options = decided, placer, placer.axis, said, options
        templates = [one.placed.template for one in decided]
        measured = [one.placed for one in decided if one.slots("metric")]
        params = off_lines(said.params, [one.template for one in measured]) if said.free_text else said.params
        self._settings = Settings(params, self._axis, said.free_text)
        self._headings = Headings(said.headings, templates)
        self._marks = sorted(said.marks, key=position_of)
        self._spans = np.array([[one.positions[edge] for one in templates] for edge in (0, -1)])
        # The epoch is a curve on the training rows, else on the richest rows that state it.
        paced = {one for one in measured if one.is_training and (one.template.epoch or self._axis.loops.epoch)}
        self._with_epoch = paced or set(
            sorted((one for one in measured if one.template.epoch), key=lambda one: len(one.steps))[-1:]
        )

    def runs(self) -> Iterator[Run]:
        starts = [*self._placer.starts.tolist(), END]
        for first, last in pairwise([*np.flatnonzero(self._axis.begins_run).tolist(), len(starts) - 1]):
            launches, start, end = range(first, last), starts[first], starts[last]
            params = self._settings.of_run(launches)
            near = compress(self._decided, ((self._spans[0] < end) & (self._spans[1] >= start)).tolist())
            spans = {one: slice(*np.searchsorted(one.placed.template.positions, [start, end]).tolist()) for one in near}
            spans = {one: span for one, span in spans.items() if span.start < span.stop}
            found = self._rows(spans, end, is_resumed=len(launches) > 1)
            curves = gather(found, self._axis, self._said.free_text)
            named, numbered = name_curves(curves, self._headings, self._options.names == "printed")
            if named.keys() - {"epoch"}:
                run = Run(self._said.name, resolve_overlaps(_series(named)), _constants(spans) | params)
                run.notices = _notices(run, named, numbered, sum(rows.moved for rows, _ in found))
                run.plans[""] = self._plan(spans, named, launches)
                self._describe(run, launches, between(self._marks, start, end))
                yield run

    def _rows(self, spans: dict[Decided, slice], end: int, is_resumed: bool) -> list[tuple[Rows, list[Column]]]:
        last = self._axis.positions[np.searchsorted(self._axis.positions, end) - 1]
        done = next((mark.position for mark in between(self._marks, last, end) if mark.kind == "finished"), end)
        found = []
        for one, span in spans.items():
            placed, slots, positions = one.placed, one.slots("metric"), one.placed.template.positions
            # What is measured once training has finished, of the best checkpoint say, is not one more epoch.
            cut = span.stop if placed.is_counted else max(span.start, int(np.searchsorted(positions, done)))
            for part in (slice(a, b) for a, b in pairwise((span.start, cut, span.stop)) if slots and a < b):
                launches = self._placer.launch_of(positions[part]) if is_resumed else None
                for rows in settle(placed, part, launches, self._axis, self._headings):
                    found.append((rows, [*(rows.template.columns[slot] for slot in slots), *self._epoch_of(rows)]))
        return found

    def _epoch_of(self, rows: Rows) -> list[Column]:
        own, known = rows.template.epoch, self._axis.loops.epoch
        if rows.origin not in self._with_epoch:
            return []
        epoch = own or (known and known.take(self._axis.row_at(rows.template.positions)))
        return [Column("epoch", epoch.values, "epoch", verbatim=True, slot=own.slot if own else -1)] if epoch else []

    def _plan(self, spans: dict[Decided, slice], named: dict[str, Curve], launches: range) -> Plan:
        feeds = defaultdict(list)
        for name, curve in named.items():
            for source in dict.fromkeys(curve.sources):
                feeds[source].append(name)
        columns: list[ColumnDecision] = []
        for one, span in sorted(spans.items(), key=lambda item: item[0].placed.template.positions[item[1].start]):
            for column, evidence, rule in zip(one.placed.template.columns, one.evidence, one.rules, strict=True):
                names = feeds.get((one.placed, column.slot), [])
                if rule.role == "metric":
                    rule = replace(rule, role=curve_role(names[0], len(named[names[0]]))) if names else SAME_POINTS
                columns.append(decision(column, one.placed.template, span, rule, vars(evidence), names))
        first, last = self._axis.firsts[launches[0]], self._axis.lasts[launches[-1]]
        resets = [one for row, one in self._axis.launches.decisions.items() if first <= row <= last]
        return Plan(columns, resets, self._said.profiles)

    def _describe(self, run: Run, launches: range, marks: list[Mark]) -> None:
        axis, said = self._axis, self._said
        is_chosen = axis.counter and axis.counter.name == self._options.step_from
        run.step_from = self._options.step_from if is_chosen else axis.name
        closing = outcome.closing_marks(marks, axis, launches[-1])
        stated = said.status if launches[-1] == len(axis.firsts) - 1 else None
        run.status = stated or outcome.status_of(closing, axis, launches[-1], run.params)

        error = outcome.final_error(closing) if run.status in ("failed", "incomplete") else None
        marks = [mark for mark in marks if mark.kind in ("checkpoint", "resume") or mark is error]
        steps = self._placer.reached(np.array([mark.position for mark in marks], np.int64)).tolist()
        run.notes = [
            Note("error" if mark.kind == "cancelled" else mark.kind, mark.text.strip()[:_LONGEST_NOTE], step, mark.line)
            for mark, step in zip(marks, steps, strict=True)
        ]
        if nonfinite := outcome.first_nonfinite(run.series):
            run.notes = sorted([*run.notes, nonfinite], key=lambda note: (note.step or 0, note.line or 0))

        clocks = {id(curve.times): curve.times for curve in run.series.values() if curve.times is not None}
        if known := [times for times in clocks.values() if not np.isnan(times).all()]:
            run.start_time, run.end_time = float(min(map(np.nanmin, known))), float(max(map(np.nanmax, known)))
        began = said.start_time if launches[0] == 0 else None
        if began is not None and (0 <= (run.start_time or began) - began < _LONGEST_SETUP or not said.free_text):
            run.start_time = began


def _series(named: dict[str, Curve]) -> dict[str, Series]:
    """Curves that share their keys go on sharing their steps. These may still fall, where a run was resumed."""
    keyed = {name: curve.series for name, curve in named.items()}
    steps = {id(one.steps): steps_of(one.steps) for one in keyed.values()}
    return {name: Series(steps[id(one.steps)], one.values, one.times, one.lines) for name, one in keyed.items()}


def _constants(spans: dict[Decided, slice]) -> dict[str, Any]:
    """The settings that the training line repeats, such as `batch_size 32`."""
    found = {}
    for one, span in spans.items():
        for column, rule in zip(one.placed.template.columns, one.rules, strict=True):
            if rule.name == "constant":
                found[column.base] = int(column.values[span.start])
    return found


def _notices(run: Run, named: dict[str, Curve], numbered: list[str], moved: int) -> list[Notice]:
    superseded = sum(len(curve) for name, curve in run.series.items() if name not in named)
    notices = [
        Notice(
            "renamed",
            "points that a resume went over again, now under superseded/",
            count=superseded,
            code="superseded-points",
        ),
        Notice("guessed", "later steps for lines that would have shared one", count=moved, code="moved-steps"),
        Notice(
            "renamed",
            f"curves that nothing tells apart, such as {', '.join(numbered[:3])}",
            count=len(numbered),
            code="numbered-names",
        ),
    ]
    return [notice for notice in notices if notice.count]
