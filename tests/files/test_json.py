"""JSON documents, JSON Lines and notebooks."""

import json
import math

import pytest
from files.helpers import CURVES, LOSS, ROWS, VAL_LOSS, as_jsonl, as_log, curves, messages, only_run, save
from hypothesis import given, settings
from hypothesis import strategies as st

import logbridge
from logbridge.model.errors import LimitError, NoCurvesError

EPOCHS = [row["epoch"] for row in ROWS]
SPLITS = {"train": LOSS, "val": VAL_LOSS}
PAIRS = {split: list(zip(EPOCHS, values, strict=True)) for split, values in SPLITS.items()}
DOCUMENTS = {
    "rows": ROWS,
    "rows under a key": {"model": "mlp", "history": ROWS},
    "lists": {"epochs": EPOCHS, "train_loss": LOSS, "val_loss": VAL_LOSS},
    "lists by split": {split: {"epoch": EPOCHS, "loss": values} for split, values in SPLITS.items()},
    "lists by split beside their counter": {"epoch": EPOCHS} | {s: {"loss": values} for s, values in SPLITS.items()},
    "rows by split": {f"{s}_history": [{"epoch": n, "loss": v} for n, v in pairs] for s, pairs in PAIRS.items()},
    "nested rows": [
        {"epoch": r["epoch"], "train": {"loss": r["train_loss"]}, "val": {"loss": r["val_loss"]}} for r in ROWS
    ],
    "wrapped rows": [{"epoch": row["epoch"], "metrics": row} for row in ROWS],
    "rows by number": {f"epoch_{r['epoch']}": {"train_loss": r["train_loss"], "val_loss": r["val_loss"]} for r in ROWS},
    "values by number": {f"{split}_loss": dict(pairs) for split, pairs in PAIRS.items()},
    "pairs": {f"{split}_loss": pairs for split, pairs in PAIRS.items()},
    "Sacred": {f"{split}_loss": {"steps": EPOCHS, "values": values} for split, values in SPLITS.items()},
    "pandas, split": {"columns": list(ROWS[0]), "data": [list(row.values()) for row in ROWS]},
    "numbers as strings": [{name: str(value) for name, value in row.items()} for row in ROWS],
}
HISTORY = [
    {"epoch": 0.5, "learning_rate": 0.02, "loss": 2.5, "step": 10},
    {"epoch": 1.0, "learning_rate": 0.01, "loss": 1.5, "step": 20},
    {"epoch": 1.0, "eval_loss": 1.75, "step": 20},
    {"epoch": 1.0, "step": 20, "train_loss": 2.0, "train_runtime": 9.0},
]
STATE = json.dumps({"global_step": 20, "log_history": HISTORY, "max_steps": 20, "trial_name": None}, indent=1)


@pytest.mark.parametrize("form", DOCUMENTS)
@pytest.mark.parametrize("indent", [None, 2])
def test_each_layout_gives_the_same_run(tmp_path, form, indent):
    run = only_run(save(tmp_path / "document", json.dumps(DOCUMENTS[form], indent=indent)))
    assert (run.format, curves(run)) == ("json", CURVES)


@pytest.mark.parametrize("separator", ["", "\n", ",\n"])
def test_objects_one_after_another_are_rows(tmp_path, separator):
    assert curves(only_run(save(tmp_path / "a", separator.join(json.dumps(row, indent=1) for row in ROWS)))) == CURVES


def test_lists_without_a_counter_are_placed_by_their_lengths(tmp_path):
    history = {"loss": LOSS, "val_loss": VAL_LOSS[:2], "betas": [0.9, 0.99, 0.5], "config": {"optimizer": {"lr": 0.1}}}
    run = only_run(save(tmp_path / "a.json", json.dumps(history)))
    assert curves(run) == {"train/loss": dict(enumerate(LOSS)), "val/loss": {2: VAL_LOSS[0], 5: VAL_LOSS[1]}}
    assert run.params == {"betas": [0.9, 0.99, 0.5], "optimizer.lr": 0.1}


