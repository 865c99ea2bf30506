import csv
import io
import json
import statistics
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import logbridge
from logbridge import LogbridgeError, NoCurvesError, Run, Series, SettingsError
from logbridge.archive import tasks


def log(name, losses, tests=(), **params):
    lines = [f"config: { ({'batch_size': 32, 'wd': 0.0} | params) }"]
    for epoch, loss in enumerate(losses, 1):
        test = f" test_acc {tests[epoch - 1]}" if tests else ""
        lines.append(f"epoch {epoch} train_loss {1 / epoch:.3f} val_loss {loss}{test}")
    Path("logs").mkdir(exist_ok=True)
    Path("logs", f"{name}.log").write_text("\n".join(lines) + "\n")


def store(*runs):
    logbridge.write(runs, to="jsonl", out="logs")


def compare(sources="logs", **settings):
    with ThreadPoolExecutor(1) as executor:  # which spares each test the start of worker processes
        return logbridge.compare(sources, executor=executor, **settings)


def cells(comparison, metric, figure="best"):
    return [(row.run, row.metrics[metric][figure]) for row in comparison.rows]


def messages(comparison):
    return {notice.code: notice.message for notice in comparison.notices}


@pytest.fixture
def sweep(examples):
    log("a1", [2.5, 1.5, 4.25], [0.5, 0.6, 0.9], lr=0.1, seed=1, output_dir="out/1")
    log("a2", [2.5, 2.25, 2.0], [0.5, 0.6, 0.7], lr=0.1, seed=2, output_dir="out/2")
    log("b1", [2.75, 1.625, 1.75], [0.5, 0.8, 0.85], lr=0.01, seed=1, output_dir="out/3")


def test_runs_rank_by_their_best_value(sweep, cli):
    report = json.loads(cli("compare", "logs", "--json", "--drop-param", "*_dir").stdout)
    assert report["metrics"] == {"val/loss": "min"}
    assert [row["run"] for row in report["rows"]] == ["a1", "b1", "a2"]
    assert report["rows"][0] == {
        "run": "a1",
        "status": "unknown",
        "params": {"lr": 0.1, "seed": 1},
        "metrics": {"val/loss": {"best": 1.5, "best_step": 2, "last": 4.25}},
    }


def test_a_direction_can_be_stated_and_a_name_may_be_short(sweep):
    assert cells(compare(metrics="val/loss:max"), "val/loss") == [("a1", 4.25), ("b1", 2.75), ("a2", 2.5)]
    assert compare(metrics=["acc", "loss"]).metrics == {"test/acc": "max", "val/loss": "min", "train/loss": "min"}


def test_select_reads_the_test_set_at_the_best_validation_step(sweep):
    comparison = compare(select="val/loss")
    assert cells(comparison, "test/acc") == [("a1", 0.6), ("b1", 0.8), ("a2", 0.7)]
    assert cells(comparison, "test/acc", "best_step") == [("a1", 2), ("b1", 2), ("a2", 3)]


def test_select_takes_no_evaluation_from_another_step(examples):
    curves = {"val/loss": Series([10, 20], [1, 2]), "test/acc": Series([5, 20], [0.5, 0.9])}
    store(Run("a", curves | {"train/loss": Series([4, 8, 12], [3, 2, 1])}))
    comparison = compare(select="val/loss", metrics=["test/acc", "train/loss"])
    assert comparison.rows[0].metrics["test/acc"] == {"best": None, "best_step": None, "last": 0.9}
    assert comparison.rows[0].metrics["train/loss"] == {"best": 2, "best_step": 8, "last": 1}
    assert "not-at-selected-step" in messages(comparison)


def test_groups_have_a_mean_and_a_sample_deviation(sweep):
    comparison = compare(over="seed")
    single, pair = comparison.to_json()["rows"]
    assert (pair["run"], pair["n"], pair["runs"], pair["params"]["lr"]) == ("a*", 2, ["a1", "a2"], 0.1)
    assert pair["metrics"]["val/loss"]["best_mean"] == 1.75
    assert pair["metrics"]["val/loss"]["best_std"] == pytest.approx(statistics.stdev([1.5, 2]))
    assert (single["n"], single["metrics"]["val/loss"]["best_std"]) == (1, None)
    assert "output_dir" in messages(comparison)["incidental-params"]


def test_doubtful_groups_are_reported(sweep):
    assert "repeated-in-group" in messages(compare(over="seed", drop_params=["lr", "*_dir"]))
    assert "lr" in messages(compare(over="seed", where="seed=1"))["nothing-grouped"]


