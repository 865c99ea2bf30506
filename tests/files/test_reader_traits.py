"""A plugin's files are joined by what its reader says about itself, as the built-in formats are."""

import json
import os
import subprocess
import sys

from archives import log_text, put

PLUGIN = """
import logbridge

class Plain(logbridge.Reader):
    description = "a step and a value on each line, under the reader's name and the curve's"

    def score(self, source):
        return source.head_text.startswith(type(self).__name__ + " ")

    def read(self, source, options):
        lines = [line.split() for line in "".join(source.text()).splitlines()]
        name, numbers = lines[0][1], [word for line in lines if line[0].isdigit() for word in line]
        steps, values = [int(one) for one in numbers[::2]], [float(one) for one in numbers[1::2]]
        yield logbridge.Run(series={name: logbridge.Series(steps, values)})

class Split(Plain):
    splits_by_folder = True

class Tracker(Plain):
    is_tracker = True

class Heavy(Plain):
    weight = 10
"""


def points(reader, steps):
    return f"{reader} score\n" + "".join(f"{step} {1 / step}\n" for step in steps)


def test_a_plugin_reader_decides_how_its_files_are_joined(tmp_path):
    site, logs = tmp_path / "site", tmp_path / "logs"
    put(site / "traits.py", PLUGIN)
    put(site / "traits-1.dist-info/METADATA", "Name: traits\nVersion: 1\n")
    entries = "".join(f"{name.lower()} = traits:{name}\n" for name in ("Plain", "Split", "Tracker", "Heavy"))
    put(site / "traits-1.dist-info/entry_points.txt", f"[logbridge.readers]\n{entries}")
    put(logs / "split/training/metrics.txt", points("Split", [1, 2, 3]))
    put(logs / "split/validation/metrics.txt", points("Split", [4, 8, 12]))
    for reader in ("Plain", "Tracker"):
        put(logs / f"two/{reader}/{reader}-1.txt", points(reader, range(1, 11)))
        put(logs / f"two/{reader}/{reader}-2.txt", points(reader, range(11, 21)))
    for name, reader in (("light", "Plain"), ("heavy", "Heavy")):
        put(logs / name / "metrics.txt", points(reader, [10, 50, 100]))
        put(logs / name / "train.log", log_text(1))

    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *sys.path])}
    command = [sys.executable, "-m", "logbridge", "inspect", str(logs), "--json"]
    shown = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    runs = {run["name"]: run for run in json.loads(shown)["runs"]}

    assert sorted(runs["split"]["roles"]) == ["train/score", "val/score"]
    assert (runs["light"]["format"], runs["heavy"]["format"]) == ("text", "heavy")
    assert [name for name in runs if name.startswith("Tracker")] == ["Tracker-1", "Tracker-2"]
    assert [name for name in runs if name.startswith("Plain")] == ["Plain-1"]
