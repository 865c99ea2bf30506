"""Runs that the trackers' own clients wrote, moved between them with their media, artifacts and structure."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from mlflow import MlflowClient
from PIL import Image
from servers import wandb_server
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray
from tracker_runs import snapshot
from whole_runs import STEPS, TABLE, files, items, log_with_mlflow, picture, sound, weights

import logbridge

ROOT = Path(__file__).parents[2]
DESTINATIONS = {"TensorBoard": "tensorboard", "MLflow": "mlflow", "W&B": "wandb"}
DESTINATIONS |= {"JSONL": "jsonl", "Parquet": "parquet", "CSV": "csv"}


def codes(run):
    return {notice.code: notice.count for notice in run.notices}


def by_name(source):
    return {run.name: run for run in logbridge.read(source)}


def test_a_tensorboard_run_is_read_whole(whole):
    [run] = logbridge.read(whole["tensorboard"])
    assert items(run, "text")[0] == ("answer", "text", 10, "", b"**bold** at 10")
    images = [one for one in run.media if one.kind == "image"]
    assert [(one.name, one.step, one.suffix) for one in images] == [("val/sample", step, ".png") for step in STEPS]
    events = next(whole["tensorboard"].glob("*tfevents*")).read_bytes()
    assert all(one.content.read() in events and run.start_time <= one.time <= run.end_time for one in images)
    counts, edges = np.histogram(weights(10), 12)
    assert json.loads(items(run, "histogram")[0][-1]) == {"bins": pytest.approx(edges), "values": counts.tolist()}
    assert (items(run, "audio"), files(run)) == ([("speech", "audio", 30, "", sound())], {"results.png": picture(0)})


def test_a_wandb_run_is_read_whole_on_its_declared_axis(whole):
    [run] = logbridge.read(whole["wandb"])
    assert [run.series[name].steps.tolist() for name in ("loss", "acc")] == [list(STEPS)] * 2
    assert (run.step_from, run.group) == ("global_step", "ablation")
    assert (run.summary["acc"], run.summary["best_checkpoint"]) == (0.9, "epoch-2")
    assert items(run, "image") == [
        *sorted(("pair", "image", 30, "", picture(number, "JPEG")) for number in (1, 2)),
        *(("val/sample", "image", step, f"seed {step}", picture(step)) for step in STEPS),
    ]
    assert json.loads(items(run, "table")[0][-1]) == TABLE
    assert [len(items(run, kind)) for kind in ("histogram", "text", "audio", "html")] == [3, 3, 1, 1]
    assert {*files(run)} - {"requirements.txt"} == {"model.pt"}
    assert files(logbridge.read(whole["wandb"].parent)[0]) == files(run)
    assert codes(run) == {"outside-the-run": 1, "unconverted-data": 1}


def assert_is_the_logged_family(runs, parent_id):
    parent, child = runs["search"], runs["trial"]
    assert (parent.series, parent.group, child.group) == ({}, "search", "search")
    assert child.tags["logbridge.parent"] == parent.tags["logbridge.origin"] == f"mlflow:{parent_id}"
    assert [item[:3] for item in items(child, "image")] == [("val/sample", "image", step) for step in STEPS]
    assert [(item[0], json.loads(item[-1])) for item in items(child, "table")] == [("eval/words", TABLE)]
    assert files(child) == {"model/data.bin": b"weights"}


@pytest.mark.parametrize("kind", ["database", "folder", "server"])
def test_an_mlflow_family_is_read_whole_and_one_run_at_a_time(kind, request, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    uri = (tmp_path / "mlruns").as_uri() if kind == "folder" else request.getfixturevalue(kind)
    parent, child = log_with_mlflow(uri, tmp_path / "kept" if kind == "database" else None, "family")
    assert_is_the_logged_family(by_name(f"{uri}?experiment=family"), parent)
    assert_is_the_logged_family(by_name([f"{uri}?run={parent}", f"{uri}?run={child}"]), parent)


def media_fate(kind):
    def fate(run, back, notices):
        if not items(run, kind):
            return None
        if items(run, kind) != items(back, kind):
            return "lost"
        noun = {"html": "HTML"}.get(kind, kind)
        return "a file" if any(one.code == "media-as-files" and noun in one.message for one in notices) else "kept"

    return fate


def fate_of(get):
    return lambda run, back, _: None if not get(run) else "kept" if get(run) == get(back) else "lost"


def column_fate(column):
    def fate(run, back, _):
        pairs = [(getattr(one, column), getattr(back.series[name], column)) for name, one in run.series.items()]
        assert all(
            np.allclose(*pair, rtol=1e-6 * (column == "values"), atol=60 * (column == "times")) for pair in pairs
        )
        return "kept" if all(np.array_equal(*pair) for pair in pairs) else "rounded"

    return fate


FATES = {
    "values": column_fate("values"),
    "times": column_fate("times"),
    "params": fate_of(lambda run: run.params),
    "tags, summaries that are text": fate_of(lambda run: run.tags.get("team") or run.summary.get("best_checkpoint")),
    "description, notes": fate_of(lambda run: run.notes),
    "status, start and end": fate_of(lambda run: (run.status, round(run.start_time or 0), round(run.end_time or 0))),
    "group, parent": fate_of(lambda run: run.group and (run.group, run.tags.get("logbridge.parent"))),
    "a run without curves": None,
    "images": media_fate("image"),
    "histograms": media_fate("histogram"),
    "text": media_fate("text"),
    "audio": media_fate("audio"),
    "tables": media_fate("table"),
    "HTML, video": media_fate("html"),
    "artifacts": fate_of(files),
}


def documented(destination):
    """The first words of the destination's cells in the table of losses."""
    section = (ROOT / "docs/destinations.md").read_text().partition("## What each destination loses")[2]
    table = re.search(r"(\|.*\n)+", section)[0]
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return {row[0]: row[header.index(destination)].partition(":")[0] for row in rows}


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_the_table_of_losses_is_what_round_trips_show(destination, whole, empty_database, tmp_path):
    shutil.copy(empty_database, tmp_path)
    settings, fates = (
        {"to": DESTINATIONS[destination], "out": tmp_path, "artifacts": True},
        {name: set() for name in FATES},
    )
    for source in whole.values():
        for run, report in zip(logbridge.read(source), logbridge.convert(source, **settings).runs, strict=True):
            [outcome] = report.outcomes
            if not run.series:
                fates["a run without curves"].add("lost" if outcome.action == "skipped" else "kept")
                assert outcome.reason or logbridge.read(outcome.location)[0].notes == run.notes
                continue
            [back] = logbridge.read(outcome.location)
            found = {name: fate(run, back, outcome.notices) for name, fate in FATES.items() if fate}
            for name in filter(found.get, found):
                fates[name].add(found[name])
            reported = {one.code: one.count for one in outcome.notices if one.kind == "dropped"}
            if found["images"] == "lost":
                assert reported["media-not-taken"] == len(run.media) + len(run.artifacts)
            assert ("curves-only" in reported) == (found["status, start and end"] == "lost")
        assert {one.action for run in logbridge.convert(source, **settings).runs for one in run.outcomes} <= {
            "unchanged",
            "skipped",
        }
        assert logbridge.verify(source, jobs=1, **settings).ok
    worst = {name: max(seen, key=["kept", "a file", "rounded", "lost"].index) for name, seen in fates.items()}
    assert worst == documented(destination)


