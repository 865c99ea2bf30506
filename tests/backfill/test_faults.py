"""Real processes are killed, interrupted and starved. Each time, the same command again must make all whole."""

import json
import os
import random
import resource
import signal
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from archives import TRACKERS, assert_whole, backfill, command, finish, make_archive, start, verify

import logbridge
from logbridge.archive import dispatch
from logbridge.readers.text import TextReader

KILLS = 20
each_tracker = pytest.mark.parametrize("to", TRACKERS)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def tripwire(under, fault, at=0, **plan):
    plan |= {"under": str(under), "fault": fault, "at": at, "struck": f"{tempfile.mkdtemp(dir='.')}/struck"}
    folders = filter(None, [str(Path(__file__).with_name("tripwire")), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(folders), "TRIPWIRE": json.dumps(plan)}


def arguments(archive, to, out, *more):
    """SQLite takes one writer at a time, so for MLflow a second worker would only cost its start."""
    return "backfill", archive, "--to", to, "--out", out, "--jobs", 1 if to == "mlflow" else 2, "--json", *more


def counts(done):
    return json.loads(done.stdout)["counts"]


def changes_a_run(to, tmp_path):
    """How many changes to the destination writing one run takes."""
    make_archive(tmp_path / "sample", 4)
    out = tmp_path / "sample-out"
    backfill(tmp_path / "sample", to, out=out, limit=1)
    done = command(*arguments(tmp_path / "sample", to, out), env=tripwire(out, "count"))
    assert counts(done) == {"unchanged": 1, "converted": 3}
    return done.stderr.count("\a") // 3


@each_tracker
def test_sigkill_at_twenty_moments(archive, to, out, tmp_path):
    """Half of them strike new runs, a quarter runs that are being extended, and a quarter runs being replaced."""
    changes, moments = changes_a_run(to, tmp_path), random.Random(to)
    assert changes >= 8
    expected, tags = make_archive(archive, 24), {}
    backfill(archive, to, out=out, limit=1)  # creating the destination has a test of its own
    for kill in range(KILLS):
        if kill in (10, 15):
            assert backfill(archive, to, out=out).ok
            assert_whole(archive, expected, to, out=out)
        if kill == 10:
            expected = make_archive(archive, 24, range(10, 200, 10))
        if kill == 15:
            tags = {"round": "2"}
        # One moment from each tenth, or fifth, of writing a run.
        share = (kill + moments.random()) / 10 if kill < 10 else (kill % 5 + moments.random()) / 5
        wire = tripwire(out, "SIGKILL", 1 + int(share * changes))
        killed = command(*arguments(archive, to, out, *["--tag=round=2"] * len(tags)), env=wire)
        assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert backfill(archive, to, out=out, tags=tags).ok
    assert_whole(archive, expected, to, out=out, tags=tags)


def test_sigkill_while_the_database_is_created(archive, out):
    expected = make_archive(archive, 2)
    killed = command(*arguments(archive, "mlflow", out), env=tripwire(out, "SIGKILL", 40))
    assert killed.returncode == -signal.SIGKILL
    assert backfill(archive, "mlflow", out=out).counts == {"converted": 2}
    assert_whole(archive, expected, "mlflow", out=out)


def test_undo_removes_what_a_killed_import_left(archive, out, tmp_path):
    make_archive(archive, 12)
    first = backfill(archive, "mlflow", out=out, limit=1)
    logbridge.undo(first.import_id, "mlflow", out=out)
    wire = tripwire(out, "SIGKILL", int(1.6 * changes_a_run("mlflow", tmp_path)))
    assert command(*arguments(archive, "mlflow", out), env=wire).returncode == -signal.SIGKILL
    with pytest.raises(logbridge.LogbridgeError, match="latest imports") as unknown:
        logbridge.undo("forgotten", "mlflow", out=out)
    assert [row.outcome for row in verify(archive, "mlflow", out=out, limit=2).rows] == ["same", "different"]
    assert len(logbridge.undo(str(unknown.value).split()[-2], "mlflow", out=out)) == 2
    assert verify(archive, "mlflow", out=out).counts == {"missing": 12}


def test_workers_end_with_a_killed_parent(archive, out):
    make_archive(archive, 12)
    killed = command(*arguments(archive, "tensorboard", out), env=tripwire(out, "kill the parent", 5))
    assert killed.returncode == -signal.SIGKILL  # and `command` has returned, so no worker holds its pipes


@each_tracker
def test_ctrl_c(archive, to, out):
    expected = make_archive(archive, 30)
    interrupted = command(*arguments(archive, to, out), env=tripwire(out, "SIGINT", 6))
    assert interrupted.returncode == 130 and "The same command goes on" in interrupted.stderr
    done = counts(interrupted)["converted"]
    assert verify(archive, to, out=out).counts == {"same": done, "missing": 30 - done}
    assert backfill(archive, to, out=out).counts == {"unchanged": done, "converted": 30 - done}
    assert_whole(archive, expected, to, out=out)


@each_tracker
def test_a_disk_that_fills_up_inside_a_file(archive, to, out):
    """The kernel's limit on a file's size cuts a write short as a full disk does, in SQLite too."""
    make_archive(archive, 2)
    backfill(archive, to, out=out)
    expected = make_archive(archive, 3, range(10, 40_000, 10))
    room = 20_000 + max(file.stat().st_size for file in out.rglob("*") if file.is_file())
    full = command(
        *arguments(archive, to, out), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, [room] * 2)
    )
    assert (full.returncode, counts(full)) == (1, {"failed": 3})
    assert all(str(out) in row["reason"] for row in json.loads(full.stdout)["rows"])
    assert backfill(archive, to, out=out).ok
    assert_whole(archive, expected, to, out=out)


