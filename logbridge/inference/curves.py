"""Gathers columns into curves. One curve may span kinds of line; different measurements never share one."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from logbridge.inference.arrays import moves
from logbridge.inference.axis import Axis
from logbridge.inference.columns import Column, Template, is_evaluation
from logbridge.inference.placing import Placed
from logbridge.inference.points import Rows, fresh_on_bar
from logbridge.inference.thresholds import COMPARED, FEW, RECURS
from logbridge.model.run import Bools, Ints, Series

_ROUNDING = 1e-4  # the share by which `9.7553e-05` may differ from the number in full


@dataclass(frozen=True, eq=False)
class Curve:
    """`series.steps` holds the rows' keys. `rows` and `column` are the richest of those that it comes from."""

    rows: Rows
    column: Column
    base: str
    series: Series
    positions: Ints
    sources: tuple[tuple[Placed, int], ...]
    """Each of its columns, by template and slot."""

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def template(self) -> Template:
        return self.rows.template

    def take(self, points: Ints | Bools) -> "Curve":
        return replace(self, series=self.series.take(points), positions=self.positions[points])

    def overlap(self, other: "Curve") -> tuple[int, int]:
        """At how many steps two curves both have a point, and at how many of those they differ."""
        own, theirs = self.series, other.series
        at = np.searchsorted(theirs.steps, own.steps).clip(0, len(other) - 1)
        is_shared = theirs.steps[at] == own.steps
        tolerances = (_ROUNDING, max(self.column.rounding, other.column.rounding)) if len(self) > 1 else (0, 0)
        is_same = np.isclose(theirs.values[at], own.values, *tolerances, equal_nan=True)
        return int(is_shared.sum()), int((is_shared & ~is_same).sum())

    def repeats(self, other: "Curve") -> bool:
        return self.overlap(other) == (len(self), 0)


def gather(found: list[tuple[Rows, list[Column]]], axis: Axis, free_text: bool) -> list[Curve]:
    """The curves of some rows' columns."""
    namesakes: defaultdict[tuple[int | None, str | None, str], list[Curve]] = defaultdict(list)
    for rows, columns in found:
        records = rows.template.records
        for column, following in zip(columns, [*columns[1:], None], strict=True):
            # Over an evaluation pass only a meter's mean means anything, so it takes the plain name.
            if not (is_evaluation(column.split) and following and following.average):
                base = column.base + "_avg" * (column.average and not is_evaluation(column.split))
                series = Series(rows.keys, column.values, records.times, records.lines)
                piece = Curve(rows, column, base, series, records.positions, ((rows.origin, column.slot),))
                namesakes[rows.template.rank, column.split, base].append(piece)
    curves = [
        _without_stale(_join(group), axis) for pieces in namesakes.values() for group in _groups(pieces, free_text)
    ]
    if not free_text or len(curves) > 2 * COMPARED:
        return curves
    return [curve for curve in curves if not any(_only_repeats(curve, other) for other in curves)]


def _groups(pieces: list[Curve], free_text: bool) -> list[list[Curve]]:
    """Pieces of one name, sorted into the measurements that they are."""
    is_one_column = len({(piece.column.name, piece.template.step is None) for piece in pieces}) == 1
    if not free_text and is_one_column and len({piece.rows for piece in pieces}) == len(pieces):
        return [pieces]
    groups: list[list[Curve]] = []
    for piece in sorted(pieces, key=lambda one: (one.column.echo, not one.rows.is_stepwise, -len(one))):
        fitting = (group for group in groups[:COMPARED] if all(_fits(piece, other) for other in group[:RECURS]))
        if group := next(fitting, None):
            group.append(piece)
        elif not (piece.column.echo and groups):
            groups.append([piece])
    return groups


def _fits(piece: Curve, other: Curve) -> bool:
    own, theirs = piece.rows, other.rows
    if own is theirs or piece.column.role == "epoch":
        return own is not theirs
    shared, differing = piece.overlap(other)
    if own.heading != theirs.heading and own.origin is theirs.origin:
        return False
    if piece.column.echo and differing:
        return False
    same_pace = own.is_stepwise == theirs.is_stepwise or is_evaluation(piece.column.split)
    if shared and differing <= FEW * shared and (same_pace or shared > len(piece) / 2):
        return True
    if own.template.records.bar and theirs.template.records.bar:
        return own.is_pass == theirs.is_pass and (not differing or own.template.counts_like(theirs.template))
    if own.template.is_eval and (own.is_pass or theirs.is_pass):  # a pass and its summary
        return own.is_pass != theirs.is_pass or own.template.records.lead == theirs.template.records.lead
    return same_pace and differing <= FEW * len(piece) and not _sums_up(own.template, theirs.template)


def _sums_up(template: Template, other: Template) -> bool:
    """Whether rows come once an epoch, and lack the batch counter of the other rows."""
    own, theirs = (sum(column.loop == "other" for column in one.columns) for one in (template, other))
    return (
        template.epoch is not None
        and own < theirs
        and len(other) > len(template)
        and bool(np.diff(template.epoch.values).all())
    )


def _join(pieces: list[Curve]) -> Curve:
    """At a step that several have, the latest line counts."""
    if summaries := [piece for piece in pieces if not piece.rows.is_pass]:  # one may sum up several passes
        most = 1.5 * sum(map(len, summaries)) + 1
        pieces = [piece for piece in pieces if not (piece.rows.is_pass and piece.rows.moved > most)]
    if len(pieces) == 1:
        return pieces[0]
    parts = [piece.series for piece in pieces]
    times = [np.full(len(part), np.nan) if part.times is None else part.times for part in parts]
    lines = [part.lines for part in parts if part.lines is not None]
    series = Series(
        np.concatenate([part.steps for part in parts]),
        np.concatenate([part.values for part in parts]),
        np.concatenate(times) if any(part.times is not None for part in parts) else None,
        np.concatenate(lines) if len(lines) == len(parts) else None,
    )
    positions = np.concatenate([piece.positions for piece in pieces])
    order = np.lexsort((positions, series.steps))
    is_last = np.append(np.diff(series.steps[order]) != 0, True)
    sources = tuple(source for piece in pieces for source in piece.sources)
    return replace(pieces[0], series=series, positions=positions, sources=sources).take(order[is_last])


def _without_stale(curve: Curve, axis: Axis) -> Curve:
    is_occasional = is_evaluation(curve.column.split) or curve.base.endswith("_epoch")
    if curve.template.records.bar and not curve.template.is_eval and is_occasional:
        return curve.take(fresh_on_bar(curve.series.values, curve.positions, axis))
    return curve


def _only_repeats(curve: Curve, other: Curve) -> bool:
    """Whether a remark quotes some of another curve's points, or a report under a banner the training loss."""
    if curve is other or curve.column.role != "unknown" or not curve.base.startswith(other.base):
        return False
    if curve.column.split == other.column.split:
        is_lone = len(curve) == 1 == len(curve.template.measures) and curve.series.values[0] % 1 > 0
        return len(other) > len(curve) and (is_lone or moves(curve.series.values)) and curve.repeats(other)
    is_report = (
        curve.template.under_banner and not other.template.is_eval and curve.template.rank == other.template.rank
    )
    return is_report and len(curve) >= RECURS and moves(curve.series.values) and curve.repeats(other)
