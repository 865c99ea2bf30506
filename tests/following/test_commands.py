"""The commands and the context manager, with real processes and servers."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cli.test_view import loaded_points
from click.testing import CliRunner
from core.places import Place
from faulty_proxy import FaultyProxy
from following.jobs import Job, eventually, lines
from servers import mlflow_server, wandb_server

import logbridge
from logbridge.cli import main


@pytest.fixture
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return Place(tmp_path, "tensorboard")


def start(*arguments, **how):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    return subprocess.Popen([sys.executable, "-m", "logbridge", *arguments], **pipes | how)


def add(path, text):
    with Path(path).open("a") as file:
        file.write(text)


def holds(place, *lengths):
    try:
        return place.lengths() == [*lengths]
    except logbridge.SourceError:  # it is being written
        return False


def passed_on(process, data):
    """The training's own output comes back before any more is written."""
    process.stdin.write(data)
    found = b""
    while len(found) < len(data):
        found += process.stdout.read(len(data) - len(found))
    return found == data


def test_a_pipe_is_passed_on_and_followed_until_it_closes(place):
    process = start("convert", "-", "--to", "tensorboard", "--out", "out", "--follow", "--tee")
    assert passed_on(process, b"\xff\x1b[1m\r 10%|#")
    assert passed_on(process, b"\n" + lines(1, 12).encode())
    eventually(lambda: holds(place, 12))
    assert passed_on(process, lines(13, 15).encode())
    eventually(lambda: holds(place, 15))
    crash = b'Traceback (most recent call last):\n  File "t.py", line 3, in fit\nValueError: no\n'
    assert process.communicate(crash)[0] == crash
    assert (process.returncode, [(run.name, run.status) for run in place.runs()]) == (0, [("stdin", "failed")])
    assert not [*Path("data").rglob("input-*")]


def test_the_training_outlives_a_killed_follower(place):
    process = start("convert", "-", "--to", "tensorboard", "--out", "out", "--follow", "--tee")
    assert passed_on(process, lines(1, 12).encode())
    eventually(lambda: holds(place, 12))
    process.kill()
    process.wait()
    assert all(passed_on(process, lines(step, step + 99).encode()) for step in range(13, 4000, 100))
    process.communicate()
    [kept] = Path("data").rglob("input-*")
    with kept.open("rb") as log:
        assert start("convert", "-", "--to", "tensorboard", "--out", "out", "--follow", stdin=log).wait() == 0
    assert place.lengths() == [4012]


def test_nothing_is_lost_on_an_output_that_is_full_and_does_not_block(place):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    printed = place.save("printed", lines(1, 20_000))
    with printed.open("rb") as log:
        process = start(
            "convert", "-", "--to", "tensorboard", "--out", "out", "--follow", "--tee", stdin=log, stdout=writing
        )
    eventually(lambda: not select.select([], [writing], [], 0)[1])
    os.close(writing)
    with os.fdopen(reading, "rb") as output:
        assert output.read() == printed.read_bytes()
    assert process.wait() == 0


def test_a_mistyped_destination_does_not_stop_the_training(place):
    process = start("convert", "-", "--to", "tensorbord", "--follow", "--tee")
    assert process.wait() == 2
    assert passed_on(process, lines(1, 12).encode())
    assert b"is being saved in" in process.communicate()[1]


def test_two_pipes_that_begin_alike_are_two_runs(place):
    processes = []
    for count in (1, 2):
        processes.append(start("convert", "-", "--to", "tensorboard", "--out", "out", "--follow", "--tee"))
        assert passed_on(processes[-1], lines(1, 5).encode())
        eventually(lambda: holds(place, *[5] * count))  # noqa: B023
    for scale, process in enumerate(processes, 1):
        process.communicate(lines(6, 6 + scale, scale).encode())
    assert place.lengths() == [7, 8]


def test_a_file_that_begins_like_a_running_pipe_is_another_run(place):
    process = start("convert", "-", "--to", "tensorboard", "--out", "out", "--follow", "--tee")
    assert passed_on(process, lines(1, 5).encode())
    eventually(lambda: holds(place, 5))
    add("a.log", lines(1, 5) + lines(6, 9, scale=2))
    [run] = logbridge.convert("a.log", to="tensorboard", out="out").runs
    process.communicate(lines(6, 7).encode())
    assert (run.outcomes[0].action, place.lengths()) == ("converted", [7, 9])


def test_nothing_is_written_from_another_working_folder(place, monkeypatch):
    add("a.log", lines(1, 12))
    with logbridge.follow(place.folder / "a.log", "tensorboard", out="out") as follower:
        eventually(lambda: follower.runs)
        monkeypatch.chdir(place.save("hydra/config", "").parent)
        eventually(lambda: [notice.code for notice in follower.notices] == ["other-folder"])
        monkeypatch.chdir(place.folder)
    assert (place.lengths(), os.listdir("hydra")) == ([12], ["config"])  # noqa: PTH208


