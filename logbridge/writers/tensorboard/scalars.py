"""Curves as event records, built with NumPy: a protobuf object for each point would be many times slower.

Each record is an `Event` with a `wall_time`, a `step` and a `summary` of `simple_value`s. TensorBoard's default
loader shows no scalar of greater precision.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from logbridge.codecs.tfevents import Bytes, frame_rows
from logbridge.model.frames import Frame, frames
from logbridge.model.notices import Notice
from logbridge.model.series import Floats, Ints, Series

_VALUES_PER_EVENT = 16
_WALL_TIME, _STEP, _SUMMARY = b"\x09", b"\x10", b"\x2a"  # fields of Event
_VALUE = b"\x0a"  # of Summary
_TAG, _SIMPLE_VALUE = b"\x0a", b"\x15"  # of Summary.Value
_WIDTH_STARTS = [0, *(2 ** (7 * width) for width in range(1, 9))]
_WIDTHS = [10, *range(1, 10)]  # of a step's varint: below 0, then from each of `_WIDTH_STARTS`
_NAMED_IN_A_NOTICE = 3


def scalar_records(series: dict[str, Series]) -> Iterator[bytes]:
    """Every point, in pieces of bounded size. Each curve's steps rise."""
    for frame in frames(series, _VALUES_PER_EVENT):
        summary, offsets = _summary_template(frame)
        for chunk in frame.chunks():
            yield from _records(chunk, summary, offsets)


def as_float32(values: Floats) -> NDArray[np.float32]:
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        return values.astype("<f4")


def rounding_notices(series: dict[str, Series]) -> list[Notice]:
    """Names the curves that float32 changes visibly: whole numbers that it rounds, and values out of its range."""
    changed = {name: count for name, curve in series.items() if (count := _visibly_changed(curve.values))}
    if not changed:
        return []
    names = ", ".join(list(changed)[:_NAMED_IN_A_NOTICE])
    if len(changed) > _NAMED_IN_A_NOTICE:
        names += f" and {len(changed) - _NAMED_IN_A_NOTICE} more"
    return [
        Notice(
            "rounded",
            f"values of {names} to TensorBoard's 32-bit floats",
            count=sum(changed.values()),
            code="rounded-values",
        )
    ]


def _visibly_changed(values: Floats) -> int:
    size, limits = np.abs(values), np.finfo(np.float32)
    suspects = values[(size > 2**24) | ((size < limits.tiny) & (size > 0))]
    visible = (suspects == np.floor(suspects)) | (np.abs(suspects) < 1)
    return int(np.count_nonzero(visible & (as_float32(suspects) != suspects)))


def _summary_template(frame: Frame) -> tuple[bytes, list[int]]:
    """The `summary` field with zeros for values, and the offset of each value from the field's end."""
    body, ends = b"", []
    for name in frame.values:
        body += _VALUE + _sized(_TAG + _sized(name.encode()) + _SIMPLE_VALUE + bytes(4))
        ends.append(len(body))
    return _SUMMARY + _sized(body), [end - 4 - len(body) for end in ends]


def _records(chunk: Frame, summary: bytes, offsets: list[int]) -> Iterator[bytes]:
    """Rows have one layout for as long as their steps take the same number of bytes."""
    times = np.zeros(len(chunk.steps)) if chunk.times is None else chunk.times
    bounds = [0, *np.searchsorted(chunk.steps, _WIDTH_STARTS).tolist(), len(chunk.steps)]
    for width, start, end in zip(_WIDTHS, bounds, bounds[1:], strict=False):
        if start == end:
            continue
        template = _WALL_TIME + bytes(8) + _STEP + bytes(width) + summary
        fields = {1: _bytes_of(times[start:end].astype("<f8")), 10: _varints(chunk.steps[start:end], width)}
        for offset, values in zip(offsets, chunk.values.values(), strict=True):
            fields[len(template) + offset] = _bytes_of(as_float32(values[start:end]))
        yield frame_rows(template, fields)


def _bytes_of(column: NDArray[np.floating]) -> Bytes:
    return column.view(np.uint8).reshape(len(column), -1)


def _varints(numbers: Ints, width: int) -> Bytes:
    unsigned = numbers.astype(np.uint64)
    encoded = np.empty((len(numbers), width), np.uint8)
    for index in range(width):
        encoded[:, index] = (unsigned >> np.uint64(7 * index)).astype(np.uint8) | 0x80
    encoded[:, -1] &= 0x7F
    return encoded


def _sized(content: bytes) -> bytes:
    """The content after its length as a varint."""
    length, prefix = len(content), bytearray()
    while length > 0x7F:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*prefix, length]) + content
