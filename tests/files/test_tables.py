"""CSV and TSV files."""

import pytest
from files.helpers import CURVES, LOSS, ROWS, VAL_LOSS, as_csv, as_jsonl, as_log, curves, messages, only_run, save
from hypothesis import given, settings
from hypothesis import strategies as st

import logbridge
from logbridge.config import plugins
from logbridge.model.errors import NoCurvesError, SourceError
from logbridge.model.options import ReadOptions
from logbridge.readers.tabular.table import TableReader
from logbridge.sources import open_source

CLEAN = as_csv(ROWS)
HEADER, *LINES = CLEAN.splitlines(keepends=True)
LONG = [{"epoch": r["epoch"], "split": split, "loss": r[f"{split}_loss"]} for r in ROWS for split in ("train", "val")]
SAME_RUN = {
    "tabs": as_csv(ROWS, "\t"),
    "semicolons and decimal commas": as_csv(ROWS, ";").replace(".", ","),
    "quoted decimal commas": "".join(f'"{line}"\n' for line in as_csv(ROWS, '","').replace(".", ",").splitlines()),
    "padding": as_csv(ROWS, " ,   "),
    "a title": "Results of the first try\nexported on 2024-03-01,,\n\n" + CLEAN,
    "a separator hint": "sep=;\n" + as_csv(ROWS, ";"),
    "empty rows": ",,\n".join([HEADER, *LINES]),
    "a repeated header": "".join([HEADER, *LINES[:3], HEADER, *LINES[3:]]),
    "columns in another order after a resume": as_csv(ROWS[:3]) + as_csv([dict(reversed(r.items())) for r in ROWS[3:]]),
    "a row of units": "".join([HEADER, "count,nats,nats\n", *LINES]),
    "a row of means": CLEAN + "Mean,0.58,0.73\n",
    "full-width digits": CLEAN.replace("0.584", "０．５８４"),
    "upper case": CLEAN.upper(),
    "words": CLEAN.replace("epoch,train_loss,val_loss", "Epoch,Training Loss,Validation Loss"),
    "a header in a comment": "# " + CLEAN,
    "a comment over spaces": "# first try\n# " + as_csv(ROWS, " "),
    "a comment and a little prose": "Starting\n# " + as_csv(ROWS, " ") + "Did 6 epochs\nBye\n",
    "a comment of three words over a header": "# my first try\n" + CLEAN,
    "a comment with no gap": "#" + as_csv(ROWS, "  "),
    "a comment with other separators": "# epoch, train loss, val loss\n" + "".join(LINES).replace(",", " "),
    "a comment over tabs": "#\t" + as_csv(ROWS, "\t"),
    "a repeated comment": "# " + as_csv(ROWS[:3], " ") + "# " + as_csv(ROWS[3:], " "),
    "many comments": "# written by fit.py, do not edit\n" * 15 + CLEAN,
    "comments among the rows": "".join(["#", HEADER, *LINES[:3], "# resumed, 0.5\n", *LINES[3:]]),
    "a column of row numbers": as_csv([{"#": index} | row for index, row in enumerate(ROWS)]),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "an index that pandas read and saved again": as_csv([{"Unnamed: 0": n} | row for n, row in enumerate(ROWS)]),
    "colons after the names": CLEAN.replace("_loss", "_loss:"),
    "a curve a row": "".join(",".join([name, *(str(row[name]) for row in ROWS)]) + "\n" for name in ROWS[0]),
    "an index": as_csv([{"": index} | row for index, row in enumerate(ROWS)]),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "the latest row first": "".join([HEADER, *LINES[::-1]]),
    "tensors": as_csv([row | {"val_loss": f"\"tensor({row['val_loss']}, device='cuda:0')\""} for row in ROWS]),
    "announced epochs": as_csv([row | {"epoch": f"{row['epoch']}/6"} for row in ROWS]),
    "worded epochs": as_csv([row | {"epoch": f"Epoch {row['epoch']}"} for row in ROWS]),
    "deviations": as_csv([row | {"val_loss": f"{row['val_loss']} ± 0.01"} for row in ROWS]),
    "sparse rows": as_csv([{"epoch": r["epoch"], name: r[name]} for r in ROWS for name in ("train_loss", "val_loss")]),
    "a split column": as_csv(LONG),
    "one split after the other": as_csv(sorted(LONG, key=lambda row: row["split"])),
    "a long table": as_csv([{"step": r["epoch"], "name": f"{r['split']}/loss", "value": r["loss"]} for r in LONG]),
}


