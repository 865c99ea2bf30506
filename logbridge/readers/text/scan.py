"""Runs through a log once, sorting its lines by shape and keeping little but columns of their numbers."""

from collections import defaultdict
from copy import copy
from typing import NamedTuple

import numpy as np

from logbridge.knowledge.vocabulary import counter_word, is_result
from logbridge.model import limits
from logbridge.model.errors import LimitError
from logbridge.model.observations import Mark
from logbridge.model.series import Ints
from logbridge.readers.text.backlog import Backlog, rows_of_each
from logbridge.readers.text.clean import Batch
from logbridge.readers.text.columns import Columns
from logbridge.readers.text.frameworks import Frameworks
from logbridge.readers.text.headings import Headings
from logbridge.readers.text.kinds import Kind, Lines, essence
from logbridge.readers.text.marks import kind_of
from logbridge.readers.text.numbers import mask
from logbridge.readers.text.shapes import Part, Shape, Statement
from logbridge.readers.text.templates import Known, Templates

_LINES_KEPT = 200  # of each shape, as text: settings are printed once a launch
_MARKS_KEPT = 10_000
_MOST_MARKS = 100_000  # of all shapes: the first and the last
_LONGEST_MARK = 2000
_MOST_TEXT = 20_000_000
LONGEST_KEPT = 100_000
# Past these, a log's lines are data, and only those that name a result or a counter are taken in.
_MOST_KINDS = 10_000
_LINE_OVERHEAD = 200  # bytes


class Line(NamedTuple):
    position: int
    number: int
    text: str


