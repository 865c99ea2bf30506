"""A template is the lines of one kind, or the rows of a table. Each of its numbers is a column."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal, cast

import numpy as np

from logbridge.inference.arrays import changes, equal, falls, is_whole, merged, moves, share
from logbridge.inference.printed_names import parse_name
from logbridge.inference.thresholds import MOST, RECURS, SAMPLED
from logbridge.model import vocabulary
from logbridge.model.observations import Field, Records
from logbridge.model.run import Bools, Ints

Loop = Literal["", "outer", "epoch", "step", "other"]


@dataclass(eq=False)
class Column(Field):
    """A field, with what its name and values show. Each measurement is made once, when it is first needed."""

    slot: int = 0
    """Its place on the line."""
    loop: Loop = ""
    """Which loop it counts, if any."""

    @cached_property
    def base(self) -> str:
        """The tidy name, less any split."""
        return self.name if self.verbatim else parse_name(self.name)[1]

    @cached_property
    def word(self) -> vocabulary.WordClass:
        return vocabulary.word_class(self.name)

    @cached_property
    def moves(self) -> bool:
        return moves(self.values)

    @cached_property
    def is_whole(self) -> bool:
        return is_whole(self.values)

    @property
    def is_decimal(self) -> bool:
        return self.decimal or not self.is_whole

    @cached_property
    def is_regular(self) -> bool:
        """Whether it rises by even steps: 10, 20, 30."""
        change = np.diff(self.values[:SAMPLED])
        rises = change[change > 0]
        return len(rises) > max(1, len(change) / 2) and share(rises == np.median(rises)) >= MOST

    @cached_property
    def is_steady(self) -> bool:
        """Whether it mostly rises, or falls only to where it began."""
        values = self.values
        landings, rises = values[1:][falls(values)], np.count_nonzero(values[1:] > values[:-1])
        if len(landings) <= max(rises / 2.5, len(values) < 5):
            return True
        return bool(values[0] <= values.min() + 1 and share(landings <= max(values[0], 1)) > 0.7)

    @cached_property
    def rounding(self) -> float:
        """By how much the values may be off for being printed with few decimals, if that is a small part of them."""
        values = self.values[:SAMPLED]
        unit = next((10.0**-places for places in range(7) if equal(values.round(places), values).all()), 0)
        return 0.51 * unit if unit < np.median(np.abs(values)) / 100 else 0

    @property
    def is_score(self) -> bool:
        """Whether the name is a result's, a learning rate's or the like."""
        return self.word in ("result", "rate", "score")

    @cached_property
    def is_result(self) -> bool:
        """Whether it is a loss, an accuracy or the like, and not a setting or a count that borrows the word."""
        if self.word != "result" or vocabulary.is_setting(self.name):
            some = self.values[:SAMPLED]
            return self.word == "result" and self.is_decimal and len(np.unique(some)) >= max(RECURS, len(some) / 2)
        return self.is_decimal or (len(self.values) >= RECURS and self.moves)

    @property
    def takes_split(self) -> bool:
        """Whether it differs between training and evaluation, as a learning rate does not."""
        return self.word not in ("none", "rate", "resource") and not {"loss", "scale"} <= vocabulary.words(self.name)

    @cached_property
    def is_bookkeeping(self) -> bool:
        """Whether it counts, labels or forecasts, and so measures nothing."""
        if self.loop or self.role != "unknown":
            return bool(self.loop) or self.role != "metric"
        counter = vocabulary.counter_word(self.name)
        is_length = counter in vocabulary.EPOCHS or (counter is not None and not self.moves)
        is_count = (self.word == "label" or self.total is not None or is_length) and self.is_whole
        return not self.verbatim and (is_count or (self.word == "estimate" and not self._is_coefficient))

    @property
    def _is_coefficient(self) -> bool:
        """`eta 0.6` is the Greek letter."""
        return self.name.lower() == "eta" and bool(np.abs(self.values).max() <= 1) and self.is_decimal

    def is_called(self, names: set[str]) -> bool:
        return bool(names) and not names.isdisjoint((self.name, self.base, f"{self.split}/{self.base}"))

    def take(self, rows: Ints | Bools | slice) -> Column:
        part = cast(Column, super().take(rows))
        part.is_bookkeeping = self.is_bookkeeping  # a few of its rows may not show it
        return part


def is_evaluation(split: str | None) -> bool:
    return split not in (None, "train")


@dataclass(frozen=True, eq=False)
class Template:
    records: Records
    """Its fields are `Column`s."""
    rank: int | None = None
    """Set on the rows of all but the lowest rank."""
    under_banner: bool = False
    """The rows' split is from an earlier line."""

    @staticmethod
    def of(records: Records) -> Template:
        names = [one.name for one in fields(Field)]
        columns = [
            Column(**{name: getattr(one, name) for name in names}, slot=slot) for slot, one in enumerate(records.fields)
        ]
        return Template(records).having(columns)

    def __len__(self) -> int:
        return len(self.records.positions)

    @property
    def positions(self) -> Ints:
        return self.records.positions

    @property
    def columns(self) -> list[Column]:
        return cast(list[Column], self.records.fields)

    @cached_property
    def measures(self) -> list[Column]:
        """The columns that may be curves."""
        return [column for column in self.columns if not column.is_bookkeeping]

    @cached_property
    def epoch(self) -> Column | None:
        return next((column for column in self.columns if column.loop == "epoch"), None)

    @cached_property
    def step(self) -> Column | None:
        return next((column for column in self.columns if column.loop == "step"), None)

    @property
    def counters(self) -> list[Column]:
        """The outer one first."""
        return [counter for counter in (self.epoch, self.step) if counter]

    @property
    def moving_counters(self) -> list[Column]:
        return [counter for counter in self.counters if counter.moves]

    @cached_property
    def is_eval(self) -> bool:
        """Whether the rows are about evaluation alone."""
        splits = {one.split for one in self.measures if one.split or one.word == "result"}
        return all(map(is_evaluation, splits or {self.records.split}))

    @cached_property
    def is_echo(self) -> bool:
        return bool(self.measures) and all(one.echo for one in self.measures)

    @property
    def tells_progress(self) -> bool:
        """Whether its counters show where training is. Those of a `best so far` line look back, and ranks may lag."""
        return self.rank is None and not self.is_echo

    @property
    def is_configuration(self) -> bool:
        """As `epochs=90, batch=32, weight_decay=0.01, iou=0.7` is."""
        settings = sum(
            one.word in ("setting", "size", "rate") or vocabulary.has_word(one.name, vocabulary.OPTIONS)
            for one in self.columns
        )
        is_given = any(one.role == "metric" for one in self.measures)
        return (
            settings >= RECURS
            and not is_given
            and not self.moving_counters
            and not any(one.moves and one.is_result for one in self.measures)
        )

    @cached_property
    def has_score(self) -> bool:
        return any(one.is_score for one in self.measures)

    @cached_property
    def bases(self) -> frozenset[str]:
        return frozenset(one.base for one in self.measures)

    @cached_property
    def training_words(self) -> set[str]:
        """The words in the names of all measures but evaluation's."""
        return {word for one in self.measures if not is_evaluation(one.split) for word in vocabulary.words(one.name)}

    def having(self, columns: list[Column]) -> Template:
        return replace(self, records=replace(self.records, fields=list(columns)))

    def take(self, rows: Ints | Bools | slice) -> Template:
        return replace(self, records=self.records.take(rows))

    def marked(self, split: str | None) -> Template:
        """With a split that the rows do not state themselves."""
        is_report = self.step is not None or any(one.word == "result" for one in self.measures)
        columns = [
            replace(one, split=split) if one.takes_split or (is_report and one.word == "resource") else one
            for one in self.columns
        ]
        return Template(replace(self.records, fields=list(columns), split=split), self.rank, split is not None)

    def counts_like(self, other: Template) -> bool:
        """Whether two templates count out of the same total, as far as they say."""
        if not (self.step and other.step) or self.step.total is None or other.step.total is None:
            return True
        return self.step.total[0] in other.step.total or self.step.total[-1] in other.step.total

    def repeats(self) -> Bools:
        """Which rows measure just what the row before did."""
        same = np.arange(len(self)) > 0
        for one in self.measures:
            same[1:] &= equal(one.values[1:], one.values[:-1])
        return same


def epoch_changes(templates: list[Template]) -> Ints:
    """The positions of the lines that state another epoch than the last did."""
    positions, epochs = merged((one.positions, one.epoch.values) for one in templates if one.epoch and not one.is_echo)
    return positions[1:][changes(epochs)[1:]]
