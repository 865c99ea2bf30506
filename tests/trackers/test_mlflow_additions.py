"""What people add to an imported MLflow run survives every import and undo, in a database and on a server."""

import zlib
from collections import Counter
from operator import itemgetter
from pathlib import Path
from unittest.mock import Mock

import pytest
from archives import verify
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag
from tracker_runs import write_log

import logbridge
from logbridge.codecs.mlflow.sqlite_client import SqliteClient
from logbridge.writers.mlflow import MlflowWriter
from logbridge.writers.mlflow.store import Store

FIRST, GROWN = range(10, 110, 10), range(10, 210, 10)
WITHOUT_ACC = {"exclude": ["*acc"]}
NOW = 1_800_000_000_000
THEIR_TAGS = {"verdict": "keep", "mlflow.note.content": "Good.", "mlflow.runName": "mine"}
# In the middle, on one of logbridge's steps, at two that the log grows past, and beyond its end.
THEIR_POINTS = [(15, -1.0), (50, -2.0), (150, -3.0), (155, -4.0), (999, -5.0)]


class Lab:
    """A log of the test's own, in an experiment of its own, and a person who works on its runs."""

    def __init__(self, uri, folder, name):
        self.client, self.folder, self.log = MlflowClient(uri), folder, folder / "train.log"
        self.place, self.seed = {"tracking_uri": uri, "project": name}, zlib.crc32(name.encode())
        self.is_server = uri.startswith("http")

    def convert(self, steps=None, year=2024, **options):
        if steps:
            lines = (
                f"{year}-06-01 10:{n // 60:02}:{n % 60:02} step {n} loss {1000 / n} acc {n / 400}\n" for n in steps
            )
            self.log.write_text(f"Namespace(seed={self.seed}, lr=0.01)\n" + "".join(lines))
        report = logbridge.convert(self.log, "mlflow", **self.place | options)
        self.actions = [run.outcomes[0].action for run in report.runs]
        return report.import_id

    def undo(self, import_id):
        done = logbridge.undo(import_id, "mlflow", tracking_uri=self.place["tracking_uri"])
        assert {one.action for one in done} == {"restored"}

    def assert_verified(self, **options):
        report = verify(self.log, "mlflow", **self.place | options)
        assert set(report.counts) == {"same"}, report.rows

    @property
    def experiment_id(self):
        return self.client.get_experiment_by_name(self.place["project"]).experiment_id

    def ids(self):
        return sorted(run.info.run_id for run in self.client.search_runs([self.experiment_id]) if run.data.metrics)

    def add_text(self, run_id, name, text):
        self.client.log_text(run_id, text, name)

    def add_everything(self, run_id):
        metrics = [Metric("train/loss", value, NOW, step) for step, value in THEIR_POINTS]
        metrics += [Metric("bleu", 30 + number, NOW + number, 0) for number in range(2)]
        tags = [RunTag(*pair) for pair in THEIR_TAGS.items()]
        self.client.log_batch(run_id, metrics, [Param("reviewer", "kim")], tags)
        self.client.log_inputs(run_id, [DatasetInput(Dataset("cifar", "abc", "local", "{}"))])
        self.add_text(run_id, "plots/notes.txt", "mine")
        self.add_text(run_id, "train.log", "overwritten")
        self.client.create_run(self.experiment_id, tags={"mlflow.parentRunId": run_id}, run_name="child")

    def view(self, run_id):
        """All that MLflow shows of a run, but for its id."""
        run, folder = self.client.get_run(run_id), self.folder / f"download-{len([*self.folder.iterdir()])}"
        folder.mkdir()
        self.client.download_artifacts(run_id, "", str(folder))
        history = {key: self.client.get_metric_history(run_id, key) for key in run.data.metrics}
        points = {key: sorted((one.step, one.timestamp, one.value) for one in some) for key, some in history.items()}
        assert run.data.metrics == {key: some[-1][2] for key, some in points.items()}
        children = self.client.search_runs([run.info.experiment_id], f"tags.`mlflow.parentRunId` = '{run_id}'")
        return {
            "info": (run.info.run_name, run.info.status, run.info.start_time, run.info.end_time),
            "tags": {key: value for key, value in run.data.tags.items() if not key.startswith("mlflow.logbridge.")},
            "params": run.data.params,
            "points": points,
            "files": {one.relative_to(folder).as_posix(): one.read_text() for one in folder.rglob("*.*")},
            "data sets": [one.dataset.name for one in run.inputs.dataset_inputs],
            "children": [one.info.run_name for one in children],
        }

    def assert_has_everything(self, steps):
        [run_id] = self.ids()
        view = self.view(run_id)
        losses = Counter((step, value) for step, _, value in view["points"]["train/loss"])
        assert losses == Counter([*THEIR_POINTS, *((step, 1000 / step) for step in steps)])
        assert view["points"]["bleu"] == [(0, NOW, 30), (0, NOW + 1, 31)]
        assert view["tags"].items() >= THEIR_TAGS.items() and view["info"][0] == "mine"
        assert (view["params"]["reviewer"], view["data sets"], view["children"]) == ("kim", ["cifar"], ["child"])
        assert view["files"].items() >= {"plots/notes.txt": "mine", "train.log": "overwritten"}.items()
        return view