def test_events_with_media_fit_the_schema(whole, tmp_path):
    [outcome] = logbridge.convert(whole["wandb"], "jsonl", out=tmp_path, artifacts=True).runs[0].outcomes
    written = [*map(json.loads, Path(outcome.location).read_text().splitlines())]
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/events.schema.json").read_text()))
    for event in (*written, *logbridge.read(whole["wandb"])[0].events()):
        validator.validate(event)
    assert {"media", "artifact"} <= {event["type"] for event in written}


def test_tensorboard_s_own_loader_finds_the_media(whole, tmp_path):
    [outcome] = logbridge.convert(whole["wandb"], "tensorboard", out=tmp_path).runs[0].outcomes
    loaded = EventAccumulator(outcome.location, {"tensors": 0}).Reload()

    def cells(plugin, tag):
        assert tag in loaded.PluginTagToContent(plugin)
        return {one.step: make_ndarray(one.tensor_proto).tolist() for one in loaded.Tensors(tag)}

    assert cells("images", "val/sample") == {step: [b"96", b"64", picture(step)] for step in STEPS}
    assert len(cells("images", "pair")[30]) == 4
    assert cells("audio", "speech") == {30: [sound()]}
    assert [row[2] for row in cells("histograms", "weights")[20]] == np.histogram(weights(20), 12)[0].tolist()
    assert cells("text", "answer")[10] == b"    <b>plain</b> *at* 10"


