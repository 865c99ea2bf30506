"""Every command gets the same runs from the same files."""

import shutil
from pathlib import Path

import pytest
from archives import backfill, log_text, outcomes, put, verify

import logbridge


def test_folder_params_do_not_depend_on_the_command_or_the_folder_named(archive):
    log = put(archive / "lr=0.1,opt=sgd/seed=3/a/train.log", "Namespace(opt='adam', depth=2)\n" + log_text(1))
    for source in (log, log.parent, archive, archive / "**/*.log"):
        [run] = logbridge.read(source)
        assert run.params == {"lr": 0.1, "opt": "adam", "seed": 3, "depth": 2}
    assert outcomes(backfill(log.parent, out="out")) == {"a": "converted"}
    assert logbridge.convert(log, "jsonl", out="out").runs[0].outcomes[0].action == "unchanged"


def test_the_name_of_a_log_gives_params_only_if_it_is_the_name_of_the_run(archive):
    put(archive / "a/lr=0.1.log", log_text(1))
    put(archive / "b/train.log", log_text(2))
    put(archive / "b/eval_k=5.log", "nothing to see\n")
    assert [run.params for run in logbridge.read(archive)] == [{"lr": 0.1}, {}]


def test_verify_notices_that_a_stored_run_lacks_a_folder_param(archive):
    logbridge.convert(put(archive / "a/train.log", log_text(1)), "tensorboard", out="lr=0.1/out")
    (archive / "a").rename(archive / "lr=0.1")
    [row] = verify(archive, "tensorboard", out="lr=0.1/out").rows
    assert row.reason == "param lr is missing"


@pytest.mark.parametrize("source", ["archive", "archive/*/slurm-*.out"])
def test_read_joins_a_preempted_job_as_backfill_does(archive, source):
    first = put(archive / "jobs/slurm-1.out", log_text(1, range(10, 110, 10)))
    shutil.copy2(first, archive / "jobs/slurm-1b.out")
    put(archive / "jobs/slurm-2.out", log_text(1, range(110, 210, 10)))
    joined, _ = logbridge.read(source)
    assert joined.series["train/loss"].steps.tolist() == list(range(10, 210, 10))
    backfill(source, out="out")
    [stored] = logbridge.read(list(Path("out").rglob("*.events.jsonl")))
    assert (stored.id, len(stored.series["train/loss"])) == (joined.id, 20)


def test_globs_work_everywhere_and_a_real_name_wins(archive):
    for seed, name in enumerate(["a1.log", "a2.log", "a[12].log", "b.log"]):
        put(archive / name, log_text(seed))
    assert [run.name for run in logbridge.read("archive/a?.log")] == ["a1", "a2"]
    assert [one.run.name for one in logbridge.inspect("archive/a?.log").runs] == ["a1", "a2"]
    assert [run.name for run in logbridge.read("archive/a[12].log")] == ["a[12]"]
    report = logbridge.convert(["archive/c*", "archive/b*"], "jsonl")
    assert [run.name for run in report.runs] == ["b"]
    assert [failure.message for failure in report.failures] == ["archive/c*: nothing matches"]


def test_a_recipe_applies_to_its_part_of_a_folder(archive):
    put(archive / "a/train.log", log_text(1))
    put(archive / "b/train.log", log_text(2))
    recipe = put(archive / "b/logbridge.toml", 'exclude = ["*acc"]\n')
    found = [(len(one.curves), one.recipe and Path(one.recipe)) for one in logbridge.inspect(archive).runs]
    assert found == [(2, None), (1, recipe.absolute())]
