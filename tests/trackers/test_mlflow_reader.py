"""Runs that MLflow's own client logged."""

import gzip
import math
import shutil
import sqlite3
from contextlib import closing

import pytest
from mlflow import MlflowClient
from mlflow.entities import Metric
from tracker_runs import points, snapshot

import logbridge
from logbridge import Note, SourceError

LOGGED = {
    "train/loss": [(0, 0.1, 1000), (10, math.nan, 2000), (20, math.inf, 3000), (30, -math.inf, 3000)],
    "验证/acc": [(5, 0.5, 9000), (15, 0.75, 4000)],
    "stepless": [(0, 3.0, 1000), (0, 1.0, 2000), (0, 2.0, 3000)],
}
PARAMS = {"lr": 1e-05, "layers": [64, 32], "amp": False, "code": "007", "data/name": "cifar"}


def log_run(uri, tmp_path, experiment="vision"):
    client = MlflowClient(uri)
    location = None if uri.startswith("http") or "mlruns" in uri else str(tmp_path / "artifacts")
    number = client.create_experiment(experiment, location)
    run_id = client.create_run(number, 500, {"team": "a", "mlflow.note.content": "Wider."}, "known").info.run_id
    metrics = [Metric(key, value, time, step) for key, logged in LOGGED.items() for step, value, time in logged]
    client.log_batch(run_id, metrics)
    for key, value in PARAMS.items():
        client.log_param(run_id, key, value)
    client.log_text(run_id, "a picture", "plot.txt")
    client.create_logged_model(number, source_run_id=run_id)
    client.set_terminated(run_id, "KILLED", 9500)
    client.create_run(number, run_name="no metrics")
    deleted = client.create_run(number).info.run_id
    client.log_metric(deleted, "loss", 1)
    client.delete_run(deleted)
    return number, run_id


def assert_is_the_logged_run(runs, run_id, experiment="vision"):
    [run] = runs
    assert points(run.series) == {
        "train/loss": [(0, "0.1", 1), (10, "nan", 2), (20, "inf", 3), (30, "-inf", 3)],
        "验证/acc": [(5, "0.5", 9), (15, "0.75", 4)],
        "stepless": [(0, "3.0", 1), (1, "1.0", 2), (2, "2.0", 3)],
    }
    assert (run.name, run.status, run.start_time, run.end_time) == ("known", "incomplete", 0.5, 9.5)
    assert (run.params, run.notes) == (PARAMS, [Note("text", "Wider.")])
    assert run.tags == {"team": "a", "logbridge.origin": f"mlflow:{run_id}", "logbridge.project": experiment}
    assert {path: content.read() for path, content in run.artifacts.items()} == {"plot.txt": b"a picture"}


@pytest.fixture
def mlruns(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        number, run_id = log_run(str(tmp_path / "mlruns"), tmp_path)
    shutil.rmtree(tmp_path / "mlruns/.trash")
    return tmp_path / "mlruns" / number / run_id


@pytest.mark.parametrize("change", ["", "PRAGMA journal_mode = WAL", "DROP TABLE alembic_version; DROP TABLE inputs"])
def test_a_database_is_read_exactly_and_left_alone(database, tmp_path, change):
    number, run_id = log_run(database, tmp_path)
    path = shutil.copy(tmp_path / "store/mlflow.db", tmp_path / "old.db")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(change)
    (tmp_path / "old.db.gz").write_bytes(gzip.compress(path.read_bytes()))
    before, uri = snapshot(tmp_path), f"sqlite:///{path}"
    for source in (
        path,
        f"{path}.gz",
        uri,
        f"{uri}?experiment=vision",
        f"{uri}?experiment={number}",
        f"{uri}?run={run_id}",
    ):
        assert_is_the_logged_run(logbridge.read(source), run_id)
    assert snapshot(tmp_path) == before
    assert {notice.message for notice in logbridge.read(uri)[0].notices} >= {
        "models are not converted",
        "runs that have no metrics, params or files",
    }


def test_an_mlruns_folder_is_read_exactly_and_left_alone(mlruns, tmp_path):
    before, root = snapshot(tmp_path), mlruns.parents[1]
    for source in (
        root,
        mlruns.parent,
        mlruns,
        f"{root.as_uri()}?experiment=vision",
        f"{root.as_uri()}?run={mlruns.name}",
    ):
        assert_is_the_logged_run(logbridge.read(source), mlruns.name)
    assert snapshot(tmp_path) == before


def test_what_a_killed_job_leaves_in_a_folder_is_reported(mlruns):
    (shutil.copytree(mlruns, mlruns.with_name("broken")) / "meta.yaml").write_text("")
    with (mlruns / "metrics/train/loss").open("a") as file:
        file.write("4000 0.25 4")
    [run] = logbridge.read(mlruns.parent)
    assert_is_the_logged_run([run], mlruns.name)
    assert [notice.kind for notice in run.notices].count("damaged") == 2


def test_steps_that_were_logged_as_floats_are_steps(mlruns):
    (mlruns / "metrics/late").write_text("1000 0.5 50.0\n2000.0 0.25 1e2\n")
    [run] = logbridge.read(mlruns)
    assert points(run.series)["late"] == [(50, "0.5", 1), (100, "0.25", 2)]
    assert "damaged" not in [notice.kind for notice in run.notices]


def test_a_server_is_read_exactly(server, tmp_path):
    number, run_id = log_run(server, tmp_path, "a+b c")
    for choice in ("?experiment=a+b c", f"?run={run_id}", f"/#/experiments/{number}/runs/{run_id}/model-metrics"):
        assert_is_the_logged_run(logbridge.read(server + choice), run_id, "a+b c")
    assert "known" in [run.name for run in logbridge.read(server)]


@pytest.mark.parametrize(("choice", "message"), [("?experiment=x", "there are: Default"), ("?run=x", "no run x")])
def test_a_wrong_choice_is_named(database, choice, message):
    with pytest.raises(SourceError, match=message):
        logbridge.read(database + choice)


def test_another_program_s_database_holds_no_curves(tmp_path):
    with closing(sqlite3.connect(tmp_path / "study.db")) as connection:
        connection.execute("CREATE TABLE runs (loss)")
    with pytest.raises(logbridge.NoCurvesError, match="not one of MLflow's"):
        logbridge.read(tmp_path / "study.db")


def test_a_missing_database_is_not_made(tmp_path):
    with pytest.raises(SourceError, match="no such file"):
        logbridge.read(f"sqlite:///{tmp_path}/mlflow.db")
    assert snapshot(tmp_path) == {}


def test_a_run_moves_into_its_own_experiment_and_is_tracked_where_it_came_from(mlruns, database, tmp_path):
    def action(source):
        return logbridge.convert(source, to="mlflow", tracking_uri=database).runs[0].outcomes[0].action

    assert [action(mlruns), action(mlruns)] == ["converted", "unchanged"]
    assert [run.name for run in logbridge.read(f"{database}?experiment=vision")] == ["known"]
    log_run(database, tmp_path, "live")
    assert action(f"{database}?experiment=live") == "already tracked"