@pytest.mark.parametrize(
    ("where", "runs"),
    [("lr=1e-1", "a1 a2"), ("lr!=0.1", "b1"), ("lr < 0.1", "b1"), (["run=a*", "seed>=2"], "a2")],
)
def test_where(sweep, where, runs):
    assert [row.run for row in compare(where=where).rows] == runs.split()


def test_nan_never_wins_and_a_missing_metric_is_empty(examples):
    nan, inf = float("nan"), float("inf")
    losses = {"a": [nan, nan], "b": [3, -inf], "c": [2, nan]}
    store(*(Run(name, {"val/loss": Series([1, 2], one)}, {"seed": name}) for name, one in losses.items()))
    store(Run("d", {"val_loss": Series([1], [0])}))
    comparison = compare()
    assert cells(comparison, "val/loss") == [("c", 2), ("b", 3), ("a", None), ("d", None)]
    assert comparison.to_json()["rows"][0]["metrics"]["val/loss"]["last"] == "NaN"
    assert comparison.to_pandas()["val/loss best"].isna().tolist() == [False, False, True, True]
    assert "bring in val_loss" in messages(comparison)["missing-metric"]
    group = compare(over="seed").rows[0]
    assert (group.n, group.metrics["val/loss"]["n"], group.metrics["val/loss"]["best_mean"]) == (3, 2, 2.5)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"metrics": "val/los"}, "choose from val/loss"),
        ({"metrics": "epoch"}, "epoch:min or epoch:max"),
        ({"select": "loss"}, "takes one metric"),
        ({"over": "fold"}, "no run has a param called 'fold'"),
        ({"where": "lr"}, "expected a test"),
        ({"where": "lr<low"}, "compares numbers"),
        ({"where": "lr=5"}, "lr is 0.1, 0.01"),
        ({"plot": "curves.gif"}, "must end in"),
        ({"out": "folder"}, "no setting 'out'"),
    ],
)
def test_mistakes_are_explained(sweep, settings, complaint):
    with pytest.raises(SettingsError, match=complaint):
        compare(**settings)


def test_a_source_that_fails_leaves_the_others_in_the_table(sweep, cli):
    Path("logs/steps.log").write_text("".join(f"step {n} val_loss {1 / n:.3f}\n" for n in range(1, 6)))
    result = cli("compare", "logs", "--step-from", "epoch", status=1)
    assert len(result.stdout.splitlines()) == 4
    assert "steps.log: --step-from epoch finds no epochs" in result.stderr
    with pytest.raises(NoCurvesError, match="no run to compare"):
        compare("examples/plugin")


def test_text_stays_text_in_every_table(examples, cli):
    names = ["=a|b_*c*", "[x]&50%\x1b[31m\n<b>"]
    store(*(Run(one, {"val/loss": Series([1], [n - 0.5])}, {"$k#": "\\x{~}" * n}) for n, one in enumerate(names)))
    markdown, latex, table = (cli("compare", "logs", "--as", style).stdout for style in ("markdown", "latex", "csv"))
    assert r"| =a\|b\_\*c\* " in markdown
    assert r"| \[x\]\&50% \<b\> " in markdown
    assert "**-0.5**" in markdown
    assert r"{[}x{]}\&50\% \textless{}b\textgreater{} & unknown & \textbackslash{}x\{\textasciitilde{}\}" in latex
    assert r"\$k\#" in latex
    first = next(csv.DictReader(io.StringIO(table)))
    assert (first["run"], first["val/loss best"]) == ("'=a|b_*c*", "-0.5")
    assert "\x1b" not in table


def test_credentials_are_masked(examples):
    log("a", [2, 1, 3], hf_token="hf_" + "a" * 34), log("b", [3, 2, 4])
    assert compare().rows[0].params == {"hf_token": "***"}


@pytest.mark.parametrize("to", ["tensorboard", "wandb", "mlflow", "parquet", "tar"])
def test_stores_and_archives_compare_as_their_logs_do(sweep, to):
    if to == "tar":
        with tarfile.open("out.tar", "w") as archive:
            archive.add("logs", ".")
    else:
        logbridge.convert("logs", to=to, out="out")
    assert cells(compare("out.tar" if to == "tar" else "out"), "val/loss") == cells(compare(), "val/loss")


