"""The stage before all writers: validation, labels, the clock and attachments."""

import os
from pathlib import Path

import numpy as np
import pytest

import logbridge
from logbridge import Note, Run, Series
from logbridge.model.options import WriteOptions
from logbridge.sources import open_source
from logbridge.transform import attachments
from logbridge.transform.estimated_times import UNKNOWN_DATE, with_times
from logbridge.transform.validation import validated

LOSS = {"loss": Series([10, 20, 30], [3, 2, 1])}
MODIFIED = 1_600_000_000
TOKEN = "hf_" + "a1B2c3D4" * 5


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ({"loss": [1]}, "only a Run can be written, not a dict"),
        (Run("a"), "'a' cannot be written: it has no points"),
        (Run("a", {"loss": [1, 2]}), r"'loss' must be a Series\(steps, values\), not a list"),
        (Run("a", {"": Series([1], [1])}), "name must be some text"),
        (Run("a", LOSS, status="done"), "'done', not one of finished, failed"),
        (Run("a", LOSS, params=[1]), "params must be a dict"),
        (Run("a", LOSS, notes=["saved"]), "must be a Note"),
        (Run("a", LOSS, notes=[Note("text", "x", step=0.5)]), "whole numbers"),
        (Run("a", LOSS, start_time="today"), "start_time must be Unix seconds"),
    ],
)
def test_a_faulty_run_is_refused_before_any_is_written(tmp_path, run, message):
    with pytest.raises(logbridge.SourceError, match=message):
        logbridge.write([Run("good", LOSS), run], "jsonl", out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_columns_of_different_lengths_are_refused(tmp_path):
    curve = Series([1, 2], [1, 2])
    curve.values = curve.values[:1]
    with pytest.raises(logbridge.SourceError, match="2 steps and 1 values"):
        logbridge.write(Run("a", {"loss": curve}), "jsonl", out=tmp_path)


def test_params_become_flat_and_plain():
    params = {"opt": {"lr": np.float32(0.5), "betas": (1, 2)}, 3: Path("x"), "w": np.eye(2), "bad": "\ud800", "e": {}}
    expected = {"opt.lr": 0.5, "opt.betas": [1, 2], "3": "x", "w": [[1, 0], [0, 1]], "bad": "?", "e": {}}
    assert validated(Run("a", LOSS, params)).params == expected


def test_overlaps_and_impossible_times_are_mended_and_reported():
    run = validated(Run("a", {"loss": Series([1, 2, 3, 2, 3], [5, 4, 3, 2, 1], [1.7e12] * 5)}))
    assert run.series["loss"].values.tolist() == [5, 2, 1]
    assert np.isnan(run.series["loss"].times).all()
    assert [notice.kind for notice in run.notices] == ["dropped", "guessed"]


def test_labels_win_over_the_runs_own(tmp_path):
    run = Run("a", LOSS, {"lr": 1, "bs": 2}, {"team": "x"})
    report = logbridge.write(run, "jsonl", out=tmp_path, name="b", params={"lr": 3}, tags={"seed": 4})
    (read,) = logbridge.read(report.runs[0].outcomes[0].location)
    assert (read.name, read.params, read.tags) == ("b", {"lr": 3, "bs": 2}, {"team": "x", "seed": "4"})
    assert run.params["lr"] == 1


def source(tmp_path, text="", name="a.log"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    os.utime(tmp_path / name, (MODIFIED, MODIFIED))
    return open_source(str(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "values", "before_the_end"),
    [
        ("lr", [1, 2, 3], [0, 0, 0]),
        ("elapsed_s", [5, 11, 20], [15, 9, 0]),
        ("elapsed_min", [1, 2, 4], [180, 120, 0]),
        ("train/epoch_time", [5, 6, 4], [10, 4, 0]),
        ("time", [5, 4, 6], [10, 6, 0]),
        ("s_per_step", [1, 2, 3], [50, 30, 0]),
        ("step_time_ms", [100, 100, 200], [3, 2, 0]),
        ("it_per_s", [1, 2, 5], [7, 2, 0]),
        ("val/time", [5, 4, 6], [0, 0, 0]),
        ("elapsed", [1, np.nan, -3], [0, 0, 0]),
    ],
)
def test_without_times_the_run_ends_when_its_file_was_modified(tmp_path, name, values, before_the_end):
    run = with_times(Run("a", LOSS | {name: Series([10, 20, 30], values)}, files=[source(tmp_path)]))
    assert (MODIFIED - run.series["loss"].times).tolist() == pytest.approx(before_the_end)
    assert run.start_time <= run.series["loss"].times[0] and run.end_time == pytest.approx(MODIFIED, abs=1e-3)
    assert run.tags == {"logbridge.time": "estimated"}


@pytest.mark.parametrize(
    ("known", "times"),
    [({}, [UNKNOWN_DATE] * 3), ({"start_time": 50}, [50] * 3), ({"start_time": 50, "end_time": 70}, [50, 60, 70])],
)
def test_a_run_without_a_file_never_takes_the_time_of_import(known, times):
    assert with_times(Run("a", LOSS, **known)).series["loss"].times.tolist() == times


def test_a_closing_runtime_is_spread_over_the_steps():
    run = with_times(Run("a", LOSS | {"train/train_runtime": Series([30], [60])}, start_time=100))
    assert run.series["loss"].times.tolist() == [100, 130, 160]


def test_one_printed_time_anchors_the_printed_durations():
    series = {"epoch_time": Series([10, 20, 30], [5, 6, 4]), "crash": Series([20], [1], [100])}
    run = with_times(Run("a", LOSS | series, start_time=100, end_time=100))
    assert run.series["loss"].times.tolist() == [94, 100, 104]
    assert (run.start_time, run.end_time, run.tags) == (94, 104, {"logbridge.time": "estimated"})


def test_points_without_a_time_take_it_from_their_step():
    run = with_times(Run("a", LOSS | {"lr": Series([0, 20, 40], [1, 1, 1], [100, np.nan, 140])}))
    assert run.series["loss"].times.tolist() == [110, 120, 130]
    assert (run.start_time, run.end_time, run.tags) == (100, 140, {})


@pytest.mark.parametrize("attach", ["none", "ends", "full"])
@pytest.mark.parametrize("keep_secrets", [False, True])
def test_the_attached_log_is_cut_and_masked_as_asked(tmp_path, attach, keep_secrets):
    middle = "step 1 loss 0.5 tokens_per_s 100 ……………………………………………………………………………………………………\n" * 80_000
    text = f"first {TOKEN}\n{middle}centre\n{middle}last {TOKEN}\n"
    options = WriteOptions(attach=attach, keep_secrets=keep_secrets)
    files, notices = attachments.attachments([source(tmp_path, text)], options)
    if attach == "none":
        assert (files, notices) == ([], [])
        return
    content, shown = files[0].content.decode(), TOKEN if keep_secrets else "***"
    assert content.startswith(f"first {shown}\n") and content.endswith(f"last {shown}\n")
    assert [notice.kind for notice in notices] == ["dropped"] * (attach == "ends") + ["masked"] * (not keep_secrets)
    if attach == "full":
        assert content == text.replace(TOKEN, shown)
    else:
        assert 9_900_000 < len(files[0].content) < 10_001_000
        assert "centre" not in content and "left out" in content


def test_no_cut_leaves_part_of_a_credential(tmp_path, monkeypatch):
    monkeypatch.setattr(attachments, "END_BYTES", 100_000)
    files, _ = attachments.attachments([source(tmp_path, f"{TOKEN} " * 20_000)], WriteOptions())
    assert b"a1B2" not in files[0].content


def test_attachments_are_utf8_text_with_distinct_names(tmp_path):
    (tmp_path / "b").mkdir()
    sources = [
        source(tmp_path, "损失\n".encode("utf-16")),
        source(tmp_path / "b", "x"),
        source(tmp_path, b"\1\2" * 99, "w"),
    ]
    files, _ = attachments.attachments(sources, WriteOptions())
    assert [(one.name, one.content.decode()) for one in files] == [("a.log", "损失\n"), ("2-a.log", "x")]


def test_no_credential_reaches_any_destination(tmp_path):
    steps = "".join(f"step {step} loss {1 / step:.3f}\n" for step in range(1, 9))
    source(tmp_path, f"Namespace(lr=0.1, hub_token='{TOKEN}')\n{steps}RuntimeError: 401 for {TOKEN}\n", "tfevents.log")
    everywhere = ["tensorboard", "mlflow", "wandb", "jsonl", "csv"]
    report = logbridge.convert(tmp_path / "tfevents.log", everywhere, out=tmp_path / "out")
    written = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert sum(b"hub_token='***'" in path.read_bytes() and path.suffix == ".log" for path in written) >= 3
    assert not any(TOKEN.encode() in path.read_bytes() for path in written)
    assert TOKEN not in repr(report)
    assert len(list(Path(report.runs[0].outcomes[0].location).glob("*tfevents*"))) == 1