@pytest.mark.parametrize(
    "value",
    [
        {"adam": {"loss": LOSS}, "sgd": {"loss": VAL_LOSS}},
        [{"name": "adam", "history": {"loss": LOSS}}, {"name": "sgd", "history": [{"loss": v} for v in VAL_LOSS]}],
        [{"algorithm": "adam", "epochs": 6, "loss": LOSS}, {"algorithm": "sgd", "epochs": 6, "loss": VAL_LOSS}],
        {"seed": 1, "runs": [{"name": "adam", "loss": LOSS}, {"name": "sgd", "loss": VAL_LOSS}]},
    ],
)
def test_entries_that_are_alike_are_runs(tmp_path, value):
    runs = logbridge.read(save(tmp_path / "a.json", json.dumps(value)))
    assert {run.name: run.series["train/loss"].values.tolist() for run in runs} == {"adam": LOSS, "sgd": VAL_LOSS}


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text,
        lambda text: "".join(f"| {line} |\n" for line in text.splitlines()),
        lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
        lambda text: f"My loss stays at 1.5 [see below]:\n\n```json\n{text}\n```\nAny idea?\n",
        lambda text: f"Here it is: {text} Thanks.",
    ],
)
def test_a_trainer_state_is_found_where_it_was_pasted(tmp_path, paste):
    run = only_run(save(tmp_path / "pasted.txt", paste(STATE)))
    assert curves(run) == {
        "train/learning_rate": {10: 0.02, 20: 0.01},
        "train/loss": {10: 2.5, 20: 1.5},
        "eval/loss": {20: 1.75},
        "train/train_loss": {20: 2},
        "train/train_runtime": {20: 9},
    }
    assert (run.params, run.status) == ({"max_steps": 20}, "finished")


def test_the_trainers_closing_mean_is_no_last_point_in_plain_rows_either(tmp_path):
    assert curves(only_run(save(tmp_path / "a.jsonl", as_jsonl(HISTORY))))["train/loss"] == {10: 2.5, 20: 1.5}


@settings(max_examples=80)
@given(st.sampled_from([json.dumps(DOCUMENTS["rows under a key"], indent=1), as_jsonl(ROWS)]), st.floats(0.5, 0.98))
def test_a_cut_file_gives_what_it_holds_with_a_warning(tmp_path_factory, text, share):
    cut = text[: int(len(text) * share)]
    run = only_run(save(tmp_path_factory.mktemp("cut") / "a.json", cut))
    assert curves(run) == {name: dict(list(curve.items())[: cut.count("}")]) for name, curve in CURVES.items()}
    assert "cut short" in messages(run) or cut.rstrip().endswith("}")


def test_bare_nan_a_header_row_and_a_damaged_line(tmp_path):
    rows = [{"event": "start", "seed": 3, "config": {"width": 8}}, *ROWS, {"epoch": 7, "train_loss": math.nan}]
    run = only_run(save(tmp_path / "a.jsonl", as_jsonl(rows).replace('{"epoch": 2,', '{"epoch": 2')))
    assert run.series["train/loss"].steps.tolist() == [1, 3, 4, 5, 6, 7]
    assert math.isnan(run.series["train/loss"].values[-1])
    assert run.params.items() >= {"seed": 3, "width": 8}.items()
    assert [notice.line for notice in run.notices if notice.kind == "damaged"] == [3]


def test_a_wandb_history_keeps_its_names_and_counts_its_media(tmp_path):
    picture = {"_type": "image-file", "width": 28}
    rows = [
        {"_step": n, "_timestamp": 1.7e9 + n, "_runtime": n + 4, "Loss": LOSS[n], "sample": picture} for n in range(3)
    ]
    run = only_run(save(tmp_path / "wandb-history.jsonl", as_jsonl(rows)))
    assert (curves(run), run.start_time) == ({"Loss": dict(enumerate(LOSS[:3]))}, 1.7e9 - 4)
    assert [(notice.kind, notice.count) for notice in run.notices] == [("dropped", 3)]


def test_a_wandb_summary_says_where_the_history_is(tmp_path):
    run = only_run(save(tmp_path / "s", json.dumps({"_step": 40, "_wandb": {"runtime": 9}, "val/acc": 0.5})))
    assert curves(run) == {"val/acc": {40: 0.5}}
    assert "final values only" in messages(run)
    assert ".wandb" in messages(run)


