"""Every profile is held to its samples. `--update-goldens` rewrites what they give."""

import re
from typing import get_args

import pytest
import tomli
from text.reading import curves, read

from logbridge import ReadOptions
from logbridge.knowledge.profiles import FOLDER, profiles
from logbridge.knowledge.vocabulary import SPLITS, Role
from logbridge.readers.text import observe
from logbridge.readers.text.notation import regex

FILES = sorted(FOLDER.glob("*.toml"))
SAMPLES = [
    pytest.param(path, sample, id=f"{path.stem}-{number}")
    for path in FILES
    for number, sample in enumerate(tomli.loads(path.read_text(encoding="utf-8"))["samples"])
]


def described(run):
    points = {name: " ".join(f"{step}:{value}" for step, value in one.items()) for name, one in curves(run).items()}
    lines = [f"run, {run.status}", *(f"{name} = {value!r}" for name, value in run.params.items())]
    return "".join(f"{line}\n" for line in [*lines, *(f"{name} {points[name]}" for name in sorted(points))])


def fields(*chunks):
    said = observe(chunks, ReadOptions(), None)
    found = [(one.name, one.role, one.values.tolist()) for records in said.records for one in records.fields]
    return said.profiles, sorted(found)


@pytest.mark.parametrize(("path", "sample"), SAMPLES)
def test_a_sample_gives_exactly_what_it_declares(path, sample, request):
    output = "".join(map(described, read(sample["log"])))
    if request.config.getoption("--update-goldens"):
        opening = f"{sample['log']}'''\ngives = '''\n"
        text = path.read_text(encoding="utf-8").replace(f"{opening}{sample['gives']}'''", f"{opening}{output}'''")
        path.write_text(text, encoding="utf-8")
    else:
        assert output == sample["gives"]


@pytest.mark.parametrize(("path", "sample"), SAMPLES)
def test_a_sample_identifies_its_profile_alone_however_it_is_chunked(path, sample):
    whole = fields(sample["log"])

    assert whole[0] == (path.stem,)
    assert fields(*sample["log"].splitlines(keepends=True)) == whole


@pytest.mark.parametrize("profile", profiles(), ids=lambda profile: profile.name)
def test_a_profile_is_well_formed(profile):
    for rule in profile.rules:
        assert all(text == text.lower() and not re.search(r"\d", text) for text in rule.needs), (rule.name, "needs")
        used = [int(number) for number in re.findall(r"\\(\d)", rule.rewrite or "")]
        assert max(used, default=0) <= regex(rule.pattern).groups, (rule.name, "rewrite names a missing group")
    for field in profile.fields:
        assert field.role in (None, *get_args(Role)), (field.pattern, "role")
        assert field.split in (None, *SPLITS.values()), (field.pattern, "split")


def test_a_profile_leaves_other_logs_alone():
    log = "Loaded: 0.5 seconds\nepoch 1 loss 0.5 size 3\n"
    darknet = "7: 0.5, 0.75 avg, 0.25 rate\n"

    assert {"darknet", "yolo"} <= {profile.name for profile in profiles()}
    assert fields(log)[0] == ()
    assert ("size", "unknown", [3]) in fields(log)[1]
    assert [values for name, _, values in fields(log + darknet + log)[1] if "Loaded" in name] == [[0.5]]


def test_mlperf_records_carry_their_time():
    record = ':::MLLOG {"time_ms": 170000000%d500, "key": "train_loss", "value": 0.5, "metadata": {"step": %d}}\n'
    [run] = read("".join(record % (step, step) for step in (1, 2, 3)))

    assert run.series["train/loss"].times.tolist() == [1700000001.5, 1700000002.5, 1700000003.5]