def test_input_that_cannot_be_delivered_is_kept(place):
    Path("out").write_text("in the way")
    process = start("convert", "-", "--to", "tensorboard", "--out", "out", "--follow")
    said = process.communicate(lines(1, 5000).encode())[1].decode()
    assert process.returncode == 1 and "cannot write to out" in said
    assert Path(re.search(r"kept in (\S+):", said)[1]).read_text() == lines(1, 5000)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_a_live_line_until_it_is_stopped(place, stop):
    screen, terminal = pty.openpty()
    how = {"stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    process = start("convert", "a.log", "--to", "tensorboard", "--out", "out", "--follow", **how)
    shown = b""
    while b"waiting for a training line" not in shown:
        shown += os.read(screen, 4096)
    add("a.log", lines(1, 16))
    while not re.search(rb"a  step 16  \d+s ago  train/loss 2.25  train/acc 0.9412", shown):
        shown += os.read(screen, 4096)
    process.send_signal(stop)
    assert process.wait() == 0
    assert [one.mark["running"] for one in place.stored()] == [""]


def test_it_ends_when_the_log_is_idle_but_not_before_it_exists(place):
    with logbridge.follow("a.log", "tensorboard", out="out", idle=0.5) as follower:
        assert not follower.wait(1.5)
        add("a.log", lines(1, 12))
        assert follower.wait(120)
    assert [(run.name, run.outcomes[0].action) for run in follower.report.runs] == [("a", "converted")]


def test_a_tree_is_backfilled_and_then_followed(place):
    os.utime(place.save("jobs/old/train.log", lines(1, 7, scale=3)), (1e9, 1e9))
    place.save("jobs/new/train.log", lines(1, 12))
    with logbridge.follow_backfill("jobs", "tensorboard", out="out", jobs=1) as follower:
        eventually(lambda: [run.name for run in follower.runs] == ["new"])
        place.save("jobs/lr=0.5/train.log", lines(1, 3, scale=2))
        add("jobs/new/train.log", lines(13, 14))
        eventually(lambda: [(run.name, run.step) for run in follower.runs] == [("lr=0.5", 3), ("new", 14)])
        eventually(lambda: holds(place, 3, 7, 14))
        assert {one.name for one in place.stored() if one.mark["running"]} == {"lr=0.5", "new"}
    assert (follower.report.counts, follower.notices) == ({"converted": 3}, [])
    assert logbridge.verify("jobs", "tensorboard", out="out", jobs=1).counts == {"same": 3}
    assert logbridge.backfill("jobs", "tensorboard", out="out", jobs=1).counts == {"unchanged": 3}


def test_a_write_that_fails_in_a_followed_tree_is_tried_again_without_a_new_line(place):
    place.save("jobs/a.log", lines(1, 12))
    obstacle = place.save("out/.logbridge/tensorboard/staging", "a file where a folder must go")
    with logbridge.follow_backfill("jobs", "tensorboard", out="out", jobs=1) as follower:
        eventually(lambda: [notice.code for notice in follower.notices] == ["delivery-owed"])
        obstacle.unlink()
        eventually(lambda: [notice.code for notice in follower.notices] == ["delivery-owed", "delivery-resumed"])
        assert [run.step for run in follower.runs] == [12]
    assert logbridge.verify("jobs", "tensorboard", out="out", jobs=1).counts == {"same": 1}


def test_view_follows_while_it_is_open(place):
    os.utime(place.save("a.log", lines(1, 12)), (1e9, 1e9))
    with logbridge.view("a.log", port=0) as viewer:
        assert len(loaded_points(viewer.url, "a", 12)) == 12
        for last in (13, 14):
            add("a.log", lines(last, last))
            assert loaded_points(viewer.url, "a", last) == [*range(1, last + 1)]


def test_an_mlflow_server_shows_it_running_and_gets_what_it_missed(place, monkeypatch):
    from mlflow import MlflowClient

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with mlflow_server(None, place.folder / "server") as url:
        (proxy := FaultyProxy(url)).start()
        job, client = Job(place.folder, "mlflow", tracking_uri=proxy.url), MlflowClient(url)
        job.print(lines(1, 12))
        job.print(lines(13, 14))
        [run] = client.search_runs([client.get_experiment_by_name("logbridge").experiment_id])
        assert (run.info.status, run.info.end_time) == ("RUNNING", None)
        proxy.stop()
        job.print(lines(15, 22))
        job.print(lines(23, 24))
        proxy.start()
        eventually(lambda: job.step() or job.codes == ["delivery-owed", "delivery-resumed"])
        job.print(lines(25, 26) + "Training finished\n")
        assert client.get_run(run.info.run_id).info.status == "RUNNING"
        job.finish()
        proxy.stop()
        assert client.get_run(run.info.run_id).info.status == "FINISHED"
        assert sorted(one.step for one in client.get_metric_history(run.info.run_id, "train/loss")) == [*range(1, 27)]


def test_wandb_sync_takes_a_run_while_it_grows_and_again_at_its_end(place):
    job = Job(place.folder, "wandb")
    job.print(lines(1, 15))
    for first in range(16, 1000, 55):  # over several of the file's blocks
        loss, _, validation = lines(first, first + 54).rpartition("Validation")
        job.print(loss)
        job.print("Validation" + validation)
    with wandb_server() as server:
        server.sync(job.stored()[0].location)
        [received] = server.runs.values()
        assert [row["_step"] for row in received.history] == [*range(1, 1006)]
        assert sum("val/accuracy" in row for row in received.history) == 100
        job.print(lines(1006, 1010) + "Training finished\n")
        job.finish()
        server.sync(job.stored()[0].location)
        assert ([*server.runs.values()], received.history[-1]["_step"], received.exit_code) == ([received], 1010, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.log --idle 5", "--idle needs --follow"),
        ("- --tee", "--tee needs --follow"),
        ("a.log --follow --tee", "give - as the source"),
        ("a.log --follow --dry-run", "--dry-run does not go with --follow"),
        ("a.log --follow --idle soon", "expects a time such as"),
        ("a.log --follow --out -", "goes with neither --out -"),
        ("s3://bucket/a.log --follow", "only files, folders and standard input"),
    ],
)
def test_what_cannot_be_followed_is_refused(place, arguments, message):
    result = CliRunner().invoke(main, ["convert", "--to", "jsonl", *arguments.split()])
    assert result.exit_code == 2 and message in result.output