def test_mmcv_validation_rows_follow_the_training_steps(tmp_path):
    train = [
        {"mode": "train", "epoch": n // 2 + 1, "iter": n % 2 * 5 + 5, "lr": 0.1, "loss": LOSS[n]} for n in range(4)
    ]
    val = [{"mode": "val", "epoch": n, "iter": 333, "lr": 0.1, "mIoU": n / 4} for n in (1, 2)]
    found = curves(only_run(save(tmp_path / "a.log.json", as_jsonl([*train[:2], val[0], *train[2:], val[1]]))))
    assert (list(found["train/loss"]), found["val/mIoU"]) == ([5, 10, 15, 20], {10: 0.25, 20: 0.5})


def test_a_counter_on_the_closing_row_alone_is_not_the_axis(tmp_path):
    rows = [{"global_step/max_steps": f"{n}/6", "loss": loss} for n, loss in enumerate(LOSS, 1)]
    run = only_run(save(tmp_path / "logging.jsonl", as_jsonl([*rows, {"global_step": 6, "model": "tiny"}])))
    assert (curves(run), run.status) == ({"train/loss": CURVES["train/loss"]}, "finished")


def test_coco_scores_get_their_names(tmp_path):
    rows = [
        {"epoch": n, "train_loss": LOSS[n], "test_coco_eval_bbox": [n + k / 16 for k in range(12)]} for n in range(3)
    ]
    found = curves(only_run(save(tmp_path / "log.txt", as_jsonl(rows))))
    assert [curve for name, curve in found.items() if name.endswith("AP50")] == [{0: 0.0625, 1: 1.0625, 2: 2.0625}]


def test_printed_lines_wrapped_in_json_are_read_as_text(tmp_path):
    rows = [{"log": line + "\n", "stream": "stdout"} for line in as_log(ROWS).splitlines()]
    assert curves(only_run(save(tmp_path / "container-json.log", as_jsonl(rows)))) == CURVES


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"lr": 0.1, "epochs": 6}, indent=1) + "\n" + as_log(ROWS),
        as_log(ROWS) + json.dumps({"best": {"epoch": 5}}, indent=1),
        as_jsonl({"epoch": r["epoch"], "train_loss": r["train_loss"]} for r in ROWS[:5]) + "epoch 5 val_loss 0.617\n",
        "".join(f"{row}\n" for row in ROWS),
    ],
)
def test_a_console_log_with_json_in_it_stays_with_the_text_reader(tmp_path, text):
    assert only_run(save(tmp_path / "a.log", text)).format == "text"


@pytest.mark.parametrize(
    "value",
    [
        {"learning_rate": 0.1, "epochs": 3, "layers": [64, 32]},
        {"eval_loss": 0.5, "epoch": 3},
        [{"image": f"{n}.png", "box": [1, 2, 3, 4], "score": n / 8} for n in range(5)],
        {"log_history": []},
        {"lr_steps": [30, 60, 80], "loss_weights": [1.0, 0.5, 0.25], "train_size": [96, 128]},
        {"mean_reward": 2.5, "reward_ci": [2.25, 2.75]},
        {"fold_accuracies": [0.81, 0.78, 0.84]},
    ],
)
def test_json_that_is_not_a_history_gives_no_run(tmp_path, value):
    with pytest.raises(NoCurvesError):
        logbridge.read(save(tmp_path / "a.json", json.dumps(value, indent=1)))


@pytest.mark.parametrize("depth", [200, 100_000])
def test_deep_nesting_is_refused(tmp_path, depth):
    with pytest.raises(LimitError):
        logbridge.read(save(tmp_path / "a.json", '{"a":' * depth + "1" + "}" * depth))


def notebook(*outputs):
    return json.dumps({"cells": [{"cell_type": "code", "source": ["loss = 3.5"], "outputs": list(outputs)}]}, indent=1)


def drawn_table(header, rows, progress=""):
    html = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in [header, *rows])
    return {"output_type": "display_data", "data": {"text/html": [f"{progress}<table>", html, "</table>"]}}


def test_a_notebook_gives_what_it_printed_and_how_it_ended(tmp_path):
    printed = {"output_type": "stream", "name": "stdout", "text": as_log(ROWS).splitlines(keepends=True)}
    error = {"output_type": "error", "ename": "RuntimeError", "evalue": "out of memory", "traceback": []}
    run = only_run(save(tmp_path / "a.ipynb", notebook(printed, error)))
    assert (curves(run), run.status, run.series["val/loss"].lines) == (CURVES, "failed", None)


