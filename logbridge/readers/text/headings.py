"""Where the lines with no values stand: table headers, sections, and headings such as `--- Set5 ---`."""

from collections import defaultdict

import numpy as np

from logbridge.model.series import Ints
from logbridge.readers.text import notation
from logbridge.readers.text.columns import Columns
from logbridge.readers.text.kinds import Lines, groups

_MOST_TEXTS = 5000
_MOST_SPELLINGS = 200  # more, and the digits are data, as in `Wrote shard_0412`


class Headings:
    def __init__(self) -> None:
        self._columns: defaultdict[str, Columns] = defaultdict(Columns)

    def add(self, text: str, lines: Lines, is_needed: bool = False) -> None:
        """Keeps the lines' positions and the digits in their text. Past the cap, a new text must be needed."""
        key = notation.unnumbered(text)
        if is_needed or key in self._columns or len(self._columns) < _MOST_TEXTS:
            self._columns[key].add(lines.positions, *map(lines.column, notation.name_digits(text)))

    def since(self, position: int) -> "Headings":
        part = Headings()
        part._columns.update({k: one.since(position) for k, one in self._columns.items() if one.count_since(position)})
        return part

    def collect(self) -> dict[str, Ints]:
        """The rising positions of each text, with its digits spelled out."""
        found: dict[str, Ints] = {}
        for text, columns in self._columns.items():
            positions, *digits = columns.collect()
            spellings = groups([np.nan_to_num(digit) for digit in digits])
            for rows in spellings if len(spellings) <= _MOST_SPELLINGS else ():
                found[notation.spell(text, [digit[rows][0] for digit in digits])] = positions[rows]
        return found