@pytest.fixture(params=["database", "server"])
def lab(request, tmp_path):
    return Lab(request.getfixturevalue(request.param), tmp_path, request.node.name)


@pytest.fixture
def local_lab(database, tmp_path):
    return Lab(database, tmp_path, "local")


def worked_on(lab):
    """The id and view of a run to which a person has added one of everything."""
    lab.convert(FIRST)
    [run_id] = lab.ids()
    lab.add_everything(run_id)
    return run_id, lab.assert_has_everything(FIRST)


def test_extension(lab):
    run_id, original = worked_on(lab)
    lab.assert_verified()
    imports = [lab.convert(GROWN[:15]), lab.convert(GROWN)]
    assert (lab.actions, lab.ids()) == (["extended"], [run_id])
    assert lab.assert_has_everything(GROWN)["files"]["2-train.log"] == lab.log.read_text()
    lab.assert_verified()
    for import_id in reversed(imports):
        lab.undo(import_id)
    assert lab.assert_has_everything(FIRST) == original
    assert (lab.ids() == [run_id]) != lab.is_server


def test_replacement(lab):
    run_id, original = worked_on(lab)
    options = {"exclude": ["*acc"], "params": {"lr": 1, "reviewer": "lee"}}
    import_id = lab.convert(**options)
    assert (lab.actions, lab.ids() == [run_id]) == (["replaced"], not lab.is_server)
    view = lab.assert_has_everything(FIRST)
    assert (view["params"]["lr"], sorted(view["points"])) == ("1", ["bleu", "train/loss"])
    lab.assert_verified(**options)
    [new_id] = lab.ids()
    lab.client.set_tag(new_id, "since", "yes")
    lab.undo(import_id)
    original["tags"]["since"] = "yes"
    assert (lab.ids(), lab.view(run_id)) == ([run_id], original)


def test_a_replacement_that_deletes_nothing_keeps_the_id(lab):
    run_id, original = worked_on(lab)
    import_id = lab.convert(tags={"team": "vision"})
    assert (lab.actions, lab.ids()) == (["replaced"], [run_id])
    assert lab.assert_has_everything(FIRST)["tags"]["team"] == "vision"
    lab.undo(import_id)
    assert lab.assert_has_everything(FIRST) == original


def test_a_shrunk_source(lab):
    run_id, original = worked_on(lab)
    import_id = lab.convert(GROWN[5:])
    assert (lab.actions, lab.ids()) == (["extended"], [run_id])
    lab.assert_has_everything(GROWN)
    lab.assert_verified()
    lab.undo(import_id)
    assert lab.assert_has_everything(FIRST) == original


def test_three_runs_of_a_file_become_one(lab):
    launches = (f"step {step} loss {lab.seed % 97 + launch + 1 / step}\n" for launch in range(3) for step in FIRST)
    lab.log.write_text("".join(launches))
    lab.convert()
    ids = lab.ids()
    for number, run_id in enumerate(ids):
        lab.client.log_param(run_id, "grade", number)
        lab.client.set_tag(run_id, "mlflow.note.content", f"Note {number}.")
        lab.client.log_metric(run_id, "bleu", number, NOW + number)
        lab.add_text(run_id, "score.txt", str(number))
        lab.add_text(run_id, "plots/a.txt", str(number))
        lab.client.create_run(lab.experiment_id, tags={"mlflow.parentRunId": run_id}, run_name="child")
    originals = [lab.view(run_id) for run_id in ids]
    assert len(originals) == 3

    import_id = lab.convert(single_run=True)
    [view] = map(lab.view, lab.ids())
    assert sorted(value for key, value in view["params"].items() if "grade" in key) == ["0", "1", "2"]
    assert all(f"Note {number}." in view["tags"]["mlflow.note.content"] for number in range(3))
    assert [value for _, _, value in view["points"]["bleu"]] == [0, 1, 2]
    assert sorted(text for name, text in view["files"].items() if name.endswith(".txt")) == [*"001122"]
    assert len(view["children"]) == 3
    lab.assert_verified(single_run=True)

    lab.undo(import_id)
    assert len({*lab.ids()} & {*ids}) == 3 - lab.is_server  # the one that grew has to lose points again
    views = sorted(map(lab.view, lab.ids()), key=itemgetter("info"))
    for now, was in zip(views, sorted(originals, key=itemgetter("info")), strict=True):
        assert (now["points"]["train/loss"], now["info"]) == (was["points"]["train/loss"], was["info"])
        assert now["files"].items() >= was["files"].items() and now["params"].items() >= was["params"].items()
    assert sum(len(one["children"]) for one in views) == 3
    lab.assert_verified()


