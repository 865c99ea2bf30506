"""The record framing of TensorBoard's event files: length, its checksum, payload, its checksum."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, BinaryIO, TypeVar

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from logbridge.model.media import MediaKind
from logbridge.model.series import Ints

Bytes = NDArray[np.uint8]
Checksum = TypeVar("Checksum", int, NDArray[np.uint32])

MEDIA_PLUGINS: dict[MediaKind, str] = {"image": "images", "histogram": "histograms", "text": "text", "audio": "audio"}
FILES_FOLDER = "artifacts"
"""In a run that logbridge wrote: its artifacts, and the media that TensorBoard cannot show."""

_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")
_FRAMING = _HEADER.size + _FOOTER.size
_MASK = 0xA282EAD8
_RESTART = bytes.fromhex("a73863210000000000000000")  # the CRC of a payload, its CRC and these is that of no bytes
_EVENT_START = 9  # the key of `wall_time`
_BLOCK = 2**20
_FEW_RECORDS = 64
_LARGEST_PAYLOAD = 2**31  # protobuf's own limit
_crc32c = google_crc32c.value


def frame(payload: bytes) -> bytes:
    """One record."""
    return _header(len(payload)) + payload + _FOOTER.pack(_masked(_crc32c(payload)))


def frame_rows(template: bytes, fields: dict[int, Bytes]) -> bytes:
    """Many records of one layout: the template, with row `i` of each field laid at that field's offset.

    The template holds zeros where the fields go. A CRC is linear, so each record's is the template's, changed by
    one table look-up for each byte that varies.
    """
    count = len(next(iter(fields.values())))
    records = np.tile(np.frombuffer(_header(len(template)) + template + bytes(_FOOTER.size), np.uint8), (count, 1))
    checksums = np.full(count, _crc32c(template), np.uint32)
    for offset, field in fields.items():
        start, width = _HEADER.size + offset, field.shape[1]
        records[:, start : start + width] = field
        for index in range(width):
            checksums ^= _effect_of_byte(len(template) - offset - index - 1).take(field[:, index])
    records[:, -_FOOTER.size :] = _masked(checksums).astype("<u4").view(np.uint8).reshape(count, -1)
    return records.tobytes()


def indented(text: bytes) -> bytes:
    """The Text tab renders Markdown, in which an indented block is shown as it is."""
    return b"    " + text.replace(b"\n", b"\n    ").replace(b"\r", b"\r    ")


def unindented(text: bytes) -> bytes:
    return text[4:].replace(b"\r    ", b"\r").replace(b"\n    ", b"\n")


def looks_like_tfevents(head: bytes) -> bool:
    """Whether the bytes begin with a record's header."""
    return len(head) >= _HEADER.size and head.startswith(_header(_HEADER.unpack_from(head)[0]))


@dataclass(frozen=True)
class Block:
    """Consecutive records whose checksums are right."""

    data: bytes
    offset: int
    """Where `data` begins in the file."""
    starts: Ints
    """Where each payload begins in `data`."""
    lengths: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def payload(self, index: int) -> bytes:
        start = self.starts.item(index)
        return self.data[start : start + self.lengths.item(index)]

    def rows(self, indexes: Ints) -> Bytes:
        """The payloads of some records of one length."""
        length = self.lengths.item(indexes[0])
        return _at_every_byte(self.data, f"V{length}")[self.starts[indexes]].view(np.uint8).reshape(-1, length)


