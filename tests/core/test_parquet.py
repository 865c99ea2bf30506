import math
import sys

import pandas
import pytest

import logbridge
from logbridge import DestinationError, Note, Run, Series, SourceError


def make_run(name, length=2, **fields):
    series = {
        "val/loss": Series(range(length), [math.nan, *range(1, length)], lines=range(3, 3 + length)),
        "lr": Series([5], [0.1], [1.7e9 + 0.125]),
    }
    return Run(name, series, id=name, **fields)


def table(folder, name):
    return pandas.read_parquet(folder / name)


def test_the_tables_open_in_pandas_and_join(tmp_path):
    runs = [make_run("lr=1/a", params={"lr": 1, "net": "vit", "dims": [1]}, status="failed"), make_run("_b")]
    logbridge.write(runs, to="parquet", out=tmp_path)
    points = table(tmp_path, "points").merge(table(tmp_path, "runs"), on=["run_id", "run"])
    assert points.groupby(["run", "status"]).size().to_dict() == {("lr=1/a", "failed"): 3, ("_b", "unknown"): 3}
    params = table(tmp_path, "params").set_index("name")
    assert (params["value"].tolist(), params["number"].dropna().to_dict()) == (["1", "vit", "[1]"], {"lr": 1})


def test_the_folder_reads_back_exactly(tmp_path):
    run = make_run("a", params={"x": None}, tags={"t": "u"}, notes=[Note("error", "OOM", 1, 2)], group="g", source="s")
    logbridge.write(run, to="parquet", out=tmp_path)
    [back] = logbridge.read(tmp_path)
    assert [event | {"format": "api"} if "format" in event else event for event in back.events()] == [*run.events()]


def test_all_three_tables_follow_a_replacement_and_an_undo(tmp_path):
    first = logbridge.write(make_run("a", params={"x": 1}), to="parquet", out=tmp_path)
    second = logbridge.write(make_run("a", 4, params={"x": 2}), to="parquet", out=tmp_path, name="b")

    def held():
        names = {name for one in ("runs", "params", "points") for name in table(tmp_path, one)["run"]}
        return names, table(tmp_path, "params")["value"].tolist(), len(table(tmp_path, "points"))

    assert held() == ({"b"}, ["2"], 5)
    logbridge.undo(second.import_id, to="parquet", out=tmp_path)
    assert held() == ({"a"}, ["1"], 3)
    logbridge.undo(first.import_id, to="parquet", out=tmp_path)
    assert list(tmp_path.rglob("*.parquet")) == []


def test_a_file_of_someone_elses_is_neither_overwritten_nor_read(tmp_path):
    (tmp_path / "runs").mkdir()
    pandas.DataFrame({"x": [1]}).to_parquet(tmp_path / "runs/a.parquet")
    logbridge.write(make_run("a"), to="parquet", out=tmp_path)
    assert pandas.read_parquet(tmp_path / "runs/a.parquet")["x"].tolist() == [1]
    with pytest.raises(SourceError, match="only logbridge's own"):
        logbridge.read(tmp_path / "runs/a.parquet")


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(DestinationError, match="pip install pyarrow"):
        logbridge.write(make_run("a"), to="parquet", out=tmp_path)
    assert list(tmp_path.iterdir()) == []
