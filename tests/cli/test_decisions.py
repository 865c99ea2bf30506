"""From a log to `--why`, and to the flags that overrule what it shows."""

import json
from pathlib import Path

import pytest

import logbridge


def epochs(numbers, start=1.0):
    return "".join(f"epoch {n} loss {start / n:.3f} acc {1 - start / (n + 2):.3f} batch_size 32\n" for n in numbers)


@pytest.fixture
def resumed(examples):
    Path("job.log").write_text(epochs(range(1, 9)) + "Resuming from last.pt\n" + epochs(range(6, 13), 1.01))
    return "job.log"


def test_why_names_a_left_out_number_and_a_resume(cli, resumed):
    [run] = json.loads(cli("inspect", resumed, "--why", "--json").stdout)["runs"]
    [why] = run["why"]
    assert {one["name"]: one["curves"] for one in why["columns"]}["batch_size"] == []
    assert all(one["rule"] and one["reason"] and one["evidence"] and one["sample"] for one in why["columns"])
    assert [(one["line"], one["before"], one["after"], one["verdict"]) for one in why["resets"]] == [
        (10, 8, 6, "resumed")
    ]
    assert "line 10: epoch goes from 8 to 6 → resumed" in cli("inspect", resumed, "--why").stdout


def test_split_runs_starts_a_run_at_a_resume(cli, resumed):
    assert len(json.loads(cli("inspect", resumed, "--split-runs", "--json").stdout)["runs"]) == 2
    Path("logbridge.toml").write_text("split_runs = true")
    assert [len(logbridge.read(resumed, single_run=flag)) for flag in (None, True)] == [2, 1]


def test_include_brings_back_a_number(examples):
    Path("job.log").write_text(epochs(range(1, 9)))

    def curves(*include):
        return set(logbridge.read("job.log", include=include)[0].series)

    assert "batch_size" not in curves()
    assert curves("batch_size") == curves() | {"batch_size"}
    assert curves("loss") == {"train/loss"}
    assert curves("loss", "batch_size") == {"train/loss", "batch_size"}


def test_the_folds_of_a_log_share_a_group_from_the_second_on(examples):
    outcomes = []
    for folds in (1, 3):
        text = "".join(f"=== Fold {k} ===\n" + epochs(range(1, 7), 1 + k / 10) for k in range(1, folds + 1))
        Path("net.log").write_text(text)
        outcomes += [run.outcomes[0] for run in logbridge.convert("net.log", "jsonl").runs]
    assert [one.action for one in outcomes] == ["converted", "extended", "converted", "converted"]
    back = logbridge.read([one.location for one in outcomes[1:]])
    assert [(run.group, run.params["fold"]) for run in back] == [("net", 1), ("net", 2), ("net", 3)]


@pytest.mark.parametrize("text", ["the oven reached 180.5 degrees\n", "found 12 files\n", "1.5 2.5\nall done\n"])
def test_a_refusal_of_any_text_with_a_number_has_a_pattern_that_reads_it(examples, text):
    Path("odd.log").write_text(text)
    with pytest.raises(logbridge.NoCurvesError) as raised:
        logbridge.read("odd.log")
    assert raised.value.sample == text.partition("\n")[0]
    assert logbridge.read("odd.log", patterns=raised.value.pattern)
