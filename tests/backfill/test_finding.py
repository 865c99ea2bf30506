import gzip
import os
import shutil
from pathlib import Path, PurePosixPath

import pytest
from archives import TRACKERS, backfill, command, log_text, loss, make_archive, outcomes, put, verify

import logbridge
from logbridge.loading.path_params import path_params


def stored(name):
    [run] = logbridge.read(f"{name}.events.jsonl")
    return run


def test_a_log_its_table_and_its_event_file_are_one_run(archive):
    put(archive / "vision/a/train.log", log_text(1))
    put(archive / "vision/a/metrics.csv", "step,loss\n" + "".join(f"{n},{loss(1, n)}\n" for n in range(10, 110, 10)))
    put(archive / "vision/a/config.yaml", "depth: 18\n")
    logbridge.convert(archive / "vision/a/train.log", "tensorboard", out="scratch")
    shutil.copy(next(Path("scratch").rglob("*tfevents*")), archive / "vision/a")
    [row] = backfill(archive).rows
    assert (row.name, row.outcome, len(row.files)) == ("vision/a", "converted", 4)
    assert stored("vision/a").params["depth"] == 18


def test_fifty_unrelated_job_logs_are_fifty_runs(archive):
    for job in range(50):
        put(archive / f"slurm-{7000 + job}.out", log_text(job, range(10, 60 + job * 10, 10)))
    assert outcomes(backfill(archive)) == {f"slurm-{7000 + job}": "converted" for job in range(50)}


def test_names_never_collide(archive):
    put(archive / "job.log", log_text(1) + log_text(2))
    put(archive / "job-1.log", log_text(3))
    put(archive / "a/Run/train.log", log_text(4))
    put(archive / "a/run/train.log", log_text(5))
    names = outcomes(backfill(archive))
    assert sorted(names) == ["a/Run", "a/run-2", "job-1", "job-1-2", "job-2"]
    assert stored("job-1").series["train/loss"].values[0] == loss(3, 10)


def test_several_roots_are_named_from_the_folder_that_they_share(archive):
    put(archive / "old/x/train.log", log_text(1))
    put(archive / "new/x/train.log", log_text(2))
    assert sorted(outcomes(backfill([archive / "old", archive / "new", archive / "new/x"]))) == ["new/x", "old/x"]


def test_a_single_run_folder_gives_its_own_name(archive):
    put(archive / "train.log", log_text(1))
    assert outcomes(backfill(archive)) == {"archive": "converted"}


@pytest.mark.parametrize("pattern", ["archive/*/keep-?", "archive/**/keep-*/train.log", "archive/x/keep-[12]"])
def test_globs(archive, pattern):
    for seed, name in enumerate(["keep-1", "keep-2", "other"]):
        put(archive / "x" / name / "train.log", log_text(seed))
    (archive / "x/other/loop").symlink_to("..")
    assert [name.removeprefix("x/") for name in outcomes(backfill(pattern))] == ["keep-1", "keep-2"]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_tar_and_zip_files_hold_the_same_runs_as_their_folder(archive, kind):
    runs = make_archive(archive, 3)
    packed = shutil.make_archive("packed", kind, archive)
    assert outcomes(backfill(packed)) == dict.fromkeys(runs, "converted")
    assert outcomes(backfill(archive)) == dict.fromkeys(runs, "unchanged")
    assert verify(packed).counts == {"same": 3}


def test_a_folder_and_a_zip_file_are_named_from_the_folder_that_they_share(archive):
    put(archive / "new/a/train.log", log_text(1))
    shutil.make_archive(archive / "old", "zip", put(Path("packed/b/train.log"), log_text(2)).parents[1])
    assert set(outcomes(backfill(["archive/new", "archive/old.zip"]))) == {"new/a", "old/b"}


def test_a_file_name_that_is_not_utf_8(archive):
    put(archive / os.fsdecode(b"caf\xe9.log"), log_text(1))
    done = command("backfill", archive, "--to", "tensorboard", "--to", "mlflow", "--to", "wandb", "--json")
    assert done.returncode == 0, done.stdout
    assert verify(archive, TRACKERS).counts == {"same": 3}


