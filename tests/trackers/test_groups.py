"""The folds of one file are a parent run in MLflow and a group in W&B."""

import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from mlflow import MlflowClient
from servers import wandb_server
from tracker_runs import awkward_run, curve

import logbridge
from logbridge import Run

PARENT = "mlflow.parentRunId"


def write_folds(path, folds=3, start=1.0):
    path.parent.mkdir(exist_ok=True)
    rows = (f"{fold},{n},{start / (n + fold / 7):.4f}\n" for fold in range(1, folds + 1) for n in range(1, 6))
    path.write_text("fold,epoch,loss\n" + "".join(rows))
    return path


def active(uri, project):
    client = MlflowClient(uri)
    return client.search_runs([client.get_experiment_by_name(project).experiment_id])


def families(uri, project):
    """The name and number of children of each run that has no parent."""
    runs = active(uri, project)
    parents = [run.data.tags.get(PARENT) for run in runs]
    assert set(parents) <= {None, *(run.info.run_id for run in runs)}
    return sorted((run.info.run_name, parents.count(run.info.run_id)) for run in runs if PARENT not in run.data.tags)


def actions(report):
    return [run.outcomes[0].action for run in report.runs]


@pytest.fixture(params=["database", "server", "folder"])
def where(request, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    uri = (tmp_path / "mlruns").as_uri() if request.param == "folder" else request.getfixturevalue(request.param)
    return {"tracking_uri": uri, "project": tmp_path.name}


def test_a_parent_is_made_once_and_goes_with_its_last_child(where, tmp_path):
    source = write_folds(tmp_path / "in/net.csv", folds=2)
    first = logbridge.convert(source, "mlflow", **where)
    assert families(*where.values()) == [("net", 2)]
    assert {run.info.status for run in active(*where.values())} == {"FINISHED"}

    moved = write_folds(source.rename(source.with_name("renamed.csv")), folds=3)
    second = logbridge.convert(moved, "mlflow", **where)
    assert actions(second)[2] == "converted"
    assert actions(logbridge.convert(moved, "mlflow", **where)) == ["unchanged"] * 3
    assert families(*where.values()) == [("net", 3)]
    assert [row.outcome for row in logbridge.verify(moved, "mlflow", jobs=1, **where).rows] == ["same"] * 3

    back = logbridge.read(f"{where['tracking_uri']}?experiment={where['project']}", format="mlflow")
    assert [(bool(run.group), run.notices, PARENT in run.tags) for run in back] == [(True, [], False)] * 3

    assert len(logbridge.undo(first.import_id, "mlflow", **where)) == 2
    assert families(*where.values()) == [("net", 1)]
    logbridge.undo(second.import_id, "mlflow", **where)
    assert families(*where.values()) == []


def test_files_of_one_name_have_a_parent_each(database, tmp_path):
    sources = [write_folds(tmp_path / name / "net.csv", start=start) for name, start in (("a", 1), ("b", 2))]
    logbridge.convert(sources, "mlflow", tracking_uri=database)
    assert families(database, "logbridge") == [("net", 3), ("net", 3)]
    logbridge.convert(sources[0], "mlflow", tracking_uri=database, name="wide")
    assert families(database, "logbridge") == [("net", 3), ("wide", 3)]


def test_groups_in_a_tree_are_named_by_their_paths(database, tmp_path):
    (tmp_path / "tree").mkdir()
    for name, start in (("a", 1), ("b", 2)):
        write_folds(tmp_path / "tree" / name / "net.csv", start=start)
    assert {run.group for run in logbridge.read(tmp_path / "tree")} == {"a/net", "b/net"}
    assert logbridge.backfill(tmp_path / "tree", "mlflow", tracking_uri=database, jobs=1).ok
    assert families(database, "logbridge") == [("a/net", 3), ("b/net", 3)]


def test_a_run_that_grows_joins_and_leaves_a_group_in_place(database):
    for length, group, family in [(3, None, ("r", 0)), (4, "g", ("g", 1)), (5, "h", ("h", 1)), (6, None, ("r", 0))]:
        run = Run("r", {"loss": curve(range(length), range(length))}, id="r", group=group)
        report = logbridge.write(run, "mlflow", tracking_uri=database)
        assert actions(report) == ["extended" if length > 3 else "converted"]
        assert families(database, "logbridge") == [family]


def test_a_parent_that_a_person_has_written_on_stays(database, tmp_path):
    report = logbridge.convert(write_folds(tmp_path / "in/net.csv"), "mlflow", tracking_uri=database)
    [parent] = [run for run in active(database, "logbridge") if PARENT not in run.data.tags]
    MlflowClient(database).set_tag(parent.info.run_id, "mlflow.note.content", "the third fold leaks")
    logbridge.undo(report.import_id, "mlflow", tracking_uri=database)
    assert families(database, "logbridge") == [("net", 0)]


def test_processes_that_write_one_group_share_its_parent(server):
    runs = [awkward_run(5, id=f"seed{n}", group="seeds") for n in range(4)]
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for job in [pool.submit(logbridge.write, run, "mlflow", tracking_uri=server, project="race") for run in runs]:
            job.result()
    assert families(server, "race") == [("seeds", 4)]


def test_wandb_receives_the_group(tmp_path):
    logbridge.convert(write_folds(tmp_path / "in/net.csv"), "wandb", out=tmp_path)
    with wandb_server() as server:
        server.sync(tmp_path / "wandb")
    assert [run.fields["groupName"] for run in server.runs.values()] == ["net"] * 3


@pytest.mark.parametrize("to", ["tensorboard", "wandb", "jsonl"])
def test_the_group_is_read_back(tmp_path, to):
    report = logbridge.convert(write_folds(tmp_path / "in/net.csv"), to, out=tmp_path / "out")
    assert [logbridge.read(run.outcomes[0].location)[0].group for run in report.runs] == ["net"] * 3
    assert "group" in logbridge.inspect(report.runs[0].outcomes[0].location).to_json()["runs"][0]


def test_runs_that_only_share_a_store_or_differ_otherwise_have_no_group(database, tmp_path):
    runs = [Run(f"r{n}", {"loss": curve([1, 2], [n, 0])}, {"seed": n}) for n in range(2)]
    logbridge.write(runs, "mlflow", tracking_uri=database)
    (tmp_path / "all.jsonl").write_text("".join(json.dumps(event) + "\n" for run in runs for event in run.events()))
    models = write_folds(tmp_path / "in/models.csv")
    models.write_text(models.read_text().replace("fold", "model"))
    found = logbridge.read([database.removeprefix("sqlite:///"), tmp_path / "all.jsonl", models])
    assert [run.group for run in found] == [None] * 7
