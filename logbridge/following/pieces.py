"""Feeds a growing file to its reader in whole lines or records, and reads all of it or only its latest pieces."""

import io
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial

import numpy as np
import webencodings

from logbridge.codecs.tfevents import record_bounds
from logbridge.config import plugins
from logbridge.following.tail import Tail
from logbridge.inference import interpret
from logbridge.loading.file import read_file
from logbridge.model import limits
from logbridge.model.errors import LimitError
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import HEAD_BYTES
from logbridge.readers.text.clean import SAMPLE, Habits, clean
from logbridge.readers.text.reading import TextReading, observations_of
from logbridge.sources.stored import StoredSource, text_encoding

_PIECE = 2**17
_HEADER_LINES = 4
_RECURS = 3


class Pieces(ABC):
    """`stops` are the offsets in the tail at which pieces begin. The last is where the next one will."""

    open_line: int | None = None
    """The number of a line that is still being redrawn."""

    def __init__(self, file: StoredSource, tail: Tail, options: ReadOptions) -> None:
        self.file, self.tail, self.options, self.stops = file, tail, options, [0]

    def take(self, end: int, ends_file: bool) -> None:
        """Take in the whole lines or records before `end`."""
        most = _PIECE
        while (start := self.stops[-1]) < end:
            data = self.tail.read(start, min(end, start + most))
            is_last = start + len(data) == end
            if length := len(data) if is_last and ends_file else self._whole_length(data):
                self._add(data[:length], is_last and ends_file)
                self.stops.append(start + length)
            elif is_last:
                return
            elif (most := 2 * most) > 4 * limits.LINE_BYTES:
                raise LimitError(f"{self.file.location}: a line is longer than {limits.LINE_BYTES:,} characters")

    @abstractmethod
    def runs(self, piece: int) -> list[Run]:
        """Those that the file would give if it began with that piece."""

    def has_rare_line(self, piece: int, new: int) -> bool:
        """Whether the pieces from `new` on have a kind of line that those from `piece` on show too little of."""
        return False

    def first_line(self, piece: int) -> int | None:
        """Its number, if the lines of `runs` are those of the whole file."""
        return None

    def is_like(self, other: "Pieces") -> bool:
        return type(self) is type(other)

    def _whole_length(self, data: bytes) -> int:
        return data.rfind(b"\n") + 1

    def _add(self, data: bytes, ends_file: bool) -> None:  # noqa: B027
        pass


class TextPieces(Pieces):
    """A console log. Each line is parsed once, and its numbers are kept."""

    def __init__(self, file: StoredSource, tail: Tail, options: ReadOptions) -> None:
        super().__init__(file, tail, options)
        self._habits = Habits.of(file.head_text[:SAMPLE].encode(errors="replace"))
        self._reading, self._indexes, self._lines = TextReading(options), [0], [1]

    def runs(self, piece: int) -> list[Run]:
        with np.errstate(all="ignore"):
            said = observations_of(self._reading.since(self._indexes[piece]), self.tail.modified)
            return interpret(said, self.options)

    def has_rare_line(self, piece: int, new: int) -> bool:
        start, fresh = 2 * self._indexes[piece], 2 * self._indexes[new]
        kinds = self._reading.scan.kinds.values()
        return any(kind.count_since(fresh) and kind.count_since(start) < _RECURS for kind in kinds)

    def first_line(self, piece: int) -> int | None:
        return self._lines[piece]

    def is_like(self, other: Pieces) -> bool:
        return isinstance(other, TextPieces) and self._habits == other._habits

    def _whole_length(self, data: bytes) -> int:
        data = data.rstrip(b"\r")  # which may be half of a Windows line end
        return max(data.rfind(b"\n"), data.rfind(b"\r")) + 1

    def _add(self, data: bytes, ends_file: bool) -> None:
        text = webencodings.decode(data, text_encoding(self.options.encoding))[0]
        text += "\n" * (ends_file and not text.endswith("\n"))
        batch, line = clean(text.encode(errors="replace"), self._lines[-1], self._habits)
        self._reading.add(batch)
        self._indexes.append(self._reading.scan.count)
        self._lines.append(line)
        self.open_line = None if text.endswith("\n") else line


class RowPieces(Pieces):
    """A table or JSON lines. The latest rows are read under the file's first lines."""

    def runs(self, piece: int) -> list[Run]:
        start, end = self.stops[piece], self.stops[-1]
        opener = partial(io.BytesIO, self._header() + self.tail.read(start, end)) if piece else None
        part = replace(self.file, opener=opener or partial(self.tail.open, 0, end), path=None, size=end, notices=[])
        return read_file(part, self.options).runs

    def _header(self) -> bytes:
        lines = self.tail.read(0, min(self.stops[1], HEAD_BYTES)).splitlines(keepends=True)
        return b"".join(line for line in lines[:_HEADER_LINES] if line.endswith(b"\n"))


class EventPieces(RowPieces):
    """A TensorBoard event file."""

    def _header(self) -> bytes:
        return b""

    def _whole_length(self, data: bytes) -> int:
        return int(record_bounds(data)[-1])


def pieces_for(file: StoredSource, tail: Tail, options: ReadOptions) -> Pieces | None:
    """None for a file that only makes sense whole, such as a JSON document, or one that is compressed or in UTF-16."""
    if not file.head or file.head != tail.read(0, len(file.head)):
        return None
    scores = plugins.scores(file)
    name = options.format or max(scores, key=scores.__getitem__)
    if name == "tensorboard":
        return EventPieces(file, tail, options)
    if not file.is_text or "16" in webencodings.decode(file.head[:4], text_encoding(options.encoding))[1].name:
        return None
    if name == "text":
        return TextPieces(file, tail, options)
    is_rows = name == "table" or (name == "json" and file.head.lstrip().partition(b"\n")[0].rstrip().endswith(b"}"))
    return RowPieces(file, tail, options) if is_rows else None
