import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from archives import assert_whole, command, make_archive, put
from distributed import Client
from servers import HOST, free_port

import logbridge
from logbridge.archive import pool

# Dask serves its health page even without a dashboard, by default on every interface.
LOOPBACK = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers. They run in another folder than the test, and know no MLflow store."""
    address, home = f"tcp://{HOST}:{(port := free_port())}", tmp_path / "cluster"
    home.mkdir()
    worker = ["worker", address, "--no-nanny", "--nthreads", "2", "--local-directory", "."]
    with ExitStack() as stack:
        processes = []
        for arguments in (["scheduler", "--port", str(port)], worker, worker):
            line = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            processes.append(stack.enter_context(subprocess.Popen(line, cwd=home, stderr=subprocess.DEVNULL)))
            stack.callback(processes[-1].kill)
        client = stack.enter_context(Client(address, timeout=180, set_as_default=False))
        client.wait_for_workers(2, timeout=180)
        yield client, processes[1:]


def tasks_done(client):
    return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_cluster_does_the_same_work_and_outlives_a_worker(archive, cluster, monkeypatch):
    client, workers = cluster
    expected = make_archive(archive, 24)
    put(archive / "notes.txt", "no numbers\n")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := "sqlite:///chosen.db")
    address = client.scheduler.address

    done = command("backfill", "archive", "--to", "tensorboard", "--to", "mlflow", "--scheduler", address, "--json")
    assert json.loads(done.stdout)["counts"] == {"converted": 48, "not a log": 1}
    assert min(tasks_done(client)) > 0 and sum(tasks_done(client)) == 25 + 24
    (archive / "notes.txt").unlink()
    assert_whole(archive, expected, "tensorboard", out="runs")
    assert_whole(archive, expected, "mlflow", tracking_uri=uri)

    def kill_a_worker(report):
        if report.sources_done >= 5:
            workers[0].kill()

    assert logbridge.backfill(archive, "wandb", out="out", scheduler=address, progress=kill_a_worker).ok
    assert workers[0].wait(60)
    assert_whole(archive, expected, "wandb", out="out")


def test_a_scheduler_that_is_not_there(archive, monkeypatch):
    monkeypatch.setattr(pool, "SCHEDULER_SECONDS", 0.2)
    with socket.socket() as unanswered, pytest.raises(logbridge.LogbridgeError, match="no Dask scheduler"):
        unanswered.bind((HOST, 0))
        logbridge.backfill(archive, "csv", scheduler=f"tcp://{HOST}:{unanswered.getsockname()[1]}")


def test_without_the_extra(archive, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(logbridge.SettingsError, match="`dask` extra"):
        logbridge.backfill(archive, "csv", scheduler=f"tcp://{HOST}:1")
