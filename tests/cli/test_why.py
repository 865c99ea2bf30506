"""`inspect --why` and `--include`, on the plans of a stand-in for inference."""

import json
import math
from pathlib import Path

import pytest

import logbridge
from logbridge import Run, Series
from logbridge.model.plan import ColumnDecision, Plan, ResetDecision

TOKEN = "hf_" + "aB3dE5gH7j" * 4
LINE = f"step 1 loss 0.9 batch_size 32 password=804512 {TOKEN} \x1b]0;title\x07"
COLUMNS = [
    ColumnDecision("loss", "metric", "moves", "it changes", {"distinct": 3, "rising": math.nan}, 3, 1, LINE, ("loss",)),
    ColumnDecision("batch_size", "ignored", "size", "it is a size", {"whole": True, "varies": False}, 3, 1, LINE),
    ColumnDecision("password", "ignored", "flat", "it never changes", {"first": 804512}, 3, 1, LINE),
    ColumnDecision("port", "ignored", "once", "it is printed once", {}, 1, 4, "port 8080"),
]
RESET = ResetDecision(3, "step", 2, 1, "resumed", {"the loss carries on": -2, "a gap in time": 1})


@pytest.fixture
def planned(examples, monkeypatch):
    def interpret(said, options):
        plan = Plan(list(COLUMNS), [RESET], ("darknet",))
        if not said.records:
            said.plan = plan
            return []
        names = ["loss", "acc"]
        if "batch_size" in options.include:
            names.append("batch_size")
            plan.columns[1] = ColumnDecision("batch_size", "metric", "included", "", {}, 3, 1, LINE, ("batch_size",))
        series = {name: Series([1, 2, 3], [0.9 + n, 0.8, 0.7], lines=[1, 2, 3]) for n, name in enumerate(names)}
        return [Run(series=series, plans={"": plan})]

    monkeypatch.setattr("logbridge.loading.file.interpret", interpret)
    Path("job").mkdir()
    Path("job/train.log").write_text("step 1 loss 0.9\nstep 2 loss 0.8\nstep 3 loss 0.7\n")
    Path("words.log").write_text("nothing but words\n")


def test_the_plan_is_shown_by_kind_of_line(planned, cli):
    screen = cli("inspect", "job/train.log", "--why").stdout
    text = " ".join(screen.split())
    assert "profiles darknet line 1 and 2 more like it │ step 1 loss 0.9" in text
    assert "loss metric → loss it changes [moves] distinct=3" in text
    assert "batch_size ignored it is a size [size] whole password" in text
    assert "whole, varies=no" in cli("inspect", "job/train.log", "--why", "--all").stdout
    assert "line 3: step goes from 2 to 1 → resumed -2 the loss carries on +1 a gap in time -1 in all" in text
    assert [hidden for hidden in (TOKEN, "804512", "\x1b", "\x07", "8080") if hidden in screen] == []


def test_the_plan_as_json_and_in_python(planned, cli):
    output = cli("inspect", "job/train.log", "--why", "--json").stdout
    [why] = json.loads(output, parse_constant=pytest.fail)["runs"][0]["why"]
    assert (why["file"], why["note"], why["profiles"]) == ("job/train.log", None, ["darknet"])
    assert [column["rule"] for column in why["columns"]] == ["moves", "size", "flat"]
    assert why["resets"][0]["evidence"] == RESET.evidence
    [summary] = logbridge.inspect("job/train.log", why=True).runs
    assert summary.why[0].plan.resets == [RESET]
    assert [secret for secret in (TOKEN, "804512") if secret in output + repr([summary, summary.run.plans])] == []
    assert logbridge.inspect("job/train.log").runs[0].why == []


def test_a_refused_source_is_explained(planned, cli):
    assert "it is a size [size]" in cli("inspect", "words.log", "--why", status=1).stdout
    [failure] = json.loads(cli("inspect", "words.log", "--why", "--json", status=1).stdout)["failures"]
    assert len(failure["why"][0]["columns"]) == 3


def test_every_file_of_a_run_keeps_its_plan(planned):
    Path("job/metrics.csv").write_text("step,loss\n1,0.9\n2,0.8\n3,0.7\n")
    Path("job/train.err").write_text("only a warning\n")
    Path("job/config.yaml").write_text("lr: 0.1\n")
    [summary] = logbridge.inspect("job", why=True).runs
    assert {Path(one.file).name for one in summary.why if one.plan} == {"train.log", "metrics.csv", "train.err"}
    assert len(summary.why) == 3


def test_a_plan_is_no_part_of_what_is_stored(planned):
    [run] = logbridge.read("job/train.log")
    logbridge.write(run, to="jsonl")
    run.plans = {}
    assert logbridge.write(run, to="jsonl").runs[0].outcomes[0].action == "unchanged"


def test_a_trackers_record_has_no_plan(cli):
    cli("convert", "examples/resnet.log", "--to", "tensorboard")
    assert "no plan    a tracker's own record" in cli("inspect", "runs/resnet", "--why").stdout
    assert logbridge.inspect("runs/resnet", why=True).to_json()["runs"][0]["why"][0]["note"]


@pytest.mark.parametrize(
    ("include", "curves"),
    [
        (["batch_size"], ["loss", "acc", "batch_size"]),
        (["loss"], ["loss"]),
        (["loss", "batch_size"], ["loss", "batch_size"]),
    ],
)
def test_a_column_that_is_brought_back_restricts_nothing(planned, include, curves):
    assert list(logbridge.read("job/train.log", include=include)[0].series) == curves
