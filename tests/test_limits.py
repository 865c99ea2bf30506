"""Input far past real use, read by the command under caps on memory and processor time."""

import gzip
import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from tensorboard.compat.proto.event_pb2 import Event

from logbridge.codecs import tfevents, wandb
from logbridge.model import limits

MEMORY, SECONDS = 2 * 2**30, 60
MIB = 2**20
CURVES, RUNS, DEEP = limits.CURVES_PER_RUN + 1, limits.RUNS_PER_FILE + 1, limits.NESTING + 2
LOG = "".join(f"epoch {n} loss {1 / n:.4f}\n" for n in range(1, 6))
OWN_RUN = '{"type": "run", "schema": 1, "id": "a", "name": "a"}\n'
OWN_POINT = '{"type": "metrics", "step": 1, "values": {"loss": 0.5}}\n'
OWN_HEADER = "run,step,time,name,value\n"


def convert(folder, content, *flags):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    (folder / "source").write_bytes(content if isinstance(content, bytes) else content.encode())
    command = [sys.executable, "-m", "logbridge", "convert", "source", "--to", "jsonl", "--out", "out", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=cap)


def each(template, count):
    """The template for each number, which `#` spells in digits and `@` in letters."""
    letters = str.maketrans("0123456789", "bcdfghjkmq")
    return "".join(template.replace("#", str(n)).replace("@", str(n).translate(letters)) for n in range(count))


def packed(opening, filler, mebibytes):
    return gzip.compress(opening.encode()) + gzip.compress(filler.encode() * (MIB // len(filler))) * mebibytes


def event_file(points):
    events = (Event(step=step, summary={"value": [{"tag": tag, "simple_value": 1}]}) for step, tag in points)
    return b"".join(tfevents.frame(event.SerializeToString()) for event in events)


def wandb_file(row):
    items = [{"key": name, "value_json": value} for name, value in row.items()]
    return b"".join(wandb.framed([wandb.record_type()(history={"item": items}).SerializeToString()]))


def nested(opening, closing, depth=DEEP):
    return opening * depth + "1" + closing * depth


REFUSED = {
    "a line is longer than": {
        "text": lambda: packed(LOG, "x", 65),
        "table": lambda: packed("step,loss\n" + each("#,0.5\n", 20_000), "x", 65),
        "json": lambda: packed('{"loss": [0.5, 0.4], "a": "', "x", 65),
    },
    "a document is longer than": {
        "json": lambda: packed('{"loss": [0.5, 0.4', " " * 999 + "\n", 520),
        "notebook": lambda: packed('{"cells": [{', " " * 999 + "\n", 520),
    },
    "unpacks to more than": {"wandb": lambda: gzip.compress(wandb.MAGIC) + gzip.compress(bytes(16 * MIB)) * 20},
    "nested more than": {
        "json": lambda: nested('{"a":', "}", 100_000),
        "json list": lambda: '{"loss": [0.5, 0.4], "config": {"a": ' + nested("[", "]", 600) + "}}",
        "json lines": lambda: each('{"step": #, "loss": 0.5, "a": ' + nested('{"a":', "}") + "}\n", 3),
        "events": lambda: OWN_RUN + '{"type": "params", "values": {"a": ' + nested("[", "]", 600) + "}}\n" + OWN_POINT,
        "wandb": lambda: wandb_file({"a": nested('{"a":', "}")}),
    },
    "under names of more than": {
        "json": lambda: json.dumps({"loss": [0.5, 0.4], "config": {"a" * MIB: dict.fromkeys(range(9999), 1)}}),
    },
    "curves": {
        "table": lambda: "step,name,value\n" + each("#,loss#,0.5\n", CURVES),
        "json lines": lambda: each('{"step": #, "loss#": 0.5}\n', CURVES),
        "own csv": lambda: OWN_HEADER + each("a,1,,loss#,0.5\n", CURVES),
        "tensorboard": lambda: event_file((1, str(n)) for n in range(CURVES)),
        "superseded": lambda: event_file((-n, "loss") for n in range(CURVES + 2)),
        "wandb": lambda: wandb_file({str(n): "1" for n in range(CURVES)}),
    },
    "10,000": {
        "text": lambda: LOG * RUNS,
        "table": lambda: "run,step,loss\n" + each("r#,1,0.5\nr#,2,0.4\n", RUNS),
        "json": lambda: json.dumps([{"loss": [0.5, 0.4]}] * RUNS),
        "events": lambda: (OWN_RUN + OWN_POINT) * RUNS,
        "own csv": lambda: OWN_HEADER + each("r#,1,,loss,0.5\n", RUNS),
    },
}

# Each of these would outlast a cap if its cost were quadratic, or far above its size.
READ = {
    "returns": lambda: LOG + "\r" * MIB + "saved\n",
    "commas": lambda: LOG + each("@" + "," * 99_000 + "!\n", 5),
    "a line of numbers": lambda: packed(LOG, "1 ", 60),
    "a line of brackets": lambda: "shape: " + "[" * 5000 + "\n" + 'args: {"a": ' + "[" * 5000 + "\n" + LOG,
    "open brackets": lambda: each("@ " + "a=[ b=( " * 12_000 + "\n", 10) + LOG,
    "a long list": lambda: "files:\n" + each("- @\n" * 200, 200) + LOG,
    "credentials": lambda: json.dumps({"loss": [0.5, 0.4], "note": "key=" * 50_000}),
    "lists": lambda: '{"loss": [0.5, 0.4, 0.3]' + each(', "@": [1, 2]', 20_000) + "}",
    "unknown events": lambda: OWN_RUN + each('{"type": "#"}\n', 100_000) + OWN_POINT,
}


@pytest.mark.parametrize(("message", "reader"), [(message, one) for message in REFUSED for one in REFUSED[message]])
def test_a_source_past_a_limit_is_refused(tmp_path, message, reader):
    result = convert(tmp_path, REFUSED[message][reader]())
    assert result.returncode == 1
    assert message in " ".join(result.stderr.split())
    assert "source: " in result.stderr and "Traceback" not in result.stderr
    assert not list(tmp_path.rglob("*.jsonl"))


@pytest.mark.parametrize("kind", READ)
def test_an_extreme_source_within_the_limits_is_read(tmp_path, kind):
    result = convert(tmp_path, READ[kind]())
    assert result.returncode == 0, result.stderr
    assert 'loss": 0.5' in next(tmp_path.rglob("*.jsonl")).read_text()


def test_a_pattern_that_skips_text_gets_through_a_long_gap(tmp_path):
    result = convert(tmp_path, LOG + "epoch 6" + " " * MIB + "done\n", "--pattern", "epoch {epoch}{_} loss {loss}")
    assert result.returncode == 0, result.stderr


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[1] / "docs/formats.md").read_text().partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.endswith("_BYTES"):
            assert f"{value // MIB} MiB" in manual or f"{value / 2**30:g} GiB" in manual, name
        elif name.isupper():
            assert f" {value:,} " in manual, name
