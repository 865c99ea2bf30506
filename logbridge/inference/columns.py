"""A template is the lines of one kind, or the rows of a table. Each of its numbers is a column."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, cast

import numpy as np

from logbridge.inference.arrays import changes, falls, is_whole, merged, moves, share
from logbridge.inference.printed_names import parse_name
from logbridge.inference.thresholds import MOST, RECURS, SAMPLED
from logbridge.knowledge import vocabulary
from logbridge.model.observations import Field, Records
from logbridge.model.precision import equal
from logbridge.model.series import Bools, Ints

Loop = Literal["", "outer", "epoch", "step", "other"]


@dataclass(eq=False)
class Column(Field):
    """A field, with its place on the line, the loop that it counts if any, and what its name and values show."""

    slot: int = 0
    loop: Loop = ""
    acts_as_result: bool = False

    def __post_init__(self) -> None:
        self.base = self.name if self.verbatim else parse_name(self.name)[1]  # the tidy name, less any split
        self.word = "result" if self.acts_as_result else vocabulary.word_class(self.name)
        self.counter_word = vocabulary.counter_word(self.name)
        self.is_score = self.word in ("result", "rate", "score")
        self.is_cost = self.word == "score" and vocabulary.has_word(self.name, ("cost",))  # an older word for a loss
        self.is_loss = self.is_cost or (self.word == "result" and "loss" in self.name.lower())
        self.takes_split = self.word not in ("none", "rate", "resource")
        self.is_evaluation = self.split not in (None, "train")

    @cached_property
    def moves(self) -> bool:
        return moves(self.values)

    @cached_property
    def is_whole(self) -> bool:
        return is_whole(self.values)

    @property
    def is_decimal(self) -> bool:
        return self.decimal or not self.is_whole

    @property
    def is_regular(self) -> bool:
        """Whether it rises by even steps: 10, 20, 30."""
        change = np.diff(self.values[:SAMPLED])
        rises = change[change > 0]
        return len(rises) > max(1, len(change) / 2) and share(rises == np.median(rises)) >= MOST

    @property
    def is_steady(self) -> bool:
        """Whether it mostly rises, or falls only to where it began."""
        values = self.values
        landings, rises = values[1:][falls(values)], np.count_nonzero(values[1:] > values[:-1])
        goes_round = values[0] <= values.min() + 1 and share(landings <= max(values[0], 1)) >= MOST
        return bool(goes_round or len(landings) <= max(rises / 2.5, len(values) < 5))

    @cached_property
    def is_result(self) -> bool:
        """Whether it is a loss, an accuracy or the like, and not a setting or a count that borrows the word."""
        some = self.values[:SAMPLED]
        if self.word == "result" and vocabulary.is_setting(self.name):
            return len(np.unique(some)) >= max(RECURS, len(some) / 2)
        return self.word == "result" and (self.is_decimal or (len(some) >= RECURS and self.moves))

    @cached_property
    def is_bookkeeping(self) -> bool:
        """Whether it counts, labels or forecasts, and so measures nothing. `eta 0.6` is the Greek letter."""
        if self.loop or self.role != "unknown":
            return bool(self.loop) or self.role != "metric"
        if self.word == "estimate":
            return self.base != "eta" or self.is_whole or bool(self.values.max() > 1)
        is_length = self.counter_word in vocabulary.EPOCHS or (self.word == "counter" and not self.moves)
        is_label = self.word == "label" and not (self.decimal and vocabulary.is_setting(self.name))  # `grad scale 1.0`
        return (is_label or self.total is not None or is_length) and self.is_whole

    def take(self, rows: Ints | Bools | slice) -> Column:
        part = cast(Column, super().take(rows))
        part.is_bookkeeping = self.is_bookkeeping  # a few of its rows may not show it
        return part


class Template:
    """`rank` is set on the rows of all but the lowest, and `under_banner` where an earlier line gave their split."""

    def __init__(self, records: Records, rank: int | None = None, under_banner: bool = False) -> None:
        self.records, self.rank, self.under_banner = records, rank, under_banner
        self.positions, self.lead, self.is_bar = records.positions, records.lead, records.bar
        self.columns = cast(list[Column], records.fields)
        self.epoch = next((one for one in self.columns if one.loop == "epoch"), None)
        self.step = next((one for one in self.columns if one.loop == "step"), None)
        self.counters = [counter for counter in (self.epoch, self.step) if counter]
        self.measures = [one for one in self.columns if not one.is_bookkeeping]  # those that may be curves
        self.bases = frozenset(one.base for one in self.measures)
        self.has_score = any(one.is_score for one in self.measures)
        splits = {one.split for one in self.measures if one.split or one.word == "result" or one.is_cost}
        self.is_eval = (splits or {records.split}).isdisjoint((None, "train"))
        # The counters of a `best so far` line look back.
        self.is_echo = bool(self.measures) and all(one.echo for one in self.measures)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def is_counting(self) -> bool:
        return any(counter.moves for counter in self.counters)

    @property
    def counts_training(self) -> bool:
        return any(one.moves and (one.word == "counter" or one.role != "unknown") for one in self.counters)

    @property
    def is_configuration(self) -> bool:
        """As `epochs=90, batch=32, weight_decay=0.01, iou=0.7` is."""
        words = [one.word for one in self.columns if not (one.moves and one.is_decimal)]
        options = [one for one in self.columns if vocabulary.has_word(one.name, vocabulary.OPTIONS)]
        settings = len(options) + sum(word in ("setting", "size", "rate") for word in words)
        return settings >= RECURS and not self.is_counting

    @cached_property
    def training_words(self) -> set[str]:
        """The words in the names of all measures but evaluation's."""
        return {word for one in self.measures if not one.is_evaluation for word in vocabulary.words(one.name)}

    def having(self, columns: list[Column]) -> Template:
        return Template(replace(self.records, fields=list(columns)), self.rank, self.under_banner)

    def take(self, rows: Ints | Bools | slice) -> Template:
        return Template(self.records.take(rows), self.rank, self.under_banner)

    def marked(self, split: str | None) -> Template:
        """With a split that the rows do not state themselves. A time has one only beside a count or a result."""
        words = ("resource",) if self.step or any(one.word == "result" for one in self.measures) else ()
        columns = [replace(one, split=split) if one.takes_split or one.word in words else one for one in self.columns]
        return Template(replace(self.records, fields=list(columns), split=split), self.rank, split is not None)

    def counts_like(self, other: Template) -> bool:
        """Whether two templates count out of the same total, as far as they say."""
        own, theirs = (one.step.total if one.step else None for one in (self, other))
        return own is None or theirs is None or own[0] in theirs or own[-1] in theirs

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
