"""What a destination holds while its log grows, and when that ends."""

import gzip
import json
import tempfile
import time
from pathlib import Path

import pytest
from core.places import Place
from following.jobs import Job, lines, points
from hypothesis import given, settings
from hypothesis import strategies as st
from text.styled import logs

import logbridge
from logbridge.following import log as growing
from logbridge.following import pieces
from logbridge.following.feed import Feed
from logbridge.writers.tensorboard.scalars import scalar_records

TRACKERS = ["tensorboard", "wandb", "mlflow"]


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path, "tensorboard")


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(growing, "WINDOW_BYTES", 400)
    monkeypatch.setattr(pieces, "_PIECE", 200)


def upto(last):
    return [*range(1, last + 1)]


@pytest.mark.parametrize("to", [*TRACKERS, "jsonl"])
def test_points_arrive_in_one_run_which_ends_as_a_conversion_does(tmp_path, to):
    job = Job(tmp_path, to)
    job.step()
    job.print("Namespace(lr=0.1)\nLoading the data\n")
    assert job.stored() == []
    job.print(lines(1, 5))
    [first], imports = job.stored(), job.imports
    for step in range(6, 25):
        loss, _, validation = lines(step, step).partition("\n")
        job.print(loss + "\n")
        job.print(validation)  # at a step that is written already
        assert job.steps() == [upto(step)]
    assert job.steps("val/accuracy") == [[10, 20]]
    assert job.imports == imports or to == "jsonl"
    job.print("Training finished\n")
    job.finish()

    once = Place(tmp_path / "once", to)
    once.convert(job.path)
    assert [one.location for one in job.stored()] == [first.location]
    assert [(points(run), run.params, run.status) for run in job.runs()] == [
        (points(run), run.params, "finished") for run in once.runs()
    ]
    assert (job.outcome.action, job.codes) == ("converted", [])
    assert job.convert(job.path) == ["unchanged"]


@settings(max_examples=40)
@given(logs, st.lists(st.floats(0, 1), max_size=8), st.sampled_from(["tensorboard", "wandb"]))
def test_a_log_cut_at_any_bytes_ends_as_a_conversion_does(log, cuts, to):
    data = log.text.encode()
    ends = sorted(int(cut * len(data)) for cut in cuts)
    with tempfile.TemporaryDirectory() as folder:
        job, once = Job(Path(folder), to), Place(Path(folder, "once"), to)
        for start, end in zip([0, *ends], [*ends, len(data)], strict=True):
            job.print(data[start:end])
        job.finish()
        once.convert(job.path)
        found, wanted = ({run.name: (points(run), run.params, run.status) for run in one.runs()} for one in (job, once))
        assert found == wanted


@pytest.mark.parametrize("to", TRACKERS)
def test_a_new_curve_gets_a_name_that_the_tracker_takes(tmp_path, to):
    job = Job(tmp_path, to)
    job.print(lines(1, 5))
    for step in (6, 7, 8):
        job.print(lines(step, step) + f"test acc@1: 0.{step}1\n")
    assert job.steps("test/acc@1") == [[6, 7, 8]]
    job.finish()


def test_tensorboards_python_loader_keeps_up(job):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    job.print(lines(1, 3))
    loader = EventAccumulator(job.stored()[0].location).Reload()
    for first, last in ((4, 5), (6, 7), (8, 12), (13, 14)):
        job.print(lines(first, last))
        assert [one.step for one in loader.Reload().Tensors("train/loss")] == upto(last)


def test_a_half_written_line_is_held_back(job):
    job.print(lines(1, 5) + "step 6 loss 3.6")
    assert job.steps() == [upto(5)]
    job.print("742 acc 0.8571\r")
    assert job.steps() == [upto(5)]
    job.print("\n")
    assert job.runs()[0].series["train/loss"].values[-1] == pytest.approx(3.6742)
    assert job.codes == []


def test_a_bar_is_held_back_while_it_is_redrawn(job):
    def redraw(step, loss):
        return f"\rtrain: {step}%|#  | {step}/100 [00:{step:02}<00:09, 4.1it/s, loss={loss:.3f}]"

    for step in range(1, 12):
        job.print(redraw(step, 2 / step + 0.5))
        job.print(redraw(step, 2 / step))
    [run] = job.runs()
    assert run.series["train/loss"].values == pytest.approx([2 / step for step in range(1, 11)], abs=1e-3)
    assert "corrected-run" not in job.codes[3:]


def test_an_overturned_decision_is_corrected_and_told(job):
    job.print(lines(1, 30))
    job.print("Resuming from last.pt\n" + lines(21, 35, scale=1.01))
    assert job.steps() == [upto(35)]
    assert [notice.message for notice in job.watch.notices] == [
        "corrected lstm in tensorboard: later lines changed how its log is read: "
        "curve train/loss has other values; curve val/accuracy has other values"
    ]


