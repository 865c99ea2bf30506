"""Converting again leaves one copy of each run, and never loses another."""

import gzip
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from core.places import Place, log

import logbridge
from logbridge import Run, Series
from logbridge.model.options import WriteOptions
from logbridge.sources import open_source
from logbridge.sync.deliver import deliver
from logbridge.sync.request import Request


def test_the_life_of_a_log(anywhere):
    path = anywhere.save("nohup.out", log(10))
    assert anywhere.convert(path) == ["converted"]
    created_by = anywhere.report.import_id
    assert anywhere.convert(path) == ["unchanged"]
    path.write_text(log(20))
    assert anywhere.convert(path) == ["extended"]
    assert anywhere.convert(path, exclude="*acc") == ["replaced"]
    assert anywhere.lengths() == [20]
    assert [one.mark["import"] for one in anywhere.stored()] == [created_by]
    path.write_text(log(30, scale=2))
    assert anywhere.convert(path) == ["converted"]
    assert anywhere.lengths() == [20, 30]


def test_a_moved_compressed_or_piped_copy_is_the_same_run(place):
    place.convert(place.save("a/first.log", log(10)))
    before = {
        path: path.stat().st_mtime_ns for path in place.out.rglob("*") if path.is_file() and path.suffix != ".lock"
    }
    (packed := place.folder / "packed.gz").write_bytes(gzip.compress(log(10).encode()))
    assert place.convert([place.save("b/second.log", log(10)), packed]) == ["unchanged", "unchanged"]
    command = [sys.executable, "-m", "logbridge", "convert", "-", "--to", place.to, "--out", place.out, "--json"]
    piped = subprocess.run(command, input=log(10), text=True, capture_output=True, check=True)
    assert json.loads(piped.stdout)["runs"][0]["outcomes"][0]["action"] == "unchanged"
    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_logs_that_begin_alike_stay_apart_as_both_grow(place):
    for steps, action in [(10, "converted"), (10, "unchanged"), (15, "extended")]:
        logs = [place.save(f"{scale}/run.log", log(steps + scale, scale)) for scale in (1, 2)]
        assert place.convert(logs, name="same") == [action] * 2
    assert place.lengths() == [16, 17]
    assert sorted(Path(one.location).name for one in place.stored()) == ["same", "same-2"]


def test_a_large_sweep_that_begins_alike(place):
    logs = [place.save(f"{n}.log", log(8, 1 + n / 10)) for n in range(24)]
    assert place.convert(logs + logs) == ["converted"] * 24 + ["unchanged"] * 24
    assert len({one.location for one in place.stored()}) == 24


def test_an_old_copy_of_a_log_that_has_since_grown_is_unchanged(place):
    place.convert(place.save("live.log", log(10)))
    logs = [place.save("live.log", log(20)), place.save("snapshot.log", log(10))]
    assert place.convert(logs + logs) == ["extended", "unchanged", "unchanged", "unchanged"]
    assert place.lengths() == [20]


@pytest.mark.parametrize("order", [1, -1])
def test_a_log_that_is_the_start_of_another_is_a_run_of_its_own(place, order):
    logs = [place.save("short.log", log(10)), place.save("long.log", log(20))][::order]
    assert place.convert(logs + logs) == ["converted", "converted", "unchanged", "unchanged"]
    assert place.lengths() == [10, 20]


@pytest.mark.parametrize("order", [1, -1])
def test_logs_with_the_same_printed_times_are_copies_of_one(place, order):
    lines = [f"2024-05-01 10:00:{second:02} {line}" for second, line in enumerate(log(20).splitlines(keepends=True))]
    logs = [place.save("snapshot.log", "".join(lines[:10])), place.save("live.log", "".join(lines))][::order]
    assert place.convert(logs + logs)[2:] == ["unchanged", "unchanged"]
    assert (place.lengths(), [one.name for one in place.stored()]) == ([20], ["live"])


def test_each_run_of_a_file_has_its_own_life(place):
    path = place.save("a.log", log(10) + log(5, 2))
    assert place.convert(path) == ["converted", "converted"]
    path.write_text(log(10) + log(12, 2) + log(7, 3))
    assert place.convert(path) == ["unchanged", "extended", "converted"]
    assert place.lengths() == [7, 10, 12]
    assert place.convert(path, single_run=True) == ["replaced"]
    assert len(place.stored()) == 1


@pytest.mark.parametrize("second", [("a.log", 20), ("moved.log", 10)], ids=["grown", "moved"])
def test_a_reading_that_finds_an_earlier_first_point_is_the_same_run(place, second):
    opening = "<<0>> ~ 9.5\n"
    place.convert(place.save("a.log", opening + log(10)))
    name, steps = second
    actions = place.convert(place.save(name, opening + log(steps)), patterns="<<{step}>> ~ {warmup}")
    assert actions == ["extended" if steps > 10 else "replaced"]
    assert place.lengths() == [steps]


@pytest.mark.parametrize(
    "setting", [{"name": "b"}, {"tags": {"a": "b"}}, {"params": {"lr": 1}}, {"attach": "none"}, {"step_offset": 5}]
)
def test_other_settings_replace_the_run(place, setting):
    path = place.save("a.log", log(10))
    place.convert(path)
    assert place.convert(path, **setting) + place.convert(path, **setting) == ["replaced", "unchanged"]
    assert len(list(place.out.rglob("*tfevents*"))) == 1


