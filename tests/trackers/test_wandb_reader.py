"""Record files of the real SDK, whole and damaged."""

import io
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from wandb.proto.wandb_internal_pb2 import Record

import logbridge
from logbridge import Note
from logbridge.codecs.wandb import BLOCK_BYTES, framed, read_records, record_type

FIXTURES = Path(__file__).parent / "fixtures"
OLD = FIXTURES / "wandb-0.16.6.wandb"
STEPS = range(0, 3000, 10)


@pytest.fixture(params=["old", "installed"])
def logged(request, tmp_path):
    if request.param == "old":
        return OLD
    subprocess.run([sys.executable, FIXTURES / "log_with_wandb.py", tmp_path / "run"], check=True, timeout=120)
    return tmp_path / "run"


def values(run):
    return {
        name: dict(zip(s.steps.tolist(), map(repr, s.values.tolist()), strict=True)) for name, s in run.series.items()
    }


def test_a_run_of_the_sdk_is_read_exactly(logged):
    [run] = logbridge.read(logged)
    assert values(run) == {
        "train/loss": {step: repr(1 / (step + 1)) for step in STEPS} | {3000: "nan"},
        "损失": {step: f"{step}.0" for step in STEPS},
        "grad": {3000: "inf"},
        "val.Acc@1": {3000: "71.5"},
        "best": {3001: "0.25"},
    }
    assert run.params == {
        "lr": 0.001,
        "optimizer.name": "adam",
        "optimizer.betas": [0.9, 0.999],
        "seed": 2,
        "amp": True,
    }
    assert (run.name, run.status, run.notes) == ("known run", "failed", [Note("text", "A wider head.")])
    origin = {"logbridge.origin": "wandb:known123", "logbridge.project": "vision"}
    assert run.tags == {"baseline": "", "gpu": "a100", "group": "ablation", "summary.phase": "done", **origin}
    assert (run.group, run.summary["phase"], run.summary["best"]) == ("ablation", "done", 0.25)
    times = run.series["train/loss"].times
    assert 1.6e9 < run.start_time <= times[0] < times[-1] <= run.end_time < run.start_time + 120
    assert {(one.name, one.kind, one.step, one.content.read()) for one in run.media} == {
        ("weights", "histogram", 3001, b'{"bins": [1.0, 2.0, 3.0], "values": [1, 2]}'),
        ("phase", "text", 3001, b"done"),
    }
    assert run.notices == []


@pytest.mark.parametrize("length", [3000, 20_001, BLOCK_BYTES, BLOCK_BYTES + 3, 40_000])
def test_a_cut_file_gives_its_whole_rows(tmp_path, length):
    (tmp_path / "cut.wandb").write_bytes(OLD.read_bytes()[:length])
    [run] = logbridge.read(tmp_path / "cut.wandb")
    found = values(run)["损失"]
    assert found == {step: f"{step}.0" for step in STEPS[: len(found)]}
    assert len(found) > length / 160 - 10
    assert (run.status, [notice.kind for notice in run.notices]) == ("incomplete", ["damaged"])


def test_reading_goes_on_after_a_damaged_block(tmp_path):
    content = bytearray(OLD.read_bytes())
    content[20_000] ^= 1
    (tmp_path / "hurt.wandb").write_bytes(content)
    [run] = logbridge.read(tmp_path / "hurt.wandb")
    assert {(0, "0.0"), (2990, "2990.0")} < values(run)["损失"].items() < values(*logbridge.read(OLD))["损失"].items()
    assert (run.status, run.notices[-1].kind) == ("failed", "damaged")


def test_a_record_whose_name_is_not_text_is_damaged(tmp_path):
    record = Record(history={"item": [{"key": "loss", "value_json": "1"}]}).SerializeToString()
    (tmp_path / "odd.wandb").write_bytes(b"".join(framed([record, record.replace(b"loss", b"lo\xffs")])))
    [run] = logbridge.read(tmp_path / "odd.wandb")
    assert (values(run), run.notices[-1].kind) == ({"loss": {0: "1.0"}}, "damaged")


def test_typed_items_are_read(tmp_path):
    items = [{"key": "a", "number": 0}, {"nested_key": ["b", "c"], "integer": -3}, {"key": "d", "json": '{"e": 2}'}]
    record = Record(history={"item": [*items, {"key": "f", "text": "1"}], "step": {"num": 7}})
    (tmp_path / "typed.wandb").write_bytes(b"".join(framed([record.SerializeToString()])))
    assert values(*logbridge.read(tmp_path / "typed.wandb")) == {"a": {7: "0.0"}, "b.c": {7: "-3.0"}, "d.e": {7: "2.0"}}


def test_records_are_framed_as_the_sdk_frames_them(logged):
    with logged.open("rb") as file:
        assert b"".join(framed(read_records(file))).rstrip(b"\0") == logged.read_bytes().rstrip(b"\0")


@given(st.lists(st.integers(1, 40) | st.integers(BLOCK_BYTES - 40, BLOCK_BYTES) | st.just(3 * BLOCK_BYTES), max_size=6))
@example([BLOCK_BYTES - 21, 5])
def test_records_of_any_size_come_back(sizes):
    records = [bytes([number]) * size for number, size in enumerate(sizes)]
    assert list(read_records(io.BytesIO(b"".join(framed(records))))) == records


def test_the_declared_fields_are_those_of_the_installed_wandb():
    def compare(ours, theirs):
        for field in ours.fields:
            if field.name != "logbridge":
                same = theirs.fields_by_name[field.name]
                kind = same.TYPE_INT32 if same.type == same.TYPE_ENUM else same.type
                assert (field.number, field.type, field.is_repeated) == (same.number, kind, same.is_repeated)
                if field.message_type:
                    compare(field.message_type, same.message_type)

    compare(record_type().DESCRIPTOR, Record.DESCRIPTOR)