def test_a_damaged_file_beside_a_log_does_not_cost_the_run(archive):
    put(archive / "a/train.log", log_text(1))
    (archive / "a/stderr.log.gz").write_bytes(gzip.compress(b"warming up\n" * 20)[:25])
    [row] = backfill(archive).rows
    assert (row.outcome, [notice.kind for notice in row.notices]) == (
        "converted",
        ["damaged", "dropped"],
    )  # it stays an artifact


def test_a_glob_reaches_into_a_zip_file(archive):
    make_archive(archive, 3)
    assert len(backfill(f"zip://run-0[01]::{shutil.make_archive('packed', 'zip', archive)}").rows) == 2


@pytest.mark.parametrize("source", ["nowhere", "nowhere/*.log"])
def test_a_missing_source_is_an_error_before_anything_is_written(archive, source):
    make_archive(archive, 1)
    with pytest.raises(logbridge.SourceError, match="nowhere"):
        backfill([archive, source], out="out")
    assert not Path("out").exists()


def test_ignored_paths(archive):
    make_archive(archive, 3)
    assert list(outcomes(backfill(archive, ignore="run-0[01]/"))) == ["run-02"]
    assert list(outcomes(backfill("archive/*/train.log", ignore="run-0[12]/"))) == ["run-00"]


def test_an_encoding_applies_to_every_log_and_an_unknown_one_is_refused(archive):
    put(archive / "a.log", "").write_bytes(log_text(1).replace("acc", "准确率").encode("gbk"))
    backfill(archive, encoding="gbk")
    assert any("准确率" in name for name in stored("a").series)
    with pytest.raises(logbridge.SettingsError, match="encoding"):
        backfill(archive, encoding="nope")


def test_a_recipe_in_the_archive_applies_to_its_paths(archive):
    make_archive(archive, 2)
    put(archive / "logbridge.toml", '[path."run-01/"]\nexclude = ["*acc"]\n')
    backfill(archive)
    assert [len(stored(name).series) for name in ("run-00", "run-01")] == [2, 1]


def test_templates_and_folder_params(archive):
    put(archive / "vision/lr=0.1,opt=adam/seed=3/train.log", "Namespace(opt='adamw', depth=2)\n" + log_text(1))
    backfill(archive, name="{1}-{-1}", tags={"from": "{root}/{0}", "rate": "{lr}", "deep": "{7}"}, params={"gpu": "a"})
    run = stored("lr=0.1,opt=adam-seed=3")
    assert run.params == {"lr": 0.1, "opt": "adamw", "seed": 3, "depth": 2, "gpu": "a"}
    assert run.tags == {"from": "archive/vision", "rate": "0.1", "deep": ""}


def test_a_template_that_gives_one_name_twice_numbers_it(archive):
    make_archive(archive, 3)
    assert list(outcomes(backfill(archive, name="{root}"))) == ["archive", "archive-2", "archive-3"]


@pytest.mark.parametrize("template", ["{paht}", "{path.__class__}"])
def test_a_field_that_no_path_fills_is_refused(archive, template):
    make_archive(archive, 1)
    with pytest.raises(logbridge.SettingsError, match="no path fills"):
        backfill(archive, name=template)


@pytest.mark.parametrize(
    ("path", "params"),
    [
        ("lr=1e-3/seed=1/lr=0.5", {"lr": 0.5, "seed": 1}),
        ("+model.depth=50,ema=True", {"model.depth": 50, "ema": True}),
        ("batch_size=32_learning_rate=1e-4", {"batch_size": 32, "learning_rate": 1e-4}),
        ("model=resnet_50_opt=sgd-wd=0", {"model": "resnet_50", "opt": "sgd", "wd": 0}),
        ("fit_3f9c1_00004_4_gamma=0.99,n=007_2024-03-01_10-15-00", {"gamma": 0.99, "n": "007"}),
        ("plain/=/a=/=b/x=nan", {"x": "nan"}),
    ],
)
def test_params_from_folder_names(path, params):
    assert path_params(PurePosixPath(path)) == params
