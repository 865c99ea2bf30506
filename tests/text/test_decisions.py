"""A small log for each rule on roles, on the weighing of resets and on clashing names; and what the plan records."""

import re
from pathlib import Path

import pytest
from text.reading import SAVED, measured, read

import logbridge
from logbridge import NoCurvesError, ReadOptions
from logbridge.inference import interpret, templates_of
from logbridge.inference.roles import RULES
from logbridge.readers.text import observe

SAMPLES = sorted(Path(__file__).parents[1].glob("styles/*.log"))


def rounds(template, count=6, start=0):
    """The template for `n` from 1. `loss` falls, going on from `start`; `x` and `y` wander; `k` is a whole number."""
    return "".join(
        template.format(
            n=n, loss=f"{2 * 0.9 ** (start + n):.3f}", x=f"0.{n * 7 % 10}3", y=f"0.{n * 3 % 10}8", k=n * 37 % 23
        )
        + "\n"
        for n in range(1, count + 1)
    )


def rules_of(run):
    return {one.name: one.rule for plan in run.plans.values() for one in plan.columns}


STEP = "step {n}0 loss {loss}"
# A log, a printed name in it, and the rule that must decide it.
ROLES = [
    (rounds(f"[rank0]: {STEP}\n[rank1]: {STEP}"), "loss", "copy"),
    (rounds(STEP), "step", "loop"),
    (rounds(STEP + " fold 2"), "fold", "label"),
    (rounds(STEP + " time_left 9{k}.5"), "time_left", "estimate"),
    (rounds(STEP + " shards {k}/40"), "shards", "count"),
    (rounds(STEP + "\n<<{x}>>"), "", "unnamed"),
    ("loss_weight: 0.5, dropout: 0.1, batch_size: 8, window: 3\n" + rounds(STEP), "dropout", "preamble"),
    (rounds(STEP + " val_acc {x} best_acc {x}"), "best_acc", "echo"),
    (rounds(STEP) + "".join(f"class {n} recall: 0.{n}5\n" for n in range(8)), "recall", "listing"),
    (rounds(STEP) + "test accuracy: 0.75\n", "test accuracy", "closing-result"),
    (rounds(STEP) + "rows written: 310\n", "rows written", "once"),
    (rounds(STEP + " port 29500"), "port", "constant"),
    (rounds(STEP + " instances 1{k}"), "instances", "size"),
    (rounds(STEP + " seen {n}00"), "seen", "running-count"),
    (rounds(STEP + " tokens {n}00"), "tokens", "beside-result"),
    (rounds(STEP + " left_arm {x}"), "left_arm", "beside-result"),
    (rounds(STEP + "\nthe scores are cached under the loss threshold 0.5"), "", "boilerplate"),
    (rounds(STEP), "loss", "result"),
    (rounds(STEP + "\nwe waited quite patiently around {x}"), "", "sentence"),
    (rounds(STEP + "\nworkers: 4"), "workers", "fixed"),
    (rounds(STEP + "\nstep {n}0 sparsity: {x}"), "sparsity", "counted"),
    (rounds(STEP + "\nuploaded shard, retry_delay: {x}"), "retry_delay", "side-message"),
    (rounds(STEP + "\noffset: [{x}, {y}, {x}]"), "offset_1", "vector"),
    (rounds(STEP + "\noffset per joint: [{x}, {y}, {x}]"), "offset per joint_1", "own-line"),
    (rounds(STEP + "\nsparsity: {x}"), "sparsity", "own-line"),
    (rounds(STEP + "\nqueue {k} threads 1{k}"), "queue", "no-sign"),
]


@pytest.mark.parametrize(("log", "name", "rule"), ROLES, ids=[f"{name}-{rule}" for _, name, rule in ROLES])
def test_the_rule_that_decides(log, name, rule):
    [run] = read(log)
    [plan] = run.plans.values()

    decided = [one for one in plan.columns if one.rule == rule and name in (one.name, "")]
    assert decided, rules_of(run)
    assert bool(decided[0].curves) == (decided[0].role in ("metric", "system", "summary"))


def test_the_manual_lists_the_rules_in_order():
    manual = (Path(__file__).parents[2] / "docs/reading.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `([a-z-]+)` \| (\w+) \|", manual, re.MULTILINE)

    assert listed[: len(RULES)] == [(rule.name, rule.role) for rule in RULES]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_every_column_has_exactly_one_decision(sample):
    said = observe([sample.read_bytes().decode()], ReadOptions(), SAVED)
    templates, copies = templates_of(said, ReadOptions())
    runs = interpret(said, ReadOptions())
    plans = [run.plans[""] for run in runs] or [said.plan]

    for template in templates + copies:
        lines = set(template.records.lines.tolist())
        for column in template.columns:
            here = [one for plan in plans for one in plan.columns if one.line in lines and one.name == column.name]
            assert here, (template.records.sample, column.name)
    if len(runs) == 1:
        assert len(plans[0].columns) == sum(len(one.columns) for one in templates + copies)
    for run in runs:
        fed = {name for one in run.plans[""].columns for name in one.curves}
        assert fed | {"epoch"} == {name for name in run.series if not name.startswith("superseded/")} | {"epoch"}
    # Sorting the rows into templates loses no column.
    printed = {(one.sample, slot) for one in said.records for slot in range(len(one.fields))}
    assert printed == {(one.records.sample, column.slot) for one in templates + copies for column in one.columns}


def test_constants_on_the_training_line_are_params():
    [run] = read(rounds(STEP + " batch_size 32 world_size 8 port 29500"))

    assert (list(run.series), run.params) == (["train/loss"], {"batch_size": 32, "world_size": 8, "port": 29500})


