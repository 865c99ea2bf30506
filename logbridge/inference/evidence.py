"""The measurements by which a column's role is decided."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from logbridge.inference.arrays import END, equal, latest, share
from logbridge.inference.columns import Column, Template, is_evaluation
from logbridge.inference.placing import Placed, Placer
from logbridge.inference.printed_names import parse_name
from logbridge.inference.thresholds import BLOCK, MOST, NEARBY, RECURS, SAMPLED
from logbridge.model import vocabulary
from logbridge.model.observations import Role
from logbridge.model.run import Bools, Floats

Line = Literal["training", "counted", "recurring", "once", "listing", "preamble", "copy"]
_ECHO_WORDS = vocabulary.ECHOES | {"so", "far", "new"}


@dataclass(frozen=True)
class Evidence:
    rows: int
    word: vocabulary.WordClass
    naming: Literal["firm", "loose", "sentence", "none"]
    """`loss: 0.5` is firm, and `loss 0.5` loose."""
    stated: Role
    """What the source, a pattern or a profile says that the column is."""
    asked_for: bool
    in_text: bool
    loop: str
    """Which loop it counts, if any."""
    bookkeeping: bool
    decimal: bool
    varies: bool
    """Within a launch."""
    is_fixed: bool
    """It is the same whole number throughout. Zero does not count, since a measurement may well stay there."""
    counts_up: bool
    result: bool
    """It is named and printed like a loss or a score, or like something measured on held-out data."""
    split: str | None
    echo: bool
    """It is worded like `best so far`, and other lines give the measurement."""
    line: Line
    """The training line; one whose counter agrees with that; one that keeps pace with it; or one that does not."""
    pace: int
    """In how many gaps between training rows the line comes."""
    every_step: bool
    values_on_line: int
    beside_score: bool
    in_prose: bool
    """The line opens with words of its own, such as `uploaded shard`."""
    on_training_line: bool
    """The training line has a column of this name."""


class Witness:
    """Gathers the evidence about each column of a log."""

    def __init__(self, placer: Placer, templates: list[Template], in_text: bool, asked_for: set[str]) -> None:
        self._placer, self._in_text, self._asked_for = placer, in_text, asked_for
        self._training_rows = max(map(len, placer.training))
        self._training_names = {
            one.name for some in placer.training for one in some.measures if one.moves or one.is_decimal
        }
        self.placed: list[Placed] = []
        """The rows of each template, less any that stand among a launch's settings."""
        self._lines: dict[Placed, tuple[Line, int]] = {}
        for template in templates:
            placed, line, pace = self._line_of(placer.place(template))
            self.placed.append(placed)
            self._lines[placed] = line, pace
        self._once = Counter(
            one.template.bases for one, (line, _) in self._lines.items() if line == "once" and one.template.rank is None
        )

    def about(self, placed: Placed) -> list[Evidence]:
        template, (line, pace) = placed.template, self._lines.get(placed, ("copy", 0))
        measures, launches = template.measures, len(self._placer.starts)
        is_by_class = any(one.loose and "/" in one.name for one in measures)
        if line == "once" and (
            is_by_class
            or self._once[template.bases] > RECURS
            or np.sum(np.diff(template.positions) <= NEARBY) >= RECURS * launches
        ):
            line = "listing"
        is_placed = line in ("training", "counted")
        if line == "once":
            beside_score = any(_is_result(one) and one.values.any() for one in measures)
        else:
            beside_score = any(
                one.is_score and not one.echo and (is_placed or one.word == "result" or one.moves) for one in measures
            )
        same_launch = np.diff(self._placer.launch_of(template.positions[: None if launches > 1 else 0])) == 0
        return [
            Evidence(
                rows=len(template),
                word=one.word,
                naming=_naming(one, line),
                stated="metric" if one.verbatim and one.role == "unknown" else one.role,
                asked_for=one.is_called(self._asked_for),
                in_text=self._in_text,
                loop=one.loop,
                bookkeeping=one.is_bookkeeping,
                decimal=one.is_decimal,
                varies=(varies := one.moves and (launches == 1 or _varies_within(one, same_launch))),
                is_fixed=not (varies or one.is_decimal) and bool(one.values[0]),
                counts_up=_counts_up(one),
                result=_is_result(one),
                split=one.split,
                echo=one.echo and self._has_source(one),
                line=line,
                pace=pace,
                every_step=placed.leads or pace >= max(RECURS, 0.6 * self._training_rows),
                values_on_line=len(measures),
                beside_score=beside_score,
                in_prose=" " in template.records.lead and not template.counters,
                on_training_line=one.name in self._training_names,
            )
            for one in template.columns
        ]

    def _line_of(self, placed: Placed) -> tuple[Placed, Line, int]:
        template = placed.template
        if placed.is_training:
            return placed, "training", len(template)
        pace = self._pace(template)
        if self._in_text and template.is_configuration:
            return placed, "preamble", pace
        has_result = any(map(_is_result, template.measures))
        is_variant = any(one.name in self._training_names for one in template.measures)
        if (template.epoch and template.epoch.name and pace > 1) or (
            placed.is_counted and (pace > 1 or has_result or is_variant or not self._in_text)
        ):
            return placed, "counted", pace
        is_live = template.is_eval or any(one.moves for one in template.measures if _is_result(one))
        is_given = not self._in_text or any(one.role == "metric" for one in template.measures)
        pace = (
            len(template)
            if len(template) > BLOCK and template.moving_counters and not template.is_eval and has_result
            else pace
        )
        if is_given or placed.leads or (has_result and (placed.is_dump or (pace > 1 and is_live))):
            return placed, "recurring", pace
        if template.is_eval and not template.under_banner and any(one.is_result for one in template.measures):
            return placed, "once", pace  # an evaluation may come before the first step
        # An epoch's learning rate comes just before its first training row, and so does a block's first value.
        axis = self._placer.axis
        lead = BLOCK if template.has_score and (pace > 1 or template.step) else 0
        if pace > 1:
            gaps = (
                np.append(axis.positions, END)[np.searchsorted(axis.positions, template.positions)] - template.positions
            )
            lead = max(lead, min(int(np.median(gaps)), END if pace >= MOST * self._training_rows else BLOCK))
        begins = axis.positions[axis.firsts] - lead
        begins[0] = min(begins[0], self._placer.first_step) if lead else begins[0]
        rows = template.positions >= begins[self._placer.launch_of(template.positions)]
        if rows.all():
            return placed, "recurring" if pace > 1 else "once", pace
        # Settings come back with each relaunch, even one that leaves no trace in the counters.
        is_rare = (
            pace <= len(axis.steps) / 4
            and template.measures
            and len(np.unique(template.measures[0].values)) <= max(5, pace / 2)
        )
        return (
            (placed, "preamble", pace)
            if pace < 2 or is_rare or not rows.any()
            else (placed.take(rows), "recurring", pace)
        )

    def _pace(self, template: Template) -> int:
        """The time after a launch's last training row counts as one gap."""
        axis, launch = self._placer.axis, self._placer.launch_of(template.positions)
        row = latest(axis.positions, template.positions)
        is_inside = (row >= axis.firsts[launch]) & (row < axis.lasts[launch])
        gaps = int(np.count_nonzero(np.diff(row[is_inside], prepend=-1)))
        is_preamble = row[0] < 0 and len(template) <= 2 * len(axis.firsts)
        return gaps + bool(gaps > 0 and not is_preamble and not is_inside.all())

    @cached_property
    def _sources(self) -> tuple[Floats, set[tuple[str, bool]], set[tuple[str | None, str]]]:
        """The values, the stems and the names of what the log measures outright."""
        lines = (one.template for one, (line, _) in self._lines.items() if line != "preamble")
        columns = [
            one for some in lines for one in some.measures if not one.echo and one.takes_split and one.is_decimal
        ]
        values = np.unique(np.concatenate([[], *(one.values for one in columns if len(one.values) < 100 * SAMPLED)]))
        stems = {(one.base.lower()[:3], is_evaluation(one.split)) for one in columns}
        return values, stems, {(one.split, one.base) for one in columns}

    def _has_source(self, echo: Column) -> bool:
        """A `new best` line may be the only one with a score, or be printed instead of the usual line."""
        values, stems, names = self._sources
        about = "_".join(word for word in echo.base.lower().split("_") if word not in _ECHO_WORDS)
        has_namesake = (about[:3], True) in stems or (not echo.split and (about[:3], False) in stems)
        stands_in = len(echo.values) > 1 and (echo.split, echo.base) in names
        if not stands_in and (has_namesake or not vocabulary.is_score(about)):
            return True
        own = echo.values[:SAMPLED]
        return len(values) > 0 and share(values[np.searchsorted(values, own).clip(0, len(values) - 1)] == own) > 0.5


