import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from logbridge import Series
from logbridge.codecs import tfevents
from logbridge.codecs.tfevents import frame, looks_like_tfevents, read_records
from logbridge.writers.tensorboard.scalars import scalar_records

PAYLOADS = [b"first", b"", b"x" * 40]
FILE = b"".join(map(frame, PAYLOADS))


def as_tensorboard_frames(payloads):
    stream = io.BytesIO()
    for payload in payloads:
        RecordWriter(stream).write(payload)
    return stream.getvalue()


def test_framing_is_tensorboards():
    assert as_tensorboard_frames(PAYLOADS) == FILE
    assert looks_like_tfevents(FILE) and not looks_like_tfevents(b"step 1 loss 0.5\n")


@given(
    st.sets(st.integers(-(2**63), 2**63 - 1).filter(bool) | st.integers(1, 20_000), min_size=1, max_size=20),
    st.lists(st.text(min_size=1, max_size=80), min_size=1, max_size=4, unique=True),
)
def test_records_built_in_bulk_are_those_that_protobuf_builds(steps, names):
    steps = sorted(steps)
    series = {
        name: Series(steps, np.arange(len(steps)) + n / 3, np.arange(len(steps)) + 0.5) for n, name in enumerate(names)
    }
    expected = []
    for row, step in enumerate(steps):
        event = Event(wall_time=row + 0.5, step=step)
        for name, curve in series.items():
            event.summary.value.add(tag=name, simple_value=curve.values[row])
        expected.append(event.SerializeToString())
    assert b"".join(scalar_records(series)) == as_tensorboard_frames(expected)


def test_a_file_cut_anywhere_gives_its_whole_records():
    ends = np.cumsum([len(frame(payload)) for payload in PAYLOADS]).tolist()
    for length in range(len(FILE) + 1):
        records = read_records(io.BytesIO(FILE[:length]))
        assert list(records) == PAYLOADS[: sum(end <= length for end in ends)]
        assert (records.damage is None) == (length in [0, *ends])


@pytest.mark.parametrize("offset", [37, 44, 60, len(FILE) - 1], ids=["length", "huge length", "payload", "checksum"])
def test_reading_stops_at_a_corrupt_record(offset):
    damaged = bytearray(FILE)
    damaged[offset] ^= 0x20
    records = read_records(io.BytesIO(damaged))
    assert list(records) == PAYLOADS[:2]
    assert records.damage == "the record at byte 37 is corrupt"


def test_records_may_span_many_blocks():
    payloads = [bytes([n]) * size for n, size in enumerate([700_000, 9_000_000, 3, 700_000])]
    assert list(read_records(io.BytesIO(b"".join(map(frame, payloads))))) == payloads


def test_one_wrong_bit_among_many_records_is_found():
    rng = np.random.default_rng(0)
    payloads = [b"\t" + rng.bytes(size) for size in rng.integers(0, 60, 200)]
    sound, starts = as_tensorboard_frames(payloads), np.cumsum([0, *(len(one) + 16 for one in payloads)])
    for offset in range(0, len(sound), 7):
        damaged = bytearray(sound)
        damaged[offset] ^= 1 << offset % 8
        records = read_records(io.BytesIO(damaged))
        broken = np.searchsorted(starts, offset, "right") - 1
        if 8 <= offset - starts[broken] < 12:  # the payload's checksum vouches for the length too
            assert (list(records), records.damage) == (payloads, None)
        else:
            assert list(records) == payloads[:broken]
            assert records.damage == f"the record at byte {starts[broken]:,} is corrupt"


def test_records_inside_a_payload_are_not_records_and_each_knows_its_place(monkeypatch):
    monkeypatch.setattr(tfevents, "_BLOCK", 3000)
    inner = as_tensorboard_frames([b"\tone", b"\ttwo"])
    payloads = [payload for size in range(700) for payload in (bytes(size), b"\t", inner, b"\t" + inner[:-4])]
    content = as_tensorboard_frames(payloads)
    places = [
        (block.offset + start, length)
        for block in read_records(io.BytesIO(content)).blocks()
        for start, length in zip(block.starts, block.lengths, strict=True)
    ]
    assert [content[offset : offset + length] for offset, length in places] == payloads
