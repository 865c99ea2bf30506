"""Decodes scalars in bulk. Nearly all the records of a file repeat a few others, but for their numbers.

Records have one *layout* if they differ only in their numbers and the letters of their tags, and one *shape* if their
tags are the same too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logbridge.codecs.tfevents import Block, Bytes
from logbridge.model.series import Floats, Ints
from logbridge.readers.tensorboard.layouts import Layout, layout_of

Words = NDArray[np.uint64]
"""The bytes of some records, eight to a number, with a column for each record."""

_FEWEST_RECORDS = 24  # protobuf is quicker for fewer
_LAYOUTS_PER_LENGTH = 16
_LONGEST_RECORD = 2**16 - 1
_WORD = 8
_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Batch:
    """The records of a block that have one layout."""

    records: Ints
    shapes: Ints
    """The number of each record's shape."""
    firsts: dict[bytes, int]
    """For each shape in turn, the bytes that its records share, and the first of those records."""
    steps: Ints
    times: Floats
    values: list[Floats]
    """A column for each value of the layout."""

    def repeats_of(self, first: int) -> Ints:
        """The later records of that one's shape."""
        same: Ints = self.records[self.shapes == self.shapes[np.searchsorted(self.records, first)]]
        return same[1:]


def find_batches(block: Block) -> list[Batch]:
    """Records that are in none of them hold something else, or are too rare to gain by it."""
    lengths = np.minimum(block.lengths, _LONGEST_RECORD).astype(np.uint16)
    order, counts = np.argsort(lengths, kind="stable"), np.bincount(lengths)
    ends = np.cumsum(counts)
    return [
        batch
        for length in np.flatnonzero(counts >= _FEWEST_RECORDS).tolist()
        if 0 < length < _LONGEST_RECORD
        for batch in _batches_of_one_length(block, order[ends[length] - counts[length] : ends[length]])
    ]


def _batches_of_one_length(block: Block, records: Ints) -> Iterator[Batch]:
    rows = block.rows(records)
    for _ in range(_LAYOUTS_PER_LENGTH):
        middle = len(records) // 2
        if layout := layout_of(rows[middle].tobytes()):
            of_shape, of_layout = _masks(layout, rows.shape[1])
            words = _words(rows) & of_shape
            fits = ~((words ^ words[:, [middle]]) & of_layout).any(axis=0)
            if fits.all():
                yield _batch(layout, records, rows, words)
                return
            yield _batch(layout, records[fits], rows.compress(fits, axis=0), words.compress(fits, axis=1))
        else:
            fits = np.arange(len(records)) == middle
        records, rows = records[~fits], rows.compress(~fits, axis=0)
        if len(records) < _FEWEST_RECORDS:
            return


def _words(rows: Bytes) -> Words:
    length = rows.shape[1]
    whole = rows[:, : length // _WORD * _WORD].view("<u8")
    words = np.empty((whole.shape[1] + 1, len(rows)), np.uint64)
    words[:-1], words[-1:] = whole.T, rows[:, -_WORD:].view("<u8").T  # the last overlaps the one before
    return words


def _masks(layout: Layout, length: int) -> tuple[Words, Words]:
    """The bits that are the same in all records of a shape, and those that are in all of the layout."""
    masks = np.full((2, length), 0xFF, np.uint8)
    masks[:, layout.step] = 0x80  # these bits give a varint's length
    for span in (layout.time, *layout.numbers):
        masks[:, span.start : span.stop] = 0
    for span in layout.tags:
        masks[1, span.start : span.stop] = 0
    words = _words(masks)
    return words[:, :1], words[:, 1:]


def _batch(layout: Layout, records: Ints, rows: Bytes, words: Words) -> Batch:
    def floats(span: range) -> Floats:
        return rows[:, span.start : span.stop].view(f"<f{len(span)}")[:, 0].astype(np.float64)

    steps = np.zeros(len(records), np.int64)
    for offset in reversed(layout.step):
        steps = steps << 7 | rows[:, offset] & 0x7F
    firsts, shapes = _distinct(words)
    keys = np.ascontiguousarray(words[:, firsts].T).view(f"V{_WORD * len(words)}").ravel().tolist()
    by_key = dict(zip(keys, records[firsts].tolist(), strict=True))
    return Batch(records, shapes, by_key, steps, floats(layout.time), [floats(span) for span in layout.numbers])


def _distinct(words: Words) -> tuple[Ints, Ints]:
    """The first column of each kind, and the kind of every column."""
    mixed = (words ^ words >> np.uint64(32)) * np.cumprod(np.full((len(words), 1), _HASH_BASE), axis=0)
    hashes = mixed.sum(axis=0)
    # NumPy sorts 16 bits by radix, which is many times quicker. They tell up to a few hundred tags apart.
    for keys in ((hashes >> np.uint64(48)).astype(np.uint16), hashes):
        _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
        if np.array_equal(words, words.take(firsts[kinds], axis=1)):
            return firsts, kinds
    _, firsts, kinds = np.unique(words, return_index=True, return_inverse=True, axis=1)
    return firsts, kinds.ravel()
