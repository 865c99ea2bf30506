"""What every installed reader and writer must do, a plugin's as much as a built-in one."""

import gzip
import json
import math
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import logbridge
from logbridge import DestinationError, Run, Series, SourceError, WriteOptions, Writer
from logbridge.config import plugins
from logbridge.sources.opening import open_source
from logbridge.sync.contents import is_guessed
from logbridge.sync.destination import Destination

ROWS = [{"epoch": n, "loss": 1 / n, "val_loss": 2 / n} for n in range(1, 9)]
LINES = [f"epoch {row['epoch']} loss {row['loss']:.4f}\n" for row in ROWS]
CELL = {"cell_type": "code", "source": [], "outputs": [{"output_type": "stream", "name": "stdout", "text": LINES}]}
SAMPLES = {
    "train.log": "".join(LINES),
    "history.json": json.dumps(ROWS),
    "history.csv": "".join(",".join(map(str, row)) + "\n" for row in [ROWS[0], *(row.values() for row in ROWS)]),
    "train.ipynb": json.dumps({"cells": [CELL], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}),
}
OTHER_CONTENT = [b"", b"\0" * 100, bytes(range(256)), b"{", b"[]", b"null", b"a,b\n", "é\n".encode("utf-16"), b"PK\3\4"]


def make_run(name="contract", length=5):
    steps = np.arange(length) * 10
    series = {
        "train/loss": Series(steps, 1 / (steps + 2), 1.7e9 + steps),
        "Acc@1 精度": Series([0, 10, 30], [0.5, math.nan, math.inf], 1.7e9 + np.array([0, 10, 30])),
    }
    return Run(name, series, {"lr": 0.5, "optimizer.name": "sgd"}, status="failed", start_time=1.7e9)


def points(run):
    return {name: (curve.steps.tolist(), list(map(repr, curve.values.tolist()))) for name, curve in run.series.items()}


def write(run, name, folder):
    [report] = logbridge.write(run, to=name, out=folder).runs
    return report.outcomes[0]


def read_back(stored, name):
    """A plugin's writer need not have a reader."""
    try:
        run = logbridge.read(stored.location)[0]
        if is_guessed(run):
            raise SourceError("its format has no reader of its own")
    except SourceError:
        if plugins.load_writer(name).__module__.startswith("logbridge."):
            raise
        pytest.skip("what this writer writes has no reader of its own")
    return run


def needs(name, method):
    if getattr(plugins.load_writer(name), method) is getattr(Writer, method):
        pytest.skip(f"the writer has no {method}")


def test_every_plugin_loads():
    assert plugins.broken_plugins() == []


@pytest.mark.parametrize("name", plugins.writer_names())
class TestWriter:
    @pytest.fixture
    def writer(self, name, tmp_path):
        """A new one at each call, so that only what is in the destination counts."""
        return lambda: Destination(name, WriteOptions(out=tmp_path / "out")).writer

    def test_a_run_reads_back_as_the_writer_says(self, name, writer, tmp_path):
        outcome = write(make_run(), name, tmp_path / "out")
        [stored] = writer().stored()
        assert (stored.location, stored.complete) == (outcome.location, True)
        assert isinstance(writer().open_command([stored]), str)
        back = read_back(stored, name)
        assert points(back) == points(writer().as_stored(make_run()))
        assert back.series["train/loss"].values == pytest.approx([1 / 2, 1 / 12, 1 / 22, 1 / 32, 1 / 42])

    def test_writing_again_leaves_one_copy(self, name, writer, tmp_path):
        run = replace(make_run(), id="one")
        runs = [run, run, replace(make_run(length=8), id="one"), replace(make_run(length=8), id="one", params={"a": 1})]
        actions = [write(run, name, tmp_path / "out").action for run in runs]
        assert actions[:3] == ["converted", "unchanged", "extended"]
        [stored] = writer().stored()
        assert len(read_back(stored, name).series["train/loss"]) == 8

    def test_runs_of_one_name_are_found_and_removed_apart(self, name, writer, tmp_path):
        for run_id in ("one", "two"):
            write(replace(make_run(), id=run_id), name, tmp_path / "out")
        first, second = writer().stored()
        assert [stored.location for stored in writer().stored(first.mark["id"])] == [first.location]
        assert writer().stored("absent") == []
        needs(name, "remove")
        writer().remove(first)
        assert [stored.location for stored in writer().stored() if not stored.deleted] == [second.location]

    def test_a_name_cannot_leave_the_folder(self, name, tmp_path):
        write(make_run("../../escaped"), name, tmp_path / "a/b/out")
        written = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert written
        assert all(path.is_relative_to(tmp_path / "a/b/out") for path in written)

    def test_an_unwritable_place_is_a_destination_error(self, name, writer, tmp_path):
        needs(name, "check")
        (tmp_path / "out").write_text("a file, not a folder")
        with pytest.raises(DestinationError):
            writer().check()


@pytest.fixture(scope="module")
def samples(request, tmp_path_factory):
    """By reader: the files that it scores highest for, among those above, every writer's and `--samples`."""
    folder = tmp_path_factory.mktemp("samples")
    for name, text in SAMPLES.items():
        (folder / name).write_text(text)
    for name in plugins.writers():
        write(make_run(), name, folder / name)
    if more := request.config.getoption("--samples"):
        shutil.copytree(more, folder / "more")
    found = {name: [] for name in plugins.reader_names()}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        scores = plugins.scores(open_source(path))
        with suppress(SourceError):  # a writer's locks and marks hold no run
            if max(scores.values()) > 0 and logbridge.read(path, format=(best := max(scores, key=scores.get))):
                found[best].append(path)
    return found


@pytest.mark.parametrize("name", plugins.reader_names())
class TestReader:
    @pytest.fixture
    def files(self, name, samples):
        assert samples[name], "no sample is read by this reader: give some with --samples"
        return samples[name]

    def test_runs_are_well_formed_and_the_source_is_left_alone(self, name, files):
        for path in files:
            before = path.read_bytes()
            runs = logbridge.read(path)
            assert {run.format for run in runs} == {name}
            for run in runs:
                assert all((np.diff(curve.steps) > 0).all() for curve in run.series.values())
                assert json.dumps(list(run.events()), allow_nan=False)
            assert path.read_bytes() == before

    def test_the_format_is_found_by_content(self, files, tmp_path):
        for path in files:
            content = path.read_bytes()
            for copy in (content, gzip.compress(content)):
                (tmp_path / "renamed").write_bytes(copy)
                assert [*map(points, logbridge.read(tmp_path / "renamed"))] == [*map(points, logbridge.read(path))]

    def test_damaged_or_foreign_input_gives_a_source_error_or_no_new_value(self, name, files, tmp_path):
        content = files[0].read_bytes()
        known = {value for run in logbridge.read(files[0]) for _, values in points(run).values() for value in values}
        cuts = [content[: len(content) * eighths // 8].rpartition(b"\n")[0] for eighths in range(1, 8)]
        for index, damaged in enumerate(OTHER_CONTENT + cuts):
            path = Path(tmp_path, f"damaged{index}")
            path.write_bytes(damaged)
            assert 0 <= plugins.load_reader(name).score(open_source(path)) <= 1
            with suppress(SourceError):
                for run in logbridge.read(path, format=name):
                    assert {value for _, values in points(run).values() for value in values} <= known

    def test_it_claims_no_empty_folder(self, name, tmp_path):
        assert plugins.load_reader(name).score(open_source(tmp_path)) == 0
