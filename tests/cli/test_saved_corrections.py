"""Params that are captured, dropped and renamed; labels in a recipe; and `--save-recipe`."""

import json
from datetime import date, timedelta, timezone
from pathlib import Path

import pytest

import logbridge
from logbridge import SettingsError, SourceError

LINES = "".join(f"epoch {n} loss {1 / n:.3f} val_acc {1 - 1 / (n + 1):.3f}\n" for n in range(1, 6))


@pytest.fixture
def log(examples):
    def write(name, text=LINES):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        return name

    return write


def params(path, **settings):
    return [run.params for run in logbridge.read(path, **settings)]


@pytest.mark.parametrize(
    ("path", "template", "wanted"),
    [
        ("vit_b_lr3e-4_seed2.log", "{model}_lr{lr}_seed{seed}", {"model": "vit_b", "lr": 3e-4, "seed": 2}),
        ("x/a_seed1_lr0.1/train.log", "{_}_seed{seed}_lr{lr}", {"seed": 1, "lr": 0.1}),
        ("cifar/s7.log", "{data}/s{seed}", {"data": "cifar", "seed": 7}),
        ("run-bs64.log", r"bs(?P<data.batch>\d+)", {"data.batch": 64}),
        ("other.log", "{model}_lr{lr}", {}),
    ],
)
def test_params_from_a_path(log, path, template, wanted):
    assert params(log(path), path_params=template) == [wanted]


def test_each_run_of_a_file_takes_the_line_above_it(log):
    log("a.log", f"We train wide-net on 4 cards.\n{LINES}We train 'tiny' on 8 cards.\n{LINES.replace('0.', '0.1')}")
    found = params("a.log", param_patterns="train {model} on {gpus} cards", split_runs=True)
    assert found == [{"model": "wide-net", "gpus": 4}, {"model": "tiny", "gpus": 8}]


def test_params_are_dropped_and_renamed(log):
    log("a.log", "{'optim': {'lr': 0.1, 'wd': 0.01}, 'out_dir': 'x', 'log_dir': 'y'}\n" + LINES)
    assert params("a.log", drop_params="*_dir", rename_params={"optim.*": "*"}) == [{"lr": 0.1, "wd": 0.01}]
    [run] = logbridge.read("a.log", drop_params="nothing")
    assert "no-such-param" in [notice.code for notice in run.notices]
    with pytest.raises(SourceError, match="would give both"):
        logbridge.read("a.log", rename_params={"*_dir": "dir"})
    with pytest.raises(SettingsError, match="in braces"):
        logbridge.read("a.log", path_params="lr")


def test_a_backfill_follows_a_captured_path_that_changes(cli, log):
    log("logs/lr1/train.log")
    arguments = ["backfill", "logs", "--to", "jsonl", "--out", "out", "--path-params", "lr{lr}"]
    cli(*arguments)
    Path("logs/lr1").rename("logs/lr2")
    cli(*arguments)
    assert params("out/*.jsonl") == [{"lr": 2}]


RECIPE = """tags = { team = "vision", from = "{parent}" }
params = { gpus = 4 }
[path."a/"]
name = "baseline"
params = { gpus = 8 }
"""


@pytest.mark.parametrize("command", ["convert", "backfill"])
def test_a_recipe_labels_runs_and_flags_win(cli, log, command):
    log("logs/a/train.log"), log("logs/b/train.log", LINES.replace("0.5", "0.6")), log("logs/logbridge.toml", RECIPE)
    wanted = [("b", 4, "logs"), ("baseline", 8, "logs")]
    assert sorted((run.name, run.params["gpus"], run.tags["from"]) for run in logbridge.read("logs")) == wanted
    cli(command, "logs", "--to", "jsonl", "--out", "out", "--tag", "team=audio")
    runs = logbridge.read("out/*.jsonl")
    assert [(run.name, run.params["gpus"], run.tags["from"]) for run in runs] == wanted
    assert {run.tags["team"] for run in runs} == {"audio"}
    log("logs/logbridge.toml", RECIPE.replace("baseline", "first"))
    cli(command, "logs", "--to", "jsonl", "--out", "out", "--tag", "team=audio")
    assert [run.name for run in logbridge.read("out/*.jsonl")] == ["b", "first"]