def test_wandb_sync_sends_what_it_does_for_the_client_s_own_run(whole, tmp_path):
    [outcome] = logbridge.convert(whole["wandb"], "wandb", out=tmp_path, artifacts="*.pt").runs[0].outcomes
    with wandb_server() as server:
        server.sync(outcome.location)
    [received] = server.runs.values()
    rows = {row["_step"]: row for row in received.history}
    image, pair, table = rows[20]["val/sample"], rows[30]["pair"], rows[30]["words"]
    assert (image["_type"], image["caption"], image["width"], image["height"]) == ("image-file", "seed 20", 96, 64)
    assert received.files[image["path"]] == picture(20) and received.files[rows[30]["speech"]["path"]] == sound()
    assert [received.files[path] for path in pair["filenames"]] == [picture(1, "JPEG"), picture(2, "JPEG")]
    assert (table["_type"], table["nrows"], json.loads(received.files[table["path"]])) == ("table-file", 2, TABLE)
    assert rows[10]["weights"]["values"] == np.histogram(weights(10), 12)[0].tolist()
    assert (received.summary["acc"], received.summary["best_checkpoint"]) == ({"max": 0.9}, "epoch-2")
    assert (received.fields["groupName"], received.files["model.pt"]) == ("ablation", b"weights")


def test_mlflow_has_the_files_and_tags_that_its_charts_look_for(whole, database):
    [outcome] = logbridge.convert(whole["wandb"], "mlflow", tracking_uri=database).runs[0].outcomes
    client, run_id = MlflowClient(database), outcome.location.rpartition("=")[2]
    parts = [one.path.removeprefix("images/").split("+") for one in client.list_artifacts(run_id, "images")]
    charted = [("pair", "30"), ("pair 2", "30"), *(("val~sample", str(step)) for step in STEPS)]
    assert sorted((one[0], one[2]) for one in parts if one[-1].endswith(".png")) == charted
    assert sorted((one[0], one[2]) for one in parts if one[-1] == "compressed.webp") == charted
    run = client.get_run(run_id)
    [table] = json.loads(run.data.tags["mlflow.loggedArtifacts"])
    assert client.load_table(run.info.experiment_id, table["path"], [run_id]).to_dict("split", index=False) == TABLE
    assert (run.data.tags["mlflow.loggedImages"], run.data.metrics["acc.max"]) == ("True", 0.9)


def family(uri):
    """The name of each active run's parent."""
    client = MlflowClient(uri)
    runs = {
        run.info.run_id: run for run in client.search_runs([one.experiment_id for one in client.search_experiments()])
    }
    parents = {run.info.run_name: runs.get(run.data.tags.get("mlflow.parentRunId")) for run in runs.values()}
    assert len(parents) == len(runs)
    return {
        name: parent and (parent.info.run_name, "mlflow.note.content" in parent.data.tags)
        for name, parent in parents.items()
    }


