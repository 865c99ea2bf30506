"""The measurements by which a column's role is decided."""

from collections import Counter
from functools import cached_property
from typing import Literal

import numpy as np

from logbridge.inference.arrays import END, latest, share
from logbridge.inference.columns import Column, Template
from logbridge.inference.placing import Placed, Placer
from logbridge.inference.printed_names import parse_name
from logbridge.inference.thresholds import BLOCK, MOST, NEARBY, RECURS, SAMPLED
from logbridge.knowledge.vocabulary import ECHOES, GLOBAL_STEPS, STEPS, has_word, is_score
from logbridge.model.precision import equal
from logbridge.model.series import Floats

# The training line; one whose counter agrees with it; one that keeps pace with it; and four kinds that do not.
Line = Literal["training", "counted", "recurring", "once", "listing", "preamble", "copy"]


class Evidence:
    """`inspect --why` prints every attribute."""

    def __init__(self, column: Column, placed: Placed, log: "Witness") -> None:
        template, values = placed.template, column.values
        self.rows = len(values)
        self.line, self.pace, self.beside_score = log.lines.get(placed, ("copy", 0, False))
        self.every_step = placed.leads or self.pace >= max(RECURS, 0.6 * log.training_rows)
        self.every_step &= column.moves or self.rows > RECURS or column.word not in ("setting", "other")
        self.in_text = log.in_text
        self.in_prose = " " in template.lead and not template.counters  # as in `uploaded shard, delay: 0.3`
        self.in_list = column.name[-1:].isdigit() and f"{column.base.rpartition('_')[0]}_2" in template.bases
        self.in_list &= not has_word(column.name, ("per", "class"))  # `offset [0.1, 0.2, 0.3]`
        self.alone = len(template.measures) == 1
        self.word, self.split, self.loop = column.word, column.split, column.loop
        self.stated = "metric" if column.verbatim and column.role == "unknown" else column.role
        self.asked_for = not log.asked_for.isdisjoint((column.name, column.base, f"{column.split}/{column.base}"))
        longest = 5 if not column.loose else 3 if self.line == "training" and column.is_decimal else 2
        tie = "sentence" if len(column.name.split()) > longest else "loose" if column.loose else "firm"
        self.naming = tie if any(map(str.isalpha, column.name)) else "none"  # `loss: 0.5` is firm, `loss 0.5` loose
        self.bookkeeping, self.decimal, self.result = column.is_bookkeeping, column.is_decimal, _is_result(column)
        self.varies = column.moves and log.varies_in_a_launch(column, template)
        self.fixed = not (self.varies or self.decimal) and bool(values[0])  # a measurement may well stay at zero
        self.counts_up = not self.decimal and self.rows > RECURS and _counts_up(column)
        self.echo = column.echo and log.has_source(column)
        self.on_training_line = column.name in log.training_names


