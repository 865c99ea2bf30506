"""A run's folder gives one run, with each curve once."""

import gzip
import json
import pickle
from pathlib import PurePosixPath

import pytest
from files.helpers import CURVES, LOSS, ROWS, VAL_LOSS, as_csv, as_jsonl, as_log, curves, messages, only_run, save

import logbridge
from logbridge.model.errors import NoCurvesError
from logbridge.sources.grouping import group_files
from logbridge.sources.layout import run_name

OTHER_ROWS = [row | {"train_loss": row["train_loss"] + 0.5, "val_loss": row["val_loss"] + 0.25} for row in ROWS]
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\nRuntimeError: out of memory\n'


@pytest.fixture
def folder(tmp_path):
    def make(files):
        for name, content in files.items():
            save(tmp_path / "trial" / name, content)
        return tmp_path / "trial"

    return make


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("sweep/wide.log", "wide"),
        ("wide/train.log", "wide"),
        ("wide/logs/training_log.csv", "wide"),
        ("wide/log_rank0.txt", "wide"),
        ("wide/checkpoint-500/trainer_state.json", "wide"),
        ("wide/train/events.out.tfevents.1.host", "wide"),
        ("wide/lightning_logs/version_2/metrics.csv", "wide_version_2"),
        ("outputs/2024-03-01/10-30-00/main.log", "2024-03-01_10-30-00"),
        ("sweep/slurm-81.out", "slurm-81"),
        ("sweep/lr0.01.log.1", "lr0.01"),
        ("unet/fold_3/training_log_2024_1_31_9_30_00.txt", "unet_fold_3"),
        ("train.log", "train"),
    ],
)
def test_names(path, name):
    assert run_name(PurePosixPath(path)) == name


@pytest.mark.parametrize(
    "groups",
    [
        ["a/train.log a/config.yaml a/checkpoint-5/trainer_state.json a/.hydra/config.yaml", "b/train.log"],
        [f"slurm-{job}.err slurm-{job}.out" for job in range(50)],
        ["job.e17 job.o17", "job.e18 job.o18"],
        ["x_rank0.log x_rank1.log", "y.log y.log.1 y.log.2.gz"],
        ["a/0301.log a/digits.csv", "b/0301.log", "b/0302.log"],
        ["lora_rank4.log", "lora_rank8.log"],
        ["a/rank1.log a/rank2.log", "lora/rank1.log", "lora/rank2.log", "b/svd_rank1.log", "b/svd_rank2.log"],
        ["focal_loss/gru.csv", "dice_loss/gru.csv", "clients/acme.csv", "clients/globex.csv"],
        ["a/out.log a/wandb/run-20240101_000000-x/files/output.log a/wandb/run-20240101_000000-x/run-x.wandb"],
        ["a/nohup.out a/out/metrics.csv a/out/hparams.yaml"],
        ["lightning_logs/version_0/metrics.csv", "lightning_logs/version_1/metrics.csv"],
    ],
)
def test_files_are_grouped_by_their_names(groups):
    noise = ["a/model.safetensors", "a/train.py", "a/tokenizer.json", "c/config.yaml"]
    found = group_files(PurePosixPath(path) for path in " ".join(groups + noise).split())
    assert {frozenset(map(str, files)) for files in found.values()} == {frozenset(group.split()) for group in groups}


def test_each_curve_comes_once_from_the_more_precise_file(folder):
    printed = [{name: round(value, 2) for name, value in row.items()} | {"grad_norm": row["epoch"] / 8} for row in ROWS]
    run = only_run(
        folder({"train.log": as_log(printed), "metrics.csv": as_csv(ROWS), "history.json": json.dumps(ROWS)})
    )
    assert (run.name, curves(run)) == ("trial", CURVES | {"grad_norm": {n: n / 8 for n in range(1, 7)}})
    assert run.origins["grad_norm"].name == "train.log"


