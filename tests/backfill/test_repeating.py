import shutil
from pathlib import Path

import pytest
from archives import backfill, log_text, make_archive, outcomes, put, verify
from mlflow import MlflowClient

import logbridge
from logbridge.archive import schedule

DESTINATIONS = ["tensorboard", "mlflow", "wandb", "jsonl", "csv"]


def written(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file() and ".logbridge" not in str(path))


def mlflow_runs():
    client = MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}")
    runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    return client, {run.info.run_name: run for run in runs}


@pytest.mark.parametrize("to", DESTINATIONS)
def test_a_second_import_does_only_what_has_changed(archive, to, parsed):
    make_archive(archive, 3)
    put(archive / "notes.txt", "Remember to book the cluster.\n")
    assert backfill(archive, to, out="out").counts == {"converted": 3, "not a log": 1}
    parsed.clear()
    assert backfill(archive, to, out="out").counts == {"unchanged": 3, "not a log": 1}
    assert parsed == []

    with (archive / "run-00/train.log").open("a") as log:
        log.write(log_text(0, [110, 120]))
    put(archive / "run-01/train.log", log_text(77))
    changes = backfill(archive, to, out="out")
    assert [row.outcome for row in changes.rows] == ["not a log", "extended", "converted", "unchanged"]
    assert backfill(archive, to, out="out", exclude="*acc").counts == {"replaced": 3, "not a log": 1}
    assert verify(archive, to, out="out", exclude="*acc").counts == {"same": 3, "not a log": 1}


def test_a_moved_archive_is_unchanged_without_the_cache(archive, parsed, tmp_path):
    make_archive(archive, 3)
    backfill(archive)
    shutil.rmtree(tmp_path / ".cache")
    parsed.clear()
    assert backfill(archive.rename("moved")).counts == {"unchanged": 3}
    assert parsed == []


def test_a_damaged_cache_changes_nothing(archive, tmp_path):
    make_archive(archive, 2)
    backfill(archive, "csv")
    [cache] = (tmp_path / ".cache").rglob("*.sqlite")
    cache.write_text("not a database" * 100)
    assert backfill(archive).counts == {"converted": 2}


def test_a_run_that_left_the_destination_comes_back(archive):
    make_archive(archive, 2)
    backfill(archive, "tensorboard")
    shutil.rmtree("runs/run-01")
    assert outcomes(backfill(archive, "tensorboard")) == {"run-00": "unchanged", "run-01": "converted"}


@pytest.mark.parametrize("jobs", [1, 2])
def test_copies_of_a_log_are_one_run_unless_their_folders_state_other_params(archive, jobs):
    for folder in ("a", "b", "lr=1", "lr=2"):
        put(archive / folder / "train.log", log_text(1))
    assert backfill(archive, jobs=jobs).counts == {"converted": 3, "unchanged": 1}
    assert [(row.name, row.reason) for row in backfill(archive).rows] == [
        ("a", None),
        ("b", "a copy of a"),
        ("lr=1", None),
        ("lr=2", None),
    ]


@pytest.mark.parametrize("to", DESTINATIONS)
def test_own_output_inside_the_archive_is_not_imported(archive, to, monkeypatch):
    runs = make_archive(archive, 2)
    monkeypatch.chdir(archive)
    backfill(".", to)
    for again in (to, "jsonl" if to != "jsonl" else "csv"):
        assert [row.name for row in backfill(".", again).rows if row.destination] == list(runs)


def test_runs_that_wait_beyond_the_room_for_them_are_read_again(archive, monkeypatch):
    monkeypatch.setattr(schedule, "HELD_POINTS", 30)
    for job in range(4):
        put(archive / f"job-{job}.out", log_text(job))
    assert backfill(archive).counts == {"converted": 4}
    assert verify(archive).counts == {"same": 4}


def test_a_dry_run_says_what_would_happen_and_writes_nothing(archive):
    make_archive(archive, 1)
    backfill(archive, out="out")
    before = written("out")
    make_archive(archive, 2)
    report = backfill(archive, out="out", dry_run=True)
    assert [(row.outcome, row.points, row.files) for row in report.rows] == [
        ("unchanged", 20, [str(archive / "run-00/train.log")]),
        ("converted", 20, [str(archive / "run-01/train.log")]),
    ]
    assert (report.import_id, written("out")) == (None, before)


