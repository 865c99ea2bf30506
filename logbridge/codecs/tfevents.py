"""The record framing of TensorBoard's event files: length, its checksum, payload, its checksum."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import BinaryIO, TypeVar

import google_crc32c
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Checksum = TypeVar("Checksum", int, NDArray[np.uint32])

_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")
_BLOCK = 2**20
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


def looks_like_tfevents(head: bytes) -> bool:
    """Whether the bytes begin with a record's header."""
    return len(head) >= _HEADER.size and head.startswith(_header(_HEADER.unpack_from(head)[0]))


class RecordReader:
    """Yields each record's payload. It stops at a cut or corrupt record, and `damage` then says which."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.damage: str | None = None

    def __iter__(self) -> Iterator[bytes]:
        buffer, start, offset, wanted = b"", 0, 0, _BLOCK
        header_at, footer_at = _HEADER.unpack_from, _FOOTER.unpack_from  # looked up once, not once a record
        header_size, footer_size = _HEADER.size, _FOOTER.size
        while block := self._stream.read(wanted):
            buffer, offset, start, wanted = buffer[start:] + block, offset + start, 0, _BLOCK
            size = len(buffer)
            while (payload_start := start + header_size) <= size:
                length = header_at(buffer, start)[0]
                end = payload_start + length
                whole = end + footer_size <= size
                if not whole and length < _LARGEST_PAYLOAD and buffer.startswith(_header(length), start):
                    wanted = min(max(_BLOCK, length), 4 * size)  # a header alone never claims much memory
                    break
                payload = buffer[payload_start:end]
                if not whole or _masked(_crc32c(payload)) != footer_at(buffer, end)[0]:
                    self.damage = f"the record at byte {offset + start:,} is corrupt"
                    return
                yield payload
                start = end + footer_size
        if start < len(buffer):
            self.damage = f"the file stops inside the record at byte {offset + start:,}"


def read_records(stream: BinaryIO) -> RecordReader:
    """The records of an event file."""
    return RecordReader(stream)


def _header(length: int) -> bytes:
    return _HEADER.pack(length, _masked(_crc32c(length.to_bytes(8, "little"))))


def _masked(checksum: Checksum) -> Checksum:
    return (((checksum >> 15) | (checksum << 17)) + 0xA282EAD8) & 0xFFFFFFFF  # type: ignore[return-value, unused-ignore]


@lru_cache(maxsize=8192)
def _effect_of_byte(bytes_after: int) -> NDArray[np.uint32]:
    """For each value of a byte, how it changes the CRC of a payload that has a zero there."""
    zeros = bytes(bytes_after)
    table = np.zeros(1, np.uint32)
    for bit in range(8):
        effect = _crc32c(bytes([1 << bit]) + zeros) ^ _crc32c(b"\0" + zeros)
        table = np.concatenate([table, table ^ np.uint32(effect)])
    return table