def test_a_relaunch_in_the_same_file_starts_a_new_run(job):
    job.print("Namespace(lr=0.1)\n" + lines(1, 30))
    job.print("Namespace(lr=0.2)\n" + lines(1, 12, scale=2))
    job.print(lines(13, 15, scale=2))
    assert job.steps() == [upto(15), upto(30)]
    assert {one.name: one.mark["running"] for one in job.stored()} == {"lstm-1": "", "lstm-2": "yes"}
    job.finish()


@pytest.mark.parametrize("to", TRACKERS)
def test_after_a_kill_the_same_command_carries_on(tmp_path, to):
    job = Job(tmp_path, to)
    job.print(lines(1, 12))
    job.print(lines(13, 18))
    [first] = job.stored()
    job.restart()
    job.print(lines(19, 22))
    job.print(lines(23, 24))
    assert (job.steps(), job.codes) == ([upto(24)], [])
    job.finish()
    assert [one.location for one in job.stored()] == [first.location]


@pytest.mark.parametrize("to", TRACKERS)
def test_points_that_only_the_destination_has_outlive_a_kill(tmp_path, to):
    job = Job(tmp_path, to)
    job.print(lines(1, 12))
    job.print(lines(13, 18))
    job.path.write_text("")
    job.restart()
    job.print(lines(19, 26))
    job.print(lines(27, 29))
    assert job.steps() == [upto(29)]
    job.finish()
    assert job.steps() == [upto(29)]


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize("how", ["rename", "rename twice", "copy and truncate", "truncate"])
def test_rotation_and_truncation_lose_nothing(tmp_path, how, in_folder):
    (folder := tmp_path / "job").mkdir()
    job = Job(tmp_path, "tensorboard", "job/train.log", source=in_folder and folder)
    job.print(lines(1, 20))
    job.print(lines(21, 25 if how == "truncate" else 22))
    if how != "truncate":  # these lines are first seen after they have gone
        (folder / "train.log.1").write_text(lines(1, 25))
    if how == "rename twice":
        (folder / "train.log.2").write_text(lines(1, 23))
        (folder / "train.log.1").write_text(lines(24, 25))
    job.path.unlink() if "rename" in how else job.path.write_text("")
    job.step()
    job.print(lines(26, 27))
    job.print(lines(28, 41))
    assert job.steps() == [upto(41)]
    job.finish()
    assert (job.steps(), job.steps("val/accuracy")) == ([upto(41)], [[10, 20, 30, 40]])


def test_a_relaunch_that_overwrites_the_log_leaves_the_first_run(job):
    job.print("Namespace(lr=0.1)\n" + lines(1, 20))
    job.print(lines(21, 30))
    job.path.write_text("Namespace(lr=0.2)\n" + lines(1, 40, scale=2))
    job.step()
    job.print(lines(41, 42, scale=2))
    assert job.steps() == [upto(30), upto(42)]
    job.finish()
    assert job.steps() == [upto(30), upto(42)]


def test_each_days_launch_over_the_same_log_is_a_run(job):
    job.path.write_text(lines(1, 30))
    for day in (2, 3, 4):
        job.step()
        job.path.write_text(lines(1, 5, scale=day))
        job.step()
        job.print(lines(6, 10 + day, scale=day))
        job.finish()
        job.restart()
    assert job.steps() == [upto(12), upto(13), upto(14), upto(30)]


@pytest.mark.parametrize(
    "relaunch",
    [
        "Namespace(lr=0.2)\n" + lines(50, 60),
        "".join(f"\r{n}%|# | {n}/100 [00:01<00:09, 4.1it/s, loss={5 / n:.3f}]" for n in upto(20)),
        'Traceback (most recent call last):\n  File "t.py", line 1, in <module>\nImportError: no\n',
    ],
)
def test_a_relaunch_never_changes_the_run_before(job, relaunch):
    job.print("Namespace(lr=0.1)\n" + lines(1, 20) + "Training finished\n")
    job.path.write_text(relaunch)
    job.step()
    job.watch.finish()
    [first] = [run for run in job.runs() if run.params == {"lr": 0.1}]
    assert (first.series["train/loss"].steps.tolist(), first.status) == (upto(20), "finished")
    assert len(job.runs()) == 1 + ("loss" in relaunch)


@pytest.mark.parametrize("to", TRACKERS)
def test_a_killed_followers_run_is_ended_if_the_log_holds_another(tmp_path, to):
    job = Job(tmp_path, to)
    job.print(lines(1, 12))
    job.print(lines(13, 18))
    job.path.write_text(lines(1, 5, scale=2))
    job.restart()
    job.step()
    job.finish()
    assert job.steps() == [upto(5), upto(18)]


