"""A source that has shrunk never shrinks its run, `replaced` says why, and every import can be taken back."""

import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from core.places import log

import logbridge
from logbridge.sync import old_copies, receipt


def lines(first, last, scale=1.0):
    return "".join(log(last, scale).splitlines(keepends=True)[first - 1 :])


def save_folder(place):
    rows = (line.split()[1:4:2] for line in log(10).splitlines())
    place.save("run/metrics.csv", "step,loss,grad_norm\n" + "".join(f"{n},{loss},0.{n}7\n" for n, loss in rows))
    place.save("run/config.yaml", "seed: 3\n")
    return place.save("run/train.log", log(10)).parent


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".logbridge" not in path.parts}


@pytest.mark.parametrize("deleted", ["train.log", "metrics.csv", "config.yaml"])
def test_what_a_deleted_file_gave_stays_until_replace_is_given(anywhere, deleted):
    folder = save_folder(anywhere)
    anywhere.convert(folder)
    [before] = anywhere.runs()
    (folder / deleted).unlink()

    assert anywhere.convert(folder) + anywhere.convert(folder) == ["unchanged"] * 2
    is_stored = (anywhere.to, deleted) != ("csv", "config.yaml")
    assert ("kept-from-earlier" in [one.code for one in anywhere.outcome.notices]) == is_stored
    [run] = anywhere.runs()
    assert (run.series.keys(), run.params) == (before.series.keys(), before.params)
    assert logbridge.verify(folder, anywhere.to, out=anywhere.out, jobs=1).ok

    assert anywhere.convert(folder, replace=True) == ["replaced" if is_stored else "unchanged"]
    [run], [given] = anywhere.runs(), logbridge.read(folder)
    assert (run.series.keys(), run.params) == (given.series.keys(), given.params if anywhere.to != "csv" else {})


@pytest.mark.parametrize(("first", "points"), [(6, 20), (11, 20), (15, 16)], ids=["overlap", "next", "gap"])
def test_a_log_that_lost_its_start_extends_its_run(anywhere, first, points):
    anywhere.convert(anywhere.save("a.log", log(10)))

    assert anywhere.convert(anywhere.save("a.log", lines(first, 20))) == ["extended"]
    assert anywhere.lengths() == [points]


def noisy(step, seed=0):
    return round(3 / (1 + step / 40) + random.Random(f"{seed}/{step}").random() / 10, 4)


