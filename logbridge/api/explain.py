"""Finds the source line behind each point of a curve, and the place in it where the value is printed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from logbridge.knowledge.numerals import NUMBER, UNGROUPED_NUMBER
from logbridge.knowledge.terminal import ESCAPE
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.sources.stored import lines_of
from logbridge.transform.masking import mask_text

REDRAW = re.compile(r"[\r\b]+")
NUMBERS = [re.compile(rf"(?<![\d.])(?:{number})") for number in (NUMBER, UNGROUPED_NUMBER)]
CONTEXT = 200  # characters kept on each side of the value
POINTS_AT_EACH_END = 4


@dataclass(frozen=True)
class Point:
    """One point of a curve, with the line that it was read from."""

    step: int
    value: float
    line: int | None
    text: str = ""
    span: tuple[int, int] | None = None
    """Where in `text` the value stands."""


@dataclass(frozen=True)
class Explanation:
    """Where the points of one curve came from. `count` is the length of the whole curve."""

    name: str
    file: str | None
    count: int
    points: list[Point]


def explain_curve(run: Run, name: str, every_point: bool) -> Explanation:
    """Return a curve's points with their lines: all of them, or its ends, extremes and first NaN."""
    whole = run.series[name]
    curve = whole if every_point else _notable_points(whole)
    source = run.origins.get(name) or next(iter(run.files), None)
    numbers = [0] * len(curve) if curve.lines is None else curve.lines.tolist()
    wanted = {number for number in numbers if number > 0}
    texts = islice(enumerate(lines_of(source), 1), max(wanted)) if source and wanted else ()
    lines = {number: _Line(text) for number, text in texts if number in wanted}
    word = re.split(r"[\W_]+", name.lower())[-1]
    points = [
        Point(step, value, number, *lines[number].find(value, word)) if number in lines else Point(step, value, None)
        for step, value, number in zip(curve.steps.tolist(), curve.values.tolist(), numbers, strict=True)
    ]
    return Explanation(name, mask_text(source.location) if source else None, len(whole), points)


def _notable_points(curve: Series) -> Series:
    keep = np.full(len(curve), len(curve) <= 3 * POINTS_AT_EACH_END)
    keep[:POINTS_AT_EACH_END] = keep[-POINTS_AT_EACH_END:] = True
    finite = np.isfinite(curve.values)
    keep[np.flatnonzero(~finite)[:1]] = True
    if finite.any():
        values = np.where(finite, curve.values, np.nan)
        keep[[np.nanargmin(values), np.nanargmax(values)]] = True
    return curve.take(keep)


class _Line:
    """One line of a file, which a progress bar may have redrawn thousands of times."""

    def __init__(self, text: str) -> None:
        self._redraws = REDRAW.split(mask_text(ESCAPE.sub("", text)).rstrip())
        self._places: defaultdict[str, list[tuple[str, re.Match[str]]]] = defaultdict(list)
        for redraw in reversed(self._redraws):
            for number in _numbers(redraw):
                self._places[repr(float(number[0].replace(",", "")))].append((redraw, number))

    def find(self, value: float, word: str) -> tuple[str, tuple[int, int] | None]:
        """Return the text that shows the value, and where in it the value is.

        If the line has that number twice, as `loss 0.5 acc 0.5` has, the one nearest after `word` is taken.
        """
        places = self._places.get(repr(value))
        if not places:
            return self._redraws[-1][: 2 * CONTEXT], None
        redraw, number = min(islice(places, 100), key=lambda place: _distance(place[0], place[1].start(), word))
        cut = max(number.start() - CONTEXT, 0)
        return redraw[cut : number.end() + CONTEXT], (number.start() - cut, number.end() - cut)


def _numbers(text: str) -> Iterator[re.Match[str]]:
    """Yield the numbers in a text. `1,234` is yielded both as one number and as two."""
    for regex in NUMBERS:
        yield from regex.finditer(text)


def _distance(text: str, start: int, word: str) -> int:
    before = text[max(start - CONTEXT, 0) : start].lower()
    return len(before) - before.rfind(word) if word in before else CONTEXT + 1
