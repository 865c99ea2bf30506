"""A run's curves as W&B history: one row a step, encoded a column at a time."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logbridge.model.run import Run
from logbridge.model.series import Floats, Ints, Series
from logbridge.writers.wandb.media import WandbMedia

_POINTS_AT_ONCE = 100_000
# Protobuf's tags for Record.history, History.item, History.step, Step.num, HistoryItem.key and HistoryItem.value_json
_HISTORY, _ITEM, _STEP, _NUM, _KEY, _VALUE = b"\x12", b"\x0a", b"\x12", b"\x08", b"\x0a", b"\x82\x01"


def row_times(run: Run) -> tuple[Ints, Floats]:
    """Every step of the run, and the time of its last point, since a row has one time."""
    clocks = {(id(curve.steps), id(curve.times)): curve for curve in run.series.values()}.values()
    media = {one.step: one.time for one in run.media if one.step is not None}
    steps = np.sort(np.concatenate([*(curve.steps for curve in clocks), np.array([*media], np.int64)]), kind="stable")
    steps = steps[np.append(True, steps[1:] != steps[:-1])[: len(steps)]]
    times = np.full(len(steps), np.nan)
    for curve in clocks:
        if curve.times is not None:
            rows = np.searchsorted(steps, curve.steps)
            times[rows] = np.fmax(times[rows], curve.times)
    rows = np.searchsorted(steps, [*media])
    times[rows] = np.where(np.isnan(times[rows]), np.array([*media.values()], float), times[rows])
    return steps, np.nan_to_num(times, nan=run.start_time or 0, copy=False)


def history_records(
    series: dict[str, Series], steps: Ints, times: Floats, start: float, shift: int, media: WandbMedia
) -> Iterator[bytes]:
    """The serialised record of each row, whose `_step` is its step plus `shift`."""
    for first, end in _windows(series, steps):
        window = steps[first:end]
        own = {"_step": window + shift, "_timestamp": times[first:end], "_runtime": (times[first:end] - start).round(6)}
        items = [item for name, column in own.items() for item in _items(name, column)]
        rows = [np.arange(len(window))] * len(own)
        for name, curve in series.items():
            inside = slice(curve.steps.searchsorted(window[0]), curve.steps.searchsorted(window[-1], "right"))
            if inside.start < inside.stop:
                items += _items(name, curve.values[inside])
                rows.append(window.searchsorted(curve.steps[inside]))
        yield from _rows(items, np.concatenate(rows), window, shift, media)


def _windows(series: dict[str, Series], steps: Ints) -> Iterator[tuple[int, int]]:
    """Ranges of rows that hold about `_POINTS_AT_ONCE` points each."""
    counts = np.ones(len(steps), np.int64)
    for curve in series.values():
        counts[steps.searchsorted(curve.steps)] += 1
    firsts = np.flatnonzero(np.diff(counts.cumsum() // _POINTS_AT_ONCE, prepend=-1))
    return pairwise([*firsts.tolist(), len(steps)])


def _items(name: str, column: NDArray[Any]) -> list[bytes]:
    """Each value as a HistoryItem, whose bytes before the value follow from the value's length alone."""
    key = _field(_KEY, name.encode())
    heads = _Heads(key)
    return [heads[len(text)] + text for text in json.dumps(column.tolist()).encode()[1:-1].split(b", ")]


class _Heads(dict[int, bytes]):
    def __init__(self, key: bytes) -> None:
        self._key = key

    def __missing__(self, length: int) -> bytes:
        self[length] = _field(_ITEM, self._key + _field(_VALUE, bytes(length)))[:-length]
        return self[length]


def _rows(items: list[bytes], rows: Ints, steps: Ints, shift: int, media: WandbMedia) -> Iterator[bytes]:
    by_row = [items[index] for index in rows.argsort(kind="stable").tolist()]
    bounds = pairwise([0, *np.bincount(rows).cumsum().tolist()])
    for (first, end), step in zip(bounds, steps.tolist(), strict=True):
        row = by_row[first:end]
        if media.has_row(step):
            row += (_item(key, value) for key, value in media.row(step).items())
        yield _field(_HISTORY, b"".join(row) + _field(_STEP, _NUM + _varint(step + shift)))


def _item(name: str, value: Any) -> bytes:
    return _field(_ITEM, _field(_KEY, name.encode()) + _field(_VALUE, json.dumps(value).encode()))


def _field(tag: bytes, content: bytes) -> bytes:
    return tag + _length(len(content)) + content


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    digits.append(number)
    return bytes(digits)


_length = lru_cache(maxsize=2**14)(_varint)
