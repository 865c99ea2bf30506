"""Common names and scales, epochs as steps, and `--best`."""

import json
import math
from pathlib import Path

import pytest

import logbridge
from logbridge import ReadOptions, Run, Series, SettingsError, SourceError
from logbridge.knowledge.metrics import direction
from logbridge.transform.corrections import correct


def corrected(curves, **options):
    series = {name: Series(range(len(one)), one) for name, one in curves.items()}
    [run] = correct([Run("a", series)], ReadOptions(**options))
    return run


def common(*names):
    return list(corrected(dict.fromkeys(names, (0.1, 0.2)), names="common").series)


def points(run, name):
    return dict(zip(run.series[name].steps.tolist(), run.series[name].values.tolist(), strict=True))


def write_log(name, values, line="epoch {n} loss {loss:.3f} val_acc {value}"):
    rows = (line.format(n=n, loss=1 / n, value=value) for n, value in enumerate(values, 1))
    Path(name).write_text("\n".join(rows) + "\n")
    return name


@pytest.mark.parametrize(
    "name",
    [
        "val/acc",
        "val/accuracy",
        "val/acc1",
        "val/Acc@1",
        "val/prec@1",
        "val/top1",
        "eval/accuracy",
        "valid_acc",
        "Accuracy/validation",
        "val/accuracy/top1",
        "val/epoch_accuracy",
        "dev/top1_acc",
    ],
)
def test_synonyms_get_one_name(name):
    assert common(name) == ["val/acc"]


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ("val/accuracy test/accuracy train/top5", "val/acc test/acc train/acc5"),
        ("val/accuracy val/top1", "val/accuracy val/top1"),
        ("val/top1 val/acc", "val/top1 val/acc"),
        ("val/acc@1_epoch val/acc@1", "val/acc@1_epoch val/acc"),
        ("eval/accuracy val/loss", "val/acc val/loss"),
        ("eval/accuracy val/top1", "eval/acc val/acc"),
        ("loss val_loss train/learning_rate epoch", "train/loss val/loss lr epoch"),
        ("val/acc_0 val/acc_1 val/precision@1 val/mAP@5", "val/acc_0 val/acc_1 val/precision@1 val/mAP@5"),
        ("eval/cifar/accuracy eval/zeta", "val/cifar/acc val/zeta"),
    ],
)
def test_curves_are_never_merged_or_mistaken(names, wanted):
    assert common(*names.split()) == wanted.split()


def test_percentages_become_fractions_and_the_mapping_is_reported():
    curves = {"val/top1": [50, 97.7], "val/loss": [50, 2], "val/f1": [0.5, 1], "val/wer": [1.2, 0.3], "error": [9, 3]}
    run = corrected(curves, names="common")
    assert [curve.values.tolist() for curve in run.series.values()] == [[0.5, 0.977], *[*curves.values()][1:]]
    assert {notice.code: "val/top1" in notice.message for notice in run.notices} == {
        "percentages-to-fractions": True,
        "common-names": True,
    }


def test_a_printed_sign_shows_a_percentage_below_one(examples):
    [run] = logbridge.read(write_log("a.log", ["0.2%", "0.5%", "0.8%"]), names="common")
    assert run.series["val/acc"].values.tolist() == [0.002, 0.005, 0.008]


@pytest.mark.parametrize("glob", ["top1", "val/acc", "final"])
def test_a_scale_by_hand_wins_under_any_of_the_names(glob):
    run = corrected({"val/top1": [500, 50]}, names="common", scale={glob: 0.1}, rename={"val/acc": "final"})
    assert run.series["final"].values.tolist() == [50, 5]


def test_a_scale_must_be_finite():
    with pytest.raises(SettingsError, match="finite"):
        logbridge.read("a.log", scale={"acc": math.nan})


@pytest.mark.parametrize("command", ["inspect a.log b.log", "convert a.log b.log --to csv", "backfill ?.log --to csv"])
def test_mixed_scales_are_a_warning_until_they_are_put_right(cli, command):
    write_log("a.log", [0.5, 0.7, 0.957]), write_log("b.log", [50.5, 70.1, 97.7])
    assert "val/acc holds both scales: percentages in b, and fractions in a" in cli(*command.split()).output
    assert "both scales" not in cli(*command.split(), "--names", "common").output


@pytest.mark.parametrize(("reduce", "wanted"), [("last", {1: 3, 2: 1}), ("mean", {1: 3.5, 2: 1.5})])
@pytest.mark.parametrize(
    "epochs",
    [{"epoch": [1, 1, 2, 2]}, {"train/epoch": [0.4, 1, 1.3, 2]}, {"trainer/current_epoch": [1, math.nan, 2, 2]}],
)
def test_an_epoch_gets_its_last_batch_or_its_mean(epochs, reduce, wanted):
    run = corrected({"loss": [4, 3, 2, 1], **epochs}, step_from="epoch", reduce=reduce)
    assert points(run, "loss") == wanted


def test_epochs_that_two_processes_print_in_turn_are_sorted():
    run = corrected({"loss": [4, 3, 2, 1], "epoch": [1, 8, 2, 9]}, step_from="epoch")
    assert list(points(run, "loss").items()) == [(1, 4), (2, 2), (8, 3), (9, 1)]


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("history.json", json.dumps({"loss": [0.9, 0.5, 0.3], "val_loss": [1.0, 0.7, 0.6]}), [0, 1, 2]),
        ("a.log", "Epo 1: Loss=0.9\nEpo 2: Loss=0.5\nEpo 3: Loss=0.3\n", [1, 2, 3]),
        ("a.log", "".join(f"batch {n % 4 + 1}/4 loss {1 / (n + 2):.3f}\n" for n in range(12)), [1, 2, 3]),
    ],
)
def test_epochs_are_found_without_a_curve_of_them(examples, name, text, wanted):
    Path(name).write_text(text)
    [run] = logbridge.read(name, step_from="epoch")
    assert (run.step_from, run.series["train/loss"].steps.tolist()) == ("epoch", wanted)


