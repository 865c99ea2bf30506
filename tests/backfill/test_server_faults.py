"""A real `mlflow server`, on SQLite and on PostgreSQL, behind a proxy that misbehaves."""

import json
import random
from collections import Counter
from contextlib import nullcontext

import pytest
from archives import assert_whole, backfill, command, finish, make_archive, start
from faulty_proxy import LOSE_REPLY, STOP, faulty_proxy
from servers import mlflow_server, postgres

import logbridge
from logbridge.config.plugins import load_writer


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory):
    with (
        postgres() if request.param == "postgresql" else nullcontext() as database,
        mlflow_server(database, tmp_path_factory.mktemp("server")) as url,
    ):
        yield url


@pytest.fixture
def proxy(server, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_JITTER", "0")
    with faulty_proxy(server) as proxy:
        yield proxy


@pytest.fixture
def place(proxy, archive):
    """An experiment of the test's own. Its runs go at the end, so that the next test's logs are new to the server."""
    place = {"tracking_uri": proxy.url, "project": archive.parent.name}
    yield place
    proxy.token, proxy.fault = None, lambda path, number: None
    for import_id in {run.mark["import"] for run in writer(place).stored()}:
        logbridge.undo(import_id, "mlflow", **place)


def writer(place):
    return load_writer("mlflow")(logbridge.WriteOptions(**place))


def flags(place):
    return "--to", "mlflow", "--tracking-uri", place["tracking_uri"], "--project", place["project"], "--json"


def after_creating(runs, then):
    """A fault that sets in once the import is well under way."""
    created = []

    def fault(path, number):
        created.extend([path] * path.endswith("runs/create"))
        return then if len(created) > runs else None

    return fault


def test_a_token_is_checked_before_the_walk(archive, proxy, place, monkeypatch):
    proxy.token = "sesame"
    with pytest.raises(logbridge.CredentialsError, match="MLFLOW_TRACKING_TOKEN"):
        backfill("a folder that does not exist", "mlflow", **place)
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "sesame")
    expected = make_archive(archive, 3)
    assert command("backfill", archive, *flags(place)).returncode == 0
    assert_whole(archive, expected, "mlflow", **place)


def test_artifact_upload_is_checked_before_the_walk(proxy, place):
    proxy.fault = lambda path, number: 403 if "mlflow-artifacts" in path else None
    with pytest.raises(logbridge.DestinationError):
        backfill("a folder that does not exist", "mlflow", **place)


def test_a_token_that_expires_stops_the_import_once(archive, proxy, place):
    expected = make_archive(archive, 12)
    proxy.fault = after_creating(4, then=401)
    report = backfill(archive, "mlflow", jobs=2, **place)
    assert "credentials" in report.stopped and "failed" not in report.counts
    assert len(proxy.faults) <= 6  # those of the two uploads under way, not one for each run that is left
    proxy.fault = lambda path, number: None
    assert backfill(archive, "mlflow", **place).ok
    assert_whole(archive, expected, "mlflow", **place)


def test_a_server_that_stops(archive, proxy, place):
    expected = make_archive(archive, 20)
    proxy.fault = after_creating(4, then=STOP)
    report = backfill(archive, "mlflow", **place)
    assert report.stopped and report.sources_done < 20
    proxy.fault = lambda path, number: None
    proxy.start()
    assert backfill(archive, "mlflow", **place).ok
    assert_whole(archive, expected, "mlflow", **place)


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_needs_no_second_import(archive, proxy, place, status):
    expected = make_archive(archive, 4)
    proxy.fault = lambda path, number: status if number % 3 == 0 else None
    assert backfill(archive, "mlflow", jobs=1, **place).counts == {"converted": 4}
    assert len(proxy.faults) >= 10
    proxy.fault = lambda path, number: None
    assert_whole(archive, expected, "mlflow", **place)


def test_replies_that_are_lost_double_nothing(archive, proxy, place):
    """Each kind of request loses its first reply and then some, while runs are created, extended and replaced."""
    chance = random.Random(0)
    for last, tags in [(110, {}), (200, {}), (200, {"round": "2"})]:
        expected, seen = make_archive(archive, 2, range(10, last, 10)), Counter()

        def fault(path, number, seen=seen):
            seen[kind := tuple(path.partition("?")[0].split("/")[3:6])] += 1
            return LOSE_REPLY if seen[kind] == 1 or (number % 2 and chance.random() < 0.3) else None

        proxy.fault = fault
        assert backfill(archive, "mlflow", jobs=1, tags=tags, **place).ok
        proxy.fault = lambda path, number: None
        assert_whole(archive, expected, "mlflow", tags=tags, **place)
    assert {"create", "log-batch"} <= {path.rpartition("/")[2] for path, _ in proxy.faults}


def test_uploads_have_a_limit_of_their_own(archive, proxy, place):
    expected = make_archive(archive, 4)
    assert backfill(archive, "mlflow", jobs=4, uploads=1, **place).ok
    assert proxy.most_at_once == 1
    assert_whole(archive, expected, "mlflow", **place)


def test_two_backfills_at_once(archive, place):
    expected = make_archive(archive, 8)
    both = [finish(process) for process in [start("backfill", archive, "--jobs=1", *flags(place)) for _ in range(2)]]
    assert sum(json.loads(done.stdout)["counts"].get("converted", 0) for done in both) == 8
    assert_whole(archive, expected, "mlflow", **place)
