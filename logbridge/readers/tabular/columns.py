"""Collects cells into sparse columns, a batch at a time."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logbridge.knowledge.vocabulary import Role
from logbridge.model import limits
from logbridge.model.notices import Notice
from logbridge.model.observations import Param
from logbridge.model.series import Bools, Ints
from logbridge.readers.settings import flatten
from logbridge.readers.tabular import cells, vocabulary
from logbridge.readers.tabular.dialects import LISTS
from logbridge.readers.tabular.vocabulary import key

_BATCH_ROWS = 4096
_BATCH_CELLS = 4_000_000
_LONGEST_LIST = 16  # a longer list in a row is a histogram or a sample, not a few curves


@dataclass(frozen=True, eq=False)
class Column:
    """The filled cells of a column: floats, or strings as objects."""

    rows: Ints
    values: NDArray[Any]

    def where(self, keep: Bools) -> "Column":
        return Column(self.rows[keep], self.values[keep])

    def spread(self, size: int, blank: Any = np.nan) -> NDArray[Any]:
        """A value for every row of the table."""
        dense = np.full(size, blank, self.values.dtype)
        dense[self.rows] = self.values
        return dense

    def mask(self, size: int) -> Bools:
        """Which rows of the table are filled."""
        filled = np.zeros(size, bool)
        filled[self.rows] = True
        return filled

    def converted(self, convert: Callable[[str], Any]) -> "Column | None":
        """The column's words as numbers, if nearly all of them convert."""
        if convert(str(self.values[0])) is None:
            return None
        values = [convert(str(text)) for text in self.values]
        good = np.array([value is not None for value in values])
        kept = np.array([value for value in values if value is not None], np.float64)
        return Column(self.rows[good], kept) if good.mean() > 0.9 else None

    def is_constant(self) -> bool:
        return bool((self.values == self.values[:1]).all())


@dataclass(eq=False)
class Table:
    size: int
    numbers: dict[str, Column]
    words: dict[str, Column]
    lines: Ints | None = None
    params: list[Param] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    aside: list[tuple[str, Role, Column]] = field(default_factory=list)
    """The columns of numbers that are known not to be curves, each with its name and what it is."""

    def set_aside(self, name: str, role: Role) -> Column:
        column = self.numbers.pop(name)
        self.aside.append((name, role, column))
        return column

    def only(self, keep: Bools) -> "Table":
        """The rows that `keep` selects, numbered afresh."""
        renumbered = np.cumsum(keep) - 1

        def part_of(column: Column) -> Column | None:
            part = column.where(keep[column.rows])
            return Column(renumbered[part.rows], part.values) if len(part.rows) else None

        def kept(columns: dict[str, Column]) -> dict[str, Column]:
            return {name: part for name, column in columns.items() if (part := part_of(column))}

        return Table(
            int(keep.sum()),
            kept(self.numbers),
            kept(self.words),
            None if self.lines is None else self.lines[keep],
            self._params_of(keep),
            list(self.notices),
            [(name, role, part) for name, role, column in self.aside if (part := part_of(column))],
        )

    def _params_of(self, keep: Bools) -> list[Param]:
        """The latest value of every setting, and over those, the ones in force on the rows that `keep` selects."""
        stated = [param.position for param in self.params]
        latest = np.zeros(self.size, np.int64)
        latest[stated] = stated
        in_force, first_rows = np.unique(np.maximum.accumulate(latest)[keep], return_index=True)
        moved = dict(zip(in_force.tolist(), first_rows.tolist(), strict=True))
        shared = {param.name: replace(param, position=0) for param in self.params}
        own = [replace(param, position=moved[param.position]) for param in self.params if param.position in moved]
        return list({(param.name, param.position): param for param in (*shared.values(), *own)}.values())