def test_a_child_finds_its_parent_whichever_comes_first(whole, database):
    runs = by_name(whole["mlflow"])
    logbridge.write(runs["trial"], "mlflow", tracking_uri=database)
    assert family(database) == {"search": None, "trial": ("search", False)}
    report = logbridge.write(runs["search"], "mlflow", tracking_uri=database)
    assert family(database) == {"search": None, "trial": ("search", True)}
    logbridge.undo(report.import_id, "mlflow", tracking_uri=database)
    assert family(database) == {"search": None, "trial": ("search", False)}


def test_a_backfill_of_a_store_keeps_its_family_and_can_be_undone(whole, database):
    report = logbridge.backfill(whole["mlflow"], "mlflow", tracking_uri=database, jobs=1)
    assert family(database) == {"mlflow.db/search": None, "mlflow.db/trial": ("mlflow.db/search", True)}
    logbridge.undo(report.import_id, "mlflow", tracking_uri=database)
    assert family(database) == {}


@pytest.mark.parametrize("store", ["database", "server"])
def test_what_people_log_beside_imported_media_stays(store, request, tmp_path):
    uri = request.getfixturevalue(store)
    client, settings = MlflowClient(uri), {"tracking_uri": uri, "project": "beside", "artifacts": True}

    def write(steps, **more):
        media = [logbridge.Media("sample", "image", picture(step), step) for step in steps]
        media.append(logbridge.Media("words", "table", json.dumps(TABLE).encode(), steps[-1]))
        run = logbridge.Run("run", id="beside", media=media, artifacts={"plots/a.png": picture(0)}, start_time=1.7e9)
        report = logbridge.write(run, "mlflow", **settings, **more)
        return report, report.runs[0].outcomes[0].location

    def held(location):
        [run] = logbridge.read(location)
        return sorted((one.name, one.step or 0) for one in run.media), sorted(run.artifacts)

    run_id = write([1, 2])[1].rpartition("=")[2]
    client.log_image(run_id, Image.new("RGB", (4, 4)), key="mine", step=7, synchronous=True)
    client.log_table(run_id, {"a": [1]}, "my_table.json")
    client.log_text(run_id, "mine", "plots/b.txt")
    before = held(f"{uri}?run={run_id}")
    report, location = write([3], replace=True)
    assert held(location) == (
        [("mine", 7), ("my_table", 0), ("sample", 3), ("words", 3)],
        ["plots/a.png", "plots/b.txt"],
    )
    [restored] = logbridge.undo(report.import_id, "mlflow", tracking_uri=uri)
    assert held(restored.location) == before


def test_a_store_cannot_name_a_folder_that_is_not_the_run_s(whole, tmp_path):
    (tmp_path / "private/artifacts").mkdir(parents=True)
    (tmp_path / "private/artifacts/key").write_text("not the run's")
    with sqlite3.connect(shutil.copy(whole["mlflow"], tmp_path)) as database:
        database.execute("UPDATE runs SET artifact_uri = ?", [str(tmp_path / "private/artifacts")])
    database.close()
    run = by_name(tmp_path / "mlflow.db")["trial"]
    assert (run.artifacts, codes(run)) == ({}, {"artifacts-out-of-reach": 1})


def test_a_database_whose_writer_was_killed_is_read_as_it_last_was_whole(whole, tmp_path):
    path = shutil.copy(whole["mlflow"], tmp_path)
    killed = """import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE metrics SET value = -1")
database.executemany("INSERT INTO params SELECT ?, '', run_uuid FROM runs", zip(range(5000)))
os._exit(0)"""
    subprocess.run([sys.executable, "-c", killed, path], check=True)
    before = snapshot(tmp_path)
    run = by_name(path)["trial"]
    assert (run.series["loss"].values.tolist(), run.params) == ([1 / step for step in STEPS], {"lr": 0.1})
    assert snapshot(tmp_path) == before and Path(f"{path}-journal").exists()