class Scan:
    """What a log's lines say. A line's position is twice its index, and one more for text printed onto a bar."""

    def __init__(self) -> None:
        self.kinds: dict[tuple[Statement, bool], Kind] = {}
        self.stamps: defaultdict[bool, Columns] = defaultdict(Columns)
        """Position, date and seconds, by whether they name a zone."""
        self.headers, self.sections, self.headings = Headings(), Headings(), Headings()
        self.marks: list[Mark] = []
        self.kept: list[Line] = []
        """The first lines of every shape."""
        self.count = 0
        self.passed_over = 0
        """Lines with numbers that came after `_MOST_KINDS`."""
        self.overlong: list[int] = []
        """The numbers of the lines that name a loss and are too long to read."""
        self._room = _MOST_TEXT
        self.frameworks = Frameworks()
        self._templates = Templates(self.frameworks)
        self.backlog = Backlog(0)
        self._skipped: list[Ints] = []

    def add(self, batch: Batch, skipped: Ints) -> None:
        """Read a batch into the backlog. Of the lines whose index is in `skipped`, only the time counts."""
        masked = mask(batch.data)
        shapes, which = self._templates.look_up(masked.templates, batch)
        self.backlog.add(shapes, which, batch.lines, masked.values)
        if len(skipped):
            self._skipped.append(skipped)
            which[skipped - self.count] = len(shapes)
        if any(map(self._wanted, shapes)):
            for known, rows in zip(shapes, rows_of_each(which, len(shapes) + 1), strict=False):
                if len(rows) and (wanted := self._wanted(known)):
                    self._add_text(known, rows[:wanted], batch)
        self.count += len(batch.lines)

    def file(self) -> None:
        """Put the backlog's numbers into columns."""
        skipped = np.concatenate(self._skipped) if self._skipped else ()
        is_timed = len(skipped) or self.backlog.has_values
        for known, lines in self.backlog.by_shape():
            self._add_stamps(known.shape, lines if is_timed else _thinned(lines))
            if len(skipped):
                lines = lines.take(~np.isin(lines.positions // 2, skipped))
            if len(lines.positions):
                known.seen += len(lines.positions)
                self._add_headings(known.shape, lines)
                self._add_values(known, lines)
        self.backlog, self._skipped = Backlog(self.count), []

    def since(self, index: int) -> "Scan":
        """A copy to collect from, with only the lines from `index` on, which must be where a backlog began."""
        part, start = copy(self), 2 * index
        part.kinds = {key: kind.since(start) for key, kind in self.kinds.items() if kind.count_since(start)}
        stamps = {zoned: one.since(start) for zoned, one in self.stamps.items() if one.count_since(start)}
        part.stamps = defaultdict(Columns, stamps)
        part.headers, part.sections = self.headers.since(start), self.sections.since(start)
        part.headings = self.headings.since(start)
        part.marks = [mark for mark in self.marks if mark.position >= start]
        part.kept = [line for line in self.kept if line.position >= start]
        return part

    def _add_stamps(self, shape: Shape, lines: Lines) -> None:
        for offset, part in enumerate(shape.parts[:2]):
            if stamp := part.prefix.stamp:
                numbers = {name: lines.column(index) for name, index in stamp.parts.items()}
                self.stamps[stamp.is_zoned].add(lines.positions + offset, *stamp.columns(numbers))

    def _wanted(self, known: Known) -> int:
        """How many more lines of a shape are needed as text. One is, as its sample."""
        most = _MARKS_KEPT if known.shape.mark else _LINES_KEPT if self._room > 0 else 1
        return max(0, most - known.quoted)

    def _add_text(self, known: Known, rows: Ints, batch: Batch) -> None:
        shape, start = known.shape, 2 * self.count + (len(known.shape.parts) > 1)
        texts = [
            Line(start + 2 * row, number, _text(batch.texts[row]))
            for row, number in zip(rows.tolist(), batch.lines[rows].tolist(), strict=True)
        ]
        known.sample = known.sample if known.quoted else texts[0].text
        known.quoted += len(texts)
        if not shape.parts:
            self.overlong += [int(batch.lines[row]) for row in rows.tolist() if b"loss" in batch.texts[row].lower()]
        if shape.mark:
            self.marks += [
                Mark(kind_of(shape.mark, line.text), line.position, line.text[:_LONGEST_MARK], line.number)
                for line in texts
            ]
            del self.marks[_MOST_MARKS // 2 : -_MOST_MARKS // 2]
        if self._room > 0:
            self.kept += texts[:_LINES_KEPT]
            self._room -= sum(len(line.text) + _LINE_OVERHEAD for line in texts[:_LINES_KEPT])

    def _add_headings(self, shape: Shape, lines: Lines) -> None:
        if shape.header:
            self.headers.add(shape.header, lines, is_result(shape.header))
        if shape.section:
            self.sections.add(shape.section, lines)
        if shape.heading:
            self.headings.add(shape.heading, lines.shifted() if len(shape.parts) > 1 else lines)

    def _add_values(self, known: Known, lines: Lines) -> None:
        known.kinds = known.kinds or [self._kind_of(part) for part in known.shape.parts]
        for is_glued, (part, kind) in enumerate(zip(known.shape.parts, known.kinds, strict=True)):
            if kind:
                kind.offer_sample(part.statement, known.sample, known.seen)
                kind.add(part.statement, part.prefix.rank, lines.shifted() if is_glued else lines)
            elif part.statement.slots:
                self.passed_over += len(lines.positions)

    def _kind_of(self, part: Part) -> Kind | None:
        if not part.statement.slots and not part.statement.split:
            return None
        key = essence(part.statement), part.prefix.rank is not None
        if key not in self.kinds:
            names = (slot.name for slot in part.statement.slots)
            if len(self.kinds) >= _MOST_KINDS and not any(is_result(name) or counter_word(name) for name in names):
                return None
            if len(self.kinds) >= limits.KINDS_OF_LINE:
                raise LimitError(f"holds more than {limits.KINDS_OF_LINE:,} kinds of line with measurements")
            self.kinds[key] = Kind(*key)
        return self.kinds[key]


def _thinned(lines: Lines) -> Lines:
    """Enough lines to follow the clock over midnight, with the first and the last."""
    rows = np.arange(len(lines.positions))
    return lines.take((rows % 256 == 0) | (rows == rows[-1]))


def _text(line: bytes) -> str:
    """Nothing for a line too long to search, since a part of it could state a part of a value."""
    return line.decode(errors="replace") if len(line) <= LONGEST_KEPT else ""
