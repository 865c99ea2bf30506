"""An archive gives one well-named run for each training, whichever command reads it."""

import json
import shutil
from pathlib import Path

import pytest
from archives import backfill, command, log_text, loss, outcomes, put, verify
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from wandb.proto.wandb_internal_pb2 import Record

import logbridge
from logbridge.codecs.wandb import framed
from logbridge.config import plugins

STEPS = range(10, 110, 10)
EVALUATION = "Scores: {'eval_loss': 0.4137, 'eval_accuracy': 0.8712, 'epoch': 3.0}\n"


def table(seed, name="loss", steps=STEPS):
    return f"step,{name}\n" + "".join(f"{step},{loss(seed, step)}\n" for step in steps)


def events(folder, curves, opened=1700000000, steps=STEPS):
    """An event file with a curve for each tag and seed."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"events.out.tfevents.{opened}.host.7.0").open("wb") as file:
        writer = RecordWriter(file)
        for step in steps:
            values = [{"tag": tag, "simple_value": loss(seed, step)} for tag, seed in curves.items()]
            writer.write(
                Event(wall_time=opened + step + 0.25, step=step, summary={"value": values}).SerializeToString()
            )


def notebook(text):
    cell = {"cell_type": "code", "outputs": [{"output_type": "stream", "text": text}]}
    return json.dumps({"cells": [cell], "nbformat": 4})


def imported(archive, **options):
    """The runs that a backfill stores, by name. `read` must find the same ones."""
    report = backfill(archive, out="out", **options)
    assert report.ok, report.rows
    runs = {run.name: run for path in Path("out").rglob("*.events.jsonl") for run in logbridge.read(path)}
    assert sorted(sorted(run.series) for run in logbridge.read(archive, **options)) == sorted(
        sorted(run.series) for run in runs.values()
    )
    return runs


def rules_of(archive):
    runs = logbridge.inspect(archive, why=True).to_json()["runs"]
    return [(Path(one["file"]).name, one["verdict"], one["rule"]) for run in runs for one in run["grouping"]]


def test_a_jobs_subfolders_belong_to_it(archive):
    put(archive / "job/.hydra/config.yaml", "lr: 0.03\n")
    put(archive / "job/scores.csv", table(1))
    events(archive / "job/board", {"server/loss": 1})
    put(archive / "job/probes/linear.csv", table(9, "probe_loss"))
    for client in range(2):
        put(archive / f"job/clients/client_progress_{client}.csv", table(client + 2))
    [(name, run)] = imported(archive).items()
    assert (name, run.params) == ("job", {"lr": 0.03})
    assert {name.removesuffix("train/loss") for name in run.series} >= {"", "client_0/", "client_1/"}
    assert len(run.series) == 4


def test_the_folds_and_models_of_a_job_stay_apart_and_get_its_params(archive):
    put(archive / "job/.hydra/config.yaml", "lr: 0.03\n")
    folders = ["fold_0", "fold_1", "resnet", "vgg"]
    for seed, folder in enumerate(folders):
        put(archive / "job" / folder / "metrics.csv", table(seed))
    assert {name: run.params for name, run in imported(archive).items()} == {f"job/{n}": {"lr": 0.03} for n in folders}


@pytest.mark.parametrize(("beside", "params"), [("notes.md", {"lr": 0.5}), ("requirements.txt", {})])
def test_a_projects_settings_are_not_those_of_its_old_runs(archive, beside, params):
    put(archive / "config.yaml", "lr: 0.5\n")
    put(archive / beside, "")
    for seed in range(2):
        put(archive / f"lightning_logs/version_{seed}/metrics.csv", table(seed))
    assert [run.params for run in imported(archive).values()] == [params, params]


def test_fairseqs_folders(archive):
    for seed, folder in enumerate(["train", "train_inner", "valid", "valid1"]):
        events(archive / "wmt" / folder, {"loss": seed})
    assert set(imported(archive)["wmt"].series) == {"train/loss", "train_inner/loss", "val/loss", "valid1/loss"}


def test_writers_that_one_process_opened_together(archive):
    events(archive / "gan/gen", {"g_loss": 1})
    events(archive / "gan/dis", {"d_loss": 2})
    events(archive / "sweep/adam", {"loss": 3})
    events(archive / "sweep/sgd", {"loss": 4})
    assert set(imported(archive)) == {"gan", "sweep/adam", "sweep/sgd"}
    assert [run.name for run in logbridge.read(archive / "gan")] == ["gan"]


def test_files_for_each_split_and_downloads_for_each_tag(archive):
    for seed, name in enumerate(["adam_train", "adam_val", "sgd_train", "sgd_val"]):
        put(archive / f"split/{name}.csv", table(seed))
    for seed, name in enumerate(["a-tag-loss", "a-tag-acc", "b-tag-loss", "b-tag-acc"], 4):
        rows = "".join(f"{1.7e9 + seed + step},{step},{loss(seed, step)}\n" for step in STEPS)
        put(archive / f"board/run-{name}.csv", "Wall time,Step,Value\n" + rows)
    splits, tags = {"train/loss", "val/loss"}, {"loss", "acc"}
    found = {name: set(run.series) for name, run in imported(archive).items()}
    assert found == {"split/adam": splits, "split/sgd": splits, "board/a": tags, "board/b": tags}


@pytest.mark.parametrize(("values", "count"), [((1.734519, 1.402277), 1), ((0.5, 0.25), 2)])
def test_a_few_values_join_two_files_only_if_they_have_many_digits(archive, values, count):
    put(archive / "first.csv", "round,test_loss\n" + "".join(f"{n},{v}\n" for n, v in enumerate(values, 1)))
    put(archive / "second.ipynb", notebook("".join(f"round {n} loss {v}\n" for n, v in enumerate(values, 1))))
    assert len(imported(archive)) == count


def test_sacreds_folder_is_one_run_although_its_console_prints_averages(archive):
    put(archive / "1/info.json", json.dumps({"loss": [{"value": loss(1, n)} for n in STEPS], "loss_T": [*STEPS]}))
    put(archive / "1/config.json", '{"seed": 3}')
    put(archive / "1/cout.txt", "".join(f"step {step} loss {loss(2, step)}\n" for step in STEPS))
    run = imported(archive)["1"]
    assert set(run.series) == {"train/loss", "cout/train/loss"}
    assert run.series["train/loss"].steps.tolist() == [*STEPS]
    assert ("cout.txt", "joined", "layout") in rules_of(archive)


def test_a_last_point_that_differs_doubles_no_curve(archive):
    put(archive / "a/results.csv", table(1, "val_f1", STEPS[:-1]) + "100,0.77\n")
    events(archive / "a", {"metrics/score": 1})
    assert len(imported(archive)["a"].series) == 1


def test_one_wandb_id_in_two_folders(archive):
    for day, steps in enumerate([range(5), range(5, 10)]):
        rows = [{"_step": n, "loss": loss(1, n), "_runtime": n, "_timestamp": 1.7e9 + day * 9e4 + n} for n in steps]
        put(
            archive / f"wandb/offline-run-2024010{day + 1}_100000-job42/wandb-history.jsonl",
            "\n".join(map(json.dumps, rows)),
        )
    [run] = imported(archive).values()
    assert run.series["loss"].steps.tolist() == [*range(10)]


@pytest.mark.parametrize(("run_id", "first", "count"), [("job42", 5, 1), ("job43", 5, 2), ("job42", 0, 2)])
def test_one_wandb_id_resumed_in_another_jobs_folder(archive, run_id, first, count):
    for job, (own_id, start) in enumerate([("job42", 0), (run_id, first)]):
        records = [Record(run={"run_id": own_id, "project": "p", "start_time": {"seconds": 1700000000 + 9000 * job}})]
        for step in range(start, start + 5):
            row = {"_step": step, "loss": loss(job, step), "_timestamp": 1.7e9 + 9000 * job + step}
            items = [{"key": key, "value_json": str(value)} for key, value in row.items()]
            records.append(Record(history={"item": items, "step": {"num": step}}))
        file = put(archive / f"job{job}/wandb/offline-run-2024010{job + 1}_100000-{own_id}/run-{own_id}.wandb", "")
        file.write_bytes(b"".join(framed([record.SerializeToString() for record in records])))
    assert [len(run.series["loss"]) for run in imported(archive).values()] == [10 // count] * count


@pytest.fixture
def twins(archive):
    """A notebook with two trainings, the first of which also has a table elsewhere."""
    put(archive / "notebooks/tune.ipynb", notebook(log_text(1) + log_text(2).replace("acc 0.", "acc 0.1")))
    put(archive / "runs/a/metrics.csv", table(1))
    put(archive / "runs/b/metrics.csv", table(5))
    return archive


def test_a_training_that_two_folders_record_is_one_run(twins, monkeypatch, tmp_path):
    runs = imported(twins)
    assert set(runs) == {"runs/a", "runs/b", "notebooks/tune-2"}
    assert len(runs["runs/a"].series) == 2
    assert ("tune.ipynb", "joined", "twin") in rules_of(twins)
    assert verify(twins, out="out").counts == {"same": 3}
    assert backfill(twins, out="out").counts == {"unchanged": 3}
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    assert backfill(twins, out="out").counts == {"unchanged": 3}


def test_a_second_record_that_comes_later_doubles_nothing(twins):
    aside = (twins / "runs/a").rename("aside")
    assert len(imported(twins)) == 3
    aside.rename(twins / "runs/a")
    assert len(imported(twins)) == 3


def test_a_copy_of_a_log_that_was_merged_with_a_table(archive):
    put(archive / "a/metrics.csv", table(1))
    shutil.copy(put(archive / "a/train.log", log_text(1)), put(archive / "backup/old.log", ""))
    assert list(imported(archive)) == ["a"]


def test_seeded_repeats_and_other_params_are_no_twins(archive):
    events(archive / "a", {"loss": 1})
    events(archive / "b", {"loss": 1}, opened=1800000000)
    put(archive / "seed=1/train.log", log_text(2))
    put(archive / "seed=2/metrics.csv", table(2))
    assert len(imported(archive)) == 4


def columns(steps=STEPS, **seeds):
    rows = ([step, *(loss(seed, step) for seed in seeds.values())] for step in steps)
    return "".join(",".join(map(str, row)) + "\n" for row in [["step", *seeds], *rows])


def printed(steps=STEPS, **seeds):
    return "".join(f"step {n} " + " ".join(f"{k} {loss(seed, n)}" for k, seed in seeds.items()) + "\n" for n in steps)


@pytest.mark.parametrize("names", [("plain.log", "ema.csv"), ("a/train.log", "b/metrics.csv")])
@pytest.mark.parametrize(("validation", "count"), [(4, 1), (5, 2)])
def test_seeded_runs_whose_validation_differs_stay_apart(archive, names, validation, count):
    shared = {"train_loss": 1, "train_mae": 2, "train_rmse": 3}
    put(archive / names[0], printed(**shared, val_loss=4))
    put(archive / names[1], columns(**shared, val_loss=validation))
    assert len(imported(archive)) == count


@pytest.mark.parametrize(
    ("log", "record", "count"),
    [("vit", "resnet", 2), ("net_adam", "net_sgd", 2), ("train", "metrics", 1), ("slurm-71", "resnet", 1)],
)
def test_a_log_and_a_table_at_different_paces_join_unless_their_names_differ(archive, log, record, count):
    put(archive / f"a/{log}.log", printed(range(1, 30), loss=1))
    put(archive / f"a/{record}.csv", table(2))
    assert len(imported(archive)) == count


@pytest.mark.parametrize(("epochs", "count"), [(5, 2), ("10.0", 1), (-1, 1)])
def test_a_second_record_has_the_same_settings(archive, epochs, count):
    put(archive / "a/train.log", printed(STEPS[:5], loss=1))
    put(archive / "a/config.json", json.dumps({"epochs": epochs, "output_dir": "a"}))
    put(archive / "b/metrics.csv", table(1))
    put(archive / "b/config.json", json.dumps({"epochs": 10, "output_dir": "b"}))
    assert len(imported(archive)) == count


@pytest.mark.parametrize("clients", [("lima", "oslo"), ("client_0", "client_1")])
def test_a_federated_job_is_one_run_with_its_folders_name(archive, clients):
    put(archive / "fed/config.yaml", "rounds: 10\n")
    put(archive / "fed/server.csv", table(1))
    for seed, client in enumerate(clients, 2):
        put(archive / f"fed/clients/{client}.csv", table(seed))
    assert set(imported(archive)["fed"].series) == {"train/loss", *(f"{one}/train/loss" for one in clients)}
    assert [run.name for run in logbridge.read(archive)] == ["fed"]


@pytest.mark.parametrize(("in_log", "in_table"), [(STEPS, STEPS[:7]), (STEPS[:7], STEPS[2:]), (STEPS, STEPS)])
def test_a_percentage_and_its_fraction_are_one_curve(archive, in_log, in_table):
    put(archive / "a/train.log", "".join(f"step {n} val_acc {100 * n / (n + 7):.2f}%\n" for n in in_log))
    put(archive / "a/metrics.csv", "step,val_acc\n" + "".join(f"{n},{n / (n + 7)}\n" for n in in_table))
    [curve] = imported(archive)["a"].series.values()
    assert curve.values / curve.values[-1] == pytest.approx([1.07 * n / (n + 7) for n in STEPS], abs=1e-3)


def test_downloads_in_a_folder_for_each_tag(archive):
    for seed, name in enumerate(["loss/gru", "acc/gru", "loss/lstm", "acc/lstm"]):
        rows = "".join(f"{1.7e9 + seed // 2 * 500 + step},{step},{loss(seed, step)}\n" for step in STEPS)
        put(archive / f"{name}.csv", "Wall time,Step,Value\n" + rows)
    found = {name: set(run.series) for name, run in imported(archive).items()}
    assert found == {"gru": {"loss", "acc"}, "lstm": {"loss", "acc"}}


def test_a_fresh_start_whose_first_episode_is_longer_is_no_resume(archive):
    events(archive / "rl", {"reward": 1})
    events(archive / "rl", {"reward": 2}, opened=1800000000, steps=range(12, 112, 10))
    assert len(imported(archive)) == 2


def test_long_prose_is_not_parsed_but_a_log_after_a_long_preamble_is(archive):
    prose = "It was the best of times, it was the worst of times.\n" * 3000
    put(archive / "book.txt", prose)
    put(archive / "late.txt", prose + log_text(1, range(10, 1000, 10)))
    assert [row.reason for row in backfill(archive).rows] == ["a data file", None]


def test_a_shared_curve_of_nan_joins_nothing(archive):
    for seed in range(2):
        history = [{"step": step, "loss": loss(seed, step), "eval_loss": float("nan")} for step in STEPS]
        put(archive / f"a/checkpoint-{seed}/trainer_state.json", json.dumps({"log_history": history}))
    assert len(imported(archive)) == 2


def test_thinned_downloads_join_their_event_file(archive):
    events(archive / "runs/ppo", {"reward": 1, "entropy": 2})
    for seed, name in enumerate(["upper", "lower"], 1):
        rows = "".join(f"{1700000000.25 + step},{step},{loss(seed, step)}\n" for step in STEPS[3::3])
        put(archive / f"plots/{name}.csv", "Wall time,Step,Value\n" + rows)
    assert list(imported(archive)) == ["runs/ppo"]


def test_one_shared_curve_makes_no_twins_of_runs_whose_losses_differ(archive):
    put(archive / "a/train.log", log_text(1))
    put(archive / "b/nohup.out", log_text(2))
    assert len(imported(archive)) == 2


def test_each_trial_of_add_hparams_is_a_run(archive):
    for trial in range(3):
        events(archive / f"sweep/170000000{trial}.25", {"hparam/accuracy": trial}, 1700000000 + trial, steps=[0])
    assert len(imported(archive)) == 3


@pytest.mark.parametrize(
    ("name", "text"),
    [("app.log", EVALUATION), ("scores.json", json.dumps({"f1": [0.8, 0.3, 0.9, 0.4, 0.85, 0.2, 0.7, 0.95, 0.5]}))],
)
def test_what_is_no_training_is_passed_over_unless_it_is_named(archive, name, text):
    put(archive / "a/train.log", log_text(1))
    file = put(archive / "b" / name, text)
    assert [row.outcome for row in backfill(archive).rows] == ["converted", "not a log"]
    [run] = logbridge.read(archive)
    assert [str(file) in notice.message for notice in run.notices if notice.code == "no-training"] == [True]
    assert len(logbridge.read(file)) == len(logbridge.read(file.parent)) == 1


def test_an_evaluation_joins_the_summary_of_its_training(archive):
    put(archive / "a/metrics.csv", table(1))
    put(archive / "a/final_check.log", EVALUATION)
    assert sorted(imported(archive)["a"].summary.values()) == [0.4137, 0.8712]


@pytest.mark.parametrize("count", [1, 3])
def test_a_run_is_not_named_after_a_stranger(archive, count):
    put(archive / "Shopping list.ipynb", notebook("hello\n"))
    for seed in range(count):
        put(archive / f"lightning_logs/version_{seed}/metrics.csv", table(seed))
    assert set(imported(archive)) == {f"lightning_logs/version_{seed}" for seed in range(count)}


@pytest.mark.parametrize(
    ("log", "settings", "text"),
    [
        ("loss_log.txt", "train_opt.txt", "------ Options ------\n    lr: 0.5\n------ End ------\n"),
        ("training_log_2024_1_1.txt", "debug.json", '{"lr": 0.5}'),
        ("adam.log", "adam_config.json", '{"lr": 0.5}'),
    ],
)
def test_settings_files(archive, log, settings, text):
    put(archive / "a" / log, log_text(1))
    put(archive / "a" / settings, text)
    put(archive / "a/sgd_config.json", '{"momentum": 0.9}')
    assert [run.params for run in imported(archive).values()] == [{"lr": 0.5}]


def test_a_recipe_says_that_a_folder_is_one_run_or_that_its_files_are_separate(archive):
    put(archive / "logbridge.toml", '[path."gan/"]\ngrouping = "one-run"\n[path."b/"]\ngrouping = "separate"\n')
    put(archive / "gan/g/first.csv", table(1))
    put(archive / "gan/d/second.csv", table(2))
    put(archive / "b/train.log", log_text(3))
    put(archive / "b/metrics.csv", table(3))
    runs = imported(archive)
    assert set(runs) == {"gan", "b/train.log", "b/metrics.csv"}
    assert set(runs["gan"].series) == {"train/loss", "first/train/loss"}


def test_a_plugin_is_asked_about_whole_folders(archive, monkeypatch):
    class Whole(logbridge.Reader):
        def score(self, source):
            return source.name.endswith(".aim")

        def read(self, source, options):
            yield logbridge.Run("inner", {"loss": logbridge.Series([1, 2], [0.5, 0.25])})

    point = plugins.EntryPoint("whole", "elsewhere:Whole", "logbridge.readers")
    registered, load = plugins._registered, plugins._load
    monkeypatch.setattr(
        plugins,
        "_registered",
        lambda kind: registered(kind) | {"whole": point} if kind == "reader" else registered(kind),
    )
    monkeypatch.setattr(plugins, "_load", lambda kind, name: Whole() if name == "whole" else load(kind, name))
    put(archive / "x.aim/index.log", log_text(1))
    assert outcomes(backfill(archive)) == {"x.aim/inner": "converted"}


def test_the_report_shows_a_tree_with_outliers_and_folds_data_sets(archive):
    put(archive / "nlp/sweep.log", "".join(map(log_text, range(12))))
    for seed in range(2):
        put(archive / f"vision/net{seed}/train.log", log_text(seed + 20))
    for image in range(12):
        put(archive / f"labels/img_{image}.txt", "0 0.51 0.41\n1 0.25 0.32\n2 0.15 0.63\n")
    shown = command("backfill", "archive", "--to", "jsonl", "--dry-run", "-j", "1").stderr
    assert {
        "./  14 runs",
        "  nlp/  12 runs: sweep-1, sweep-10, sweep-11 and 9 more",
        "  vision/  2 runs: net0, net1",
        "Unusually many: archive/nlp/sweep.log gave 12 runs",
        "No run in 12 files of archive/labels/",
    } <= set(shown.splitlines())
    assert "img_" not in shown and "…" not in shown


def trainer_state(*rows):
    return json.dumps({"global_step": rows[-1]["step"], "log_history": rows})


def test_a_trainers_folder_that_was_used_again_gives_each_training_its_own_checkpoints(archive):
    def history(seed, last):
        rows = [{"step": step, "loss": loss(seed, step)} for step in range(10, last + 1, 10)]
        return [{"step": 7, "eval_loss": loss(seed + 5, 7)}, *rows]

    for seed, last in (1, 10), (1, 60), (2, 90):
        put(archive / f"bert/checkpoint-{last}/trainer_state.json", trainer_state(*history(seed, last)))
    runs = imported(archive)
    assert {name: sorted(run.series) for name, run in runs.items()} == {
        "bert/checkpoint-60": ["eval/loss", "train/loss"],
        "bert/checkpoint-90": ["eval/loss", "train/loss"],
    }


def test_an_rl_zoo_job_is_one_run_with_the_settings_below_it(archive):
    ordered = "!!python/object/apply:collections.OrderedDict\n- - [{}, {}]\n"
    for seed in (1, 2):
        job = archive / f"sac/Swing-v0_{seed}"
        episodes = "".join(f"{loss(seed, step)},50,{step}\n" for step in STEPS)
        put(job / "0.monitor.csv", '#{"t_start": 1600000000.5, "env_id": "Swing-v0"}\nr,l,t\n' + episodes)
        put(job / "Swing-v0/args.yml", ordered.format("seed", seed))
        put(job / "Swing-v0/config.yml", ordered.format("gamma", 0.9))
        events(job / "Swing-v0/SAC_1", {"train/actor_loss": seed + 5}, opened=1600000000)
    runs = imported(archive)
    assert {name: (run.params["seed"], run.params["gamma"]) for name, run in runs.items()} == {
        "sac/Swing-v0_1": (1, 0.9),
        "sac/Swing-v0_2": (2, 0.9),
    }
    assert all({"episode/r", "train/actor_loss"} <= run.series.keys() for run in runs.values())


def test_a_launch_that_only_printed_its_settings_is_no_run(archive):
    stage = "{}=dict(\n    match_iou_limit={},\n    pool=9)\n"
    put(archive / "det/a.log", stage.format("coarse", 0.65) + stage.format("fine", 0.45))
    put(archive / "vit/a.log", log_text(1))
    assert list(imported(archive)) == ["vit/a"]


def test_a_trial_that_shares_only_a_zero_with_the_next_launch_is_not_merged_into_it(archive):
    def launch(seed, steps):
        return "step,loss,box_acc\n" + "".join(f"{step},{loss(seed, step)},{(step - 10) / 400}\n" for step in steps)

    put(archive / "job/metrics.csv", launch(1, STEPS))
    put(archive / "job/history.csv", launch(2, [10]))
    assert sorted(len(run.series) for run in imported(archive).values()) == [2, 2]