@each_tracker
def test_a_disk_that_stays_full_stops_the_import(archive, to, out):
    expected = make_archive(archive, 24)
    full = command(*arguments(archive, to, out), env=tripwire(out, "ENOSPC", 30))
    assert full.returncode == 1 and full.stderr.count("No space left on device") == 1
    assert "failed" not in counts(full)
    assert backfill(archive, to, out=out).ok
    assert_whole(archive, expected, to, out=out)


@each_tracker
def test_two_backfills_at_once_into_a_fresh_destination(archive, to, out):
    expected = make_archive(archive, 30)
    both = [finish(process) for process in [start(*arguments(archive, to, out)) for _ in range(2)]]
    assert [done.returncode for done in both] == [0, 0], [done.stderr + done.stdout for done in both]
    assert sum(counts(done).get("converted", 0) for done in both) == 30
    assert_whole(archive, expected, to, out=out)


def test_a_file_that_kills_its_worker_fails_alone(archive, out):
    expected = make_archive(archive, 6)
    done = command(*arguments(archive, "tensorboard", out), env=tripwire(archive / "run-02", "die", 1, reads=True))
    assert (done.returncode, counts(done)) == (1, {"converted": 5, "failed": 1})
    assert "worker died" in json.loads(done.stdout)["rows"][2]["reason"]
    assert backfill(archive, "tensorboard", out=out).counts == {"unchanged": 5, "converted": 1}
    assert_whole(archive, expected, "tensorboard", out=out)


def test_workers_that_die_while_writing_are_replaced(archive, out, tmp_path):
    expected = make_archive(archive, 12)
    wire = tripwire(out, "die", int(3.5 * changes_a_run("tensorboard", tmp_path)))
    assert counts(command(*arguments(archive, "tensorboard", out), env=wire)).get("converted", 0) >= 11
    assert backfill(archive, "tensorboard", out=out).ok
    assert_whole(archive, expected, "tensorboard", out=out)


def test_a_run_that_was_whole_when_its_worker_died_is_reported_as_converted(archive, out, tmp_path):
    expected, trial = make_archive(archive, 1), tmp_path / "trial"
    last_change = command(*arguments(archive, "tensorboard", trial), env=tripwire(trial, "count")).stderr.count("\a")
    done = command(*arguments(archive, "tensorboard", out), env=tripwire(out, "die", last_change))
    assert counts(done) == {"converted": 1}
    assert_whole(archive, expected, "tensorboard", out=out)


def test_a_bug_that_one_file_meets_fails_it_alone(archive, monkeypatch):
    def read(self, source, options, read=TextReader.read):
        return 1 / 0 if "run-01" in source.location else read(self, source, options)

    monkeypatch.setattr(TextReader, "read", read)
    make_archive(archive, dispatch.FAILURES_IN_A_ROW + 2)
    report = backfill(archive)
    assert report.counts == {"converted": dispatch.FAILURES_IN_A_ROW + 1, "failed": 1}
    assert "ZeroDivisionError" in report.rows[1].reason


def test_an_executor_that_is_broken_stops_the_import(archive):
    make_archive(archive, 3)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        executor.submit(os._exit, 1).exception()
        report = logbridge.backfill(archive, "jsonl", executor=executor)
    assert not report.ok and "executor" in report.stopped
