"""The lines that make one statement, however they spell it, kept as columns of numbers."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from logbridge.knowledge.vocabulary import counter_word
from logbridge.model.observations import Field, Records
from logbridge.model.series import Bools, Floats, Ints
from logbridge.readers.text import notation
from logbridge.readers.text.columns import Column, Columns
from logbridge.readers.text.shapes import Statement
from logbridge.readers.text.values import Slot, Terms

_MOST_LEADS = 20  # more, and a line opens with data such as a file's name
_MOST_VARIANTS = 1000  # more, and the digits in a name are data such as an id


@dataclass(frozen=True)
class Lines:
    """The lines of one shape in a backlog."""

    positions: Ints
    numbers: Ints
    values: Floats
    """Of the whole backlog."""
    firsts: Ints
    """Where each line's own begin."""
    places: list[int]
    """Where the shape's numbers are among each line's own."""

    def take(self, rows: Bools) -> "Lines":
        return replace(self, positions=self.positions[rows], numbers=self.numbers[rows], firsts=self.firsts[rows])

    def shifted(self) -> "Lines":
        """At the positions of text that is printed onto them."""
        return replace(self, positions=self.positions + 1)

    def column(self, index: int) -> Floats:
        if index >= len(self.places):
            return np.full(len(self.firsts), notation.CONSTANTS[index - len(self.places)])
        return self.values[self.places[index] :].take(self.firsts)

    def sum(self, terms: Terms) -> Floats:
        if len(terms) == 1:
            [(index, factor)] = terms
            return self.column(index) if factor == 1 else np.round(self.column(index) * factor)  # 1.2k steps
        total: Floats = np.sum([self.column(index) * factor for index, factor in terms], axis=0)
        return total


def essence(statement: Statement) -> Statement:
    """What statements of one kind share. Of the label, that is only how many digits it has."""
    slots = tuple(
        one if one.name.isascii() else replace(one, name=notation.unnumbered(one.name)) for one in statement.slots
    )
    return replace(statement, slots=slots, label="#" * len(notation.name_digits(statement.label)))


class Kind:
    def __init__(self, statement: Statement, is_ranked: bool) -> None:
        self.statement, self._is_ranked = statement, is_ranked
        self._labels: dict[str, int] = {}
        self._decimals: set[int] = set()
        self._samples: dict[str, tuple[int, str]] = {}
        self._columns = Columns()

    def offer_sample(self, statement: Statement, text: str, lines: int) -> None:
        """The commonest shape with a label gives its sample."""
        label = notation.unnumbered(statement.label)
        if lines > self._samples.get(label, (0,))[0]:
            self._samples[label] = lines, text

    def add(self, statement: Statement, rank: int | None, lines: Lines) -> None:
        """Keeps each line's position, number, rank if any, digits in names, values and totals, and label if several."""
        self._decimals.update(number for number, slot in enumerate(statement.slots) if slot.decimal)
        label = notation.unnumbered(statement.label)
        if len(self._labels) == 1 and label not in self._labels:
            self._columns.add_zeros(np.uint32)
        code = self._labels.setdefault(label, len(self._labels))
        names = (statement.label, *(slot.name for slot in statement.slots))
        indexes = ([] if rank is None else [rank]) + [index for name in names for index in notation.name_digits(name)]
        values = [lines.sum(terms) for slot in statement.slots for terms in (slot.value, slot.total) if terms]
        labels = [np.full(len(lines.positions), code, np.uint32)] if len(self._labels) > 1 else []
        self._columns.add(lines.positions, lines.numbers, *map(lines.column, indexes), *values, *labels)

    def count_since(self, position: int) -> int:
        return self._columns.count_since(position)

    def since(self, position: int) -> "Kind":
        part = copy(self)
        part._columns = self._columns.since(position)
        return part

    def records(self) -> Iterator[Records]:
        """The lines, parted by what they are about: `top1` or `top5`, `G:` or `D:`."""
        statement = self.statement
        positions, numbers, *rest = self._columns.collect()
        labels = rest.pop() if len(self._labels) > 1 else np.zeros(1, np.uint32)
        columns = iter(rest)
        ranks = next(columns) if self._is_ranked else None
        label_digits = [next(columns) for _ in statement.label]
        digits = [[next(columns) for _ in notation.name_digits(slot.name)] for slot in statement.slots]
        fields = self._fields(columns)
        whole = Records(positions, fields, numbers, None, statement.split, ranks, "", statement.bar)
        samples, printed = [self._samples[label][1] for label in self._labels], labels

        label_keys, name_keys = [labels, *label_digits], [digit for some in digits for digit in some]
        # `Warm-up epoch 1/5` and `Tuning epoch 1/20` count one after the other.
        only_counts = not statement.bar and [(one.has_total, bool(counter_word(one.name))) for one in statement.slots]
        most_leads = 0 if only_counts == [(True, True)] else _MOST_VARIANTS if statement.row else _MOST_LEADS
        leads = list(self._labels)
        if not statement.row and len(leads) > most_leads:  # `cifar img_a` and `cifar img_b` still share a word
            first_words, which = np.unique([lead.partition(" ")[0] for lead in leads], return_inverse=True)
            leads, labels = first_words.tolist(), which[labels]
            label_keys = [labels, *label_digits]
        has_leads = len(groups(label_keys)) <= most_leads
        variants = len(groups(name_keys))
        has_variants = variants <= min(_MOST_VARIANTS, max(_MOST_LEADS, len(positions) / 2))
        for rows in groups(label_keys * has_leads + name_keys * has_variants):
            part, first = (whole, 0) if isinstance(rows, slice) else (whole.take(rows), rows[0])
            labelled = first if len(samples) > 1 else 0
            part.sample = samples[printed[labelled]]
            part.lead = notation.spell(leads[labels[labelled]], [digit[first] for digit in label_digits]) * has_leads
            for field, own in zip(part.fields, digits, strict=True):
                field.name = notation.spell(field.name, [digit[first] for digit in own] * has_variants)
            yield part

    def _fields(self, columns: Iterator[Floats]) -> list[Field]:
        fields = [
            _field(slot, next(columns), next(columns) if slot.has_total else None) for slot in self.statement.slots
        ]
        for number in self._decimals:
            fields[number].decimal = True
        for value, aside in pairwise(fields):
            # A mean is about as large as its values. A change or a spread in the same brackets is not.
            if aside.average and np.median(np.abs(aside.values[:999])) < 0.1 * np.median(np.abs(value.values[:999])):
                aside.name, aside.average = f"{aside.name} delta", False
        return fields


def _field(slot: Slot, values: Floats, total: Floats | None) -> Field:
    if slot.is_ratio and total is not None:
        values, total = np.divide(values, total, out=np.full(len(values), np.nan), where=total != 0), None
    return Field(
        slot.name, values, total=total, split=slot.split, loose=slot.loose, echo=slot.echo, average=slot.average
    )


def groups(keys: list[Column]) -> list[Ints | slice]:
    """The rows that agree in every key."""
    keys = [key for key in keys if len(key) > 1 and (key != key[0]).any()]
    if not keys:
        return [slice(None)]
    order = np.lexsort(keys)
    differs = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    return list(np.split(order, np.flatnonzero(differs) + 1))