class TableBuilder:
    """Takes rows as objects or as cells under a header."""

    def __init__(self) -> None:
        self.params: list[Param] = []
        self.notices: list[Notice] = []
        self._size = 0
        self._lines: list[Ints] = []
        self._numbers: dict[str, list[Column]] = defaultdict(list)
        self._words: dict[str, list[Column]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        self._settings: Any = None
        self._dropped: Counter[str] = Counter()
        self._first_strays: dict[str, Notice] = {}
        self._strays: Counter[str] = Counter()

    def add_stray(self, notice: Notice) -> None:
        """Count a line that is no row. The report shows the first of each kind."""
        self._first_strays.setdefault(notice.message, notice)
        self._strays[notice.message] += 1

    def add_objects(self, objects: Sequence[dict[str, Any]], lines: Sequence[int] | None = None) -> None:
        self._add_objects("", self._next_rows(len(objects), lines), objects, 0)

    def add_cells(self, header: Sequence[str], rows: Sequence[Sequence[str]], lines: Sequence[int] | None) -> None:
        """Add rows of text, each as long as the header."""
        indexes = self._next_rows(len(rows), lines)
        for name, column in zip(header, zip(*rows, strict=True), strict=False):
            self._add_texts(name, indexes, column)

    def table(self) -> Table:
        numbers, words = _joined(self._numbers), _joined(self._words)
        dropped = self._dropped
        for name in numbers.keys() & words.keys():
            if len(words[name].rows) > len(numbers[name].rows):
                del numbers[name]
            else:
                dropped[name] += len(words.pop(name).rows)
        for name, lengths in self._lengths.items():
            if len(lengths) > 1:  # so its entries are not the same thing from row to row
                entries = {
                    entry for length in lengths if length <= _LONGEST_LIST for entry in _entry_names(name, length)
                }
                dropped[name] += sum(len(numbers.pop(entry).rows) for entry in entries & numbers.keys())
        notices = self.notices + [
            replace(first, count=self._strays[kind]) for kind, first in self._first_strays.items()
        ]
        if dropped := +dropped:
            message = f"values that are not numbers, in {some_of(dropped)}"
            notices.append(Notice("dropped", message, count=dropped.total(), code="not-numbers"))
        lines = np.concatenate(self._lines) if self._lines else None
        return Table(self._size, numbers, words, lines, self.params, notices)

    def _next_rows(self, count: int, lines: Sequence[int] | None) -> Ints:
        if lines is not None:
            self._lines.append(np.array(lines, np.int64))
        self._size += count
        return np.arange(self._size - count, self._size)

    def _add_objects(self, prefix: str, rows: Ints, objects: Sequence[dict[str, Any]], depth: int) -> None:
        limits.check_nesting(depth, prefix)
        shapes = defaultdict(list)
        for index, row in enumerate(objects):
            shapes[tuple(row)].append(index)
        for names, indexes in shapes.items():
            if "_type" in names and prefix:  # W&B's images, histograms and tables
                self._dropped[prefix.rstrip("/")] += len(indexes)
                continue
            alike = rows[indexes]
            for name, values in zip(names, zip(*(objects[i].values() for i in indexes), strict=True), strict=True):
                self._add(prefix + name, alike, values, depth)

    def _add(self, name: str, rows: Ints, values: Sequence[Any], depth: int) -> None:
        kinds = set(map(type, values))
        if kinds <= {int, float}:
            with suppress(OverflowError):
                self._keep(self._numbers, name, Column(rows, np.array(values, np.float64)))
        elif len(kinds) > 1:
            for kind in sorted(kinds, key=str):
                chosen = [type(value) is kind for value in values]
                self._add(name, rows[chosen], list(compress(values, chosen)), depth)
        elif kinds == {str}:
            self._add_texts(name, rows, values)
        elif kinds == {bool}:
            self._keep(self._words, name, Column(rows, np.array(values, object)))
        elif kinds == {list}:
            self._add_lists(name, rows, values, depth)
        elif kinds == {dict} and vocabulary.SETTINGS.fullmatch(key(name)):
            self._add_settings(rows, values)
        elif kinds == {dict}:
            self._add_objects("" if vocabulary.WRAPPER.fullmatch(name) else f"{name}/", rows, values, depth + 1)

    def _add_settings(self, rows: Ints, objects: Sequence[dict[str, Any]]) -> None:
        for row, settings in zip(rows.tolist(), objects, strict=True):
            if settings != self._settings:  # Ray repeats them on every row
                self._settings = settings
                self.params += [Param(name, value, row) for name, value in flatten(settings).items()]

    def _add_lists(self, name: str, rows: Ints, lists: Sequence[list[Any]], depth: int) -> None:
        lengths = set(map(len, lists))
        self._lengths[name] |= lengths
        if max(lengths) > _LONGEST_LIST or len(lengths) > 1 or any(isinstance(x, list | dict) for x in lists[0]):
            self._dropped[name] += len(rows)
            return
        for entry, values in zip(_entry_names(name, len(lists[0])), zip(*lists, strict=True), strict=True):
            if not isinstance(values[0], str):
                self._add(entry, rows, values, depth + 1)

    def _add_texts(self, name: str, rows: Ints, texts: Sequence[str]) -> None:
        filled = [text.strip() not in cells.MISSING for text in texts] if cells.MISSING.intersection(texts) else None
        if filled:
            rows, texts = rows[filled], list(compress(texts, filled))
        try:
            if texts and "_" in texts[0]:
                raise ValueError  # `float` would take the name `20240101_120000` for a number
            self._keep(self._numbers, name, Column(rows, np.array(list(map(float, texts)))))
        except ValueError:
            self._add_mixed_texts(name, rows, [text.strip() for text in texts])

    def _add_mixed_texts(self, name: str, rows: Ints, texts: list[str]) -> None:
        meanings = {text: text if (value := cells.number(text)) is None else value for text in set(texts)}
        values = np.array([meanings[text] for text in texts], object)
        is_number = np.array([isinstance(value, float) for value in values])
        is_word = ~is_number & np.array([text not in cells.MISSING for text in texts])
        self._keep(self._numbers, name, Column(rows[is_number], values[is_number].astype(np.float64)))
        self._keep(self._words, name, Column(rows[is_word], values[is_word]))

    def _keep(self, columns: dict[str, list[Column]], name: str, column: Column) -> None:
        if len(column.rows):
            columns[name].append(column)
        limits.check_curves(len(columns))


def is_full_batch(rows: int, cells: int) -> bool:
    """Whether to add the rows that a reader has gathered. Rows take far more memory than columns do."""
    return rows >= _BATCH_ROWS or cells >= _BATCH_CELLS


def _entry_names(name: str, length: int) -> list[str]:
    known = (names for (pattern, count), names in LISTS.items() if count == length and re.fullmatch(pattern, name))
    suffixes = next(known, "").split() or range(length)
    return [name] if length == 1 else [f"{name}_{suffix}" for suffix in suffixes]


def some_of(names: Iterable[str]) -> str:
    """A few of the names, for a message."""
    listed = list(names)
    return ", ".join(listed[:3]) + (f" and {len(listed) - 3} more" if len(listed) > 3 else "")


def _joined(batches: dict[str, list[Column]]) -> dict[str, Column]:
    columns = {}
    for name in list(batches):
        parts = batches.pop(name)
        rows, first = np.unique(np.concatenate([part.rows for part in parts]), return_index=True)
        columns[name] = Column(rows, np.concatenate([part.values for part in parts])[first])
    return columns
