import os
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from archives import backfill, log_text, loss, outcomes, put, verify

import logbridge


def steps(first, last):
    return range(first, last + 1, 10)


def launch(path, first, last, hour, before="", after="", seed=1):
    put(path, before + log_text(seed, steps(first, last)) + after)
    os.utime(path, (1_700_000_000 + 3600 * hour,) * 2)


def stored_steps(name):
    [run] = logbridge.read(f"{name}.events.jsonl")
    return run.series["train/loss"].steps.tolist()


@pytest.fixture
def preempted(archive):
    """Three launches. The second goes back to a checkpoint, and another job ran meanwhile."""
    launch(archive / "slurm-98.out", 10, 250, 1)
    launch(archive / "slurm-99.out", 10, 60, 2, seed=2)
    launch(archive / "slurm-100.out", 210, 400, 3)
    launch(archive / "slurm-104.out", 410, 500, 4)
    return archive


def test_a_preempted_job_is_one_run(preempted):
    report = backfill(preempted)
    assert {row.name: len(row.files) for row in report.rows} == {"slurm-98": 3, "slurm-99": 1}
    assert stored_steps("slurm-98") == [*steps(10, 500)]
    assert verify(preempted).counts == {"same": 2}


def test_no_join_keeps_the_launches_apart(preempted):
    assert backfill(preempted, join=False).counts == {"converted": 4}


@pytest.mark.parametrize("first", [True, False])
def test_changing_ones_mind_about_joining_leaves_each_point_once(preempted, first):
    for join in (first, not first, first):
        backfill(preempted, join=join)
        names = sorted(path.name.removesuffix(".events.jsonl") for path in Path().glob("*.jsonl"))
        assert names == ["slurm-100", "slurm-104"] * (not join) + ["slurm-98", "slurm-99"]
        assert stored_steps("slurm-98")[-1] == (500 if join else 250)
        backfill(preempted, join=not join, dry_run=True)
        assert verify(preempted, join=join).counts == {"same": len(names)}


def test_a_joined_run_stays_if_no_launch_would_take_its_place(preempted):
    backfill(preempted)
    backfill(preempted, join=False, min_points=60)
    assert stored_steps("slurm-98") == [*steps(10, 500)]


def test_the_first_launch_alone_is_an_older_copy_of_the_joined_run(preempted):
    backfill(preempted)
    assert backfill(preempted / "slurm-98.out").counts == {"unchanged": 1}


@pytest.fixture
def with_table(archive):
    """Two launches in a run's folder, and a table that both wrote to."""
    launch(archive / "gpt/slurm-1.out", 10, 100, 1)
    launch(archive / "gpt/slurm-2.out", 110, 200, 2)
    rows = "".join(f"{step},{loss(1, step)},0.{999 - step}\n" for step in range(20, 201, 20))
    put(archive / "gpt/metrics.csv", f"step,loss,val_loss\n{rows}")
    return archive


def test_the_launches_in_a_runs_folder_are_one_run(with_table):
    [run] = logbridge.read(with_table / "gpt")
    assert (len(run.series["train/loss"]), len(run.series["val/loss"])) == (20, 10)
    assert outcomes(backfill(with_table)) == {"gpt": "converted"}


def test_a_table_that_comes_later_doubles_nothing(with_table, tmp_path):
    table = (with_table / "gpt/metrics.csv").rename(tmp_path / "aside")
    backfill(with_table)
    table.rename(with_table / "gpt/metrics.csv")
    backfill(with_table)
    assert len(list(Path().rglob("*.jsonl"))) == 1


def test_changing_ones_mind_about_a_folders_launches(with_table):
    (with_table / "gpt/metrics.csv").write_text("step,val_loss\n100,0.9\n200,0.8\n")
    for join in (True, False, True):
        backfill(with_table, join=join)
        assert len(list(Path().rglob("*.jsonl"))) == (1 if join else 3)
        assert verify(with_table, join=join).ok


def test_the_folders_of_a_sweep_are_not_launches(archive):
    launch(archive / "lr=0.1/train.log", 10, 100, 1, after="Saved checkpoint to ckpt/100.pt\n")
    launch(archive / "lr=0.5/train.log", 110, 200, 2, before="Resuming from checkpoint ckpt/100.pt\n")
    assert backfill(archive).counts == {"converted": 2}