@pytest.mark.parametrize("form", SAME_RUN)
def test_each_form_gives_the_same_run(tmp_path, form):
    run = only_run(save(tmp_path / "table", SAME_RUN[form]))
    assert (run.format, curves(run)) == ("table", CURVES)


def test_points_know_their_lines(tmp_path):
    run = only_run(save(tmp_path / "t.csv", "A title\n\n" + CLEAN.replace("\n", "\r\r\n")))
    assert run.series["val/loss"].lines.tolist() == [4, 5, 6, 7, 8, 9]


def test_a_comma_that_may_be_either_is_refused(tmp_path):
    with pytest.raises(SourceError, match="1,250 in the column loss"):
        logbridge.read(save(tmp_path / "t.csv", "step;loss\n1;1,250\n2;1,125\n3;1,100\n"))


def test_thousands_commas_beside_decimal_points(tmp_path):
    run = only_run(save(tmp_path / "t.tsv", "step\tloss\n1,000\t2.5\n2,000\t2.25\n"))
    assert curves(run) == {"train/loss": {1000: 2.5, 2000: 2.25}}


@settings(max_examples=60)
@given(st.integers(len("".join([HEADER, *LINES[:3]])), len(CLEAN)))
def test_a_cut_table_gives_no_value_that_it_does_not_hold(tmp_path_factory, length):
    found = curves(only_run(save(tmp_path_factory.mktemp("cut") / "t.csv", CLEAN[:length])))
    assert all(len(found[name]) >= 3 and found[name].items() <= CURVES[name].items() for name in CURVES)


def test_what_is_not_read_is_reported(tmp_path):
    rows = [row | {"remark": f"try {'ab'[row['epoch'] % 2]}"} for row in ROWS]
    rows[2]["val_loss"] = "diverged"
    run = only_run(save(tmp_path / "t.csv", as_csv(rows) + "stopped after 6 epochs\n"))
    assert len(run.series["val/loss"]) == 5
    assert all(part in messages(run) for part in ("not numbers, in val_loss", "not rows", "text in remark"))


def test_a_time_of_day_is_no_curve(tmp_path):
    run = only_run(save(tmp_path / "t.csv", as_csv([row | {"timestamp": f"10:0{row['epoch']}:00"} for row in ROWS])))
    assert curves(run) == CURVES
    assert "text in timestamp" in messages(run)


def test_times_and_constant_settings(tmp_path):
    rows = [row | {"timestamp": f"2024-03-01 10:00:0{row['epoch']}", "batch_size": 8, "model": "mlp"} for row in ROWS]
    run = only_run(save(tmp_path / "t.csv", as_csv(rows)), tz="Asia/Tokyo")
    assert (curves(run), run.params) == (CURVES, {"batch_size": 8, "model": "mlp"})
    assert run.series["val/loss"].times[0] == 1709254801


@pytest.mark.parametrize(
    ("dates", "guessed"),
    [
        (["04/03/2024 23:00", "05/03/2024 01:00"], False),
        (["03/04/2024 23:00", "03/05/2024 01:00"], False),
        (["04.03.2024 23:00", "04.03.2024 23:30"], True),
        (["2024-03-04T18:00:00-05:00", "2024-03-05T01:00:00Z"], False),
        ([45355.958333, 45356.5], False),
    ],
)
def test_dates_as_spreadsheets_save_them(tmp_path, dates, guessed):
    run = only_run(save(tmp_path / "t.csv", as_csv([{"date": date} | ROWS[n] for n, date in enumerate(dates)])))
    assert (run.series["val/loss"].times[0], "day first" in messages(run)) == (1709593200, guessed)


@pytest.mark.parametrize(("lines", "cause"), [([HEADER], "no rows"), (LINES, "no header")])
def test_half_a_table_says_what_it_lacks(tmp_path, lines, cause):
    with pytest.raises(NoCurvesError, match=cause):
        logbridge.read(save(tmp_path / "t.csv", "".join(lines)))