def test_limit_takes_the_first_runs_each_time(archive):
    make_archive(archive, 6)
    put(archive / "notes.txt", "no numbers\n")
    put(archive / "run-01/train.log", log_text(50) + log_text(51) + log_text(52))
    for outcome in ("converted", "unchanged"):
        rows = backfill(archive, limit=3, jobs=1).rows
        assert [(row.name, row.outcome) for row in rows[1:]] == [
            (n, outcome) for n in ("run-00", "run-01-1", "run-01-2")
        ]
    assert backfill(archive).counts == {"not a log": 1, "unchanged": 3, "converted": 5}


def test_min_points_and_max_points(archive):
    make_archive(archive, 1, range(1, 500))
    put(archive / "short/train.log", log_text(9, [10, 20, 30, 40]))
    options = {"min_points": 10, "max_points": 20}
    rows = backfill(archive, **options).rows
    assert [(row.outcome, row.reason) for row in rows] == [("converted", None), ("not a log", "fewer than 10 points")]
    assert rows[0].points <= 40
    assert verify(archive, **options).ok
    assert backfill(archive).counts == {"replaced": 1, "converted": 1}


def test_a_pattern_that_matches_nowhere_writes_nothing(archive):
    make_archive(archive, 3)
    with pytest.raises(logbridge.SettingsError, match="matches no line"):
        backfill(archive, out="out", patterns="G {step} ~ {g}")
    assert written("out") == []
    put(archive / "z.log", "G 1 ~ 0.5\nG 2 ~ 0.4\n")
    put(archive / "logbridge.toml", """[path."z.log"]\npatterns = ['G {step} ~ {g}']\n""")
    assert backfill(archive, out="trial", limit=1).counts == {"converted": 1}
    (archive / "logbridge.toml").unlink()
    for outcome in ("converted", "unchanged"):
        assert backfill(archive, out="out", patterns="G {step} ~ {g}").counts == {outcome: 4}


def test_what_a_person_did_in_mlflow_stays(archive):
    make_archive(archive, 2)
    backfill(archive, "mlflow")
    client, runs = mlflow_runs()
    added = {"verdict": "best", "mlflow.note.content": "Used in the paper."}
    for name, value in added.items():
        client.set_tag(runs["run-00"].info.run_id, name, value)
    client.delete_run(runs["run-01"].info.run_id)
    assert outcomes(backfill(archive, "mlflow")) == {"run-00": "unchanged", "run-01": "deleted"}
    assert outcomes(backfill(archive, "mlflow", step_scale=2)) == {"run-00": "replaced", "run-01": "deleted"}
    [run] = mlflow_runs()[1].values()
    assert run.data.tags["verdict"] == "best" and added["mlflow.note.content"] in run.data.tags["mlflow.note.content"]
    assert verify(archive, "mlflow", step_scale=2).counts == {"same": 1, "deleted": 1}


def test_a_project_template_makes_an_experiment_for_each(archive):
    for seed, path in enumerate(["speech/a", "vision/a", "vision/b"]):
        put(archive / path / "train.log", log_text(seed))
    report = backfill(archive, "mlflow", project="{0}")
    client, runs = mlflow_runs()
    homes = {name: client.get_experiment(run.info.experiment_id).name for name, run in runs.items()}
    assert homes == {"speech/a": "speech", "vision/a": "vision", "vision/b": "vision"}
    assert backfill(archive, "mlflow", project="{0}").counts == {"unchanged": 3}
    assert verify(archive, "mlflow", project="{0}").counts == {"same": 3}
    assert len(logbridge.undo(report.import_id, "mlflow")) == 3


def test_a_run_of_the_destinations_own_is_already_tracked(archive):
    make_archive(archive, 1)
    uri = f"sqlite:///{archive / 'mlflow.db'}"
    client = MlflowClient(uri)
    run_id = client.create_run("0", run_name="live").info.run_id
    for step in range(3):
        client.log_metric(run_id, "loss", 1 / (step + 1), step=step)
    report = backfill(archive, "mlflow", tracking_uri=uri)
    assert report.counts == {"already tracked": 1, "converted": 1}
    assert sorted(outcomes(backfill(archive, "tensorboard"))) == ["mlflow.db/live", "run-00"]