@pytest.mark.parametrize("source", ["logs/a [1].log", "logs", "logs/a*.log"])
def test_saved_flags_give_the_same_run_without_them(cli, log, source):
    log("logs/a [1].log")
    flags = "--names common --rename val/*=dev/* --scale loss=2 --tz +09:00 --name first --param gpus=4 --tag old"
    cli("convert", source, "--to", "jsonl", *flags.split(), "--exclude", "epoch", "--save-recipe")
    [run] = json.loads(cli("convert", source, "--to", "jsonl", "--json").stdout)["runs"]
    assert (run["name"], run["outcomes"][0]["action"]) == ("first", "unchanged")
    assert ("dev/acc" in logbridge.read(log("logs/other.log"))[0].series) == (source == "logs")


def test_saving_keeps_comments_and_other_keys(cli, log):
    before = '# Ours.\nexclude = [\n  "lr",  # noise\n]\nsingle_run = true\n\n'
    before += '[rename]\n# Why.\nx = "y"\n\n[path."b"]\ntz = "UTC"  # Oslo\n'
    log("logs/a.log"), log("logs/logbridge.toml", before)
    flags = ["--exclude", "epoch", "--rename", "train/loss=L", "--split-runs", "--step-offset", "3"]
    cli("inspect", "logs", *flags, "--save-recipe")
    after = Path("logs/logbridge.toml").read_text()
    assert [line for line in before.splitlines() if line not in after] == ["single_run = true"]
    assert logbridge.read("logs/a.log")[0].series["L"].steps[0] == 4
    cli("inspect", "logs", *flags, "--save-recipe")
    assert Path("logs/logbridge.toml").read_text() == after


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("inspect a.log --step-from tokens", 1),
        ("inspect a.log", 2),
        ("inspect - --exclude loss", 2),
        ("convert a.log --to csv --param x=null", 2),
        ("convert a.log --to csv --exclude loss --dry-run", 0),
    ],
)
def test_nothing_is_saved_unless_the_command_did_its_work(cli, log, arguments, status):
    log("a.log")
    cli(*arguments.split(), "--save-recipe", status=status)
    assert sorted(path.name for path in Path().iterdir()) == ["a.log", "examples"]


def test_python_values_are_saved_as_a_recipe_spells_them(log):
    settings = {"tz": timezone(timedelta(hours=9)), "start_time": date(2024, 6, 1), "exclude": "epoch"}
    [first] = logbridge.read(log("a.log"), save_recipe=True, **settings)
    [again] = logbridge.read("a.log")
    assert (again.start_time, [*again.series]) == (first.start_time, ["train/loss", "val/acc"])


@pytest.mark.parametrize(("older", "newer"), [("logs/a/x.log", "logs"), ("logs/a/x.log", "logs/a"), ("logs", "logs")])
def test_saved_flags_win_over_what_was_saved_before(log, older, newer):
    log("logs/a/x.log"), log("logs/logbridge.toml", '[path."/a"]\ntz = "UTC"\n')
    logbridge.read(older, step_offset=100, scale={"val/acc": 100}, rename={"val/acc": "old"}, save_recipe=True)
    logbridge.read(newer, step_offset=5, scale={"acc": 10}, rename={"val/*": "new/*"}, save_recipe=True)
    curve = logbridge.read(newer)[0].series["new/acc"]
    assert (curve.steps[0], curve.values[0]) == (6, 5)


def test_the_report_says_what_a_rerun_would_lack(cli, log):
    log("logs/a/x.log"), log("logs/a/b/logbridge.toml", "")
    log("logs/logbridge.toml", '[path."/a"]\n[path."*.log"]\nstep_offset = 1\n[path."*.out"]\nstep_offset = 2\n')
    output = cli("convert", "logs/a", "--to", "csv", "--step-offset", "5", "--best", "--save-recipe").output
    lines = [line for line in output.splitlines() if "not all was saved" in line]
    for line, subject in zip(lines, ['"*.log"', "b/logbridge.toml", "hold --best, which"], strict=True):
        assert subject in line
