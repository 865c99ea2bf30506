"""A real server behind a proxy that misbehaves."""

import json
import socket
import time
from collections import Counter
from functools import partial

import pytest
from faulty_proxy import LOSE_REPLY, faulty_proxy
from mlflow import MlflowClient
from servers import HOST, free_port
from tracker_runs import assert_read_back_whole, awkward_run, curve, write, write_log

import logbridge
from logbridge import DestinationError, WriteOptions
from logbridge.codecs.mlflow import client
from logbridge.model.errors import CredentialsError
from logbridge.writers.mlflow import MlflowWriter


@pytest.fixture
def proxy(server, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    with faulty_proxy(server) as proxy:
        yield proxy


def check(url, **options):
    MlflowWriter(WriteOptions(tracking_uri=url, **options)).check()


def stages(server, experiment):
    """Of all the experiment's runs, whether logbridge knows of them or not."""
    client = MlflowClient(server)
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id], run_view_type=3)
    return sorted(run.info.lifecycle_stage for run in runs)


@pytest.mark.parametrize("fault", [429, 503, LOSE_REPLY])
def test_nothing_is_lost_or_doubled_when_every_kind_of_request_fails(proxy, server, fault, tmp_path):
    seen = Counter()

    def every_third(path, _):
        seen[path] += 1
        return fault if seen[path] % 3 == 1 else None

    proxy.fault, project = every_third, f"fault {fault}"
    versions = [{"length": 1200, "status": "unknown"}, {"length": 3500}, {"length": 3500, "params": {"lr": 1}}]
    for version in versions:
        run = awkward_run(id=project, **version)
        assert_read_back_whole(write(run, "mlflow", tracking_uri=proxy.url, project=project).location, run)
    assert stages(server, project) == ["active", "deleted"]
    assert {path.rpartition("mlflow/")[2] for path, _ in proxy.faults} >= {
        "runs/create",
        "runs/log-batch",
        "runs/delete",
    }


def test_no_point_is_sent_twice(proxy, monkeypatch):
    sent, post = [], client.Tracking.post

    def counted(self, endpoint, body, *more):
        sent.extend((metric["key"], metric["step"]) for metric in body.get("metrics", ()))
        proxy.fault = lambda path, _: LOSE_REPLY if path.endswith("log-batch") else None
        try:
            post(self, endpoint, body, *more)
        finally:
            proxy.fault = lambda *_: None

    monkeypatch.setattr(client.Tracking, "post", counted)
    for length in (1100, 2300):
        write(awkward_run(length, id="once"), "mlflow", tracking_uri=proxy.url, project="once")
    assert len(proxy.faults) == 4
    assert len(sent) == len(set(sent)) == 2321


def test_a_run_that_cannot_be_finished_is_taken_out(proxy, server, tmp_path):
    proxy.fault = lambda path, _: 413 if path.endswith("a.log") else None
    with pytest.raises(DestinationError, match="413"):
        logbridge.convert(write_log(tmp_path / "a.log", 17), to="mlflow", tracking_uri=proxy.url, project="refused")
    assert stages(server, "refused") == ["deleted"]


def test_a_token_is_sent_and_its_lack_is_a_credentials_error(proxy, monkeypatch):
    proxy.token = "sesame"
    with pytest.raises(CredentialsError, match="MLFLOW_TRACKING_TOKEN"):
        check(proxy.url)
    assert len(proxy.paths) == 1
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "sesame")
    writer = MlflowWriter(WriteOptions(tracking_uri=proxy.url))
    writer.check()
    proxy.token = "changed"
    with pytest.raises(CredentialsError):
        writer.stored()


def test_a_failing_artifact_upload_fails_the_check_unless_nothing_is_attached(proxy):
    proxy.fault = lambda path, _: 500 if "mlflow-artifacts" in path else None
    with pytest.raises(DestinationError, match="--attach none"):
        check(proxy.url)
    assert 1 <= len(proxy.faults) <= 5
    check(proxy.url, attach="none")


def test_a_server_that_is_not_there_is_named():
    with pytest.raises(DestinationError, match=r"MLflow at http://127\.0\.0\.1:\d+: Connection refused$"):
        check(f"http://{HOST}:{free_port()}")


def test_a_server_that_never_answers_fails_the_check(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.create_server((HOST, 0)) as silent, pytest.raises(DestinationError, match="timed out"):
        check(f"http://{HOST}:{silent.getsockname()[1]}")


def test_a_slow_server_is_waited_for_at_start_up(proxy, monkeypatch):
    monkeypatch.setattr(client, "_QUICK_SECONDS", 0.1)
    proxy.fault = lambda _, number: time.sleep(0.5 * (number == 1))
    check(proxy.url)
    assert sum(path.endswith("experiments/search") for path in proxy.paths) == 1


@pytest.mark.parametrize("endpoint", ["experiments/search", "experiments/get-by-name", "mlflow-artifacts"])
def test_a_busy_server_is_waited_for_as_long_as_it_asks_at_start_up(proxy, monkeypatch, endpoint):
    waits = []
    monkeypatch.setattr(client, "Retrying", partial(client.Retrying, sleep=waits.append))
    proxy.fault, proxy.retry_after = lambda path, _: 429 if endpoint in path and len(waits) < 5 else None, "8"
    check(proxy.url)
    assert waits == [8] * 5


def test_a_server_s_limits_cost_a_renaming_and_a_cut(proxy, monkeypatch):
    """Behind a gateway that hides its version."""
    forward = proxy.forward

    def like_mlflow_2_7(method, path, body, headers):
        params = json.loads(body).get("params", []) if path.endswith("log-batch") else []
        if any(":" in param["key"] or len(param.get("value", "")) > 500 for param in params):
            return 400, "application/json", b'{"error_code": "INVALID_PARAMETER_VALUE", "message": "refused"}'
        return (404, "text/plain", b"") if path == "/version" else forward(method, path, body, headers)

    def codes(name):
        run = awkward_run(id=name, series={"time:fwd": curve([1], [2])}, params={"a:b": 1, "prompt": "p" * 501})
        outcome = write(run, "mlflow", tracking_uri=proxy.url, project="limits")
        assert_read_back_whole(outcome.location, run)
        return [notice.code for notice in outcome.notices]

    assert codes("new server") == []
    monkeypatch.setattr(proxy, "forward", like_mlflow_2_7)
    assert codes("old server") == ["refused-names", "shortened-params"]


def test_a_page_that_is_not_mlflow_fails_the_check(proxy):
    proxy.fault = lambda *_: 200
    with pytest.raises(DestinationError, match="does not answer as an MLflow server"):
        check(proxy.url)
