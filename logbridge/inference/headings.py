"""Lines that say what the lines below them are about, such as `Evaluating on CIFAR` or `Client 2`."""

from functools import cached_property

import numpy as np

from logbridge.inference.arrays import latest, merged
from logbridge.inference.columns import Template
from logbridge.inference.thresholds import BLOCK, COMPARED, MOST
from logbridge.model import vocabulary
from logbridge.model.run import Ints


class Headings:
    def __init__(self, stated: dict[str, Ints], templates: list[Template]) -> None:
        self._stated = [*stated.items()]
        for template in (one for one in templates if not one.measures):
            if template.records.split:  # `TEST 100/120`
                self._stated.append((template.records.split, template.positions))
            for label in template.columns:
                word = vocabulary.label_word(label.name)
                if word and label.is_whole and len(values := np.unique(label.values)) <= COMPARED:
                    self._stated += [(f"{word}{one:g}", template.positions[label.values == one]) for one in values]
        self.texts = ["", *dict(self._stated)]

    @cached_property
    def _in_order(self) -> tuple[Ints, Ints]:
        code_of = {text: code for code, text in enumerate(self.texts)}
        positions, codes = merged((at, np.full(len(at), code_of[text])) for text, at in self._stated)
        return positions, codes.astype(np.int64)

    def telling_apart(self, rows: Ints) -> Ints:
        """For each row, the latest heading since the row before that does not stand above most rows; or else 0."""
        positions, codes = self._in_order
        below = np.searchsorted(rows, positions)
        tops = np.bincount(np.unique(below * len(self.texts) + codes) % len(self.texts), minlength=len(self.texts))
        is_telling = (below < len(rows)) & (tops[codes] < MOST * len(rows))
        above = np.zeros(len(rows), np.int64)
        above[below[is_telling]] = codes[is_telling]
        return above

    def above(self, position: int) -> str:
        positions, codes = self._in_order
        row = latest(positions, np.array([position]))[0]
        return self.texts[codes[row]] if row >= 0 and position - positions[row] <= BLOCK else ""
