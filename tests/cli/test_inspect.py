import json
import math
import re
import shlex
import sys
from pathlib import Path

import pytest

import logbridge
from logbridge import Run, Series


def written(series):
    logbridge.write(Run("made", series), to="jsonl")
    return "made.events.jsonl"


def test_a_typical_log_fits_one_plain_screen(cli):
    screen = cli("inspect", "examples/diverged.log").stdout
    assert len(screen.splitlines()) <= 24
    assert max(map(len, screen.splitlines())) <= 80
    assert "\x1b" not in screen
    assert screen.startswith("diverged: failed")
    assert re.search(r"train/loss +93 +9\.\d+ +nan +3\.\d+ +9\.\d+ █[▁-█]{10}!", screen)
    assert all(
        text in " ".join(screen.split()) for text in ("model=gpt-124m", "FloatingPointError", "step 1860", "last of 3")
    )


def test_json_is_strict_and_whole(cli):
    output = cli("inspect", "examples/diverged.log", "--json", "--explain", "train/loss").stdout
    [run] = json.loads(output, parse_constant=pytest.fail)["runs"]
    loss = next(curve for curve in run["curves"] if curve["name"] == "train/loss")
    assert (loss["count"], loss["last"], loss["nonfinite"], loss["last_step"]) == (93, "NaN", 1, 1860)
    assert [note["kind"] for note in run["notes"]].count("checkpoint") == 3
    lines = Path("examples/diverged.log").read_text().splitlines()
    [explained] = run["explained"]
    assert [point["text"] for point in explained["points"]] == [line for line in lines if "| loss" in line]
    assert all(point["text"][: point["span"][0]].endswith("| loss ") for point in explained["points"])


def test_explain_marks_the_named_value_in_the_right_redraw(cli):
    redraws = [f"\r\x1b[1mstep {n} acc: 0.{n}0 loss: 0.{n}0 seen: 1,{n}00\x1b[0m" for n in range(1, 9)]
    Path("bar.log").write_text("start\n" + "".join(redraws) + "\n")
    assert re.search(
        r"3 +0.3 +2 +step 3 acc: 0.30 loss: »0.30« ", cli("inspect", "bar.log", "--explain", "loss").stdout
    )


def test_explain_follows_a_curve_to_its_file_in_a_folder(examples):
    Path("job").mkdir()
    Path("job/train.log").write_text("".join(f"epoch {n} loss 0.{9 - n} acc 0.{n}5\n" for n in range(1, 7)))
    Path("job/metrics.csv").write_text("epoch,loss\n" + "".join(f"{n},0.{9 - n}\n" for n in range(1, 7)))
    [summary] = logbridge.inspect("job", explain="*").runs
    assert {Path(one.file).name for one in summary.explained} >= {"train.log"}
    assert all(point.span for one in summary.explained for point in one.points)


def test_an_unknown_curve_lists_the_known_ones(cli):
    for flag in ("--explain", "--plot"):
        assert "choose from" in cli("inspect", "examples/resnet.log", flag, "los", status=2).stderr


def test_the_suggested_pattern_can_be_pasted(cli):
    [suggestion] = re.findall(r"^ +(--pattern .*)", cli("inspect", "examples/terse.log").stdout, re.MULTILINE)
    screen = cli("inspect", "examples/terse.log", *shlex.split(suggestion)).stdout
    assert re.search(r"value2 +10 ", screen)
    assert "not read" not in screen


@pytest.mark.parametrize("command", [["inspect"], ["convert", "--to", "csv"]])
def test_a_log_with_no_curve_still_shows_its_unread_lines(cli, command):
    Path("odd.log").write_text("".join(f"<{n}> ~ {1 / n:.3f}\n" for n in range(1, 30)))
    assert "--pattern '<{step}> ~ {value1}'" in cli(*command, "odd.log", status=1).stderr


@pytest.mark.parametrize("names", ["grad/layer{}/norm", "weight_{}", "{}"])
def test_hundreds_of_curves_fold(cli, names):
    labels = [
        names.format(n if "/" in names else "".join(chr(97 + int(digit)) for digit in str(n))) for n in range(300)
    ]
    source = written({name: Series([1, 2], [1, 2]) for name in [*labels, "train/loss"]})
    screen = cli("inspect", source).stdout
    assert len(screen.splitlines()) < 35
    assert "train/loss" in screen
    assert len(cli("inspect", source, "--all").stdout.splitlines()) > 300


def test_a_plot_fits_the_terminal_and_keeps_a_spike(cli):
    values = [100.0 if n == 5001 else math.nan if n == 7 else 0.0 for n in range(10_000)]
    plot = cli("inspect", written({"loss": Series(range(10_000), values)}), "--plot", "loss").stdout
    assert "loss (1 not finite)" in plot
    assert max(map(len, plot.splitlines())) == 80
    assert re.search(r"100┤ +•", plot)


@pytest.mark.parametrize("values", [[1], [2, 2], [math.nan, math.inf], [-1.7e308, 1.7e308], [1e-300, 2e-300]], ids=str)
def test_odd_curves_are_shown(cli, values):
    source = written({"odd": Series(range(len(values)), values)})
    for flags in ([], ["--plot", "odd"], ["--explain", "odd"], ["--json"]):
        assert "odd" in cli("inspect", source, *flags).stdout


RUN = Run("r", {"a": Series([1, 3], [0.5, 0.25], [1.7e9, math.nan], [4, 9]), "b": Series([2], [7])}, {"lr": 1})


def test_to_pandas():
    assert RUN.to_pandas().fillna(0).to_dict("index") == {
        1: {"a": 0.5, "b": 0},
        2: {"a": 0, "b": 7},
        3: {"a": 0.25, "b": 0},
    }
    rows = RUN.to_pandas(long=True).to_csv(index=False).splitlines()
    assert rows == ["name,step,value,time,line", "a,1,0.5,2023-11-14 22:13:20+00:00,4", "a,3,0.25,,9", "b,2,7.0,,"]
    assert Run().to_pandas().empty
    assert Run().to_pandas(long=True).empty


def test_to_pandas_without_pandas_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(logbridge.LogbridgeError, match="pip install pandas"):
        RUN.to_pandas()


def test_reprs():
    assert repr(RUN) == "<Run 'r': unknown, curves=2 (a, b), points=3, params=1>"
    assert repr(RUN.series["a"]) == "<Series: 2 points, from 0.5 at step 1 to 0.25 at step 3>"


def test_roles_summary_and_group_are_shown_and_streamed(cli):
    series = {"loss": Series([1, 2], [2, 1]), "tokens_per_s": Series([1, 2], [9, 8]), "test/acc": Series([2], [0.75])}
    logbridge.write(Run("made", series, group="seeds"), to="jsonl")
    screen = " ".join(cli("inspect", "made.events.jsonl").stdout.split())
    assert all(text in screen for text in ("group seeds", "▁ system", "summary test/acc=0.75"))
    roles = {"loss": "metric", "tokens_per_s": "system", "test/acc": "summary"}
    [shown] = json.loads(cli("inspect", "made.events.jsonl", "--json").stdout)["runs"]
    first, *_, last = map(json.loads, Path("made.events.jsonl").read_text().splitlines())
    for facts in (shown, first | last):
        assert (facts["group"], facts["roles"], facts["summary"]) == ("seeds", roles, {"test/acc": 0.75})
