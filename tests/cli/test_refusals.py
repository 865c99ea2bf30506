"""A source that gives no curve shows its likeliest line, with a pattern that reads it."""

import json
import re
import shlex
from pathlib import Path

import pytest

import logbridge
from logbridge import NoCurvesError
from logbridge.readers.text.suggestions import suggest

PEOPLE = [("ann", 1.71), ("bo", 1.85), ("cy", 1.62), ("di", 1.78)]
REFUSED = {
    "people.csv": "who,town,height\n" + "".join(f"{who},{who}ton,{height}\n" for who, height in PEOPLE),
    "people.tsv": "who\ttown\theight\n" + "".join(f"{who}\t{who}ton\t{height}\n" for who, height in PEOPLE),
    "headless.csv": "".join(f"{n},{n}00,{height}\n" for n, (_, height) in enumerate(PEOPLE, 1)),
    "people.jsonl": "".join(json.dumps({"who": who, "height": height}) + "\n" for who, height in PEOPLE),
    "people.json": json.dumps([{"who": who, "height": height} for who, height in PEOPLE], indent=2),
    "odd.log": "".join(f"<{n}> ~ {height}\n" for n, (_, height) in enumerate(PEOPLE, 1)),
}


def has_heights(runs):
    [run] = runs
    return [height for _, height in PEOPLE] in [curve.values.tolist() for curve in run.series.values()]


@pytest.mark.parametrize("name", REFUSED)
def test_the_pattern_of_a_refusal_reads_the_file(cli, name):
    Path(name).write_text(REFUSED[name])
    with pytest.raises(NoCurvesError) as raised:
        logbridge.read(name)
    error = raised.value
    assert "1.71" in error.sample
    assert repr(error.sample) in str(error)
    assert repr(error.pattern) in str(error)
    assert has_heights(logbridge.read(name, patterns=error.pattern))
    assert logbridge.convert(name, to="csv").failures[0].pattern == error.pattern
    for command in (["inspect"], ["convert", "--to", "csv"]):
        screen = cli(*command, name, status=1).stderr
        assert screen.count("1.71") == 1
        assert shlex.split(re.search("--pattern '.*", screen)[0]) == ["--pattern", error.pattern]


@pytest.mark.parametrize(
    "form", ["{x}", "  {x}\r", "{n} {x}", "{n},{n}00,{x}", "{n};{x}", "[{x}, 0.{n}]", "({n}, {x})"]
)
def test_a_suggestion_reads_bare_numbers(tmp_path, form):
    lines = [form.format(n=n, x=height) for n, (_, height) in enumerate(PEOPLE, 1)]
    (tmp_path / "bare.log").write_text("\n".join(["on 2 cards", *lines, ""]))
    assert has_heights(logbridge.read(tmp_path / "bare.log", format="text", patterns=suggest(lines[0])))


@pytest.mark.parametrize("form", ["{}", "got {}", "round {}"])
def test_a_lone_whole_number_is_a_curve_and_not_the_step(tmp_path, form):
    (tmp_path / "bare.log").write_text("".join(form.format(n) + "\n" for n in (12, 9, 31)))
    [run] = logbridge.read(tmp_path / "bare.log", patterns=suggest(form.format(12)))
    assert [curve.values.tolist() for curve in run.series.values()] == [[12, 9, 31]]


def test_a_refused_folder_shows_a_few_lines_and_no_credential(examples):
    token = "hf_" + "aB3dE5gH7j" * 4
    Path("data").mkdir()
    for n in range(6):
        Path(f"data/part{n}.csv").write_text(REFUSED["people.csv"].replace("ton,", f" {token},"))
    with pytest.raises(NoCurvesError, match=r"1\.71") as raised:
        logbridge.read("data")
    assert token not in str(raised.value)
    assert 1 <= sum(notice.kind == "unread" for notice in raised.value.notices) <= 3
