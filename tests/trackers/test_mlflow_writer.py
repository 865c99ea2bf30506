"""What MLflow's own client finds after logbridge has written."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.utils.validation import _validate_metric
from servers import mlflow_server, postgres
from tracker_runs import START, assert_read_back_whole, awkward_run, points, snapshot, write, write_log

import logbridge
from logbridge import DestinationError, Note, Series, WriteOptions
from logbridge.codecs.mlflow.tags import clamped
from logbridge.writers.mlflow import MlflowWriter
from logbridge.writers.mlflow.database import Database
from logbridge.writers.mlflow.entities import valid_key
from logbridge.writers.mlflow.store import Store
from logbridge.writers.renaming import renamed

MLFLOW_2_9 = "acf3f17fdcc7"
KEYS = {
    "memory/max_mem_active(gib)": "memory/max_mem_active_gib",
    "Acc@1": "Acc_at_1_2",
    "точность %": "точность_pct",
    "a//b/": "a/b",
    "../up": "up",
}


def only_run(uri, experiment="logbridge"):
    client = MlflowClient(uri)
    [run] = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    return client, run


def assert_every_point_is_there(uri, run, experiment="logbridge"):
    client, stored = only_run(uri, experiment)
    found = {}
    for key in stored.data.metrics:
        history = client.get_metric_history(stored.info.run_id, key)
        found[key] = [(point.step, repr(point.value), point.timestamp / 1000) for point in history]
    expected = {KEYS.get(name, name): Series(s.steps, clamped(s.values), s.times) for name, s in run.series.items()}
    assert found == points(expected)
    assert {key: repr(value) for key, value in stored.data.metrics.items()} == {k: v[-1][1] for k, v in found.items()}


@pytest.fixture(params=["database", "server", "postgres"])
def any_store(request, tmp_path):
    if request.param != "postgres":
        yield request.getfixturevalue(request.param)
        return
    with postgres() as uri, mlflow_server(uri, tmp_path / "server") as url:
        yield url


def test_a_run_arrives_first_class(any_store, tmp_path, capfd):
    run = awkward_run()
    outcome = write(run, "mlflow", tracking_uri=any_store, project="first class")
    logbridge.convert(write_log(tmp_path / "a.log"), to="mlflow", tracking_uri=any_store, project="attached")
    assert capfd.readouterr().out == ""

    assert_every_point_is_there(any_store, run, "first class")
    client, stored = only_run(any_store, "first class")
    info, tags = stored.info, stored.data.tags
    assert client.get_experiment(info.experiment_id).tags == {"mlflow.experimentKind": "custom_model_development"}
    assert (info.run_name, info.status) == (run.name, "FAILED")
    assert (info.start_time, info.end_time) == (START * 1000, (START + 3600) * 1000)
    expected = {"lr": "0.0003", "betas": "[0.9, 0.99]", "amp": "True", "ckpt": "None", "fold": "1", "top_at_k": "['a']"}
    assert stored.data.params == expected
    assert {key: value for key, value in tags.items() if not key.startswith("mlflow.")} == run.tags
    assert tags["mlflow.note.content"].splitlines() == [
        "    step 4, checkpoint: saved <b>best.pt</b>",
        "    error: ValueError:",
        "    # bad",
    ]
    assert [(notice.kind, notice.count) for notice in outcome.notices] == [("renamed", 6)]
    assert_read_back_whole(outcome.location, run)

    attached = client.download_artifacts(only_run(any_store, "attached")[1].info.run_id, "a.log", tmp_path / "store")
    assert Path(attached).read_bytes() == (tmp_path / "a.log").read_bytes()


def test_bulk_inserts_give_the_rows_that_log_batch_gives(database, monkeypatch):
    assert Database(Path(database.removeprefix("sqlite:///"))).takes_bulk_inserts()
    rows = []
    for route in ("bulk", "client"):
        for length in (700, 1500):
            outcome = write(awkward_run(length, id=route), "mlflow", tracking_uri=database)
        assert outcome.action == "extended"
        query = "SELECT key, step, timestamp, quote(value), quote(is_nan) FROM {} WHERE run_uuid = ? ORDER BY 1, 2"
        with closing(sqlite3.connect(database.removeprefix("sqlite:///"))) as connection:
            tables = map(query.format, ("metrics", "latest_metrics"))
            rows.append([connection.execute(table, [outcome.location[-32:]]).fetchall() for table in tables])
        monkeypatch.setattr(Database, "takes_bulk_inserts", lambda _: False)
    assert rows[0] == rows[1]
    assert len(rows[0][0]) == 1521


def test_every_table_and_file_is_as_mlflow_s_own_client_leaves_it(empty_database, tmp_path, monkeypatch):
    def written(folder):
        folder.mkdir()
        uri = f"sqlite:///{shutil.copy(empty_database, folder)}"
        for length, labels in [(20, {"tags": {"a": "b"}}), (30, {"name": "new"}), (30, {"project": "moved"})]:
            write_log(tmp_path / "a.log", length)
            os.utime(tmp_path / "a.log", (START, START))
            logbridge.convert(tmp_path / "a.log", "mlflow", tracking_uri=uri, **labels)
        for params in ({"a:b": "c" * 7000, "lr": 1}, {"lr": 2}):
            write(awkward_run(5, group="sweep", params=params), "mlflow", tracking_uri=uri)
        with closing(sqlite3.connect(folder / "mlflow.db")) as connection:
            rows = [row for row in connection.iterdump() if "mlflow.logbridge.creation" not in row]
            ids = [run_id for (run_id,) in connection.execute("SELECT run_uuid FROM runs ORDER BY rowid")]
        rows += [f"{one} {one.stat().st_mode} {one.read_bytes()}" for one in folder.glob("mlartifacts/*/*/*")]
        text = "\n".join(rows).replace(str(folder), "")
        for number, run_id in enumerate(ids):
            text = text.replace(run_id, f"run{number}")
        return sorted(re.sub(rf"\d{{8}}-\d{{6}}-\w{{6}}|\b(?:{this_hour})\d{{7}}\b", "now", text).splitlines())

    this_hour = "|".join(str(int(time.time()) // 10_000 + later) for later in (0, 1))
    direct = written(tmp_path / "direct")
    monkeypatch.setattr("logbridge.codecs.mlflow.client.is_current_and_plain", lambda _: False)
    monkeypatch.setattr(Store, "_local_folder", lambda *_: None)
    assert direct == written(tmp_path / "client")


def test_mlflow_is_not_imported_to_add_a_run_to_its_database(database, tmp_path):
    write_log(tmp_path / "a.log", 20)
    script = "import logbridge as l, sys; l.convert('a.log', 'mlflow', tracking_uri=sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, database], cwd=tmp_path, capture_output=True, check=True)
    assert {b"mlflow", b"sqlalchemy"}.isdisjoint(done.stdout.split())
    assert only_run(database)[1].data.metrics


def test_what_mlflow_s_client_refuses_is_refused_without_it(database):
    with pytest.raises(DestinationError, match="name"):
        write(awkward_run(5), "mlflow", tracking_uri=database, project="x" * 501)
    write(awkward_run(5, params={"lr": 1}), "mlflow", tracking_uri=database)
    store, (client, run) = Store(WriteOptions(tracking_uri=database)), only_run(database)
    with pytest.raises(DestinationError, match="other values for the params lr"), store.writing():
        store.log(run.info.run_id, {"before": "kept"})
        store.log(run.info.run_id, {"beside": "lost"}, {"lr": "2"})
    assert client.get_run(run.info.run_id).data.tags == run.data.tags | {"before": "kept"}
    client.delete_experiment(run.info.experiment_id)
    with pytest.raises(DestinationError, match="has been deleted"):
        store.log(run.info.run_id, {"a": "b"})
    with pytest.raises(DestinationError, match="has been deleted"):
        store.create_run(run.info.experiment_id, 1, {"mlflow.runName": "late"})


@given(st.lists(st.text("ab/._ @%(\n\0é\u093e") | st.text(min_size=240, max_size=260, alphabet="a/."), unique=True))
def test_any_names_become_distinct_keys_that_mlflow_takes(names):
    keys = renamed(names, valid_key)
    assert len(set(keys.values())) == len(names)
    for key in keys.values():
        _validate_metric(key, 1.0, 0, 0)


def test_long_params_and_many_notes_are_cut_for_show_and_kept_whole(database, tmp_path):
    notes = [Note("nonfinite", "a_loss, " * 900), *(Note("checkpoint", f"saved {n}.pt", n) for n in range(500))]
    params = {"prompt": "é" * 7000} | {f"p{n}": n for n in range(250)}
    run = awkward_run(5, params=params, notes=notes, status="unknown")
    assert_read_back_whole(write(run, "mlflow", tracking_uri=database).location, run)
    _, stored = only_run(database)
    assert (stored.info.status, stored.data.tags["logbridge.status"]) == ("FINISHED", "unknown")
    assert stored.data.tags["mlflow.note.content"].endswith("saved 499.pt")
    assert max(map(len, stored.data.tags["mlflow.note.content"].splitlines())) < 100

    logbridge.convert(write_log(tmp_path / "a.log"), to="mlflow", tracking_uri=database, project="log", params=params)
    client, stored = only_run(database, "log")
    assert len(stored.data.params["prompt"]) == 6000
    assert (
        json.loads(Path(client.download_artifacts(stored.info.run_id, "logbridge-params.json")).read_text()) == params
    )


def test_extending_keeps_the_run_and_updates_its_outcome(database):
    first = write(awkward_run(10, status="unknown", notes=[]), "mlflow", tracking_uri=database)
    run = awkward_run(20, status="incomplete", params=awkward_run().params | {"new": 1})
    second = write(run, "mlflow", tracking_uri=database)
    assert (second.action, second.location) == ("extended", first.location)
    assert_every_point_is_there(database, run)
    assert_read_back_whole(second.location, run)
    _, stored = only_run(database)
    assert (stored.info.status, "logbridge.status" in stored.data.tags) == ("KILLED", False)


@pytest.mark.parametrize("changes", [{}, {"params": {"lr": 1}}], ids=["extended", "replaced"])
def test_what_a_person_added_is_kept(database, changes):
    write(awkward_run(10, notes=[Note("text", "old note")], tags={"a": "1", "b": "1"}), "mlflow", tracking_uri=database)
    client, stored = only_run(database)
    edits = {"verdict": "keep", "b": "2", "mlflow.runName": "mine", "mlflow.note.content": "Good.\n\n    old note"}
    for key, value in edits.items():
        client.set_tag(stored.info.run_id, key, value)
    for length in (20, 30):
        run = awkward_run(length, notes=[Note("text", f"note {length}")], tags={"b": "1"}, **changes)
        write(run, "mlflow", tracking_uri=database)
    assert_every_point_is_there(database, run)
    tags = only_run(database)[1].data.tags
    assert {key: tags[key] for key in edits} == edits | {"mlflow.note.content": "Good.\n\n    note 30"}
    assert "a" not in tags


def test_a_run_that_a_person_deleted_stays_deleted_and_an_undone_one_does_not(database):
    write(awkward_run(5), "mlflow", tracking_uri=database)
    writer = MlflowWriter(WriteOptions(tracking_uri=database))
    writer.remove(*writer.stored())
    assert write(awkward_run(5), "mlflow", tracking_uri=database).action == "converted"
    client, stored = only_run(database)
    client.delete_run(stored.info.run_id)
    assert write(awkward_run(9), "mlflow", tracking_uri=database).action == "deleted"
    assert client.search_runs([stored.info.experiment_id]) == []


def test_a_deleted_experiment_is_explained_and_its_runs_stay_deleted(database):
    write(awkward_run(5), "mlflow", tracking_uri=database, project="old")
    client, stored = only_run(database, "old")
    client.delete_experiment(stored.info.experiment_id)
    with pytest.raises(DestinationError, match="experiments restore"):
        write(awkward_run(5, id="other"), "mlflow", tracking_uri=database, project="old")
    assert write(awkward_run(5), "mlflow", tracking_uri=database).action == "deleted"


def test_the_environment_chooses_the_store_and_experiment_and_is_left_as_it_was(database, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "from the shell")
    before = dict(os.environ)
    write(awkward_run(5), "mlflow")
    assert dict(os.environ) == before
    number = only_run(database, "from the shell")[1].info.experiment_id
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", number)
    write(awkward_run(5, id="second"), "mlflow")
    assert len(MlflowClient(database).search_runs([number])) == 2


def test_processes_that_meet_in_a_fresh_folder_make_one_database_in_silence(tmp_path):
    script = (
        "import logbridge as l, sys; l.write(l.Run(sys.argv[1], {'a': l.Series([1], [2])}), to='mlflow', out='é x')"
    )
    started = [
        subprocess.Popen([sys.executable, "-c", script, name], cwd=tmp_path, stdout=-1, stderr=subprocess.STDOUT)
        for name in "abc"
    ]
    assert [(process.communicate()[0], process.returncode) for process in started] == [(b"", 0)] * 3
    client = MlflowClient(f"sqlite:///{tmp_path}/é x/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("logbridge").experiment_id])
    assert sorted(run.info.run_name for run in runs) == ["a", "b", "c"]
    assert all(run.info.artifact_uri.startswith((tmp_path / "é x/mlartifacts").as_uri()) for run in runs)
    assert [path.name for path in tmp_path.iterdir()] == ["é x"]


def test_mlflow_s_telemetry_is_off_while_logbridge_calls_it(database, monkeypatch):
    seen = []
    monkeypatch.setenv("DO_NOT_TRACK", "true")  # keeps it off even if this test fails
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    monkeypatch.setattr(MlflowClient, "delete_run", lambda *_: seen.append(os.environ["MLFLOW_DISABLE_TELEMETRY"]))
    for project in ("first", "second"):
        write(awkward_run(5), "mlflow", tracking_uri=database, project=project)
    assert seen == ["true"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE alembic_version SET version_num = 'cc1f77228345'; DROP TABLE logged_models", "never migrates"),
        ("UPDATE alembic_version SET version_num = 'of the future'", "mlflow server --backend-store-uri sqlite:"),
        ("DROP TABLE alembic_version", "not an MLflow database"),
    ],
)
def test_another_version_s_database_is_left_alone(database, tmp_path, change, message):
    with closing(sqlite3.connect(tmp_path / "store/mlflow.db")) as connection:
        connection.executescript(change)
    before = snapshot(tmp_path)
    with pytest.raises(DestinationError, match=message):
        write(awkward_run(5), "mlflow", tracking_uri=database)
    assert snapshot(tmp_path) == before


def test_an_older_database_keeps_its_version_and_what_people_linked_to_its_runs(database, tmp_path):
    def set_version(revision):
        with closing(sqlite3.connect(tmp_path / "store/mlflow.db")) as connection, connection:
            [(before,)] = connection.execute("SELECT version_num FROM alembic_version")
            connection.execute("UPDATE alembic_version SET version_num = ?", [revision])
        return before

    write(awkward_run(5), "mlflow", tracking_uri=database)
    client, stored = only_run(database)
    dataset = DatasetInput(Dataset("cifar", "abc", "local", "{}"), [InputTag("context", "train")])
    client.log_inputs(stored.info.run_id, [dataset])
    current = set_version(MLFLOW_2_9)
    run = awkward_run(9, group="sweep")
    assert_read_back_whole(write(run, "mlflow", tracking_uri=database, project="moved").location, run)
    assert set_version(current) == MLFLOW_2_9
    experiment = client.get_experiment_by_name("moved").experiment_id
    parent, child = sorted(client.search_runs([experiment]), key=lambda one: len(one.data.metrics))
    assert (parent.info.run_name, child.data.tags["mlflow.parentRunId"]) == ("sweep", parent.info.run_id)
    assert client.get_run(child.info.run_id).inputs.dataset_inputs == [dataset]
    assert client.get_run(stored.info.run_id).info.lifecycle_stage == "deleted"


def test_the_file_store_needs_its_opt_in(tmp_path, monkeypatch):
    folder = tmp_path / "mlruns"
    with pytest.raises(DestinationError, match="MLFLOW_ALLOW_FILE_STORE=true"):
        write(awkward_run(5), "mlflow", tracking_uri=str(folder))
    assert not folder.exists()
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    for run in (awkward_run(5), awkward_run(9), replace(awkward_run(9), params={"lr": 1})):
        assert_read_back_whole(write(run, "mlflow", tracking_uri=str(folder)).location, run)
    assert len(logbridge.read(folder)) == 1
    assert ["run_uuid: " in meta.read_text() for meta in folder.glob("[0-9]*/*/meta.yaml")] == [True] * 2  # for 2.x
