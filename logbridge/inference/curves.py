"""Gathers columns into curves. One curve may span kinds of line; different measurements never share one."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logbridge.inference.arrays import changes, moves
from logbridge.inference.axis import Axis
from logbridge.inference.columns import Column
from logbridge.inference.placing import Placed
from logbridge.inference.points import Rows, fresh_on_bar
from logbridge.inference.thresholds import COMPARED, FEW, RECURS, SAMPLED
from logbridge.model.precision import small_rounding
from logbridge.model.series import Bools, Ints, Series, concatenated


@dataclass(eq=False)
class Curve:
    """`series.steps` holds the rows' keys. `rows` and `column` are the richest of those that it comes from."""

    rows: Rows
    column: Column
    base: str
    series: Series
    positions: Ints
    sources: list[tuple[Placed, int]]  # each of its columns, by template and slot

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def rounding(self) -> float:
        return small_rounding(self.series.values[:SAMPLED])

    def take(self, points: Ints | Bools) -> "Curve":
        return replace(self, series=self.series.take(points), positions=self.positions[points])

    def overlap(self, other: "Curve") -> tuple[int, int]:
        """At how many steps two curves both have a point, and at how many of those they differ beyond rounding."""
        own, theirs = self.series, other.series
        at = np.searchsorted(theirs.steps, own.steps).clip(0, len(other) - 1)
        rtol, atol = (1e-4, max(self.rounding, other.rounding)) if len(self) > 1 else (0, 0)
        is_same = np.isclose(theirs.values[at], own.values, rtol, atol, equal_nan=True)[theirs.steps[at] == own.steps]
        return len(is_same), int(np.count_nonzero(~is_same))

    def repeats(self, other: "Curve") -> bool:
        return self.overlap(other) == (len(self), 0)


def gather(found: list[tuple[Rows, list[Column]]], axis: Axis, free_text: bool) -> list[Curve]:
    """The curves of some rows' columns."""
    namesakes: defaultdict[tuple[int | None, str | None, str], list[Curve]] = defaultdict(list)
    for rows, columns in found:
        records = rows.template.records
        for column, following in zip(columns, [*columns[1:], None], strict=True):
            # Over an evaluation pass only a meter's mean means anything, so it takes the plain name.
            if not (column.is_evaluation and following and following.average):
                base = column.base + "_avg" * (column.average and not column.is_evaluation)
                series = Series(rows.keys, column.values, records.times, records.lines)
                piece = Curve(rows, column, base, series, records.positions, [(rows.origin, column.slot)])
                namesakes[rows.template.rank, column.split, base].append(piece)
    curves = [_joined(group, axis) for pieces in namesakes.values() for group in _groups(pieces, free_text)]
    others = curves if free_text and len(curves) <= 2 * COMPARED else []
    return [curve for curve in curves if not any(_only_repeats(curve, other) for other in others)]


def _groups(pieces: list[Curve], free_text: bool) -> list[list[Curve]]:
    """Pieces of one name, sorted into the measurements that they are."""
    is_one_column = len({(piece.column.name, piece.rows.template.step is None) for piece in pieces}) == 1
    if pieces[0].column.role == "epoch" or (not free_text and is_one_column):
        return [pieces]
    groups: list[list[Curve]] = []
    for piece in sorted(pieces, key=lambda one: (one.column.echo, not one.rows.is_stepwise, -len(one))):
        fitting = (one for one in groups[:COMPARED] if all(_fits(piece, other) for other in one[:RECURS]))
        if group := next(fitting, None):
            group.append(piece)
        elif not (piece.column.echo and groups):
            groups.append([piece])
    return groups


def _fits(piece: Curve, other: Curve) -> bool:
    own, theirs = piece.rows, other.rows
    if own is theirs or (own.origin is theirs.origin and own.heading != theirs.heading):
        return False
    line, rival, (shared, differing) = own.template, theirs.template, piece.overlap(other)
    same_pace = own.is_stepwise == theirs.is_stepwise or piece.column.is_evaluation
    if piece.column.echo and differing:
        return False
    if shared and differing <= FEW * shared and (same_pace or shared > len(piece) / 2):
        return True
    if line.is_bar and rival.is_bar:
        return own.is_pass == theirs.is_pass and (not differing or line.counts_like(rival))
    if line.is_eval and (own.is_pass or theirs.is_pass):  # a pass and its summary
        return own.is_pass != theirs.is_pass or line.lead == rival.lead
    # A line that comes once an epoch, and lacks the other's batch counter, sums it up.
    lacks_batch = sum(bool(one.loop) for one in line.columns) < sum(bool(one.loop) for one in rival.columns)
    sums_up = lacks_batch and line.step and line.epoch and len(rival) > len(line) and changes(line.epoch.values).all()
    return same_pace and differing <= FEW * len(piece) and not sums_up


def _joined(pieces: list[Curve], axis: Axis) -> Curve:
    """At a step that several have, the latest line counts, unless it only rounds what another gives."""
    if summaries := sum(len(piece) for piece in pieces if not piece.rows.is_pass):  # one may sum up several passes
        pieces = [piece for piece in pieces if not (piece.rows.is_pass and piece.rows.moved > 1.5 * summaries + 1)]
    curve, parts = pieces[0], [piece.series for piece in pieces]
    if len(pieces) > 1:
        series, lines = concatenated(*parts), [one.lines for one in parts if one.lines is not None]
        series.lines = np.concatenate(lines) if len(lines) == len(parts) else None
        positions, sources = np.concatenate([one.positions for one in pieces]), [one.sources[0] for one in pieces]
        stated = [one for one in pieces[:RECURS] if not (one.rows.is_pass or one.column.average)]  # no running mean
        is_copy = [any(o.rounding < one.rounding and not one.overlap(o)[1] for o in stated) for one in pieces]
        order = np.lexsort((positions, ~np.repeat(is_copy, list(map(len, pieces))), series.steps))
        curve = replace(curve, series=series, positions=positions, sources=sources)
        curve = curve.take(order[np.append(np.diff(series.steps[order]) != 0, True)])
    line, is_occasional = curve.rows.template, curve.column.is_evaluation or curve.base.endswith("_epoch")
    is_stale = line.is_bar and not line.is_eval and is_occasional
    return curve.take(fresh_on_bar(curve.series.values, curve.positions, axis)) if is_stale else curve


def _only_repeats(curve: Curve, other: Curve) -> bool:
    """Whether a remark quotes some of another curve's points, or a report under a banner the training loss."""
    line, source = curve.rows.template, other.rows.template
    if curve.column.role != "unknown" or not curve.base.startswith(other.base) or line.rank != source.rank:
        return False
    is_quote = curve.column.split == other.column.split and len(other) > len(curve)
    is_telling = moves(curve.series.values) or (is_quote and len(curve) == 1 == len(line.measures))
    return (is_quote or (line.under_banner and not source.is_eval)) and is_telling and curve.repeats(other)