def _is_result(one: Column) -> bool:
    """Whatever a line calls `val X` or `test X` is a result, in words that no vocabulary has."""
    is_held_out = is_evaluation(parse_name(one.name)[0]) and one.is_decimal and not (one.loose or one.echo)
    return one.is_result or (is_held_out and one.word in ("other", "score") and not vocabulary.is_setting(one.name))


def _varies_within(one: Column, same_launch: Bools) -> bool:
    return not same_launch.any() or not equal(one.values[1:], one.values[:-1])[same_launch].all()


def _counts_up(one: Column) -> bool:
    """A running total of tokens or samples is worth a chart."""
    if one.is_decimal or len(one.values) <= RECURS or vocabulary.has_word(one.name, ("tokens", "samples", "examples")):
        return False
    if one.word == "counter" or vocabulary.has_word(one.name, vocabulary.STEPS | vocabulary.GLOBAL_STEPS):
        return one.moves and one.is_steady and one.word != "resource"
    return one.word in ("other", "count") and bool(one.is_regular)


def _naming(one: Column, line: Line) -> Literal["firm", "loose", "sentence", "none"]:
    if not any(map(str.isalpha, one.name)):
        return "none"
    longest = 5 if not one.loose else 3 if line == "training" and one.is_decimal else 2
    return "sentence" if len(one.name.split()) > longest else "loose" if one.loose else "firm"