def test_each_table_that_a_trainer_drew_is_a_run(tmp_path):
    rows = [[10, "No log", 0.75, 0.5], [20, 0.5, 0.25, 0.625]]
    trainer = drawn_table(
        ["Step", "Training Loss", "Validation Loss", "Accuracy"], rows, "<progress value='20' max='90'>"
    )
    fastai = drawn_table(["epoch", "train_loss", "valid_loss"], [row.values() for row in ROWS])
    frame = drawn_table(["", "epoch", "loss"], [[0, 1, 0.5], [1, 2, 0.25]])
    first, second = logbridge.read(save(tmp_path / "tuning.ipynb", notebook(trainer, frame, fastai)))
    assert curves(first) == {
        "train/loss": {20: 0.5},
        "val/loss": {10: 0.75, 20: 0.25},
        "val/accuracy": {10: 0.5, 20: 0.625},
    }
    assert (first.name, first.status, second.name, curves(second)) == ("tuning-1", "incomplete", "tuning-2", CURVES)


def test_a_trainers_table_without_validation_has_no_validation_curve(tmp_path):
    table = drawn_table(["Step", "Training Loss", "kl"], [[1, 0.5, 0.125], [2, 0.25, 0.75]])
    assert set(curves(only_run(save(tmp_path / "a.ipynb", notebook(table))))) == {"train/loss", "kl"}


def test_a_notebook_without_outputs_says_so(tmp_path):
    with pytest.raises(NoCurvesError, match="without its outputs"):
        logbridge.read(save(tmp_path / "a.ipynb", notebook()))


SCORES = {"0": 0.71, "1": 0.93, "2": 0.64, "3": 0.88, "4": 0.79, "5": 0.7}


@pytest.mark.parametrize(
    "document",
    [
        {"iou": SCORES, "images": 40},
        {"test_loss": 0.3, "recall": SCORES},
        {"loss_by_label": dict(enumerate(LOSS))},
        {"folds": {number: {"loss": loss} for number, loss in enumerate(LOSS)}},
        {"mean": {label: {"dice": score, "iou": score / 2} for label, score in SCORES.items()}},
    ],
)
def test_the_numbers_of_classes_are_not_steps(tmp_path, document):
    with pytest.raises(NoCurvesError):
        logbridge.read(save(tmp_path / "scores.json", json.dumps(document)))


@pytest.mark.parametrize(
    "document",
    [
        {"loss": dict(enumerate(LOSS)), "f1": SCORES},
        {"history": {"f1": SCORES}},
        {"f1": dict(enumerate(sorted(SCORES.values())))},
        {"f1": {f"{label}00": score for label, score in SCORES.items()}},
    ],
)
def test_numbered_keys_are_steps_where_something_shows_it(tmp_path, document):
    assert len(only_run(save(tmp_path / "scores.json", json.dumps(document))).series["f1"]) == 6


def test_a_row_may_end_in_a_comma(tmp_path):
    run = only_run(save(tmp_path / "rows.jsonl", as_jsonl(ROWS).replace("}", ", }")))
    assert (run.format, curves(run)) == ("json", CURVES)


@pytest.mark.parametrize("spelled", [float, str])
def test_a_trainers_status_does_not_depend_on_how_its_counts_are_spelled(tmp_path, spelled):
    state = {"global_step": spelled(6), "max_steps": spelled(9), "log_history": ROWS}
    assert only_run(save(tmp_path / "state.json", json.dumps(state))).status == "incomplete"


@pytest.mark.parametrize("holder", ["training", "training_history"])
def test_a_validation_curve_keeps_its_split_under_training(tmp_path, holder):
    value = {holder: {"epoch": [1, 2, 3, 4, 5, 6], "train_loss": LOSS, "val_loss": VAL_LOSS}}
    assert curves(only_run(save(tmp_path / "a.json", json.dumps(value)))) == CURVES


def test_predictions_beside_a_history_are_no_curves(tmp_path):
    value = {"loss": LOSS, "y_true": [0, 1] * 10, "test_preds": [1, 1] * 10, "fpr": [n / 16 for n in range(16)]}
    assert list(only_run(save(tmp_path / "a.json", json.dumps(value))).series) == ["train/loss"]
