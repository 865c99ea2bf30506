"""A log is converted, grows, is read another way and is undone; this environment's own trackers read each result.

`.ci/environments` runs this beside old trackers, so it uses only what all their releases have.
"""

import json
import logging
import os
import shutil
import sqlite3
import subprocess
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from servers import OWN_PATH, mlflow_server, wandb_server

import logbridge

ISOLATED = os.environ.get("ISOLATED_LOGBRIDGE")
"""The command of a second install, with the newest dependencies."""
PROMPT = "p" * 600  # more than MLflow takes before 2.8


def unique_to(path):
    """A number by which a file is not taken for a copy of another."""
    return zlib.crc32(bytes(Path(path).absolute())) / 2**32


def write_log(steps, path="lstm.log", ending=""):
    acc = unique_to(path)
    lines = (f"2024-06-01 10:00:{n:02} step {n} loss {1 / n:.4f} acc {acc / n}\n" for n in range(1, steps + 1))
    Path(path).write_text("".join(lines) + ending)


def losses(steps, offset=0):
    return [(n + offset, pytest.approx(round(1 / n, 4))) for n in range(1, steps + 1)]


@pytest.fixture(params=["own", *["isolated"] * bool(ISOLATED)])
def command(request, tmp_path, monkeypatch):
    """Runs logbridge in a scratch folder, and returns its report."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", OWN_PATH)

    def run(*arguments):
        program = "logbridge" if request.param == "own" else ISOLATED
        done = subprocess.run([program, *arguments, "--json"], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run


def life_of_a_log(command, *place):
    """Takes each step, and yields the points of the loss that the destination should then hold."""
    write_log(10)
    command("convert", "lstm.log", *place)
    yield losses(10)
    write_log(20)
    command("convert", "lstm.log", *place)
    yield losses(20)
    report = command("convert", "lstm.log", "--step-offset", "100", *place)
    yield losses(20, offset=100)
    command("undo", report["import_id"], *place)
    yield losses(20)


def test_tensorboard(command):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    for expected in life_of_a_log(command, "--to", "tensorboard"):
        events = EventAccumulator("runs/lstm").Reload()
        assert [(event.step, event.value) for event in events.Scalars("train/loss")] == expected


def test_view(tmp_path):
    write_log(5, tmp_path / "lstm.log")
    with logbridge.view(tmp_path / "lstm.log", port=0) as viewer:
        assert viewer.url


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with mlflow_server(None, tmp_path_factory.mktemp("server")) as url:
        yield url


@pytest.fixture(scope="module")
def empty_database(tmp_path_factory):
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    folder = tmp_path_factory.mktemp("empty")
    SqlAlchemyStore(f"sqlite:///{folder}/mlflow.db", folder.as_uri()).engine.dispose()
    return folder / "mlflow.db"


@pytest.fixture(params=["database", "folder", "server"])
def store(request, tmp_path, monkeypatch):
    """The URI of a store that this environment's MLflow made."""
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    if request.param == "database":
        return f"sqlite:///{shutil.copy(request.getfixturevalue('empty_database'), tmp_path)}"
    return (tmp_path / "store").as_uri() if request.param == "folder" else request.getfixturevalue("server")


def schema_of(store):
    if not store.startswith("sqlite"):
        return None
    with closing(sqlite3.connect(store.removeprefix("sqlite:///"))) as database:
        return [database.execute(f"SELECT * FROM {table}").fetchall() for table in ("sqlite_master", "alembic_version")]