@pytest.mark.parametrize("is_killed", [False, True])
def test_lines_are_found_in_a_compressed_part(job, is_killed):
    job.print(lines(1, 20))
    job.path.with_suffix(".log.1.gz").write_bytes(gzip.compress(lines(1, 30).encode()))
    job.path.write_text(lines(31, 35))
    if is_killed:
        job.restart()
    job.step()
    job.finish()
    assert job.steps() == [upto(35)]


def test_a_table_that_is_saved_again_with_other_text_stays_one_run(tmp_path):
    job = Job(tmp_path, "tensorboard", "history.csv")
    for last in range(3, 8):
        job.path.write_text("step,train_loss\n" + "".join(f"{n},{1 / 2**n:.{last + 5}f}\n" for n in upto(last)))
        job.step()
        assert [len(curve) for run in job.runs() for curve in run.series.values()] == [last]
    job.finish()


def test_a_folder_that_is_moved_keeps_its_run(tmp_path):
    (tmp_path / "jobs/first").mkdir(parents=True)
    job = Job(tmp_path, "tensorboard", "jobs/first/train.log", source=tmp_path / "jobs")
    job.print(lines(1, 12))
    job.print(lines(13, 14))
    job.path = job.path.parent.rename(tmp_path / "jobs/second") / "train.log"
    job.print(lines(15, 16))
    job.finish()
    assert job.steps() == [upto(16)]


def test_two_followers_of_one_log_double_nothing(tmp_path):
    jobs = [Job(tmp_path, "mlflow"), Job(tmp_path, "mlflow")]
    for first in range(1, 17, 4):
        jobs[0].print(lines(first, first + 3))
        jobs[1].step()
    jobs[0].finish()


def test_a_table_that_lags_does_not_hold_its_log_back(tmp_path):
    (folder := tmp_path / "job").mkdir()
    job = Job(tmp_path, "tensorboard", "job/train.log", source=folder)
    (folder / "metrics.csv").write_text("step,loss\n" + "".join(f"{n},{9 / n**0.5}\n" for n in upto(9)))
    for first, last in ((1, 9), (10, 14), (15, 19)):
        job.print("".join(f"step {n} loss {9 / n**0.5:.4f}\n" for n in range(first, last + 1)))
        assert job.lengths() == [last]


def test_a_deleted_log_still_ends_its_run(job):
    job.print(lines(1, 20))
    job.path.unlink()
    job.step()
    job.watch.finish()
    assert [one.mark["running"] for one in job.stored()] == [""]


def row(kind, step):
    loss = round(9 / step**0.5, 4)
    if kind == "events":
        return b"".join(scalar_records({"loss": logbridge.Series([step], [loss], [1e9 + step])}))
    return (f"{step},{loss}\n" if kind == "csv" else json.dumps({"step": step, "loss": loss}) + "\n").encode()


@pytest.mark.parametrize(
    ("kind", "name"), [("csv", "metrics.csv"), ("jsonl", "metrics.jsonl"), ("events", "events.out.tfevents.1.host")]
)
def test_other_formats_grow_too(tmp_path, small_windows, kind, name):
    job = Job(tmp_path, "wandb", name)
    job.print(b"step,loss\n" * (kind == "csv") + b"".join(row(kind, step) for step in range(1, 200)))
    for step in range(200, 230):
        job.print(row(kind, step)[:7])
        job.print(row(kind, step)[7:])
    [run] = job.runs()
    assert ([curve.steps.tolist() for curve in run.series.values()], job.imports) == ([upto(229)], 1)
    job.finish()


def test_files_that_are_saved_whole_each_time(tmp_path):
    (folder := tmp_path / "job").mkdir()
    job = Job(tmp_path, "tensorboard", "job/trainer_state.json")
    for last in (5, 9, 12):
        history = [{"step": step, "loss": 1 / step} for step in upto(last)]
        job.path.write_text(json.dumps({"global_step": last, "log_history": history}, indent=1))
        job.step()
        assert job.steps() == [upto(last)]
    job.finish()

    table = Job(folder, "tensorboard", "metrics.csv")
    table.print("step,train_loss\n" + "".join(f"{step},{1 / step}\n" for step in upto(5)))
    table.path.write_text("step,train_loss,val_acc\n" + "".join(f"{n},{1 / n},{'0.5' * (n == 6)}\n" for n in upto(7)))
    table.step()
    assert [points(run).keys() for run in table.runs()] == [points(run).keys() for run in logbridge.read(table.path)]
    table.finish()


