"""TensorBoard's event files, as its own writers make them."""

import math
import random
from itertools import chain

import numpy as np
import pytest
from files.helpers import LOSS, VAL_LOSS, curves, messages, only_run
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.plugins.hparams.api_pb2 import STATUS_FAILURE
from tensorboard.plugins.hparams.metadata import create_summary_metadata
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData, SessionEndInfo
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary import Writer
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_ndarray, make_tensor_proto

import logbridge
from logbridge.codecs import tfevents


def simple(tag, value):
    return Summary(value=[Summary.Value(tag=tag, simple_value=value)])


def write(folder, summaries):
    """`summaries` are pairs of a step and a summary."""
    before = set(folder.glob("*"))
    writer = EventFileWriter(str(folder))
    for step, summary in summaries:
        writer.add_event(Event(wall_time=1.7e9 + step, step=step, summary=summary))
    writer.close()
    [path] = set(folder.glob("*")) - before
    return path


def write_curve(folder, tag, values, start=0):
    return write(folder, [(step, simple(tag, value)) for step, value in enumerate(values, start)])


def stored(values, start=0):
    return dict(enumerate(np.float32(values).tolist(), start))


def test_both_kinds_of_scalar_keep_their_names_steps_and_times(tmp_path):
    values = [0.0, 0.1, math.inf, -3.5]
    summaries = [
        (n, make(tag, v)) for n, v in enumerate(values) for make, tag in [(simple, "Acc@1"), (scalar_pb, "损失")]
    ]
    run = only_run(write(tmp_path, summaries))
    assert curves(run) == {"Acc@1": stored(values), "损失": stored(values)}
    assert run.series["损失"].times.tolist() == [1.7e9 + n for n in range(4)]


def test_the_summary_writer(tmp_path):
    writer = Writer(str(tmp_path))
    for step, loss in enumerate(LOSS):
        writer.add_scalar("loss", loss, step)
    writer.close()
    assert curves(only_run(tmp_path)) == {"loss": stored(LOSS)}


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32, np.int64, np.bool_])
def test_a_tensor_of_any_number_type(tmp_path, dtype):
    summary = Summary(value=[Summary.Value(tag="x", tensor=make_tensor_proto(dtype(2.1)))])
    assert curves(only_run(write(tmp_path, [(1, summary)]))) == {"x": {1: float(dtype(2.1))}}


def test_hparams_text_and_status_carry_over_and_the_rest_is_counted(tmp_path):
    end = HParamsPluginData(session_end_info=SessionEndInfo(status=STATUS_FAILURE, end_time_secs=1.7e9))
    summaries = [
        (0, hparams_pb({"lr": 0.5, "layers": 4, "act": "gelu", "amp": True})),
        (0, text_pb("args", '{"data": {"name": "digits"}}')),
        (1, simple("loss", 0.5)),
        (1, text_pb("sample", "a cat")),
        (1, Summary(value=[Summary.Value(tag="pr", metadata={"plugin_data": {"plugin_name": "pr_curves"}})])),
        *[(step, histogram_pb("weights", np.arange(9.0))) for step in (1, 2)],
        (2, Summary(value=[Summary.Value(tag="_hparams_/session_end_info", metadata=create_summary_metadata(end))])),
    ]
    run = only_run(write(tmp_path, summaries))
    assert run.params == {"lr": 0.5, "layers": 4, "act": "gelu", "amp": True, "data.name": "digits"}
    assert (run.status, [(note.text, note.step) for note in run.notes]) == ("failed", [("sample: a cat", 1)])
    assert [(one.name, one.kind, one.step) for one in run.media] == [
        ("sample", "text", 1),
        *(("weights", "histogram", step) for step in (1, 2)),
    ]
    assert [(notice.message, notice.count) for notice in run.notices] == [("pr_curves are not converted", 1)]


def test_a_cut_file_gives_its_whole_records(tmp_path):
    path = write_curve(tmp_path, "loss", LOSS)
    path.write_bytes(path.read_bytes()[:-7])
    run = only_run(path)
    assert curves(run) == {"loss": stored(LOSS[:-1])}
    assert "stops inside" in messages(run)