def test_an_unchanged_chain_is_not_parsed_again(preempted, parsed):
    backfill(preempted)
    parsed.clear()
    assert backfill(preempted).counts == {"unchanged": 2}
    assert parsed == []


@pytest.mark.parametrize("cache", ["kept", "lost"])
def test_a_launch_that_comes_after_the_import_extends_its_run(preempted, cache, tmp_path):
    backfill(preempted)
    launch(preempted / "slurm-105.out", 70, 90, 0, seed=2)
    launch(preempted / "slurm-110.out", 510, 600, 6)
    os.utime(preempted / "slurm-105.out", (1_700_000_000 + 3600 * 2.5,) * 2)
    if cache == "lost":
        shutil.rmtree(tmp_path / ".cache")
    assert outcomes(backfill(preempted)) == {"slurm-98": "extended", "slurm-99": "extended"}
    assert (stored_steps("slurm-98"), stored_steps("slurm-99")) == ([*steps(10, 600)], [*steps(10, 90)])


def test_checkpoint_paths_tell_the_jobs_of_a_sweep_apart(archive):
    for job, name in enumerate("ab"):
        saved = f"Saved checkpoint to out/{name}/last.pt\n"
        launch(archive / f"slurm-{job}.out", 10, 100, 1, after=saved, seed=job)
        resumed = f"Resuming from checkpoint /scratch/out/{name}/last.pt\n"
        launch(archive / f"slurm-{9 - job}.out", 110, 200, 2, before=resumed, seed=job)
    files = {row.name: [file[-5] for file in row.files] for row in backfill(archive).rows}
    assert files == {"slurm-0": ["0", "9"], "slurm-1": ["1", "8"]}


def test_a_checkpoint_path_joins_launches_in_different_folders(archive):
    launch(archive / "mon/train.log", 10, 100, 1, after="Saved checkpoint to ckpt/big/100.pt\n")
    launch(archive / "tue/train.log", 110, 200, 2, before="Resuming from checkpoint ckpt/big/100.pt\n")
    assert outcomes(backfill(archive)) == {"mon": "converted"}
    assert stored_steps("mon") == [*steps(10, 200)]


SAVED, RESUMED = "Saved checkpoint to out/base/100.pt\n", "Resuming from checkpoint out/base/100.pt\n"


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        pytest.param({"after": SAVED}, {"before": RESUMED, "first": 10}, id="a fine-tune that counts anew"),
        pytest.param(
            {"before": "Namespace(lr=0.1, data='web')\n", "after": SAVED},
            {"before": "Namespace(lr=0.1, data='chat')\n" + RESUMED},
            id="a fine-tune that counts on",
        ),
        pytest.param(
            {"after": SAVED},
            {"before": RESUMED, "after": "Saved checkpoint to out/tuned/200.pt\n"},
            id="a fine-tune that saves elsewhere",
        ),
        pytest.param({"after": SAVED}, {"before": RESUMED.replace("base", "other")}, id="another job's checkpoint"),
        pytest.param({}, {"first": 170}, id="a gap"),
        pytest.param({}, {"hour": 0}, id="the wrong order in time"),
        pytest.param({"last": 900}, {}, id="far back in a longer run"),
    ],
)
def test_what_is_not_a_continuation(archive, earlier, later):
    launch(archive / "job-1.out", **{"first": 10, "last": 100, "hour": 1} | earlier)
    launch(archive / "job-2.out", **{"first": 110, "last": 200, "hour": 2, "seed": 2} | later)
    assert backfill(archive).counts == {"converted": 2}


def test_a_log_that_could_continue_either_of_two_joins_neither(archive):
    for job, first in enumerate([10, 10, 110]):
        launch(archive / f"job-{job}.out", first, first + 90, job, seed=job)
    assert backfill(archive).counts == {"converted": 3}


def test_printed_times_count_for_more_than_the_files_own(archive):
    for name, epochs, day, modified in [("job-1.out", range(1, 9), 1, 9e8), ("job-2.out", range(9, 15), 2, 8e8)]:
        times = {epoch: datetime(2023, 5, day) + timedelta(minutes=epoch) for epoch in epochs}
        path = put(archive / name, "".join(f"{times[n]} Epoch {n}/20 loss: {1 / n:.4f}\n" for n in epochs))
        os.utime(path, (modified, modified))
    assert outcomes(backfill(archive)) == {"job-1": "converted"}