class RecordReader:
    """Yields each record's payload. It stops at a cut or corrupt record, and `damage` then says which."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.damage: str | None = None

    def __iter__(self) -> Iterator[bytes]:
        return (block.payload(index) for block in self.blocks() for index in range(len(block)))

    def blocks(self) -> Iterator[Block]:
        """The same records, about a megabyte at a time."""
        data, offset, wanted = b"", 0, _BLOCK
        while more := self._stream.read(wanted):
            data += more
            del more
            bounds = record_bounds(data)
            sound = _count_sound(data, bounds)
            if sound:
                yield Block(data, offset, bounds[:sound] + _HEADER.size, np.diff(bounds[: sound + 1]) - _FRAMING)
            data, offset, wanted = data[bounds[sound] :], offset + bounds.item(sound), _BLOCK
            if len(data) >= _HEADER.size:
                length = _HEADER.unpack_from(data)[0]
                if sound < len(bounds) - 1 or length >= _LARGEST_PAYLOAD or not looks_like_tfevents(data):
                    self.damage = f"the record at byte {offset:,} is corrupt"
                    return
                # A header alone never claims much memory.
                wanted = max(_BLOCK, min(length + _FRAMING - len(data), 4 * len(data)))
        if data:
            self.damage = f"the file stops inside the record at byte {offset:,}"


def read_records(stream: BinaryIO) -> RecordReader:
    """The records of an event file."""
    return RecordReader(stream)


def _at_every_byte(data: bytes | Bytes, dtype: str) -> NDArray[Any]:
    """A view whose item `i` is the one that begins at byte `i`."""
    return np.ndarray((max(0, len(data) - np.dtype(dtype).itemsize + 1),), dtype, data, strides=(1,))


def record_bounds(data: bytes) -> Ints:
    """Where each whole record begins, and where the last one ends.

    Each record says where the next begins. The walk leaps over every chain of short records that follow one another.
    """
    starts, ends = _short_records(data)
    last_of_chains = np.flatnonzero(ends != np.append(starts[1:], -1))
    first_of_chains = np.append(0, last_of_chains + 1)[:-1]
    spans = zip(first_of_chains.tolist(), last_of_chains.tolist(), strict=True)
    chains = {starts.item(first): ends[first : last + 1] for first, last in spans}
    bounds: list[Ints | list[int]] = [[0]]
    place = 0
    while place + _FRAMING <= len(data):
        reached = chains[place] if place in chains else [place + _FRAMING + _HEADER.unpack_from(data, place)[0]]
        if (place := int(reached[-1])) > len(data):
            break
        bounds.append(reached)
    return np.concatenate(bounds)


def _short_records(data: bytes) -> tuple[Ints, Ints]:
    """The starts and ends of whatever looks like a whole event of under 64 KiB, even inside another's payload."""
    skipped = max(0, len(data) - 2 * _BLOCK)  # only one long record makes the data longer than that
    scanned = np.frombuffer(data, np.uint8)[skipped:]
    zero = scanned == 0
    two_zeros = zero[:-1] & zero[1:]
    is_short = two_zeros[2:-9] & two_zeros[4:-7] & two_zeros[6:-5]
    starts = skipped + np.flatnonzero(is_short & (scanned[_HEADER.size :] == _EVENT_START))
    headers = _at_every_byte(data, f"V{_HEADER.size}")[starts].view("<u4").reshape(-1, 3)
    lengths, checksums = headers[:, 0].astype(np.int64), headers[:, 2]
    ends = starts + lengths + _FRAMING
    is_header = checksums == _checksums_of_lengths().take(lengths)
    found = np.flatnonzero(is_header & (ends <= len(data)))
    return starts[found], ends[found]


def _count_sound(data: bytes, bounds: Ints) -> int:
    """How many records come before the first whose payload fails its checksum."""
    if len(bounds) <= _FEW_RECORDS or not _all_sound(data, bounds):
        for index, (start, end) in enumerate(pairwise(bounds.tolist())):
            footer = end - _FOOTER.size
            if _masked(_crc32c(data[start + _HEADER.size : footer])) != _FOOTER.unpack_from(data, footer)[0]:
                return index
    return len(bounds) - 1


def _all_sound(data: bytes, bounds: Ints) -> bool:
    """Checks all the payloads with one CRC.

    Any payload followed by its own CRC leaves the register in the same state. With each footer unmasked, and each
    header replaced by bytes that lead from that state back to the first, sound records have the CRC of one.
    """
    joined = np.frombuffer(data, np.uint8, bounds[-1]).copy()
    words, footers = _at_every_byte(joined, "<u4"), bounds[1:] - _FOOTER.size
    words[footers] = _unmasked(words[footers])
    _at_every_byte(joined, f"V{_HEADER.size}")[bounds[:-1]] = np.void(_RESTART)
    return bool(_crc32c(joined[_HEADER.size :].tobytes()) == _crc32c(_FOOTER.pack(_crc32c(b""))))


def _header(length: int) -> bytes:
    return _HEADER.pack(length, _masked(_crc32c(length.to_bytes(8, "little"))))


def _masked(checksum: Checksum) -> Checksum:
    return (((checksum >> 15) | (checksum << 17)) + _MASK) & 0xFFFFFFFF  # type: ignore[return-value, unused-ignore]


def _unmasked(checksums: NDArray[np.uint32]) -> NDArray[np.uint32]:
    rotated = checksums - np.uint32(_MASK)
    return ((rotated << 15) | (rotated >> 17)).astype(np.uint32, copy=False)


@cache
def _checksums_of_lengths() -> NDArray[np.uint32]:
    """What a header holds after each length of up to two bytes."""
    return _masked((_effect_of_byte(6)[:, None] ^ _effect_of_byte(7)).ravel() ^ np.uint32(_crc32c(bytes(8))))


@lru_cache(maxsize=8192)
def _effect_of_byte(bytes_after: int) -> NDArray[np.uint32]:
    """For each value of a byte, how it changes the CRC of a payload that has a zero there."""
    zeros = bytes(bytes_after)
    table = np.zeros(1, np.uint32)
    for bit in range(8):
        effect = _crc32c(bytes([1 << bit]) + zeros) ^ _crc32c(b"\0" + zeros)
        table = np.concatenate([table, table ^ np.uint32(effect)])
    return table