@pytest.mark.parametrize(
    "line",
    [
        lambda n: f"step {n} loss {9 / n**0.5:.4f}\n",
        lambda n: f"epoch {n // 50} batch {n % 50}/50 loss {9 / n**0.5:.4f}\n",
        lambda n: f"loss: {9 / n**0.5:.4f}\n",
    ],
)
def test_a_long_log_is_seldom_read_whole(tmp_path, small_windows, monkeypatch, line):
    def text(first, last):
        return "".join(line(n) + f"val_score {n / 7000:.4f}\n" * (n % 100 == 0) for n in range(first, last))

    job, asked = Job(tmp_path, "tensorboard", rename={"train/loss": "cost"}), []
    job.print(text(1, 2000))
    runs = pieces.TextPieces.runs
    monkeypatch.setattr(pieces.TextPieces, "runs", lambda self, piece: asked.append(piece) or runs(self, piece))
    for first in range(2000, 2210, 3):
        job.print(text(first, first + 3))
    [wanted] = logbridge.read(job.path, rename={"train/loss": "cost"})
    assert {name: steps for name, (steps, _) in points(job.runs()[0]).items()} == {
        name: steps for name, (steps, _) in points(wanted).items()
    }
    assert (asked.count(0), job.imports) == (3, 1)  # once for each rare line


def test_a_log_and_its_table_feed_one_run(tmp_path):
    (folder := tmp_path / "job").mkdir()
    job = Job(tmp_path, "tensorboard", "job/train.log", source=folder)
    (folder / "metrics.csv").write_text("step,loss,spread\n")
    for last in range(20, 40):
        with (folder / "metrics.csv").open("a") as table:
            table.writelines(f"{n},{9 / n**0.5},{n / 7}\n" for n in range(1 if last == 20 else last, last + 1))
        job.print(lines(1 if last == 20 else last, last))
    [run] = job.runs()
    assert (points(run).keys(), job.imports) == (points(logbridge.read(folder)[0]).keys(), 1)
    assert sorted(map(len, run.series.values())) == [3, 39, 39, 39]
    job.finish()


def test_patterns_are_followed(tmp_path, small_windows):
    job = Job(tmp_path, "tensorboard", patterns="G {step} ~ {train/loss}")
    job.print("starting 1\n")
    for first in range(1, 400, 20):
        job.print("".join(f"G {n} ~ {1 / n:.5f}\n" for n in range(first, first + 20)))
    assert job.steps() == [upto(400)]
    job.finish()


@pytest.mark.parametrize("to", TRACKERS)
def test_a_conversion_meanwhile_doubles_nothing(tmp_path, to):
    job = Job(tmp_path, to)
    job.print(lines(1, 12))
    job.save("lstm.log", lines(1, 15))
    assert job.convert(job.path) == ["extended"]
    job.print(lines(16, 17))
    assert job.steps() == [upto(17)]
    job.finish()


def test_logs_that_begin_alike_stay_apart(tmp_path):
    (folder := tmp_path / "sweep").mkdir()
    job = Job(tmp_path, "tensorboard", "sweep/first.log", source=folder / "*.log")
    job.print(lines(1, 5))
    job.print(lines(6, 9))
    job.print(lines(1, 5), folder / "second.log")
    job.print(lines(10, 12))
    job.print(lines(6, 8, scale=2), folder / "second.log")
    assert job.steps() == [upto(8), upto(12)]
    job.finish()


def test_time_spent_waiting_for_a_destination_is_not_silence_in_the_log(tmp_path, monkeypatch):
    skipped, now, take = [], time.monotonic, Feed.take
    monkeypatch.setattr(time, "monotonic", lambda: now() + sum(skipped))
    job = Job(tmp_path, "tensorboard", idle=3600)
    job.print(lines(1, 5))
    monkeypatch.setattr(Feed, "take", lambda *arguments: (skipped.append(7200), take(*arguments)))
    job.print(lines(6, 7))
    assert skipped and not job.watch.is_idle and job.watch.runs
    job.print(lines(8, 9))
    assert not job.watch.is_idle and job.steps() == [upto(9)]
    job.step()
    assert job.watch.is_idle
    job.finish()


def test_a_reader_that_fails_leaves_it_to_imports(job, monkeypatch):
    job.print(lines(1, 12))
    monkeypatch.setattr(pieces.TextPieces, "runs", lambda *_: 1 / 0)
    job.print(lines(13, 15))
    assert (job.steps(), job.codes) == ([upto(15)], ["read-whole"])


@pytest.mark.parametrize("was_there", [False, True])
def test_one_undo_takes_a_whole_follow_back(job, was_there):
    job.path.write_text(lines(1, 5))
    assert not was_there or job.convert(job.path)
    for first in (6, 16, 26):
        job.print(lines(first, first + 9))
    job.finish()
    logbridge.undo(job.report.import_id, job.to, out=job.out)
    assert job.steps() == [upto(5)] * was_there
