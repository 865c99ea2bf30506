import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from archives import backfill, log_text, make_archive, outcomes, put, verify
from mlflow import MlflowClient
from servers import wandb_server

import logbridge
from logbridge import Run, Series
from logbridge.sync.differences import differences

NAN = float("nan")
RUN = Run(series={"loss": Series([1, 2, 3], [0.5, NAN, 0.1])}, params={"lr": 0.1, "clip": NAN}, status="finished")


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"params": {"lr": 0.1, "clip": float("nan"), "added": 1}}, None),
        ({"series": {}}, "curve loss is missing"),
        ({"series": RUN.series | {"x": Series([1], [1])}}, "curve x is not in the source"),
        ({"series": {"loss": Series([1, 3], [0.5, 0.1])}}, "curve loss lacks 1 of 3 points, the first at step 2"),
        ({"series": {"loss": Series([1, 2, 3, 3], [0.5, NAN, 0.1, 0.1])}}, "curve loss has 4 points, not 3"),
        (
            {"series": {"loss": Series([1, 2, 3], [0.5, 0, 0.1])}},
            "curve loss differs at 1 of 3 points, the first at step 2: 0.0, not nan",
        ),
        ({"params": {"clip": NAN}}, "param lr is missing"),
        ({"params": {"lr": "0.1", "clip": NAN}}, 'param lr is "0.1", not 0.1'),
        ({"status": "failed"}, "status is failed, not finished"),
    ],
)
def test_differences(change, difference):
    assert differences(RUN, replace(RUN, **change)) == [*filter(None, [difference])]


def test_verify_sees_what_was_changed_in_mlflow(archive):
    make_archive(archive, 4)
    backfill(archive, "mlflow")
    client = MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}")
    runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    ids = {run.info.run_name: run.info.run_id for run in runs}
    client.log_metric(ids["run-00"], "train/loss", 1, step=999)  # what a person adds is no fault
    client.set_terminated(ids["run-01"], "FAILED")
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        database.execute("DELETE FROM metrics WHERE run_uuid = ? AND step = 10", [ids["run-02"]])
    put(archive / "run-04/train.log", log_text(4))
    report = verify(archive, "mlflow")
    assert [row.outcome for row in report.rows] == ["same", "different", "different", "same", "missing"]
    assert not report.ok and "status is failed" in report.rows[1].reason


def test_verify_sees_one_changed_digit(archive):
    make_archive(archive, 1)
    backfill(archive)
    stored = Path("run-00.events.jsonl")
    stored.write_text(stored.read_text().replace("1.6667", "1.6668"))
    [row] = verify(archive).rows
    assert row.reason == "curve train/loss differs at 1 of 10 points, the first at step 10: 1.6668, not 1.6667"


def test_verify_sees_a_cut_event_file_and_backfill_mends_it(archive):
    make_archive(archive, 2)
    backfill(archive, "tensorboard")
    [events] = Path("runs/run-00").glob("*tfevents*")
    events.write_bytes(events.read_bytes()[:-200])
    assert outcomes(verify(archive, "tensorboard")) == {"run-00": "different", "run-01": "same"}
    backfill(archive, "tensorboard")
    assert verify(archive, "tensorboard").counts == {"same": 2}


def test_a_backup_from_before_a_log_grew_is_no_difference(archive):
    make_archive(archive, 1)
    backfill(archive)
    shutil.copytree(archive / "run-00", archive / "backup")
    make_archive(archive, 1, range(10, 200, 10))
    backfill(archive / "run-00")
    assert backfill(archive).counts == {"unchanged": 2}
    assert verify(archive).counts == {"same": 2}


def test_verify_takes_what_convert_wrote(archive):
    log = put(archive / "lr=3/train.log", log_text(1))
    logbridge.convert(log, ["tensorboard", "csv"])
    assert verify(log, ["tensorboard", "csv"]).counts == {"same": 2}


@pytest.mark.parametrize("to", ["tensorboard", "mlflow", "wandb"])
def test_verify_creates_no_destination(archive, to):
    make_archive(archive, 1)
    assert verify(archive, to, out="out").counts == {"missing": 1}
    assert not Path("out").exists()


def test_verify_lists_wandb_runs_until_they_are_synced(archive):
    make_archive(archive, 2)
    first, second = (row.location for row in backfill(archive, "wandb").rows)
    assert verify(archive, "wandb").unsynced == [first, second]
    with wandb_server() as server:
        server.sync(Path(first).absolute())
    report = verify(archive, "wandb")
    assert report.ok and report.unsynced == [second]


@pytest.mark.parametrize("to", ["tensorboard", "mlflow", "wandb", "jsonl"])
def test_undo_takes_back_just_what_the_import_did(archive, to):
    make_archive(archive, 2)
    first = backfill(archive, to).import_id
    make_archive(archive, 4, range(10, 200, 10))
    second = backfill(archive, to)
    assert second.counts == {"extended": 2, "converted": 2}

    planned = logbridge.undo(second.import_id, to, dry_run=True)
    assert [run.action for run in planned] == ["restored", "restored", "removed", "removed"]
    assert verify(archive, to).counts == {"same": 4}
    assert logbridge.undo(second.import_id, to) == planned
    assert [row.outcome for row in verify(archive, to).rows] == ["different", "different", "missing", "missing"]
    with pytest.raises(logbridge.LogbridgeError, match=rf"{first} \(2\)"):
        logbridge.undo(second.import_id, to)
    assert backfill(archive, to).counts == {"extended": 2, "converted": 2}


def test_undo_leaves_other_peoples_files(archive):
    make_archive(archive, 2)
    report = backfill(archive, "tensorboard")
    shutil.copytree("runs/run-00", "runs/mine", ignore=shutil.ignore_patterns(".*"))
    put(Path("runs/run-01/notes.txt"), "mine")
    logbridge.undo(report.import_id, "tensorboard")
    assert [path.parent.name for path in Path("runs").rglob("*tfevents*")] == ["mine"]
    assert Path("runs/run-01/notes.txt").read_text() == "mine"
