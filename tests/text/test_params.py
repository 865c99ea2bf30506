"""Params are settings: source code, addresses, prose and model printouts give none."""

import pytest

from logbridge import ReadOptions
from logbridge.readers.text import observe

SCRIPT = """\
import math
from pathlib import Path

# a val loss of 2.5 is the goal
WIDTH = 64  # per head
ROOT = Path("data")

class Options:
    rate: float = 0.25
    name = 'tiny'

def flip(M, rounds=3):
    total = 0
    M = M.T
    print("Training complete")
    return scale(M, by=0.5, clip=True)
"""


def said(text):
    return observe([text + "\n"], ReadOptions(), None)


def params(text):
    return {param.name: param.value for param in said(text).params}


def test_an_echoed_script_gives_only_its_constants():
    log = SCRIPT + "seed: 7\nstep 1 loss 0.5"

    assert params(log) == {"WIDTH": 64, "rate": 0.25, "name": "tiny", "seed": 7}
    assert {field.name for one in said(log).records for field in one.fields} == {"seed", "step", "loss"}
    assert not said(log).marks


def test_output_between_the_cells_of_a_notebook_is_read():
    [records] = said(f"{SCRIPT}step 1 loss 0.5\nimport json\nshow(M)").records

    assert [field.name for field in records.fields] == ["step", "loss"]


@pytest.mark.parametrize(
    "line",
    [
        "https://example.org/docs/amp.html",
        "See https://example.org/faq",
        r"cache in d:\work\nets",
        "einops==0.7.0",
        "Downloading weights: tiny.bin",
        "Best model saved to: out/best",
        "check: all of them passed",
        "scheduler: <sched.Cosine object at 0x7f00aa00bb00>",
        "head=Linear(in_features=8, out_features=2, bias=True)",
        "Warming: 0it [00:00, ?it/s]",
    ],
)
def test_what_is_no_setting(line):
    assert params(line) == {}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("server: https://example.org/a", {"server": "https://example.org/a"}),
        (r"data: d:\work\nets", {"data": r"d:\work\nets"}),
        ("    depth=4, shuffle=True))", {"depth": 4, "shuffle": True}),
        ("net:mlp rate: 0.5 seed:3", {"net": "mlp", "rate": 0.5, "seed": 3}),
        ("\t(4): depth = 6", {"depth": 6}),
        (", depth=4, names={'a': 1}, seed=3)", {"depth": 4, "names.a": 1, "seed": 3}),
        ("INFO - 05/01/24 10:00:00 - 0:00:02 - net: tiny", {"net": "tiny"}),
        ("Optimizer: Adam (", {"Optimizer": "Adam"}),
        ("frozen: 1,000 || all: 4,000 || frozen%: 25.0", {"frozen": 1000, "all": 4000}),
        (
            "2024-05-01 10:00:00.120\tbox-a-01:0\ttrain:12\tINFO\tSetup(seed=3, net=Net(width=8))",
            {"seed": 3, "net.width": 8},
        ),
    ],
)
def test_what_is_a_setting(line, expected):
    assert params(line) == expected