class Witness:
    """Knows how each line of a log stands to training. `lines` lacks the rows that stand among the settings."""

    def __init__(self, placer: Placer, templates: list[Template], in_text: bool, asked_for: set[str]) -> None:
        self._placer, self._axis, self.in_text, self.asked_for = placer, placer.axis, in_text, asked_for
        self.training_rows = max(map(len, placer.training))
        self.training_names = {c.name for one in placer.training for c in one.measures if c.moves or c.is_decimal}
        found = {placed: self._line_of(placed) for placed in map(placer.place, templates)}
        once = Counter(placed.template.bases for placed, (line, _) in found.items() if line == "once")
        self.lines: dict[Placed, tuple[Line, int, bool]] = {}
        for placed, (line, pace) in found.items():
            one, scores = placed.template, [c for c in placed.template.measures if c.is_score and not c.echo]
            beside_score = any(line != "recurring" or c.word == "result" or c.moves for c in scores)
            if line == "once":
                beside_score = any(_is_result(c) and c.values.any() for c in one.measures)
                many = max(once[one.bases] - 1, np.sum(np.diff(one.positions) <= NEARBY) / len(placer.starts)) >= RECURS
                line = "listing" if many or any(c.loose and "/" in c.name for c in one.measures) else line
            self.lines[placed] = line, pace, beside_score

    def _line_of(self, placed: Placed) -> tuple[Line, int]:
        """The kind of line, and its pace: in how many gaps between training rows it comes."""
        template, axis, at = placed.template, self._axis, placed.template.positions
        if placed.is_training or (self.in_text and template.is_configuration):
            return "training" if placed.is_training else "preamble", len(at)
        # Settings come back with each launch, and a short log has as many launches as training rows.
        is_flat = not any(one.moves or one.is_result or one.role == "metric" for one in template.measures)
        is_restated = 1 < len(at) <= len(axis.launches.restated) + 1 and at[0] < self._placer.first_step
        if self.in_text and is_flat and is_restated and not template.is_counting:
            return "preamble", len(at)
        launch, row = self._placer.launch_of(at), latest(axis.positions, at)
        is_inside = (row >= axis.firsts[launch]) & (row < axis.lasts[launch])
        pace = int(np.count_nonzero(np.diff(row[is_inside], prepend=-1)))
        pace += bool(pace and not is_inside.all() and (row[0] >= 0 or len(at) > 2 * len(axis.firsts)))
        results = list(filter(_is_result, template.measures))
        is_variant = any(one.name in self.training_names for one in template.measures)
        states_epoch = pace > 1 and template.epoch and template.epoch.name
        if states_epoch or (placed.is_counted and (pace > 1 or results or is_variant)):
            return "counted", pace
        is_live = pace > 1 and any(one.moves or one.is_evaluation for one in results)
        is_live |= len(at) > BLOCK and template.is_counting and any(c.is_score and c.moves for c in template.measures)
        is_stated = any(one.role == "metric" for one in template.measures)
        if is_live or is_stated or placed.leads or (results and placed.is_dump):
            return "recurring", pace
        if template.is_eval and not template.under_banner and any(one.is_result for one in results):
            return "once", pace  # an evaluation may come before the first step
        # An epoch's learning rate comes just before its first training row, and so does a block's first value.
        gap = np.median(np.append(axis.positions, END)[np.searchsorted(axis.positions, at)] - at) if pace > 1 else 0
        lead = BLOCK if template.has_score and (pace > 1 or template.step) else 0
        is_block = pace >= MOST * self.training_rows and (pace > BLOCK or any(one.moves for one in template.measures))
        lead = max(lead, gap if is_block else min(gap, BLOCK))
        begins = axis.positions[axis.firsts] - lead
        begins[0] = min(begins[0], self._placer.first_step if lead else END)
        if (rows := at >= begins[launch]).all():
            return "recurring" if pace > 1 else "once", pace
        # Settings come back with each relaunch, even one that leaves no trace in the counters.
        is_few = any(len(np.unique(one.values)) <= max(5, pace / 2) for one in template.measures[:1])
        if pace < 2 or (is_few and pace <= max(len(axis.steps) / 4, RECURS)) or not rows.any():
            return "preamble", pace
        placed.template, placed.steps = template.take(rows), placed.steps[rows]
        return "recurring", pace

    def varies_in_a_launch(self, column: Column, template: Template) -> bool:
        same_launch = np.diff(self._placer.launch_of(template.positions[:SAMPLED])) == 0
        values = column.values[:SAMPLED]
        return same_launch.all() or not same_launch.any() or not equal(values[1:], values[:-1])[same_launch].all()

    @cached_property
    def _measured(self) -> tuple[Floats, set[tuple[str, bool]], set[tuple[str | None, str]]]:
        """The values, the stems and the names of what the log measures outright."""
        measures = (c for placed, line in self.lines.items() if line[0] != "preamble" for c in placed.template.measures)
        columns = [one for one in measures if not one.echo and one.takes_split and one.is_decimal]
        short = (one.values for one in columns if len(one.values) < 100 * SAMPLED)
        values = np.unique(np.concatenate([[np.inf], *short]))
        return values, {(c.base.lower()[:3], c.is_evaluation) for c in columns}, {(c.split, c.base) for c in columns}

    def has_source(self, echo: Column) -> bool:
        """A `new best` line may be the only one with a score, or be printed instead of the usual line."""
        (values, stems, names), own = self._measured, echo.values[:SAMPLED]
        about = "_".join(word for word in echo.base.lower().split("_") if word not in ECHOES | {"so", "far", "new"})
        has_namesake = (about[:3], True) in stems or (not echo.split and (about[:3], False) in stems)
        may_be_new = (len(own) > 1 and (echo.split, echo.base) in names) or (is_score(about) and not has_namesake)
        return not may_be_new or share(values.take(np.searchsorted(values, own), mode="clip") == own) > 0.5


def _is_result(one: Column) -> bool:
    """Whatever a line calls `val X` or `test X` is a result, in words that no vocabulary has."""
    split = parse_name(one.name)[0]
    is_named = split and (split != "train" or one.moves) and not (one.loose and one.name.count(" ") > 1)
    return one.is_result or (bool(is_named) and one.word in ("other", "score") and one.is_decimal and not one.echo)


def _counts_up(one: Column) -> bool:
    """A running total of tokens or samples is worth a chart."""
    if one.word == "resource" or has_word(one.name, ("tokens", "samples", "examples", "images")):
        return False
    is_named = one.word == "counter" or has_word(one.name, STEPS | GLOBAL_STEPS)
    return one.moves and one.is_steady if is_named else one.word in ("other", "count") and one.is_regular