def test_only_what_changed_is_read_again(sweep, monkeypatch):
    first, read, parse = compare(), [], tasks._read
    monkeypatch.setattr(tasks, "_read", lambda groups: read.append(groups[0].path.name) or parse(groups))
    assert compare().to_json() == first.to_json()
    assert cells(compare(select="val/loss", metrics="acc"), "test/acc")[0] == ("a1", 0.6)
    assert read == []
    log("a2", [2.5, 2.25, 2.0, 1.0], lr=0.1, seed=2)
    assert (compare().rows[0].run, read) == ("a2", ["a2"])
    assert cells(compare(select="epoch:min", metrics="val/loss"), "val/loss")[0] == ("a1", 2.5)
    Path("logs/logbridge.toml").write_text('name = "old-{name}"')
    assert compare().rows[0].run == "old-a2"


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_figures(sweep, suffix, start):
    compare()  # the cache then has no curves to draw
    compare(plot=f"figures/a.{suffix}", over="seed")
    content = Path(f"figures/a.{suffix}").read_bytes()
    assert content.startswith(start)
    if suffix == "svg":
        assert (content.count(b"PolyCollection_"), content.count(b"<!-- lr=")) == (1, 2)


def test_a_figure_takes_any_name_and_value(examples):
    values = [[1e6, 1, 0.5], [float("nan")] * 3, [float("inf"), 2, 1]]
    store(*(Run(f"_$\\frac{n}$ \U00013000", {"val/loss": Series([1, 2, 3], one)}) for n, one in enumerate(values)))
    assert "font" in messages(compare(plot="a.svg"))["partial-figure"]
    assert Path("a.svg").read_text().count("<!-- _$\\frac") == 3


def test_a_missing_library_is_named_before_any_work(examples, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(LogbridgeError, match="pip install matplotlib"):
        compare("absent", plot="a.png")


def test_the_readme_shows_what_its_command_prints(cli):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    [command] = [line for line in readme.splitlines() if line.startswith("logbridge compare")]
    assert cli(*command.split()[1:]).stdout in readme


@pytest.mark.parametrize(
    ("name", "values", "seeds", "groups"),
    [
        ("name", "resnet vit", "12", "0 1"),
        ("name", "vit_s1 vit_s2 cnn_s1 cnn_s2", "1212", "01 23"),
        ("name", "v1 v1 v2 v2", "1212", "01 23"),
        ("name", "a_20240601-0930 a_20240601-0941", "12", "01"),
        ("model", "v1 v2", "12", "0 1"),
        ("checkpoint_path", "a.pt b.pt", "11", "0 1"),
        ("pretrained_ckpt_dir", "a b", "12", "0 1"),
        ("split_file", "lr0.1_seed1.txt lr0.1_seed2.txt", "12", "01"),
        ("data_seed", "1 2", "12", "01"),
        ("output_dir", "x7 k2 p9", "123", "012"),
        ("output_dir", "vit/1 vit/2 cnn/1", "121", "01 2"),
        ("output_dir", "vit vit cnn", "123", "01 2"),
        ("host", "a a b", "123", "012"),
    ],
)
def test_a_param_is_passed_over_only_if_it_follows_the_seed_or_is_a_place(examples, name, values, seeds, groups):
    for n, (value, seed) in enumerate(zip(values.split(), seeds, strict=True)):
        store(Run(str(n), {"val/loss": Series([1], [n])}, {"seed": int(seed), name: value}))
    assert ["".join(row.runs) for row in compare(over="seed").rows] == groups.split()


def test_models_may_share_their_places_and_spell_constants_differently(examples):
    for n, (amp, aug) in enumerate([(True, None), ("True", "None"), (False, "flip"), ("false", "flip")]):
        params = {"seed": n % 2, "amp": amp, "aug": aug, "output_dir": f"out/seed{n % 2}"}
        store(Run(str(n), {"val/loss": Series([1], [n])}, params))
    comparison = compare(over="seed")
    assert ([row.runs for row in comparison.rows], comparison.params) == ([["0", "1"], ["2", "3"]], ["amp", "aug"])
    assert [row.run for row in compare(where="aug=None").rows] == ["0", "1"]


def test_a_group_shows_the_last_value_of_a_test_that_ran_once(examples, cli):
    for seed, score in enumerate([0.25, 0.75, None]):
        test = {"test/acc": Series([2], [score])} if score else {}
        store(Run(str(seed), {"val/loss": Series([1, 2], [seed, 9])} | test, {"seed": seed}))
    assert "0.5 ± 0.4 (n=2)" in cli("compare", "logs", "--select", "val/loss", "--over", "seed").stdout


def test_flags_that_match_in_no_run_are_reported(sweep):
    for _ in ("read", "cached"):
        found = compare(show="zz", scale={"yy": 2}, drop_params="xx", path_params=["w{w}", "a{n}"]).notices
        assert sorted(one.message.split("'")[1] for one in found) == ["w{w}", "xx", "yy", "zz"]