def test_curves_by_epoch_move_to_the_steps_of_the_finer_file(folder):
    steps = [
        {"step": step, "loss": 1 / step} | ({"val_loss": VAL_LOSS[step // 5 - 1]} if step % 5 == 0 else {})
        for step in range(1, 31)
    ]
    epochs = [{"epoch": row["epoch"], "val_loss": row["val_loss"], "val_f1": row["train_loss"]} for row in ROWS]
    found = curves(only_run(folder({"log.jsonl": as_jsonl(steps), "results.csv": as_csv(epochs)})))
    assert set(found) == {"train/loss", "val/loss", "val/f1"}
    assert found["val/f1"] == dict(zip(range(5, 31, 5), LOSS, strict=True))


def test_files_that_disagree_are_separate_runs(folder):
    files = {"metrics.csv": ROWS, "second_try.csv": OTHER_ROWS}
    runs = logbridge.read(
        folder(
            {
                name: as_csv([row | {"epsilon": 1 / row["epoch"], "loss_weight": 2} for row in rows])
                for name, rows in files.items()
            }
        )
    )
    assert {run.name: run.series["val/loss"].values[0] for run in runs} == {"trial": 0.988, "second_try": 1.238}


def test_checkpoints_repeat_one_history(folder):
    history = [{"step": step, "loss": loss} for step, loss in enumerate(LOSS, 1)]
    states = {n: json.dumps({"global_step": n, "max_steps": 6, "log_history": history[:n]}) for n in (1, 4, 6)}
    files = {f"checkpoint-{n}/trainer_state.json": state for n, state in states.items()}
    run = only_run(
        folder(files | {"checkpoint-6/config.json": '{"hidden_size": 8}', "all_results.json": '{"epoch": 1}'})
    )
    assert (curves(run), run.status) == ({"train/loss": CURVES["train/loss"]}, "finished")
    assert run.params == {"max_steps": 6, "hidden_size": 8}


def test_the_console_goes_on_past_the_last_checkpoint(folder):
    run = only_run(folder({"metrics.csv": as_csv(ROWS[:5]), "train.log": as_log(ROWS[2:])}))
    assert curves(run) == CURVES


@pytest.mark.parametrize(
    "names", [("log.txt", "log_rank1.txt"), ("workerlog.0", "workerlog.1"), ("rank0/a.log", "rank1/a.log")]
)
def test_ranks_add_only_the_curves_that_differ(folder, names):
    second = [row | {"train_loss": other["train_loss"]} for row, other in zip(ROWS, OTHER_ROWS, strict=True)]
    found = curves(only_run(folder(dict(zip(names, [as_log(ROWS), as_log(second)], strict=True)))))
    assert found == CURVES | {"rank1/train/loss": {row["epoch"]: row["train_loss"] for row in second}}


def test_ranks_without_the_first(folder):
    run = only_run(folder({"rank1.log": as_log(ROWS), "rank2.log": as_log(ROWS)}))
    assert (run.name, curves(run)) == ("trial", CURVES)


def test_standard_error_tells_how_the_job_ended(folder):
    run = only_run(folder({"job-7.out": as_log(ROWS), "job-7.err": TRACEBACK}))
    assert (run.name, curves(run), run.status) == ("job-7", CURVES, "failed")
    assert "out of memory" in run.notes[-1].text
    assert [file.name for file in run.files] == ["job-7.out", "job-7.err"]


def test_a_rotated_log_is_read_oldest_first(folder):
    parts = {"app.log.10.gz": gzip.compress(as_log(ROWS[:2]).encode()), "app.log.2": as_log(ROWS[2:4]).rstrip()}
    run = only_run(folder(parts | {"app.log": as_log(ROWS[4:])}))
    assert (run.name, curves(run), "".join(run.files[0].text())) == ("app", CURVES, as_log(ROWS))


@pytest.mark.parametrize("is_link", [True, False])
def test_an_old_wandb_folder_and_its_latest_run_count_once(folder, is_link):
    history = [{"_step": n, "loss": loss} for n, loss in enumerate(LOSS)]
    files = {
        "wandb-history.jsonl": as_jsonl(history),
        "wandb-summary.json": json.dumps(history[-1] | {"best": 7}),
        "config.yaml": "wandb_version: 1\n_wandb:\n  value: {}\nlr:\n  desc: null\n  value: 0.5\n",
    }
    homes = ["run-20200101_000000-abc", "latest-run"][: 2 - is_link]
    root = folder({f"wandb/{home}/{name}": content for name, content in files.items() for home in homes})
    if is_link:
        (root / "wandb/latest-run").symlink_to(homes[0])
    run = only_run(root)
    assert (curves(run), run.params) == ({"loss": dict(enumerate(LOSS)), "best": {5: 7}}, {"lr": 0.5})
    assert "final values only" not in messages(run)


def test_yaml_is_inert_and_pickles_are_not_opened(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    hparams = f"""
    lr: 3e-4
    made: !!python/object/apply:os.mkdir ["{tmp_path / "evaluated"}"]
    args: !!python/object:argparse.Namespace {{depth: 2, betas: !!python/tuple [0.9, 0.99]}}
    act: !!python/name:torch.nn.GELU ''
    day: 2024-01-01
    """
    files = {"metrics.csv": as_csv(ROWS), "hparams.yaml": hparams, "training_args.bin": pickle.dumps(Trap())}
    assert only_run(folder(files | {".hydra/config.yaml": "data: {name: digits}"})).params == {
        "lr": 3e-4,
        "made": [str(tmp_path / "evaluated")],
        "args.depth": 2,
        "args.betas": [0.9, 0.99],
        "act": "torch.nn.GELU",
        "day": "2024-01-01",
        "data.name": "digits",
    }
    assert [path.name for path in tmp_path.iterdir()] == ["trial"]


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    "damaged",
    [{"config.yaml": "a: [1"}, {"config.yaml": BOMB}, {"params.json": "{"}, {"log.gz": b"\x1f\x8b" + b"x" * 40}],
)
def test_a_damaged_file_is_a_notice(folder, damaged):
    run = only_run(folder({"metrics.csv": as_csv(ROWS)} | damaged))
    assert curves(run) == CURVES
    assert next(iter(damaged)) in messages(run)


def test_a_folder_of_runs_gives_each_its_own_name(folder):
    runs = logbridge.read(folder({"adam/base/train.log": as_log(ROWS), "sgd/base/train.log": as_log(OTHER_ROWS)}))
    assert [run.name for run in runs] == ["adam/base", "sgd/base"]


def test_settings_stay_with_their_own_run(folder):
    files = {"train/results.csv": as_csv(ROWS), "train2/results.csv": as_csv(OTHER_ROWS)}
    runs = logbridge.read(folder(files | {"train/args.yaml": "lr: 1\nold: 1", "train2/args.yaml": "lr: 2"}))
    assert {run.name: run.params for run in runs} == {"trial_train": {"lr": 1, "old": 1}, "trial_train2": {"lr": 2}}


def test_the_runs_that_logbridge_wrote_count_only_without_their_logs(folder):
    root = folder({"a.csv": as_csv(ROWS), "b.csv": as_csv(OTHER_ROWS)})
    logbridge.convert(root, to="tensorboard", out=root / "runs", tags={"team": "vision"})
    assert [run.format for run in logbridge.read(root)] == ["table", "table"]
    assert [(run.name, run.tags["team"]) for run in logbridge.read(root / "runs")] == [("a", "vision"), ("b", "vision")]


def test_a_folder_without_a_run(folder):
    with pytest.raises(NoCurvesError, match="in this folder"):
        logbridge.read(folder({"config.yaml": "lr: 1", "notes.txt": "hello", "empty.log": ""}))
