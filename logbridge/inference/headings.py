"""Lines that say what the lines below them are about, such as `Evaluating on CIFAR` or `Client 2`."""

import re

import numpy as np

from logbridge.inference.arrays import changes, latest, merged, share
from logbridge.inference.columns import Template
from logbridge.inference.thresholds import BLOCK, COMPARED, FEW, MOST
from logbridge.knowledge.vocabulary import label_word
from logbridge.model.series import Bools, Ints

_FILE = re.compile(r"\w\.[a-z]{2,4}\b")


class Headings:
    def __init__(self, texts: dict[str, Ints], templates: list[Template]) -> None:
        stated = [(text, at) for text, at in texts.items() if not _FILE.search(text)]
        for one in (one for one in templates if not one.measures):
            stated += [(one.records.split, one.positions)] if one.records.split else []  # `TEST 100/120`
            for label in one.columns:
                if (word := label_word(label.name)) and len(values := np.unique(label.values)) <= COMPARED:
                    stated += [(f"{word}{value:g}", one.positions[label.values == value]) for value in values]
        code_of = {text: code for code, text in enumerate(["", *dict(stated)])}
        self._positions, codes = merged((at, np.full(len(at), code_of[text])) for text, at in stated)
        self._texts, self._codes = list(code_of), codes.astype(np.int64)

    def parting(self, rows: Ints, keys: Ints) -> list[tuple[str, Bools | slice]]:
        """Rows that share a step are about different things if they stand under `On CIFAR` and `On SVHN` in turn."""
        below, count = np.searchsorted(rows, self._positions), len(self._texts)
        # A heading that stands above most rows tells none apart.
        tops = np.bincount(np.unique(below * count + self._codes) % count, minlength=count)
        is_telling, above = (below < len(rows)) & (tops[self._codes] < MOST * len(rows)), np.zeros_like(rows)
        above[below[is_telling]] = self._codes[is_telling]
        codes, told_apart = np.unique(above), changes(np.sort(np.cumsum(changes(keys)) * count + above))
        is_resolved = share(told_apart) > 1 - FEW / 2 and share(above > 0) >= MOST and len(codes) <= COMPARED
        return [(self._texts[code], above == code) for code in codes] if is_resolved else []

    def above(self, position: int) -> str:
        row = latest(self._positions, np.array([position]))[0]
        return self._texts[self._codes[row]] if row >= 0 and position - self._positions[row] <= BLOCK else ""