def test_mlflow(command, store, tmp_path, monkeypatch):
    import mlflow

    monkeypatch.setattr("mlflow.tracking._tracking_service.utils._tracking_uri", store)  # for artifacts, before 3.2
    client, schema = mlflow.MlflowClient(store), schema_of(store)
    experiment = client.create_experiment(tmp_path.name, None if store.startswith("http") else tmp_path.as_uri())
    mine = client.create_run(experiment).info.run_id
    place = ["--to", "mlflow", "--tracking-uri", store]
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", tmp_path.name)
    ids = []
    for expected in life_of_a_log(command, *place):
        [run] = [run for run in client.search_runs([experiment]) if run.info.run_id != mine]
        history = client.get_metric_history(run.info.run_id, "train/loss")
        assert sorted((point.step, point.value) for point in history) == expected
        assert (run.info.run_name, run.info.status, run.info.start_time) == ("lstm", "FINISHED", 1717236001000)
        if not ids:
            client.log_param(run.info.run_id, "verdict", "keep")
            client.log_text(run.info.run_id, "good", "review.txt")
        else:
            assert run.data.params == {"verdict": "keep"}
        assert {one.path for one in client.list_artifacts(run.info.run_id)} == {"review.txt", "lstm.log"}
        ids.append(run.info.run_id)
    assert ids[0] == ids[1] == ids[3]

    Path("odd.csv").write_text(f"step,loss,time:fwd\n1,{unique_to('odd.csv')},0.11\n2,0.8,0.12\n3,0.7,0.14\n")
    [report] = command("convert", "odd.csv", "--param", f"prompt={PROMPT}", *place)["runs"]
    [run] = client.search_runs([experiment], "tags.`mlflow.runName` = 'odd'")
    codes = {notice["code"] for notice in report["outcomes"][0]["notices"]}
    assert run.data.metrics == {"train/loss": 0.7, "time_fwd" if "refused-names" in codes else "time:fwd": 0.14}
    assert run.data.params["prompt"] == (PROMPT[:499] + "…" if "shortened-params" in codes else PROMPT)
    [back] = logbridge.read(report["outcomes"][0]["location"])
    assert (sorted(back.series), back.params) == (["time:fwd", "train/loss"], {"prompt": PROMPT})
    assert schema_of(store) == schema
    assert client.get_run(mine).info.lifecycle_stage == "active"


def test_a_new_mlflow_database_leaves_no_mlruns_folder_and_logging_as_it_was(tmp_path, monkeypatch):
    from mlflow import MlflowClient

    monkeypatch.chdir(tmp_path)
    write_log(5)
    handlers = [*logging.root.handlers]
    logbridge.convert("lstm.log", to="mlflow")
    assert not Path("mlruns").exists()
    assert logging.root.handlers == handlers
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    [run] = client.search_runs([client.get_experiment_by_name("logbridge").experiment_id])
    assert run.data.metrics["train/loss"] == 0.2


def test_wandb(command, tmp_path):
    def convert_and_sync(*logs):
        for run in service.runs.values():
            run.lines.clear()
        service.run(command("convert", *logs, "--to", "wandb", "--tag", "team=a")["open_commands"]["wandb"], tmp_path)
        return {run.fields["displayName"]: run for run in service.runs.values()}

    def history(run):
        return [(row["_step"], row.get("train/loss")) for row in run.history]

    write_log(10)
    write_log(12, "failed.log", "Traceback (most recent call last):\nValueError: bad batch\n")
    others = [Path(f"other{n}.csv") for n in (1, 2)]
    for n, path in enumerate(others):
        path.write_text(f"step,loss\n1,{n}.9\n2,0.5\n3,0.2\n")
    with wandb_server() as service:
        runs = convert_and_sync("lstm.log", "failed.log", *others)
        assert {name: run.exit_code for name, run in runs.items()} == {
            "lstm": 0,
            "failed": 1,
            "other1": 0,
            "other2": 0,
        }
        assert (history(runs["lstm"]), history(runs["failed"])) == (losses(10), losses(12))
        assert runs["lstm"].files["source/lstm.log"] == Path("lstm.log").read_bytes()
        assert json.loads(runs["lstm"].files["wandb-metadata.json"])["startedAt"].startswith("2024-06-01T10:00:01")

        edits = {"displayName": "mine", "tags": ["keep"], "notes": "Good."}
        runs["lstm"].fields |= edits
        write_log(20)
        runs = convert_and_sync("lstm.log", "failed.log", *others)
        assert {name: runs["mine"].fields[name] for name in edits} == edits
        assert {name: history(run) for name, run in runs.items() if run.history} == {"mine": losses(20)}

    changed = command("convert", "lstm.log", "--step-offset", "100", "--to", "wandb")
    command("undo", changed["import_id"], "--to", "wandb")
    assert {path.name[-12:] for path in Path("wandb").glob("offline-run-*")} == set(service.runs)