def test_a_left_out_column_is_reported_and_can_be_brought_back():
    log = rounds(STEP + " instances 1{k}")

    assert [notice.code for notice in read(log)[0].notices] == ["left-out-columns"]
    assert list(read(log, include="instances")[0].series) == ["train/loss", "instances"]
    assert list(read(log, include="loss")[0].series) == ["train/loss"]


def test_roles_and_summary():
    [run] = read(rounds("epoch {n} loss {loss} time {x}") + "test accuracy: 0.75\n")

    assert run.roles == {"train/loss": "metric", "time": "system", "test/accuracy": "summary", "epoch": "counter"}
    assert run.summary == {"test/accuracy": 0.75}


@pytest.mark.parametrize(
    "config",
    [
        "task=detect, epochs=90, batch=32, imgsz=640, iou=0.7, weight_decay=0.01, warmup_ratio=0.1, box=7.5\n",
        "".join(f"head{n}=dict(\n    loss_weight=0.{n},\n    pos_iou_thr=0.{n}5)\n" for n in range(1, 5)),
    ],
)
def test_settings_alone_give_no_run(config):
    with pytest.raises(NoCurvesError) as refusal:
        read(config)

    assert [notice.code for notice in refusal.value.notices][:1] == ["unread-lines"]


EPOCH = "epoch {n} loss {loss}"


def phases(template, between="", carry_on=False):
    return "".join(
        between.format(k=k + 1) + rounds(template.replace("{k}", str(k + 1)), 5, 5 * k if carry_on else k / 10)
        for k in range(3)
    )


RESETS = {
    "the loss starts again": (phases("iter {n}0 loss {loss}"), "new run"),
    "the loss carries on": (phases("iter {n}0 loss {loss}", carry_on=True), "counted on"),
    "a stage on the line": (phases("stage {k} " + EPOCH), "counted on"),
    "a task above": (phases(EPOCH, "=== Task {k} ===\n"), "counted on"),
    "a round": (phases("round {k} " + EPOCH), "counted on"),
    "a fold, though the loss carries on": (phases(EPOCH, "Fold {k}/3\n", carry_on=True), "new run"),
    "settings again": (phases(EPOCH, "Namespace(lr=0.1, depth=2)\n", carry_on=True), "new run"),
    "settings, and a resume": (phases(EPOCH, "Namespace(lr=0.1, depth=2)\nResuming from a.pt\n", True), "counted on"),
    "folds of batches": (phases("batch {n}/5 loss {loss}", "Fold {k}\n"), "new run"),
}


@pytest.mark.parametrize(("log", "verdict"), RESETS.values(), ids=list(RESETS))
def test_a_reset_is_weighed(log, verdict):
    runs = read(log)
    resets = [one for run in runs for plan in run.plans.values() for one in plan.resets]

    assert [one.verdict for one in resets] == [verdict] * 2
    assert all((sum(one.evidence.values()) > 0) == (verdict == "new run") for one in resets)
    assert [len(run.series["train/loss"]) for run in runs] == ([5] * 3 if verdict == "new run" else [15])
    assert len(read(log, split_runs=True)) == 3
    assert len(read(log, single_run=True)) == 1


def test_each_fold_has_its_number_and_the_settings_above_them_all():
    runs = read("Namespace(lr=0.1, depth=2)\n" + phases(EPOCH, "Fold {k}/3\n"))

    assert [run.params for run in runs] == [{"lr": 0.1, "depth": 2, "fold": fold} for fold in (1, 2, 3)]
    assert len({run.group for run in runs} - {None}) == 1


def test_a_second_phase_may_count_something_else():
    [run] = read(rounds(EPOCH, 5) + rounds("L-BFGS step {n} loss {loss}", 6, start=5))

    assert run.series["train/loss"].steps.tolist() == list(range(1, 12))


CLASHES = {
    "a text slot": ("\ndataset=cifar val_acc {x}\ndataset=svhn val_acc {y}", "val/cifar/acc val/svhn/acc"),
    "a heading": ("\nEvaluating on cifar\nval acc {x}\nEvaluating on svhn\nval acc {y}", "val/cifar/acc val/svhn/acc"),
    "a numbered heading": ("\nClient 1\nval acc {x}\nClient 2\nval acc {y}", "val/client1/acc val/client2/acc"),
    "an index": ("\nval: class 3 f1 {x}\nval: class 4 f1 {y}", "val/class3/f1 val/class4/f1"),
    "an index in any word": ("\nval: tier 0 f1 {x}\nval: tier 1 f1 {y}", "val/tier0/f1 val/tier1/f1"),
    "a split above a time": ("\nTRAIN\ntime: {x}\nDEV\ntime: {y}", "train/time val/time"),
    "the name before": (" | real: {x} ece: {x} | fake: {y} ece: {y}", "real real/ece fake fake/ece"),
}


@pytest.mark.parametrize(("lines", "names"), CLASHES.values(), ids=list(CLASHES))
def test_every_member_of_a_clash_takes_its_context(lines, names):
    [run] = read(rounds(STEP + lines))

    assert {name: len(points) for name, points in measured(run).items()} == dict.fromkeys(
        ["train/loss", *names.split()], 6
    )


def test_a_number_is_the_last_resort_and_is_reported():
    [run] = read(rounds(STEP + " loss {x}"))

    assert (list(run.series), [one.code for one in run.notices]) == (["train/loss", "train/loss_2"], ["numbered-names"])


def test_a_table_goes_through_the_same_passes(tmp_path):
    (tmp_path / "a.csv").write_text("epoch,loss,eta,batch_size\n" + rounds("{n},{loss},{k},32"))
    [run] = logbridge.read(tmp_path / "a.csv")

    assert rules_of(run) == {
        "epoch": "loop",
        "loss": "stated-metric",
        "eta": "stated-ignored",
        "batch_size": "stated-param",
    }
