"""Odd input of the kinds that fuzzing and generated logs try."""

import json

import pytest
from tensorboard.compat.proto.event_pb2 import Event

import logbridge
from logbridge import LimitError, Series, SourceError
from logbridge.codecs.tfevents import frame
from logbridge.inference.overlaps import resolve_overlaps
from logbridge.model import limits
from logbridge.readers.settings import read_settings
from logbridge.readers.text import scan
from logbridge.sources.opening import open_source

LOG = "".join(f"epoch {n} loss {1 / n:.4f}\n" for n in range(1, 6))


@pytest.fixture
def saved(tmp_path):
    def save(text, name="source"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize("steps", [[2**63 - 1] * 3, [2**63 - 1, -(2**63), 2**63 - 1, 5, -(2**63)]])
def test_steps_at_the_ends_of_their_range_still_rise(steps):
    curves = resolve_overlaps({"loss": Series(steps, range(len(steps)))}).values()
    assert sum(map(len, curves)) == len(steps)
    assert all((curve.steps[1:] > curve.steps[:-1]).all() for curve in curves)


@pytest.mark.parametrize(
    "text",
    [
        "loss\n1s 0.5\n2s 0.4\n",
        "rank,step,loss\n0,1,0.5\ninf,1,0.3\n0,2,0.4\ninf,2,0.1\n",
        f"step,loss,config\n1,0.5,{{'a': {'9' * 400}+1j}}\n2,0.4,\n",
        "step,loss,config\n1,0.5,{'data': 'C:\\data'}\n2,0.4,\n",
        f"step,loss,time\n1,0.5,2024 1:00 {'9' * 29}m\n2,0.4,\n",
    ],
    ids=["steps with a unit", "an infinite rank", "an overflowing config", "an unknown escape", "an endless minute"],
)
def test_an_odd_cell_costs_no_curve_and_gives_no_warning(saved, recwarn, text):
    [run] = logbridge.read(saved(text), format="table")
    assert run.series["train/loss"].values.tolist() == [0.5, 0.4]
    assert not recwarn.list


@pytest.mark.parametrize("facts", ["[" * 5000, '{"schema": 1, "name": "a", "start_time": ' + "9" * 400 + "}"], ids=len)
def test_a_malformed_description_in_an_event_file_is_damage(tmp_path, facts):
    own = {"tag": "about", "metadata": {"plugin_data": {"plugin_name": "logbridge", "content": facts.encode()}}}
    events = (Event(wall_time=1.7e9, summary={"value": [value]}) for value in ({"tag": "a", "simple_value": 1}, own))
    (tmp_path / "events").write_bytes(b"".join(frame(event.SerializeToString()) for event in events))
    [run] = logbridge.read(tmp_path / "events")
    assert (list(run.series), [notice.kind for notice in run.notices]) == (["a"], ["damaged"])


def test_yaml_merges_are_followed_but_cannot_multiply(saved):
    merged = saved("base: &base {a: 1, b: 1}\nown: {b: 2, <<: [*base, {a: 3, c: 3}]}\n")
    assert read_settings(open_source(merged)).items() >= {"own.a": 1, "own.b": 2, "own.c": 3}.items()
    doubling = ", ".join(f"&a{n + 1} {{<<: [*a{n}, *a{n}]}}" for n in range(20))
    with pytest.raises(SourceError, match="more than 100,000 values"):
        read_settings(open_source(saved(f"<<: [&a0 {{a: 1}}, {doubling}]")))


def test_each_run_of_a_table_keeps_its_own_config(saved):
    rows = [{"run": f"r{n}", "step": step, "loss": 0.5, "config": {"a": n // 2}} for n in range(5) for step in (1, 2)]
    runs = logbridge.read(saved("".join(json.dumps(row) + "\n" for row in rows)))
    assert [run.params["a"] for run in runs] == [0, 0, 1, 1, 2]


def test_malformed_html_in_a_notebook_costs_no_curve(saved):
    outputs = [{"output_type": "stream", "text": LOG}, {"output_type": "x", "data": {"text/html": "<table><![a]>"}}]
    [run] = logbridge.read(saved(json.dumps({"cells": [{"outputs": outputs}]})))
    assert len(run.series["train/loss"]) == 5


def test_endless_kinds_of_line_are_passed_over_unless_they_measure(saved, monkeypatch):
    monkeypatch.setattr(scan, "_MOST_KINDS", 3)
    [run] = logbridge.read(saved("".join(f"{letter * 3}=1\n" for letter in "cdfgh") + LOG))
    assert len(run.series["train/loss"]) == 5
    assert [notice.count for notice in run.notices if "kinds of line" in notice.message] == [2]

    monkeypatch.setattr(limits, "KINDS_OF_LINE", 4)
    with pytest.raises(LimitError, match="kinds of line"):
        logbridge.read(saved("".join(f"loss_{letter * 3}=1\n" for letter in "cdfgh")))


def test_times_hold_across_a_long_stretch_without_values(saved):
    idle = "".join(f"{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02} waiting for a node\n" for n in range(1, 172_800))
    text = "00:00:00 epoch 1 loss 0.9\n" + idle + "00:00:05 epoch 2 loss 0.7\n00:00:09 epoch 3 loss 0.6\n"
    times = logbridge.read(saved(text))[0].series["train/loss"].times
    assert (times - times[0]).tolist() == [0, 172_805, 172_809]
