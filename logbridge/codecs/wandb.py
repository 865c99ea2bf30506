"""The `.wandb` record file: its block framing, and the fields of its records that logbridge uses.

The fields are declared here because importing `wandb` for them takes longer than writing most runs, and because
each release of it lacks some that other releases write. A test holds them equal to the installed release's.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any, BinaryIO

from logbridge.model.media import MediaKind

MAGIC = b":W&B\xe1\xbe\x00"
BLOCK_BYTES = 32_768
_CHUNK = struct.Struct("<IHB")  # checksum, length, kind
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_SEEDS = [zlib.crc32(bytes([kind])) for kind in range(256)]  # a checksum covers the chunk's kind, then its data

RESERVED = ("_step", "_runtime", "_timestamp", "_wandb")
"""Names that W&B keeps for itself in history, summary and config."""
INTERRUPTED = 255
"""The exit code that the SDK gives to a run stopped by Ctrl-C."""
NOT_FINITE = ("NaN", "Infinity", "-Infinity")
"""Texts that stand for numbers."""
FILE_TYPES: dict[MediaKind, str] = {kind: f"{kind}-file" for kind in ("image", "audio", "table", "video", "html")}
"""The `_type` of a value that refers to one file."""

# Each message's fields as "number name type", where a type in brackets is repeated. W&B's programs pass over the
# field `logbridge`, a JSON text that holds what their records have no place for.
SCHEMA = {
    "Record": "2 history History, 3 summary Changes, 5 config Changes, 6 files Files, 7 stats Empty,"
    "8 artifact Artifact, 12 metric Metric, 13 output_raw Output, 17 run Run, 18 exit Exit, 20 final Empty",
    "Run": "1 run_id string, 2 entity string, 3 project string, 4 config Changes, 6 run_group string,"
    "7 job_type string, 8 display_name string, 9 notes string, 10 tags [string], 17 start_time Time,"
    "50000 logbridge string",
    "History": "1 item [HistoryItem], 2 step Step",
    "HistoryItem": "1 key string, 2 nested_key [string], 4 boolean bool, 5 integer sint64, 6 number double,"
    "7 text string, 8 json string, 16 value_json string",
    "Step": "1 num int64",
    "Changes": "1 update [Change], 2 remove [Change]",
    "Change": "1 key string, 2 nested_key [string], 16 value_json string",
    "Metric": "1 name string, 2 glob_name string, 4 step_metric string, 7 summary Aggregates",
    "Aggregates": "1 min bool, 2 max bool, 3 mean bool",
    "Artifact": "4 type string",
    "Files": "1 files [File]",
    "File": "1 path string",
    "Output": "1 output_type int32, 2 timestamp Time, 3 line string",
    "Exit": "1 exit_code int32, 2 runtime int32, 3 not_complete bool",
    "Time": "1 seconds int64, 2 nanos int32",
    "Empty": "",
}


def is_own_file(path: str) -> bool:
    """Whether a path in a run's `files` is one to which W&B writes what its records hold too."""
    return path == "config.yaml" or (path.startswith("wandb-") and path.endswith((".json", ".jsonl")))


@cache
def record_type() -> Any:
    """The protobuf class of a record. Its constructor takes nested messages as dicts."""
    from google.protobuf import descriptor_pb2, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="logbridge.proto", syntax="proto3")  # rejects text not in UTF-8
    for message_name, fields in SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for number, name, declared in map(str.split, filter(None, fields.split(","))):
            kind = declared.strip("[]")
            label = kinds.LABEL_OPTIONAL if kind == declared else kinds.LABEL_REPEATED
            field = message.field.add(name=name, number=int(number), label=label)
            if kind in SCHEMA:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    item = next(message for message in file.message_type if message.name == "HistoryItem")
    item.oneof_decl.add(name="typed")  # so that a zero can be told from no value
    for field in item.field:
        if field.type != kinds.TYPE_STRING:
            field.oneof_index = 0
    return message_factory.GetMessages([file])["Record"]


def framed(records: Iterable[bytes], offset: int = 0) -> Iterator[bytes]:
    """The pieces of a file from `offset` on, which is its start or the end of a record."""
    yield MAGIC * (not offset)
    room = -(offset or len(MAGIC)) % BLOCK_BYTES
    for record in records:
        start, begun = 0, False
        while start < len(record):
            if room < _CHUNK.size:
                yield bytes(room)
                room = BLOCK_BYTES
            end = start + room - _CHUNK.size
            data = record[start:end]
            kind = (_MIDDLE if begun else _FIRST) if end < len(record) else (_LAST if begun else _WHOLE)
            yield _CHUNK.pack(zlib.crc32(data, _SEEDS[kind]), len(data), kind) + data
            room -= _CHUNK.size + len(data)
            start, begun = end, True


def read_records(stream: BinaryIO) -> Iterator[bytes | None]:
    """Each whole record, and None wherever the file is cut or damaged. Reading goes on at the next block."""
    parts: list[bytes] = []
    for kind, data in _chunks(stream):
        if kind in (_MIDDLE, _LAST) and not parts:
            continue  # the rest of a record whose start was lost
        if not kind or (parts and kind in (_WHOLE, _FIRST)):
            yield None
            parts = []
        if kind:
            parts.append(data)
        if kind in (_WHOLE, _LAST):
            yield b"".join(parts)
            parts = []
    if parts:
        yield None


def records_after(blocks: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Each record that begins in the blocks from `offset` of a sound file on, with the offset at which it does."""
    at, start, parts = 0 if offset else len(MAGIC), 0, list[bytes]()
    while (at := at + (room := -at % BLOCK_BYTES) * (room < _CHUNK.size)) < len(blocks):
        _, length, kind = _CHUNK.unpack_from(blocks, at)
        if kind in (_WHOLE, _FIRST):
            start, parts = offset + at, []
        at += _CHUNK.size + length
        parts.append(blocks[at - length : at])
        if start and kind in (_WHOLE, _LAST):
            yield start, b"".join(parts)


def _chunks(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each chunk's kind and data. Kind 0 stands for the unreadable rest of a block."""
    at = len(MAGIC)
    for block in iter(partial(stream.read, BLOCK_BYTES), b""):
        while at + _CHUNK.size <= len(block):
            checksum, length, kind = _CHUNK.unpack_from(block, at)
            data = block[at + _CHUNK.size : at + _CHUNK.size + length]
            if not _WHOLE <= kind <= _LAST or zlib.crc32(data, _SEEDS[kind]) != checksum:
                break
            yield kind, data
            at += _CHUNK.size + length
        if any(block[at:]):
            yield 0, b""
        at = 0