def printed(template, first, last, seed=0):
    steps = range(first, last + 1)
    return "".join(template.format(n=n, e=n // 5, b=n % 5 * 10, x=noisy(n, seed)) + "\n" for n in steps)


STEP = "step {n} loss {x}"


@pytest.mark.parametrize(
    ("template", "before", "after"),
    [
        ("{{'loss': {x}}}", {}, {}),
        ("Epoch: [{e}][{b}/50] Loss {x}", {}, {}),
        (STEP, {}, {"step_scale": 10}),
        (STEP, {}, {"names": "printed"}),
    ],
    ids=["no steps", "epochs from 0", "other steps", "other names"],
)
def test_what_is_left_of_a_log_is_lined_up_by_its_values(place, template, before, after):
    [whole] = logbridge.read(place.save("whole.log", printed(template, 0, 39)))
    place.convert(place.save("a.log", printed(template, 0, 24)), **before)
    place.convert(place.save("a.log", printed(template, 15, 39)), **after)

    [run] = place.runs()
    [loss] = [curve for name, curve in run.series.items() if "loss" in name]
    assert loss.steps.tolist() == whole.series["train/loss"].steps.tolist()
    assert loss.values == pytest.approx(whole.series["train/loss"].values)


@pytest.mark.parametrize("left", [slice(0, 22), slice(10, None)], ids=["first launch", "without its head"])
def test_a_part_of_a_resumed_log_changes_nothing(place, left):
    text = printed(STEP, 1, 22) + "Resuming from step 15\n" + printed(STEP, 16, 40, seed=1)
    place.convert(place.save("a.log", text))

    assert place.convert(place.save("a.log", "".join(text.splitlines(keepends=True)[left]))) == ["unchanged"]


def test_one_rank_of_an_imported_folder_changes_nothing(place):
    paths = [place.save(f"run/rank{rank}.log", printed(STEP, 1, 20, seed=rank)) for rank in range(3)]
    place.convert(place.folder / "run")

    assert place.convert(paths[1]) == ["unchanged"]


def test_the_launches_around_a_deleted_one_stay_one_run(place):
    paths = [place.save(f"jobs/slurm-{n}.out", printed(STEP, 20 * n + 1, 20 * n + 20)) for n in range(3)]
    place.convert(place.folder / "jobs")
    paths[1].unlink()

    assert {*place.convert(place.folder / "jobs"), *place.convert(place.folder / "jobs")} == {"unchanged"}
    assert place.lengths() == [60]


@pytest.mark.parametrize(
    "text", ["Namespace(model='gpt', depth=2)\n" + printed(STEP, 501, 510, 1), printed(STEP, 100, 100, 1)]
)
def test_a_later_step_alone_does_not_make_another_experiment_go_on(place, text):
    place.convert(place.save("nohup.out", printed(STEP, 1, 20)))

    assert place.convert(place.save("nohup.out", text)) == ["converted"]


def test_logs_that_were_given_other_params_are_other_runs(place):
    place.convert(path := place.save("a.log", log(10)), params={"steps": 10})
    path.unlink()

    assert place.convert(place.save("b.log", log(20)), params={"steps": 20}) == ["converted"]


def test_a_crash_stays_attached_after_a_rerun_has_overwritten_it(place):
    place.convert(place.save("a.log", log(10) + "RuntimeError: CUDA out of memory\n"))
    place.convert(place.save("a.log", log(30)))

    assert place.lengths() == [30]
    assert ["out of memory" in path.read_text() for path in sorted(place.out.rglob("*.log"))] == [False, True]


def test_a_damaged_old_copy_stops_only_its_own_run_from_being_restored(place):
    for steps in (10, 20):
        place.convert([place.save(f"{scale}.log", log(steps, scale)) for scale in (1, 2)])
    damaged = next(place.out.rglob("*.zip"))
    damaged.write_bytes(damaged.read_bytes()[:60] + bytes(200) + damaged.read_bytes()[260:])

    undone = logbridge.undo(place.report.import_id, place.to, out=place.out)
    assert (sorted(one.action for one in undone), place.lengths()) == (["left", "restored"], [10, 20])
    assert len(logbridge.purge(place.to, out=place.out)) == 1


def test_both_texts_of_a_log_that_lost_its_start_stay_attached(place):
    place.convert(place.save("a.log", log(10)))
    for last in (20, 25):
        place.convert(place.save("a.log", lines(11, last)))

    assert sorted(path.read_text() for path in place.out.rglob("*.log")) == [log(10), lines(11, 25)]


def test_a_log_that_is_cut_within_a_number_changes_nothing(place):
    place.convert(place.save("a.log", log(10)))
    before = tree(place.out)

    assert place.convert(place.save("a.log", log(6)[:-3])) == ["unchanged"]
    assert tree(place.out) == before


def test_a_cut_log_that_goes_on_differently_is_another_run(place):
    place.convert(place.save("nohup.out", log(10)))
    place.convert(place.save("nohup.out", log(5)))

    assert place.convert(place.save("nohup.out", log(5) + lines(6, 8, scale=2))) == ["converted"]
    assert place.lengths() == [8, 10]


def test_another_script_that_shares_only_the_epochs_is_another_run(place):
    for seed, name in enumerate(["loss", "reward"]):
        text = "".join(f"epoch {n} {name} {noisy(n, seed)} lr 0.1\n" for n in range(1, 9))
        assert place.convert(place.save("nohup.out", text)) == ["converted"]


def test_a_log_that_leaves_its_folder_keeps_the_params_of_the_folder(place):
    place.convert(path := place.save("lr=0.1/a.log", log(10)))
    path.unlink()

    assert place.convert(place.save("a.log", log(12))) == ["extended"]
    assert place.runs()[0].params == {"lr": 0.1}


def test_a_deleted_experiment_is_not_extended_by_a_longer_one_with_other_params(place):
    place.convert(path := place.save("steps=10/a.log", log(10)))
    path.unlink()

    assert place.convert(place.save("steps=20/a.log", log(20))) == ["converted"]


def test_peoples_files_stay_theirs_and_follow_a_renamed_run(place):
    place.convert(path := place.save("a.log", log(10)))
    place.save("out/a/a.log", log(10) + "my remark\n")
    place.save("out/a/plots/best.txt", "mine")

    assert place.convert(place.save("a.log", log(12))) + place.convert(path, name="b") == ["extended", "replaced"]
    texts = {
        file.relative_to(place.out).as_posix(): text.decode()
        for file, text in tree(place.out).items()
        if file.suffix in (".log", ".txt")
    }
    assert texts == {"b/a.log": log(10) + "my remark\n", "b/2-a.log": log(12), "b/plots/best.txt": "mine"}


def test_runs_that_become_one_leave_peoples_files_to_it(place):
    place.convert(path := place.save("a.log", log(10) + log(5, 2)))
    place.save("out/a-2/note.txt", "mine")

    assert place.convert(path, single_run=True) == ["replaced"]
    assert Path(place.stored()[0].location, "note.txt").read_text() == "mine"
    logbridge.undo(place.report.import_id, place.to, out=place.out)
    assert place.lengths() == [5, 10]


REASONS = [
    ({"exclude": "*acc"}, "--exclude changed: curve train/acc is removed"),
    ({"params": {"lr": 1}}, "--param changed: param lr is added"),
    ({"name": "b"}, "--name changed: the name goes from a to b"),
    ({"step_offset": 5}, "--step-offset changed: curve train/loss goes from steps 1–10 to 6–15; curve train/acc"),
]


@pytest.mark.parametrize(("settings", "reason"), REASONS)
def test_replaced_says_why_and_what_also_in_a_dry_run(place, settings, reason):
    place.convert(path := place.save("a.log", log(10)))

    for dry_run in (True, False):
        assert place.convert(path, dry_run=dry_run, **settings) == ["replaced"]
        assert place.outcome.reason.startswith(reason)


def test_replaced_names_the_file_that_changed(place):
    place.convert(folder := save_folder(place))
    place.save("run/config.yaml", "seed: 4\n")
    place.convert(folder)

    assert place.outcome.reason == "config.yaml changed: param seed goes from 3 to 4"


@pytest.mark.parametrize("command", ["convert", "backfill"])
def test_a_dry_run_writes_nothing_at_all(anywhere, command):
    def dry_run():
        before = {path: path.stat().st_mtime_ns for path in anywhere.folder.rglob("*")}
        arguments = [command, "logs", "--to", anywhere.to, "--out", "out", "--exclude", "*acc", "--dry-run"]
        homes = {name: str(anywhere.folder / "home") for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME")}
        done = subprocess.run(
            [sys.executable, "-m", "logbridge", *arguments],
            cwd=anywhere.folder,
            env=os.environ | homes,
            capture_output=True,
            text=True,
            check=True,
        )
        assert {path: path.stat().st_mtime_ns for path in anywhere.folder.rglob("*")} == before
        return done.stderr

    path = anywhere.save("logs/a.log", log(10))
    assert "converted" in dry_run()
    anywhere.convert(path)
    assert "--exclude changed" in dry_run()


def test_imports_are_undone_latest_first_and_byte_for_byte(place):
    path, states = place.save("a.log", log(10)), []
    for text, settings in [(log(10), {}), (log(20), {}), (log(20), {"exclude": "*acc", "name": "b"})]:
        before = tree(place.out)
        place.convert(place.save("a.log", text), **settings)
        states.append((place.report.import_id, before))
    path.unlink()

    [early] = logbridge.undo(states[1][0], place.to, out=place.out)
    assert (early.action, states[2][0] in early.reason) == ("left", True)
    for import_id, before in reversed(states):
        logbridge.undo(import_id, place.to, out=place.out)
        assert tree(place.out) == before


def test_removing_a_run_that_a_later_import_changed_can_be_undone_too(anywhere):
    anywhere.convert(anywhere.save("a.log", log(10)))
    first = anywhere.report.import_id
    anywhere.convert(anywhere.save("a.log", log(20)))

    [removed] = logbridge.undo(first, anywhere.to, out=anywhere.out)
    assert anywhere.lengths() == []
    logbridge.undo(removed.reason.split("undoing ")[1].split()[0], anywhere.to, out=anywhere.out)
    assert anywhere.lengths() == [20]


def test_old_copies_are_limited_expire_and_can_be_purged(place, monkeypatch):
    def purge(**settings):
        return logbridge.purge(place.to, out=place.out, **settings)

    monkeypatch.setattr(old_copies, "COPIES_KEPT", 3)
    for steps in range(10, 16):
        place.convert(place.save("a.log", log(steps)))
    copies = purge(dry_run=True)
    assert len(copies) == 3

    os.utime(copies[0].location, (0, 0))
    assert purge(older_than=1, dry_run=True) == copies[:1]
    monkeypatch.setattr(old_copies, "COPIES_KEPT", 10)
    place.convert(place.save("a.log", log(20)))
    assert (len(purge()), purge(), place.lengths()) == (3, [], [20])
    assert [one.action for one in logbridge.undo(place.report.import_id, place.to, out=place.out)] == ["left"]


def test_a_later_release_reads_marks_of_this_one(place, monkeypatch):
    place.convert(path := place.save("a.log", log(10)))
    monkeypatch.setattr(receipt, "VERSION", 2)
    monkeypatch.setattr("logbridge.sync.match.VERSION", 2)

    assert place.convert(path) == ["unchanged"]


def test_a_receipt_comes_back_from_its_mark(place):
    place.convert(save_folder(place))
    [entry] = place.destination().entries()

    assert len(entry.receipt.files) == 3
    assert entry.receipt.mark() == entry.stored.mark
    assert replace(entry.receipt, key="other").mark()["key"] == "other"


def test_standard_output_carries_no_escapes(tmp_path, capfd):
    run = logbridge.Run("a\x1b]0;title\x07", {"\x1b[2Jloss\x9b": logbridge.Series([1], [0.5])})
    for to in ("csv", "jsonl"):
        logbridge.write(run, to, out="-")
        printed = capfd.readouterr().out
        assert "loss" in printed and not {*"\x1b\x07\x9b"} & {*printed}