def test_steps_are_not_passed_off_as_epochs(examples):
    with pytest.raises(SourceError, match="finds no epochs; it counts by step"):
        logbridge.read(write_log("a.log", [1, 2, 3], "step {n} loss {loss:.3f}"), step_from="epoch")


@pytest.mark.parametrize(
    ("better", "names"),
    [
        ("min", "val/loss val/dice_loss test/top1_error eval/PPL val/WER Loss/train"),
        ("max", "val/acc@1 val/mAP50(B) rollout/ep_rew_mean val/ndcg@10 eval/rougeL"),
        (None, "lr epoch time_s val/acc_std val/zeta best/val/loss loss_scale"),
    ],
)
def test_directions(better, names):
    assert {name: direction(name) for name in names.split()} == dict.fromkeys(names.split(), better)


@pytest.mark.parametrize("to", ["tensorboard", "mlflow", "wandb"])
def test_best_values_are_the_last_points_that_a_run_table_shows(examples, to):
    def convert(values):
        [run] = logbridge.convert(write_log("a.log", values), to=to, out="out", best=True).runs
        [back] = logbridge.read(run.outcomes[0].location)
        return run.outcomes[0].action, [back.series[f"{kind}/val/acc"].values[-1] for kind in ("best", "best_step")]

    assert convert([0.25, 0.75, "nan", 0.5]) == ("converted", [0.75, 2])
    assert convert([0.25, 0.75, "nan", 0.5, 0.875, 0.5]) == ("extended", [0.875, 5])


def test_best_is_a_setting_that_verify_and_a_shrunk_source_respect(cli):
    write_log("a.log", [0.25, 0.75, 0.5, 0.25, 0.5, 0.375])
    cli("backfill", "a.log", "--to", "jsonl")
    assert "--best changed" in cli("backfill", "a.log", "--to", "jsonl", "--best").output
    cli("verify", "a.log", "--to", "jsonl", "--best")
    Path("a.log").write_text("".join(Path("a.log").read_text().splitlines(True)[2:]) + "epoch 7 loss 0.1 val_acc 0.6\n")
    cli("convert", "a.log", "--to", "jsonl", "--best")
    assert points(logbridge.read("a.events.jsonl")[0], "best/val/acc") == {1: 0.25, 2: 0.75}


@pytest.mark.parametrize("command", ["convert", "backfill"])
def test_only_a_correction_asks_for_a_restart_of_tensorboard(cli, command):
    arguments = [command, write_log("a.log", [0.25, 0.75, 0.5]), "--to", "tensorboard"]
    assert "restart" not in cli(*arguments).output
    write_log("a.log", [0.25, 0.75, 0.5, 0.5])
    assert "restart" not in cli(*arguments).output
    assert "restart TensorBoard" in cli(*arguments, "--exclude", "loss").output


def test_evaluations_between_rare_training_lines_keep_their_epochs():
    series = {"epoch": Series([500, 1000], [4, 8]), "eval/loss": Series(range(125, 1001, 125), range(8))}
    [run] = correct([Run("a", series)], ReadOptions(step_from="epoch"))
    assert run.series["eval/loss"].steps.tolist() == [*range(1, 9)]


def test_the_steps_of_keras_event_files_are_epochs(examples):
    logbridge.write(Run("a", {"epoch_loss": Series([0, 1, 2], [3, 2, 1])}), to="tensorboard")
    [run] = logbridge.read("runs/a", step_from="epoch", names="common")
    assert (run.step_from, points(run, "loss")) == ("epoch", {0: 3, 1: 2, 2: 1})


def by_epoch(**series):
    [run] = correct([Run("a", series)], ReadOptions(step_from="epoch", reduce="mean"))
    return run


@pytest.mark.parametrize("epoch", [Series(range(1, 13), [1] * 4 + [2] * 4 + [3] * 4), Series([1, 2, 3], [1, 2, 3])])
def test_curves_by_epoch_and_by_step_meet(epoch):
    run = by_epoch(epoch=epoch, loss=Series(range(1, 13), range(12)), acc=Series([1, 2, 3], [4, 5, 6]))
    assert (points(run, "loss"), points(run, "acc")) == ({1: 1.5, 2: 5.5, 3: 9.5}, {1: 4, 2: 5, 3: 6})
    assert [notice.kind for notice in run.notices] == ["guessed", "info"]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("marks", [[300, 600, 900], [1, 301, 601]])
def test_an_epoch_may_be_logged_at_its_first_or_last_step(first, marks):
    run = by_epoch(epoch=Series(marks, range(first, first + 3)), loss=Series(range(100, 901, 100), range(9)))
    assert points(run, "loss") == {first: 1, first + 1: 4, first + 2: 7}


@pytest.mark.parametrize(
    ("value", "names"),
    [
        (0.5, "val_f1_macro val/rouge1 eval/rougeLsum val/recall@10 acc_norm F1/macro val/mAP75 val/ndcg@5"),
        (50, "acc_steps acc_reward iou_threshold f1_loss_mean acc_std recall_time precision_bits"),
    ],
)
def test_longer_names_of_proportions_are_percentages_too(value, names):
    run = corrected({name: [50] for name in names.split()}, names="common")
    assert {name: curve.values[0] for name, curve in run.series.items()} == dict.fromkeys(run.series, value)