def test_a_file_that_is_rewritten_as_it_grows_is_known_by_its_points(place):
    def history(losses):
        return json.dumps({"loss": losses, "val_loss": [loss + 1 for loss in losses]})

    assert place.convert(place.save("a/checkpoint-1/history.json", history([3, 2.5, 2]))) == ["converted"]
    assert place.convert(place.save("a/checkpoint-2/history.json", history([3, 2.5, 2, 1]))) == ["extended"]
    assert place.convert(place.save("a/checkpoint-2/history.json", history([3, 2.5, 2, 1.5]))) == ["converted"]


def test_a_folder_takes_over_from_its_log(place):
    place.convert(place.save("run/train.log", log(10)))
    rows = (line.split()[1::2] for line in log(10).splitlines())
    place.save("run/metrics.csv", "step,loss,acc,lr\n" + "".join(",".join([*row, "0.1\n"]) for row in rows))
    assert place.convert(place.folder / "run") in (["replaced"], ["extended"])
    assert place.lengths() == [10]


@pytest.mark.parametrize("longer", [0, 5])
def test_folders_with_the_same_curves_and_other_settings_are_two_runs(place, longer):
    for number, steps in [(1, 10), (2, 10 + longer)]:
        place.save(f"{number}/train.log", log(steps))
        place.save(f"{number}/config.yaml", f"max_epochs: {number}\n")
    folders = [place.folder / "1", place.folder / "2"]
    assert place.convert(folders + folders) == ["converted", "converted", "unchanged", "unchanged"]


def test_a_growing_run_in_a_tracker_is_extended_in_another(tmp_path):
    source, target = Place(tmp_path / "a", "mlflow"), Place(tmp_path / "b", "jsonl")
    for steps, action in [(10, "converted"), (10, "unchanged"), (20, "extended")]:
        source.convert(source.save("a.log", log(steps)))
        assert target.convert(f"sqlite:///{source.out}/mlflow.db") == [action]


def test_runs_built_by_hand(place):
    def run(name, values, **fields):
        return Run(name, {"loss": Series(range(len(values)), values)}, **fields)

    assert [place.write(run("a", [3, 2])) for _ in range(2)] == ["converted", "unchanged"]
    assert place.write(run("a", [3, 2, 1])) == "extended"
    assert place.write(run("a", [3, 2, 1], params={"lr": 1})) == "replaced"
    assert place.write(run("b", [3, 2, 1])) == "converted"
    assert place.write(run("a", [3, 2, 0])) == "converted"
    assert [place.write(run("c", [value], id="../mine")) for value in (1, 2)] == ["converted", "replaced"]
    assert place.lengths() == [1, 3, 3, 3]


def test_a_run_that_was_read_and_edited_replaces_its_conversion(place):
    path = place.save("a.log", log(10))
    place.convert(path)
    (run,) = logbridge.read(path)
    assert [place.write(run), place.write(replace(run, name="better"))] == ["unchanged", "replaced"]
    assert [one.name for one in place.stored()] == ["better"]


def test_a_run_that_a_person_deleted_in_mlflow_stays_deleted(tmp_path):
    from mlflow import MlflowClient

    place = Place(tmp_path, "mlflow")
    place.convert(place.save("a.log", log(10)))
    client = MlflowClient(f"sqlite:///{place.out}/mlflow.db")
    (run,) = client.search_runs([one.experiment_id for one in client.search_experiments()])
    client.delete_run(run.info.run_id)
    assert place.convert(place.save("a.log", log(20))) == ["deleted"]
    assert place.stored() == []


def test_a_mark_from_a_newer_release_is_left_alone(place):
    path = place.save("a.log", log(10))
    place.convert(path)
    (stored,) = place.stored()
    place.destination().writer.update_mark(stored, stored.mark | {"version": "2"})
    with pytest.raises(logbridge.DestinationError, match="newer logbridge"):
        place.convert(path)


def request(place, sources, **reading):
    return Request("import", WriteOptions(out=place.out), reading=reading, sources=sources)


def skipped(place, path, **reading):
    sources = [open_source(str(path))]
    return len(place.destination().index.unchanged(sources, request(place, sources, **reading).skip_key))


def deliver_as_backfill(place, runs):
    deliver(runs, [place.destination()], request(place, runs[0].files))


def test_an_unchanged_source_is_known_without_reading_it(place):
    path = place.save("a.log", log(10) + log(5, 2))
    deliver_as_backfill(place, logbridge.read(path))
    assert skipped(place, path) == skipped(place, place.save("moved.log", path.read_text())) == 2
    assert skipped(place, path, step_offset=1) == 0
    path.write_text(log(10) + log(8, 2))
    assert skipped(place, path) == 0
    deliver_as_backfill(place, logbridge.read(path))
    assert skipped(place, path) == 2
    shutil.rmtree(place.stored()[0].location)
    assert skipped(place, path) == 0


def test_a_log_that_grew_while_it_was_read_is_not_skipped(place):
    path = place.save("a.log", log(10))
    runs = logbridge.read(path)
    path.write_text(log(20))
    deliver_as_backfill(place, runs)
    assert skipped(place, path) == 0