def interrupt(lab, monkeypatch, at, steps, **options):
    """Stop an import at a method, and let it tidy up as little as a killed one does."""
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MlflowWriter, "_remove", Mock(side_effect=KeyboardInterrupt))
        for owner in at[:-1]:
            patch.setattr(owner, at[-1], Mock(side_effect=KeyboardInterrupt))
        lab.convert(steps, **options)


@pytest.mark.parametrize(
    ("options", "at"),
    [
        ({}, (Store, "put")),
        (WITHOUT_ACC, (Store, "put")),
        (WITHOUT_ACC, (MlflowClient, SqliteClient, "set_terminated")),
    ],
    ids=["extension", "replacement", "replacement at its end"],
)
def test_a_retry_finishes_an_interrupted_import_and_can_be_undone(lab, options, at, monkeypatch):
    _, original = worked_on(lab)
    interrupt(lab, monkeypatch, at, GROWN, **options)
    import_id = lab.convert(**options)
    assert sorted(lab.assert_has_everything(GROWN)["files"]) == ["2-train.log", "plots/notes.txt", "train.log"]
    lab.assert_verified(**options)
    lab.undo(import_id)
    assert lab.assert_has_everything(FIRST) == original


def test_a_dry_run_changes_nothing(lab, tmp_path, tmp_path_factory, monkeypatch):
    def everything():
        files = [
            one for folder in (tmp_path, *tmp_path_factory.getbasetemp().glob("server*")) for one in folder.rglob("*")
        ]
        return {one: one.is_file() and one.read_bytes() for one in files if one.name != "server.log"}

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    write_log(lab.log, 23)
    before = everything()
    lab.convert(dry_run=True)
    assert (lab.actions, everything() == before) == (["converted"], True)
    lab.convert(FIRST)
    import_id, before = lab.convert(GROWN), everything()
    lab.convert(dry_run=True, exclude=["*acc"], project="another")
    logbridge.undo(import_id, "mlflow", dry_run=True, **lab.place)
    assert (lab.actions, everything() == before) == (["replaced"], True)


def test_a_point_from_before_the_log_s_last_time_is_still_the_person_s(local_lab):
    """A log's clock may be ahead of the person's."""
    local_lab.convert(FIRST, year=2031)
    local_lab.add_everything(*local_lab.ids())
    local_lab.assert_verified()
    local_lab.convert(GROWN, year=2031)
    local_lab.assert_has_everything(GROWN)


def test_half_an_attachment_is_not_taken_for_a_person_s_file(local_lab, monkeypatch):
    interrupt(local_lab, monkeypatch, (Store, "put"), FIRST)
    local_lab.add_text(*local_lab.ids(), "train.log", "Names")
    local_lab.convert()
    assert local_lab.view(*local_lab.ids())["files"] == {"train.log": local_lab.log.read_text()}


def test_another_experiment_takes_a_new_run_and_undo_revives_the_old_one(local_lab):
    run_id, original = worked_on(local_lab)
    import_id = local_lab.convert(project="another")
    assert local_lab.ids() == []
    local_lab.undo(import_id)
    assert (local_lab.ids(), local_lab.view(run_id)) == ([run_id], original)


def test_undo_finds_the_old_copy_and_the_experiment_however_the_store_is_named(local_lab):
    run_id, _ = worked_on(local_lab)
    import_id = local_lab.convert(attach="none")
    out = Path(local_lab.place["tracking_uri"].removeprefix("sqlite:///")).parent
    assert [one.action for one in logbridge.undo(import_id, "mlflow", out=out)] == ["restored"]
    assert local_lab.ids() == [run_id]


def test_undo_leaves_a_fold_under_its_parent(local_lab):
    def parents():
        return [local_lab.client.get_run(one).data.tags["mlflow.parentRunId"] for one in local_lab.ids()]

    rows = (f"{fold},{n},{1 / (n + fold / 7):.4f}\n" for fold in (1, 2) for n in range(1, 6))
    local_lab.log.write_text("fold,epoch,loss\n" + "".join(rows))
    local_lab.convert()
    before = parents()
    local_lab.undo(local_lab.convert(tags={"team": "vision"}))
    assert parents() == before == [before[0]] * 2
