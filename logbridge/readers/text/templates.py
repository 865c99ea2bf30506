"""Remembers the shape of each template, so that lines which differ only in their numbers are read once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from operator import length_hint

import numpy as np

from logbridge.model.series import Ints
from logbridge.readers.text.changing import DROPPED, ChangingText, numbers_in
from logbridge.readers.text.clean import Batch
from logbridge.readers.text.frameworks import Frameworks
from logbridge.readers.text.kinds import Kind
from logbridge.readers.text.notation import MOST_NUMBERS
from logbridge.readers.text.prose import Prose
from logbridge.readers.text.shapes import Shape, shape_of

_LONGEST = 30_000  # characters of a line that may hold measurements
# Remembered at once.
_MOST_TEMPLATES = 50_000
_MOST_BYTES = 20_000_000
# Padding and how full a bar is say nothing, and would make a shape of every line.
_PADDING = re.compile(
    rb"(?<=  ) +| $|(?<=\x01%\|)[^|\x01\x02\x04]*(?=\|)|(?<=\[=)[=>.]+(?=\])"
    rb"|(?<=\xe2\x94[\x80\x81])(?:\xe2[\x94\x95][^\x01\x02])+"
)
_BAR = re.compile(rb"%\||\[=|\xe2\x94")


@dataclass(eq=False)
class Known:
    shape: Shape
    count: int
    """Of numbers in the line."""
    places: list[int]
    """Which of them the shape has: those outside changing text."""
    seen: int = 0
    quoted: int = 0
    """How many of its lines were taken as text."""
    sample: str = ""
    kinds: list[Kind | None] | None = None
    """One for each part of the shape."""


class Templates(dict[bytes, int]):
    """Numbers each template by its shape. Lines are taken in order, so what is learnt does not depend on batches."""

    def __init__(self, frameworks: Frameworks) -> None:
        self._frameworks, self._changing, self._prose = frameworks, ChangingText(), Prose(frameworks)
        self._known: list[Known] = []
        self._blanked: dict[bytes, int] = {}
        self._shapes: dict[bytes, Shape] = {}
        self._bytes = 0
        self._waiting: Iterator[bytes] = iter(())

    def look_up(self, templates: list[bytes], batch: Batch) -> tuple[list[Known], Ints]:
        """The shapes of a batch's lines, and which of them each line has."""
        if len(self) > _MOST_TEMPLATES or self._bytes > _MOST_BYTES:
            self.clear()
            self._bytes = 0
            if len(self._known) > _MOST_TEMPLATES / 10 or sum(map(len, self._blanked)) > _MOST_BYTES / 10:
                self._forget()
                self._known = []
        self._batch, self._waiting = batch, iter(templates)
        numbers = np.fromiter(map(self.__getitem__, self._waiting), np.int64, len(templates))
        present = np.bincount(numbers) > 0
        return [self._known[number] for number in np.flatnonzero(present).tolist()], (np.cumsum(present) - 1)[numbers]

    def __missing__(self, template: bytes) -> int:
        self._bytes += len(template)
        line = self._batch.texts[-1 - length_hint(self._waiting)]
        blanked = _without_padding(self._changing.without_ids(template, line[:_LONGEST]))
        if len(blanked) <= _LONGEST:
            blanked = self._changing.blanked(blanked)
        if blanked not in self._blanked:
            blanked = self._prose.blanked(blanked)
        if blanked not in self._blanked:
            numbers = numbers_in(blanked)
            places = [at for at, marker in enumerate(numbers) if marker != DROPPED[0]]
            is_readable = len(blanked) <= _LONGEST and len(places) < MOST_NUMBERS
            shape = self._shape(blanked.replace(DROPPED, b"")) if is_readable else Shape()
            self._blanked[blanked] = len(self._known)
            self._known.append(Known(shape, len(numbers), places))
        return self.setdefault(template, self._blanked[blanked])

    def _shape(self, template: bytes) -> Shape:
        if template not in self._shapes:
            identified = len(self._frameworks.identified)
            shape = shape_of(template, self._frameworks)
            if len(self._frameworks.identified) > identified:
                self._forget()  # the new profile may read them differently
            if any(slot.decimal for part in shape.parts for slot in part.statement.slots):
                self._changing.watch(template)
            self._shapes[template] = shape
        return self._shapes[template]

    def _forget(self) -> None:
        self.clear()
        self._blanked, self._shapes = {}, {}


def _without_padding(template: bytes) -> bytes:
    may_be_padded = template.find(b"   ") >= 0 or template.endswith(b" ") or _BAR.search(template)
    return _PADDING.sub(b"", template) if may_be_padded else template