def test_the_files_of_a_resumed_run_are_one_run(tmp_path):
    write_curve(tmp_path, "loss", LOSS[:5])
    write_curve(tmp_path, "loss", VAL_LOSS[:3], start=3)
    found = curves(only_run(tmp_path))
    assert found == {"loss": stored(LOSS[:3] + VAL_LOSS[:3]), "superseded/1/loss": stored(LOSS[3:5], 3)}


def test_a_launch_that_starts_over_is_another_run(tmp_path):
    write_curve(tmp_path, "loss", LOSS)
    write_curve(tmp_path, "loss", VAL_LOSS)
    assert [curves(run) for run in logbridge.read(tmp_path)] == [{"loss": stored(LOSS)}, {"loss": stored(VAL_LOSS)}]


def test_the_folders_of_keras_are_splits(tmp_path):
    write_curve(tmp_path / "fit/train", "epoch_loss", LOSS)
    tags = {"epoch_loss": 1, "evaluation_loss_vs_iterations": 50}
    write(tmp_path / "fit/validation", [(n * k, simple(t, v)) for n, v in enumerate(VAL_LOSS) for t, k in tags.items()])
    run = only_run(tmp_path / "fit")
    assert (run.name, curves(run)) == ("fit", {"train/epoch_loss": stored(LOSS), "val/epoch_loss": stored(VAL_LOSS)})


@pytest.mark.parametrize("separator", ["_", "/"])
def test_the_folders_of_add_scalars_are_curves(tmp_path, separator):
    write(tmp_path / "gan", [])
    write_curve(tmp_path / f"gan/Loss{separator}critic", "Loss", LOSS)
    write_curve(tmp_path / f"gan/Loss{separator}generator", "Loss", VAL_LOSS)
    run = only_run(tmp_path / "gan")
    assert (run.name, curves(run)) == ("gan", {"Loss/critic": stored(LOSS), "Loss/generator": stored(VAL_LOSS)})


def write_events(path, events):
    """`events` are messages, or the bytes of records that are none."""
    path.parent.mkdir(exist_ok=True)
    writer = RecordWriter(path.open("wb"))
    for event in events:
        writer.write(event if isinstance(event, bytes) else event.SerializeToString())
    writer.close()
    return path


def point(tag, step, value=0.5):
    return Event(wall_time=1.7e9 + step, step=step, summary=simple(tag, value))


def restart(step):
    return Event(wall_time=1.7e9 + step, step=step, session_log=SessionLog(status=SessionLog.START))


def random_value(rng, tag):
    """Tags of one length come in every form, and a tag may change its form."""
    number = rng.choice([0.0, rng.random(), math.inf])
    form = rng.choice("ssfcdh") if tag.startswith("any") else tag[0]
    if form == "s":
        return Summary.Value(tag=tag, simple_value=number)
    if form == "h":
        return Summary.Value(tag=tag, histo={"bucket": [0.0] * rng.choice([1, 9000])})
    tensor = make_tensor_proto(np.float64(number) if form == "d" else np.float32(number))
    if form == "c":
        tensor.tensor_content = np.float32(tensor.float_val.pop()).tobytes()
    return Summary.Value(tag=tag, tensor=tensor)


@pytest.mark.parametrize(("seed", "tags", "widest"), [(0, 2, 1), (1, 3, 3), (2, 400, 1)])
def test_scalars_read_in_bulk_are_those_that_protobuf_reads(tmp_path, monkeypatch, seed, tags, widest):
    monkeypatch.setattr(tfevents, "_BLOCK", 200_000)
    rng = random.Random(seed)
    names = ["any", *(f"{form}{number}" for form in "sfcd" for number in range(tags))]
    steps = sorted({*range(-30, 5000), *(rng.getrandbits(rng.choice([14, 21, 63])) for _ in range(1000))})
    events, expected = [], {}
    for step in steps:
        values = [random_value(rng, tag) for tag in rng.sample(names, rng.randint(1, widest))]
        events.append(Event(wall_time=1.7e9 + rng.random(), step=step, summary=Summary(value=values)))
        for value in events[-1].summary.value:
            if not value.HasField("histo"):
                number = make_ndarray(value.tensor).item() if value.HasField("tensor") else value.simple_value
                expected.setdefault(value.tag, []).append((step, number, events[-1].wall_time))
    run = only_run(write_events(tmp_path / "a.tfevents", events))
    found = [(tag, [*zip(one.steps, one.values, one.times, strict=True)]) for tag, one in run.series.items()]
    assert found == [*expected.items()]
    assert (run.start_time, run.end_time) == (events[0].wall_time, events[-1].wall_time)


