"""One growing file, and which of its points are new.

Inference looks at a whole log, which takes longer as that grows. So a long log's new points come from a reading of its
latest lines, for as long as that agrees with the last reading of the whole.
"""

import time
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from logbridge.following.budget import Budget
from logbridge.following.curves import Curves, Link, extended, links, new_points
from logbridge.following.doubts import Doubts
from logbridge.following.parts import carries_on, joined
from logbridge.following.pieces import EventPieces, Pieces, TextPieces, pieces_for
from logbridge.following.tail import Tail
from logbridge.model.errors import NoCurvesError
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.model.source import HEAD_BYTES, Source
from logbridge.sources.stored import StoredSource
from logbridge.transform.corrections import correct

WINDOW_BYTES = 2**16
_GROWTH = 1.25  # after which the whole is read again, since more lines may show what few did not
_RECURS = 3


@dataclass
class _Window:
    """A reading of the pieces from one on, and how its curves go on those of the whole."""

    piece: int
    span: int
    curves: Curves
    links: dict[str, Link[str]]


class GrowingLog:
    def __init__(self, file: StoredSource, options: ReadOptions) -> None:
        assert file.path
        self.file, self.options, self.tail = file, options, Tail(file.path)
        self.changed_at = time.monotonic()
        self._restart()

    def _restart(self) -> None:
        self.has_ended = False
        self.is_superseded = False
        """The file now holds another log, which is read after `begin_anew`."""
        self._starts, self._size, self._size_seen, self._size_weighed = [0], 0, 0, 0
        self._pieces: Pieces | None = None
        self._window: _Window | None = None
        self._whole: Curves = {}
        self._added: Curves = {}
        self._rest: object = None
        self._doubts = Doubts()
        self._read = self._size_read_whole = 0

    @property
    def open_line(self) -> int | None:
        return self._doubts.open_line if self._pieces else None

    @property
    def latest(self) -> Curves:
        """The curves of the last run, of which only the ends need be there."""
        return self._whole | self._added

    def news(self, budget: Budget, is_last: bool = False) -> Iterator[Curves | None]:
        """The last run's new points; or None if something else has changed, which only an import can bring about."""
        while not self.is_superseded:
            with self.tail.lock:
                if not self._pieces and self._size and len(self.tail.starts) > len(self._starts):
                    self.tail.forget(len(self.tail.starts) - 1)  # a document that has been saved again
                    self._restart()
                ends = [*self.tail.starts, self.tail.size][len(self._starts) :]
            if ends[-1] != self._size_seen:
                self._size_seen, self.changed_at = ends[-1], time.monotonic()
            if (points := self._read_on(ends[0], len(ends) > 1, budget)) != {}:
                yield points
            if len(ends) == 1 or not self._takes_part(ends[0], ends[1], is_last or len(ends) > 2, budget):
                return

    def begin_anew(self) -> None:
        self.tail.forget(len(self._starts))
        self._restart()

    def read_whole_from_now(self) -> None:
        """For a file that could not be read in pieces."""
        self._pieces = self._window = None

    def source(self) -> Source:
        """The file as far as it has been read, after what it held before it was rotated or truncated."""
        return joined(self._parts(self._pieces.stops[-1] if self._pieces and not self.has_ended else self._size))

    def _read_on(self, size: int, ends_part: bool, budget: Budget) -> Curves | None:
        seen, self._size = self._size, size
        if size > seen and seen < HEAD_BYTES and len(self._starts) == 1:
            self._choose_reader()
        if not self._pieces:
            return None if size > seen else {}
        self._pieces.take(size, ends_part)
        if self._read == len(self._pieces.stops) - 1 and not self._doubts.is_overdue:
            return {}
        if (points := self._from_window(self._pieces)) is not None:
            return points
        if size > 2 * WINDOW_BYTES and not budget.has_room:
            return {}
        with budget.spending() if size > 2 * WINDOW_BYTES else nullcontext():
            return self._from_whole(self._pieces)

    def _takes_part(self, start: int, end: int, is_whole: bool, budget: Budget) -> bool:
        """Whether the log goes on with what its file holds after a rotation or truncation."""
        if not is_whole and (end == self._size_weighed or not budget.has_room):
            return False
        self._size_weighed, verdict = end, False
        if self._pieces and not isinstance(self._pieces, EventPieces):
            part = self._part(start, end if is_whole else self.tail.last_line_end(start, end))
            with budget.spending():
                found = carries_on(self._parts(start), part, self.options, isinstance(self._pieces, TextPieces))
            if found is None and not is_whole:
                return False
            verdict = start in self.tail.rotations if found is None else found
        self._starts += [start] * verdict
        self.is_superseded = not verdict
        return verdict

    def _parts(self, end: int) -> list[Source]:
        return [self._part(*span) for span in pairwise([*self._starts, end]) if span[0] < span[1] or not span[0]]

    def _part(self, start: int, end: int) -> StoredSource:
        opener = partial(self.tail.open, start, end)
        return replace(self.file, opener=opener, size=end - start, modified=self.tail.modified, notices=[])

    def _choose_reader(self) -> None:
        """A file's first lines may look like another format than its first hundred."""
        end = self._size if self._size > HEAD_BYTES else self.tail.last_line_end(0, self._size)
        fitting = pieces_for(self._part(0, end), self.tail, self.options)
        if not (fitting and self._pieces and fitting.is_like(self._pieces)):
            self._pieces, self._window, self._read = fitting, None, 0

    def _from_whole(self, pieces: Pieces) -> Curves | None:
        runs = self._runs(pieces, 0)
        known, curves = extended(self._whole, self._added), self._firm_curves(runs, pieces)
        rest = [sum(map(len, run.series.values())) for run in runs[:-1]], repr(runs[-1].params) if curves else None
        is_same, self._rest = rest == (self._rest or ([], None)), rest
        curves = self._doubts.weighed(known if is_same else {}, curves)
        self._whole, self._added, self._size_read_whole = curves, {}, self._size
        self._read = len(pieces.stops) - 1
        self._window = None if self._doubts.is_waiting else self._new_window(pieces, WINDOW_BYTES)
        return new_points(known, curves) if is_same else None

    def _from_window(self, pieces: Pieces) -> Curves | None:
        window = self._window
        if not window or self._size > _GROWTH * self._size_read_whole or pieces.has_rare_line(window.piece, self._read):
            return None
        curves = self._firm_curves(self._runs(pieces, window.piece), pieces)
        found = new_points(window.curves, curves)
        if found is None or found.keys() - {link.key for link in window.links.values()}:
            return None
        points = {name: link.carried(found[link.key]) for name, link in window.links.items() if link.key in found}
        self._added, self._read, window.curves = extended(self._added, points), len(pieces.stops) - 1, curves
        if pieces.stops[-1] - pieces.stops[window.piece] > 2 * window.span:
            self._window = self._new_window(pieces, WINDOW_BYTES)
        return points

    def _new_window(self, pieces: Pieces, span: int) -> _Window | None:
        """The shortest that gives each curve which recurs in it. A table's rows, say, need their header."""
        while (piece := bisect_right(pieces.stops, pieces.stops[-1] - span) - 1) > 0 and span < self._size / 2:
            curves, latest = self._firm_curves(self._runs(pieces, piece), pieces), self.latest
            found = links(latest, {name: (name, curve) for name, curve in curves.items()})
            missed = [curve for name, curve in latest.items() if name not in found]
            if (found or not latest) and not any(_recurs_after(one, pieces.first_line(piece)) for one in missed):
                return _Window(piece, max(span, pieces.stops[-1] - pieces.stops[piece]), curves, found)
            span *= 4
        return None

    def _runs(self, pieces: Pieces, piece: int) -> list[Run]:
        try:
            runs = pieces.runs(piece) if pieces.stops[-1] else []
            return correct([replace(run, files=[self.file]) for run in runs], self.options)
        except NoCurvesError:
            return []

    def _firm_curves(self, runs: list[Run], pieces: Pieces) -> Curves:
        return self._doubts.firm(runs[-1].series if runs else {}, pieces.open_line)


def _recurs_after(curve: Series, line: int | None) -> bool:
    return bool(line and curve.lines is not None and len(curve) >= _RECURS and curve.lines[-_RECURS] >= line)
