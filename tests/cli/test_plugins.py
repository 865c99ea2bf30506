import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import logbridge

ROOT = Path(__file__).parents[2]
BROKEN = """
import logbridge

class Moody(logbridge.Reader):
    description = "fails to score"
    def score(self, source): raise KeyError("oops")
    def read(self, source, options): return []

class Eager(logbridge.Reader):
    description = "fails to read"
    def score(self, source): return source.name == "diverged.log"
    def read(self, source, options): return [1 / 0]

class Unfinished(logbridge.Writer):
    description = "lacks its methods"

class Clumsy(logbridge.Writer):
    def write(self, run, mark, attachments, replaces):
        return logbridge.Stored(run.params["absent"], run.name, mark)

class Homemade(logbridge.Writer):
    def write(self, run, mark, attachments, replaces):
        path = self.options.out / mark["key"]
        path.parent.mkdir(exist_ok=True)
        path.write_text(self.text(run))
        return logbridge.Stored(str(path), run.name, mark)

class Nested(Homemade):
    def text(self, run):
        from json import dumps
        curves = {name: {"steps": c.steps.tolist(), "values": c.values.tolist()} for name, c in run.series.items()}
        return dumps({"name": run.name, "curves": curves})

class Printed(Homemade):
    def text(self, run):
        points = ((name, point) for name, c in run.series.items() for point in zip(c.steps, c.values))
        return "".join(f"step {step} logged_{name} {value}\\n" for name, (step, value) in points)
"""
ENTRY_POINTS = """
[logbridge.readers]
moody = broken:Moody
eager = broken:Eager
absent = no_such_module:Reader
text = no_such_module:Reader
[logbridge.writers]
unfinished = broken:Unfinished
clumsy = broken:Clumsy
nested = broken:Nested
printed = broken:Printed
last = documented:LastValuesWriter
"""


def python(*arguments, site, **how):
    environment = os.environ | {"PYTHONPATH": str(site)}
    return subprocess.run([sys.executable, "-m", *arguments], env=environment, capture_output=True, text=True, **how)


def test_the_example_plugin_installs_and_keeps_the_contract(examples, tmp_path):
    site = tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    installed = python("pip", "install", *offline, "--target", site, examples / "plugin", site=site)
    assert installed.returncode == 0, installed.stderr
    (tmp_path / "samples").mkdir()
    np.savez("samples/history.npz", loss=[0.9, 0.5, 0.4], val_loss=[1.0, 0.7, 0.6])

    [run] = json.loads(python("logbridge", "inspect", "samples/history.npz", "--json", site=site).stdout)["runs"]
    assert {curve["name"]: curve["last"] for curve in run["curves"]} == {"train/loss": 0.4, "val/loss": 0.6}

    options = ["-v", "-k", "npz", f"--samples={tmp_path}/samples", f"--basetemp={tmp_path}/pytest"]
    suite = python("pytest", "tests/test_contract.py", *options, site=site, cwd=ROOT)
    assert suite.returncode == 0, suite.stdout
    assert "TestReader" in suite.stdout
    assert "TestWriter" in suite.stdout


@pytest.fixture
def with_broken_plugins(examples, tmp_path):
    metadata = tmp_path / "site/broken-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    (metadata.parent / "broken.py").write_text(BROKEN)
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)
    (metadata.parent / "documented.py").write_text(example)
    return lambda *arguments: python("logbridge", *arguments, site=metadata.parent)


def test_broken_plugins_are_reported_and_stop_nothing_else(with_broken_plugins):
    formats = with_broken_plugins("formats")
    assert "fails to score" in formats.stdout
    assert "'absent' (no_such_module:Reader) does not load: ModuleNotFoundError" in formats.stderr

    converted = with_broken_plugins("convert", "examples/diverged.log", "examples/resnet.log", "--to", "csv")
    assert "diverged.log: the reader 'eager' failed: ZeroDivisionError: division by zero" in converted.stderr
    assert converted.stderr.endswith("broken.py, line 12)\n")
    assert all(word in converted.stderr for word in ("'moody'", "oops", "'absent'", "converted"))

    refused = with_broken_plugins("convert", "examples/resnet.log", "--to", "unfinished")
    assert refused.returncode == 1
    assert "it lacks write" in refused.stderr

    failed = with_broken_plugins("convert", "examples/resnet.log", "--to", "clumsy")
    assert failed.returncode == 1
    assert re.fullmatch(
        r"Error: the writer 'clumsy' failed: KeyError: 'absent' \(.*broken.py, line 19\)\n", failed.stderr
    )


def test_the_manuals_writer_needs_only_write(with_broken_plugins):
    def convert(steps):
        Path("a.log").write_text("".join(f"step {n} loss {1 / n:.3f}\n" for n in range(1, steps + 1)))
        report = json.loads(with_broken_plugins("convert", "a.log", "--to", "last", "--out", "out", "--json").stdout)
        [file] = Path("out").iterdir()
        return report["runs"][0]["outcomes"][0]["action"], json.loads(file.read_text())["train/loss"]

    assert [convert(5), convert(5), convert(10)] == [("converted", 0.2), ("unchanged", 0.2), ("extended", 0.1)]
    assert convert(5) == ("unchanged", 0.1)
    next(Path("out").iterdir()).unlink()
    assert convert(8) == ("converted", 0.125)


def test_a_run_that_cannot_be_read_back_is_not_said_to_be_the_same(with_broken_plugins):
    Path("a.log").write_text("".join(f"step {n} loss {1 / n:.3f} acc {n / 9:.3f}\n" for n in range(1, 6)))
    arguments = "convert", "a.log", "--to", "last", "--out", "out", "--json"
    with_broken_plugins(*arguments)
    [outcome] = json.loads(with_broken_plugins(*arguments, "--exclude", "acc").stdout)["runs"][0]["outcomes"]
    assert (outcome["action"], outcome["reason"]) == ("replaced", "--exclude changed")


@pytest.mark.parametrize("to", ["nested", "printed"])
def test_no_run_is_rewritten_from_a_guess_at_a_plugins_format(with_broken_plugins, to):
    def convert(first, last):
        Path("a.log").write_text("".join(f"step {n} loss {1 / n:.3f}\n" for n in range(first, last + 1)))
        return json.loads(with_broken_plugins("convert", "a.log", *place, "--json").stdout)

    place = "--to", to, "--out", "out"
    convert(1, 8)
    extension = convert(1, 9)
    [file] = Path("out").iterdir()
    written = file.read_text()
    assert [*logbridge.read(file)[0].series] not in ([], ["train/loss"])

    undone = with_broken_plugins("undo", extension["import_id"], *place)
    assert (undone.returncode, file.read_text()) == (1, written)
    assert "cannot be read back" in undone.stderr
    convert(4, 10)
    assert file.read_text() == written