def test_a_plugin_named_once_keeps_all_its_tensors_from_being_scalars(tmp_path):
    events = [Event(wall_time=1.7e9, step=n, summary=scalar_pb(tag, 0.5)) for n in range(100) for tag in "ab"]
    events[1].summary.value[0].metadata.plugin_data.plugin_name = "mesh"
    for event in events[2:]:
        event.summary.value[0].ClearField("metadata")
    run = only_run(write_events(tmp_path / "a.tfevents", events))
    assert curves(run) == {"a": stored([0.5] * 100)}
    assert [(notice.message, notice.count) for notice in run.notices] == [("mesh are not converted", 100)]


@pytest.mark.parametrize("broken", [b"\xff", point("zzzz", 70).SerializeToString().replace(b"zzzz", b"\xffzzz")])
def test_reading_stops_at_a_record_that_is_no_event(tmp_path, broken):
    events = [point("loss", step) for step in range(100)]
    run = only_run(write_events(tmp_path / "a.tfevents", [*events[:70], broken, *events[70:]]))
    assert curves(run)["loss"] == stored([0.5] * 70)
    assert "not a valid event" in messages(run)


@pytest.mark.parametrize("files", [1, 3])
def test_a_restart_purges_every_tag_as_tensorboard_does(tmp_path, files):
    launches = []
    for number, (first, last) in enumerate([(0, 100), (50, 80), (70, 75)]):
        events = [Event(wall_time=1.7e9 + first, file_version="brain.Event:2"), restart(first)]
        events += [
            point(tag, step, number) for step in range(first, last) for tag in ["loss", "acc"][: 1 + (step % 30 == 29)]
        ]
        launches.append(events)
    launches[0].append(point("test", 99))
    for number, events in enumerate(launches if files > 1 else [[*chain(*launches)]]):
        write_events(tmp_path / f"events.out.tfevents.{number}", events)
    shown = EventAccumulator(str(tmp_path)).Reload()
    expected = {tag: {one.step: one.value for one in shown.Scalars(tag)} for tag in ("loss", "acc")}
    assert (expected["acc"], shown.Scalars("test")) == ({29: 0, 59: 1}, [])
    run = only_run(tmp_path)
    assert curves(run) == expected | {
        "superseded/1/loss": stored([0] * 50, 50),
        "superseded/2/loss": stored([1] * 10, 70),
        "superseded/1/acc": {59: 0, 89: 0},
        "superseded/1/test": {99: 0.5},
    }
    assert sum(notice.count for notice in run.notices if notice.code == "superseded-points") == 63


def test_a_resume_keeps_what_an_earlier_one_superseded(tmp_path):
    write_events(tmp_path / "events.out.tfevents.0", [point("loss", step) for step in [*range(6), *range(4, 10)]])
    write_events(tmp_path / "events.out.tfevents.1", [point("loss", step) for step in range(7, 12)])
    steps = {name: [*curve] for name, curve in curves(only_run(tmp_path)).items()}
    assert steps == {"loss": [*range(12)], "superseded/1/loss": [4, 5], "superseded/2/loss": [7, 8, 9]}


def test_values_that_give_way_at_their_step_are_counted(tmp_path):
    events = [point(tag, n // 5, value) for n in range(40) for tag, value in [("loss", n), ("epoch", n // 5)]]
    run = only_run(write_events(tmp_path / "a.tfevents", events))
    assert curves(run)["loss"] == stored(range(4, 40, 5))
    assert [(notice.code, notice.count) for notice in run.notices] == [("shared-steps", 32)]