def test_a_numbered_client_joins_the_names(tmp_path):
    rows = [{"round": n // 2, "client": n % 2, "f1": value} for n, value in enumerate(LOSS)]
    found = curves(only_run(save(tmp_path / "t.csv", as_csv(rows))))
    assert found == {"client0/f1": dict(enumerate(LOSS[::2])), "client1/f1": dict(enumerate(LOSS[1::2]))}


def test_a_column_that_names_runs_divides_the_table(tmp_path):
    rows = [
        {"model": name, "epoch": r["epoch"], "loss": r[key]}
        for r in ROWS
        for name, key in [("a", "train_loss"), ("b", "val_loss")]
    ]
    runs = logbridge.read(save(tmp_path / "t.csv", as_csv(rows)))
    assert {run.name: run.series["train/loss"].values.tolist() for run in runs} == {"a": LOSS, "b": VAL_LOSS}


def test_a_column_that_tells_rows_apart_joins_the_names(tmp_path):
    rows = [
        {"epoch": r["epoch"], "task": task, "f1": r[key]}
        for r in ROWS
        for task, key in [("ner", "train_loss"), ("pos", "val_loss")]
    ]
    assert curves(only_run(save(tmp_path / "t.csv", as_csv(rows)))) == {
        "ner/f1": CURVES["train/loss"],
        "pos/f1": CURVES["val/loss"],
    }


@pytest.mark.parametrize("counters", [("epoch", "batch"), ("epoch", "step"), ("episode", "step"), ("round", "epoch")])
def test_a_counter_within_another_makes_one_axis(tmp_path, counters):
    rows = [{counters[0]: index // 3 + 1, counters[1]: index % 3 + 1, "loss": loss} for index, loss in enumerate(LOSS)]
    assert curves(only_run(save(tmp_path / "t.csv", as_csv(rows)))) == {"train/loss": CURVES["train/loss"]}


def test_an_episodes_length_is_not_its_step(tmp_path):
    lengths = [31, 12, 57, 40, 22, 18]
    rows = [{"episode": n, "steps": length, "reward": length / 2} for n, length in enumerate(lengths, 1)]
    assert curves(only_run(save(tmp_path / "t.csv", as_csv(rows))))["steps"] == dict(enumerate(lengths, 1))


@pytest.mark.parametrize("content", ["loss\n{}", "{}"])
def test_one_column_is_named_by_its_header_or_its_file(tmp_path, content):
    run = only_run(save(tmp_path / "loss.txt", content.format("\n".join(map(str, LOSS)))))
    assert run.series["train/loss"].values.tolist() == LOSS


def test_a_tensorboard_download_is_named_by_its_file(tmp_path):
    run = only_run(save(tmp_path / "run-base-tag-Acc_top1.csv", "Wall time,Step,Value\n1.7e9,5,0.25\n1.8e9,10,0.5\n"))
    assert (run.name, curves(run)) == ("base", {"Acc_top1": {5: 0.25, 10: 0.5}})
    assert run.series["Acc_top1"].times.tolist() == [1.7e9, 1.8e9]


def test_the_columns_of_a_wandb_chart_are_runs(tmp_path):
    text = (
        '"Step","a-1 - loss","a-1 - loss__MIN","a-1 - loss__MAX","b-2 - loss"\n"0","3","3","3",""\n"4","2","2","2","7"'
    )
    runs = logbridge.read(save(tmp_path / "export.csv", text))
    assert {run.name: curves(run) for run in runs} == {"a-1": {"loss": {0: 3, 4: 2}}, "b-2": {"loss": {4: 7}}}


def test_logbridges_own_table_keeps_its_names_after_a_spreadsheet(tmp_path):
    text = "run;step;time;name;value\na;1;;Loss;0,5\na;2;;Loss;0,25\nb;1;;Loss;3\nb;2;;Loss;2\n"
    runs = logbridge.read(save(tmp_path / "t.csv", text))
    assert {run.name: curves(run) for run in runs} == {"a": {"Loss": {1: 0.5, 2: 0.25}}, "b": {"Loss": {1: 3, 2: 2}}}


def test_ray_gives_its_config_as_params(tmp_path):
    row = {
        "time_this_iter_s": 2,
        "pid": 77,
        "config/model/width": 64,
        "config": "\"{'gamma': 0.9, 'f': <function f>}\"",
    }
    rows = [
        {"training_iteration": n, "timestamp": 1_700_000_000 + n, "loss": loss} | row for n, loss in enumerate(LOSS, 1)
    ]
    run = only_run(save(tmp_path / "progress.csv", as_csv(rows)))
    assert run.params == {"gamma": 0.9, "f": None, "model.width": 64}
    assert set(curves(run)) == {"train/loss", "time_this_iter_s"}


def test_early_yolov5_results_have_known_columns(tmp_path):
    line = "{}/99  2.1G  {}  0.02  0.01  0.09  31  640  0.4  0.3  0.{}  0.1  0.05  0.03  0.02\n"
    run = only_run(save(tmp_path / "results.txt", "".join(line.format(n, LOSS[n], n + 1) for n in range(3))))
    assert curves(run)["train/box_loss"] == dict(enumerate(LOSS[:3]))
    assert (curves(run)["val/mAP_0.5"], run.status) == ({0: 0.1, 1: 0.2, 2: 0.3}, "incomplete")


@pytest.mark.parametrize(
    "text",
    [
        "id,width,height,label\n1,0.5,0.25,cat\n2,0.75,0.5,dog\n3,0.25,0.5,cat\n",
        "model,accuracy,f1\nforest,0.91,0.88\nlinear,0.85,0.8\nboosted,0.93,0.9\n",
        "name,epochs,loss\nshort,5,0.9\nlong,10,0.7\nlonger,20,0.6\n",
        "batch_size,accuracy\n16,0.91\n32,0.85\n64,0.93\n",
        "fold,accuracy\n1,0.91\n2,0.85\n3,0.93\n",
        "image_id,psnr\n1,31.5\n2,28.25\n3,30.75\n",
        "threshold,precision,recall\n0.25,0.61,0.95\n0.5,0.78,0.82\n0.75,0.93,0.54\n",
        "city,season,f1\nOslo,wet,0.91\nOslo,dry,0.85\nLima,wet,0.93\nLima,dry,0.72\n",
        "model,epoch,acc\nsmall,12,0.91\nwide,31,0.85\ndeep,7,0.93\nlarge,19,0.94\n",
        "tokens,price\n100,0.25\n200,0.45\n300,0.65\n",
        "accuracy,0.91,0.85,0.93\nf1,0.88,0.81,0.92\n",
    ],
)
def test_a_table_that_is_not_a_history_gives_no_run(tmp_path, text):
    with pytest.raises(NoCurvesError):
        logbridge.read(save(tmp_path / "t.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        as_log(ROWS).replace(" ", ", "),
        as_log(ROWS).replace(" ", "\t").replace("=", "\t"),
        "".join(f"2024-03-01 10:00:0{n},123 INFO loss {loss}\n" for n, loss in enumerate(LOSS)),
        "loading, please wait\n" + as_log(ROWS).replace("=", ",").replace(" ", ",") + as_log(ROWS),
        as_csv(ROWS, " | "),
        "".join(f"2024-03-01 10:00:00 INFO {line}\n" for line in as_csv(ROWS, "\t").splitlines()),
        "".join(f"worker-1 | {line}\n" for line in CLEAN.splitlines()),
        as_csv(ROWS, "\t") + as_log(ROWS),
    ],
)
def test_a_console_log_stays_with_the_text_reader(tmp_path, text):
    scores = plugins.scores(open_source(save(tmp_path / "t.log", text)))
    assert max(scores, key=scores.get) == "text"


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
@pytest.mark.parametrize("width", [700, 2500])
def test_lines_longer_than_the_head_are_read(tmp_path, write, width):
    norms = {f"norm/encoder.block.{n}.attention.weight": n + 0.123456789 for n in range(width)}
    found = curves(only_run(save(tmp_path / "wide", write([row | norms for row in ROWS]))))
    assert (len(found), found["val/loss"]) == (width + 2, CURVES["val/loss"])


@pytest.mark.parametrize("extra", ["0.5,0.25", "0.5,cosine"])
def test_wider_rows_are_reported_and_the_table_is_read(tmp_path, extra):
    run = only_run(save(tmp_path / "t.csv", CLEAN + "".join(f"{n},1.5,2.5,{extra}\n" for n in range(20))))
    assert (run.format, curves(run)) == ("table", CURVES)
    assert [(one.line, one.count) for one in run.notices if "more cells than the header" in one.message] == [(8, 20)]


def observe(path):
    [said] = TableReader().read(open_source(path), ReadOptions())
    return said


def test_columns_that_are_no_curves_reach_inference_with_their_roles(tmp_path):
    rows = [
        {"index": n, "step": n + 1, "iter": n + 1, "loss": loss, "rank": 0, "batch_size": 8, "eta": 60 - n}
        for n, loss in enumerate(LOSS)
    ]
    [records] = observe(path := save(tmp_path / "t.csv", as_csv(rows))).records
    assert {field.name: field.role for field in records.fields} == {
        "step": "step",
        "loss": "metric",
        "index": "ignored",
        "iter": "ignored",
        "eta": "ignored",
        "rank": "label",
        "batch_size": "param",
    }
    assert curves(only_run(path)) == {"train/loss": CURVES["train/loss"]}


def test_an_ignored_column_with_gaps_divides_no_rows(tmp_path):
    rows = [row | {"eta": 60 - row["epoch"]} if row["epoch"] % 2 else row for row in ROWS]
    main, eta = observe(path := save(tmp_path / "t.csv", as_csv(rows))).records
    assert (len(main.positions), eta.lines.tolist(), eta.fields[0].values.tolist()) == (6, [2, 4, 6], [59, 57, 55])
    assert curves(only_run(path)) == CURVES


def test_a_dialect_is_named_and_its_bookkeeping_is_handed_over(tmp_path):
    said = observe(save(tmp_path / "t.csv", as_csv([row | {"dur": 1.5, "train_batch_count": 40} for row in ROWS])))
    roles = {field.name: field.role for field in said.records[0].fields}
    assert (said.profiles, roles["train_batch_count"]) == (("skorch",), "ignored")


@pytest.mark.parametrize("column", ["fold", "Seed", "trial", "run_id", "fold_idx"])
def test_the_number_that_divides_a_table_is_a_param_of_each_run(tmp_path, column):
    rows = [{column: number} | row for row in ROWS for number in (3, 7)]
    runs = logbridge.read(save(tmp_path / "t.csv", as_csv(rows)))
    assert [(run.params, curves(run)) for run in runs] == [({column: 3}, CURVES), ({column: 7}, CURVES)]


@pytest.mark.parametrize("name", ["metrics/mAP_0.5:0.95", "mAP 0.5", "AP IoU=0.75", "recall@k=5"])
def test_a_name_may_hold_a_number(tmp_path, name):
    rows = [{"epoch": row["epoch"], "loss": row["train_loss"], name: row["val_loss"]} for row in ROWS]
    run = only_run(save(tmp_path / "results.csv", as_csv(rows[:3]) + as_csv(rows[3:])))
    assert (run.format, list(curves(run).values())) == ("table", list(CURVES.values()))


def test_a_range_in_a_name_is_no_value_where_a_header_changes(tmp_path):
    rows = [row | {"mAP_0.5:0.95": 0.25} for row in ROWS]
    run = only_run(save(tmp_path / "results.csv", as_csv(ROWS[:3]) + as_csv(rows[3:])))
    assert curves(run)["val/mAP_0.5:0.95"] == {4: 0.25, 5: 0.25, 6: 0.25}


@pytest.mark.parametrize("name", ["Iteration Number", "episode_num", "global_round", "n_steps", "tokens", "i", "ckpt"])
def test_a_counter_has_many_spellings(tmp_path, name):
    steps = {50 * n: loss for n, loss in enumerate(LOSS, 1)}
    run = only_run(save(tmp_path / "t.csv", as_csv([{name: step, "loss": loss} for step, loss in steps.items()])))
    assert curves(run) == {"train/loss": steps}


def test_long_rows_without_a_counter_are_curves(tmp_path):
    text = f"train_loss,{','.join(map(str, LOSS * 2))}\nval_loss,{','.join(map(str, VAL_LOSS * 2))}"
    run = only_run(save(tmp_path / "t.csv", text))
    assert [one.values.tolist() for one in run.series.values()] == [LOSS * 2, VAL_LOSS * 2]
